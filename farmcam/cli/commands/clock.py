"""Settling a doubt about the clock."""

from datetime import UTC, datetime

import typer

from farmcam.cli.options import HomeOption, chosen_home
from farmcam.cli.output import note
from farmcam.errors import FarmcamError

app = typer.Typer(name="clock", help="Settle a doubt about this PC's clock.", no_args_is_help=True)


@app.command()
def accept(home: HomeOption = None) -> None:
    """Say that the clock is right, as after months switched off. Deletion by age starts again."""
    from farmcam.clock import doubt_between, trust

    farm, now = chosen_home(home), datetime.now(UTC)
    if not farm.root.is_dir():
        raise FarmcamError(f"{farm.root}: there is no farm here; pass --home")
    if reason := doubt_between(None, now):
        raise FarmcamError(reason)
    trust(farm, now)
    note(f"The time is taken to be {now:%Y-%m-%d %H:%M} UTC.")
