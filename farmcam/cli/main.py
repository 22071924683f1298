"""The `farmcam` command: gathers the subcommands, and turns errors into one line."""

import importlib
import os
import pkgutil
import sys

import typer

from farmcam.cli import commands
from farmcam.cli.options import HOME_VARIABLE, HomeOption
from farmcam.errors import FarmcamError


def build_app() -> typer.Typer:
    """Each module in `commands` has an `app`: a named one becomes a group, an unnamed one is merged in."""
    app = typer.Typer(
        no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
    )

    @app.callback()
    def farmcam(home: HomeOption = None) -> None:
        """Tell individual cows apart from barn cameras, and log each sighting."""
        if home is not None:
            os.environ[HOME_VARIABLE] = str(home)

    for module in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}."):
        app.add_typer(importlib.import_module(module.name).app)
    return app


def main() -> None:
    try:
        build_app()(prog_name="farmcam")
    except FarmcamError as error:
        sys.exit(f"farmcam: {error}")
    except OSError as error:
        sys.exit(f"farmcam: {error.filename}: {error.strerror}" if error.filename else f"farmcam: {error}")
