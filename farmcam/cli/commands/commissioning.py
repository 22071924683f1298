"""Checking a station's devices, and working them by hand."""

import math
import signal
from contextlib import closing
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from farmcam.cli.commands.stations import StationArgument
from farmcam.cli.options import HomeOption, JsonOption, chosen_home
from farmcam.cli.output import note, print_json, printable
from farmcam.errors import FarmcamError

app = typer.Typer()


def _stop_on_signals() -> None:
    """A dropped SSH session or a `kill` must stop the motion as Ctrl-C does."""
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP):
        signal.signal(number, signal.default_int_handler)


@app.command()
def doctor(
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="Where --bundle writes.")] = None,
    station: Annotated[
        list[str] | None, typer.Option(help="Check this station alone. May be repeated.")
    ] = None,
    pictures: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where each camera's picture goes. Default: HOME/doctor."),
    ] = None,
    bundle: Annotated[
        bool, typer.Option("--bundle", help="Also write a support file with no secret.")
    ] = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check each device, the clock, disk and models, and say how to mend what fails. Nothing moves."""
    from farmcam.commissioning.bundle import write_bundle
    from farmcam.commissioning.doctor import examine

    if file and not bundle:
        raise FarmcamError(f"{file}: a file goes with --bundle; to check one station use --station")
    if file and file.exists():
        raise FarmcamError(f"{file} exists; name a new file")
    farm, findings = chosen_home(home), []
    for finding in examine(farm, pictures or farm.root / "doctor", station or ()):
        findings.append(finding)
        if as_json:
            print_json(asdict(finding) | {"ok": finding.status != "failed"})
            continue
        print(printable(f"{finding.status:8} {finding.check}: {finding.detail}"), flush=True)
        for label, text in (("fix", finding.fix), ("picture", finding.picture)):
            if text:
                print(printable(f"{'':8}   {label}: {text}"), flush=True)
    if bundle:
        file = file or Path(f"farmcam-support-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.json").absolute()
        write_bundle(farm, findings, file)
        note(f"Wrote the support file {file}")
    if failed := [finding.check for finding in findings if finding.status == "failed"]:
        raise FarmcamError(printable(f"failed: {', '.join(dict.fromkeys(failed))}"))


@app.command()
def aim(
    station: StationArgument,
    pan: Annotated[
        float | None, typer.Option(metavar="DEG", help="-180 to 360, positive to the right.")
    ] = None,
    tilt: Annotated[float | None, typer.Option(metavar="DEG", help="0 is level, 90 straight down.")] = None,
    preset: Annotated[int | None, typer.Option(metavar="N", help="Go to a stored aim instead.")] = None,
    store: Annotated[int | None, typer.Option(metavar="N", help="Then store the aim as this preset.")] = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Move a station's pan-tilt head, and nothing else. With no option, say where it points."""
    from farmcam.commissioning.by_hand import aim_head

    _stop_on_signals()
    position = aim_head(chosen_home(home), station, pan, tilt, preset, store)
    if as_json:
        print_json(
            {"station": station, **(asdict(position) if position else {"pan_deg": None, "tilt_deg": None})}
        )
    elif position:
        print(f"{station} points at pan {position.pan_deg:g}, tilt {position.tilt_deg:g}")
    else:
        note(f"{station}'s head does not answer, so look to see where it points.")


@app.command()
def jog(
    station: StationArgument,
    to: Annotated[
        list[float] | None, typer.Option(metavar="METRES", help="Where to stop, from home. May be repeated.")
    ] = None,
    speed: Annotated[float | None, typer.Option(metavar="M/S", help="Default: the rail's speed_m_s.")] = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Home a station's rail, then move it. Watch it as it goes: Ctrl-C stops it."""
    from farmcam.commissioning.by_hand import jog_rail

    _stop_on_signals()
    with closing(jog_rail(chosen_home(home), station, to or (), speed)) as positions:
        for position_m in positions:
            if as_json:
                print_json({"station": station, "position_m": round(position_m, 4)})
            else:
                print(f"{station} is at {position_m:.3f} m", flush=True)


@app.command()
def beams(
    station: StationArgument,
    seconds: Annotated[float, typer.Option(show_default=False, help="Default: until Ctrl-C.")] = math.inf,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show a lane's beams live: one line now, and one at each change."""
    from farmcam.clock import Clock
    from farmcam.commissioning.by_hand import watch_beams
    from farmcam.settings import load_settings

    farm = chosen_home(home)
    zone = load_settings(farm).zone
    for levels in watch_beams(farm, station, seconds):
        at = Clock().at(levels.at_s).astimezone(zone)
        if as_json:
            print_json({"station": station, "at": at, "broken": levels.broken})
        else:
            shown = (
                f"beam {n}: {'BROKEN' if level else 'clear '}" for n, level in enumerate(levels.broken, 1)
            )
            print(at.time().isoformat("milliseconds"), *shown, sep="   ", flush=True)
