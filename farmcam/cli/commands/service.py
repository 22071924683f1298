"""Installing farmcam as a systemd service."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from farmcam.cli.options import HOME_VARIABLE, SERVICE_HOME
from farmcam.cli.output import note
from farmcam.errors import FarmcamError

app = typer.Typer(name="service", help="Install farmcam as a systemd service.", no_args_is_help=True)


@app.command()
def install(
    root: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Only write the files, under this folder.")
    ] = None,
    home: Annotated[
        Path, typer.Option(metavar="DIR", envvar=HOME_VARIABLE, help="The service's home.")
    ] = SERVICE_HOME,
    python: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The Python that has farmcam. Default: this one.")
    ] = None,
) -> None:
    """Lay down the unit, the user, the udev and sysctl files, and a home."""
    from farmcam.daemon import install as installing

    python, home = (python or Path(sys.executable)).absolute(), home.absolute()
    problem = installing.hidden_part(python, home)
    if root is None and problem is not None:
        raise FarmcamError(problem)
    if root is None and os.geteuid() != 0:
        raise FarmcamError("installing the service needs root; run this with sudo")
    if root is None:
        installing.refuse_foreign_folder(home)
    for path in installing.lay_down((root or Path("/")).absolute(), python, home):
        print(path)
    if root is None:
        installing.activate(home)
        note(f"Edit {home}/farmcam.toml, run `farmcam doctor`, then `systemctl enable --now farmcam`.")
        return
    note(f"On that system, run `farmcam init --home {home}` as the user farmcam.")
    if problem is not None:
        note(f"Warning: {problem}.")
