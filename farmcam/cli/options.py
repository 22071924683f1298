"""Options that many commands share."""

import os
import stat
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from farmcam.home import Home

HOME_VARIABLE = "FARMCAM_HOME"
SERVICE_HOME = Path("/var/lib/farmcam")


class ViewChoice(StrEnum):
    BACK = "back"
    SIDE = "side"


HomeOption = Annotated[
    Path | None,
    typer.Option(
        "--home",
        metavar="DIR",
        help=f"The farm's folder. Default: ${HOME_VARIABLE}, else {SERVICE_HOME} if present, else ~/farmcam.",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
CsvOption = Annotated[bool, typer.Option("--csv", help="Print CSV.")]
ViewOption = Annotated[ViewChoice, typer.Option("--view", help="Where the camera sees the cows from.")]


def chosen_home(option: Path | None) -> Home:
    """The home that a command works on."""
    default = SERVICE_HOME if SERVICE_HOME.is_dir() else Path("~/farmcam")
    root = Path(option or os.environ.get(HOME_VARIABLE) or default).expanduser().absolute()
    with suppress(OSError):
        if root.stat().st_mode & stat.S_ISGID:
            # The service's home is shared by a group: the daemon must be able to write what a person creates.
            os.umask(0o007)
    return Home(root)
