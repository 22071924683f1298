"""Opening, pausing and resuming a station by hand."""

import time
from typing import Annotated

import typer

from farmcam.cli.options import HomeOption, chosen_home
from farmcam.cli.output import note
from farmcam.errors import FarmcamError

app = typer.Typer()

StationArgument = Annotated[str, typer.Argument(metavar="STATION", help="Its name in farmcam.toml.")]
MOST_MINUTES = 24 * 60
_FREED_WITHIN_S = 40


@app.command()
def capture(
    station: StationArgument,
    minutes: Annotated[float, typer.Option(help="How long to keep it open.")] = 10,
    home: HomeOption = None,
) -> None:
    """Open a window now. With no daemon up, this command runs the station itself."""
    from farmcam.daemon.by_hand import capture_now

    if not 0 < minutes <= MOST_MINUTES:
        raise FarmcamError(f"--minutes must be above 0 and at most {MOST_MINUTES}")
    note(capture_now(chosen_home(home), station, minutes))


@app.command()
def pause(
    station: StationArgument,
    reason: Annotated[str, typer.Option(help="Shown in `farmcam status`.")] = "paused by hand",
    home: HomeOption = None,
) -> None:
    """Stop a station's motion and free its devices, across reboots, until it is resumed."""
    from farmcam.capture import pause as pauses
    from farmcam.capture.locks import station_is_busy
    from farmcam.daemon.by_hand import require_station

    farm = chosen_home(home)
    require_station(farm, station)
    # Written again if it is paused already, since only a new pause stops a jog. The first reason stands.
    held = pauses.paused(farm, station) or pauses.Pause(reason=reason)
    pauses.pause(farm, station, held.reason, for_safety=held.for_safety)
    deadline_s = time.monotonic() + _FREED_WITHIN_S
    while station_is_busy(farm, station):
        if time.monotonic() > deadline_s:
            raise FarmcamError(
                f"{station} is paused, but a process still holds its devices; it may be moving"
            )
        time.sleep(0.05)
    note(f"{station} is paused and its devices are free, until `farmcam resume {station}`.")


@app.command()
def resume(station: StationArgument, home: HomeOption = None) -> None:
    """Let a paused station work again. If its window is open, a rail starts to move at once."""
    from farmcam.capture import pause as pauses
    from farmcam.daemon.by_hand import require_station

    farm = chosen_home(home)
    require_station(farm, station)
    note(f"{station} is resumed." if pauses.resume(farm, station) else f"{station} was not paused.")
