"""The capture queue, and the captures that are kept after it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from farmcam.cli.options import HomeOption, JsonOption, chosen_home
from farmcam.cli.output import note, print_rows
from farmcam.cli.progress import progress
from farmcam.errors import FarmcamError

if TYPE_CHECKING:
    from farmcam.capture.spool import Capture

app = typer.Typer()
queue = typer.Typer(name="queue", help="Captures that wait for recognition, or were set aside.")
app.add_typer(queue)

IdsArgument = Annotated[
    list[str] | None, typer.Argument(metavar="[ID]...", help="As listed; the first few characters will do.")
]
StationOption = Annotated[str | None, typer.Option(metavar="NAME", help="Only this station's.")]


@queue.callback(invoke_without_command=True)
def list_by_default(context: typer.Context, as_json: JsonOption = False, home: HomeOption = None) -> None:
    if context.invoked_subcommand is None:
        list_captures(as_json, home)


@queue.command("list")
def list_captures(as_json: JsonOption = False, home: HomeOption = None) -> None:
    """List them, with the reason for each that was set aside."""
    from farmcam.capture.spool import Spool
    from farmcam.settings import load_settings

    farm = chosen_home(home)
    spool = Spool(farm)
    states = {"open": spool.in_progress(), "waiting": spool.waiting(), "aside": spool.aside()}
    rows = (_row(capture, state) for state, captures in states.items() for capture in captures)
    print_rows(rows, as_json=as_json, zone=load_settings(farm).zone, empty="The queue is empty.")


@queue.command()
def retry(ids: IdsArgument = None, home: HomeOption = None) -> None:
    """Put captures that were set aside back in the queue: those named, or all."""
    from farmcam.capture.spool import Spool

    spool = Spool(chosen_home(home))
    chosen = _named(spool.aside(), ids) if ids else spool.aside()
    for capture in chosen:
        spool.retry(capture)
    _clear_alert(home)
    note(f"{len(chosen)} back in the queue, for the daemon or `farmcam queue drain`.")


@queue.command()
def drop(ids: Annotated[list[str], typer.Argument(metavar="ID...")], home: HomeOption = None) -> None:
    """Delete captures that were set aside, with their frames."""
    from farmcam.capture.spool import Spool

    spool = Spool(chosen_home(home))
    for capture in _named(spool.aside(), ids):
        spool.delete(capture)
    _clear_alert(home)


@queue.command()
def drain(home: HomeOption = None) -> None:
    """Process all that waits, here and now, unless a daemon is doing so."""
    from farmcam.capture.spool import Spool
    from farmcam.store.database import open_database
    from farmcam.worker import process

    with open_database(chosen_home(home), create=False) as database:
        spool = Spool(database.home)
        spool.recover()
        aside = len(spool.aside())
        process.drain(database)
        if len(spool.aside()) > aside:
            raise typer.Exit(1)


@app.command()
def reprocess(
    since: Annotated[str | None, typer.Option(metavar="TIME", help="Captures from this time on.")] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Up to this time.")] = None,
    station: StationOption = None,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Decide kept captures again, with today's models and gallery. Corrections stay as they are."""
    from farmcam.capture.spool import SpoolError
    from farmcam.settings import load_settings
    from farmcam.store.database import open_database
    from farmcam.times import parse_time
    from farmcam.worker import reprocess as again
    from farmcam.worker.recogniser import Models, Recogniser

    counts = {"captures": 0, "changed": 0, "skipped": 0}
    with open_database(chosen_home(home), create=False) as database:
        stations, recogniser = (
            load_settings(database.home).stations,
            Recogniser(database, Models(database.home)),
        )
        start = None if since is None else parse_time(since, database.zone)
        end = None if until is None else parse_time(until, database.zone, end=True)
        for capture in progress(
            list(again.kept_captures(database.home, start, end, station)), "Reprocessing"
        ):
            try:
                detector = stations.get(capture.manifest.station, capture.manifest).detector
                counts["changed"] += again.reprocess(recogniser, capture, detector)
                counts["captures"] += 1
            except (SpoolError, FileNotFoundError) as error:
                note(f"farmcam: {error}")
                counts["skipped"] += 1
    print_rows([counts], as_json=as_json)
    if counts["skipped"]:
        raise typer.Exit(1)


@app.command()
def ply(
    sighting_id: Annotated[
        int, typer.Argument(metavar="SIGHTING", min=1, max=2**63 - 1, help="A lane sighting's id.")
    ],
    out: Annotated[Path, typer.Argument(metavar="FILE", help="The .ply file to write.")],
    frame: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Default: that of her best view.")
    ] = None,
    whole_scene: Annotated[bool, typer.Option("--whole-scene", help="Keep what is beyond the lane.")] = False,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Export a lane passage as a coloured point cloud."""
    import sqlalchemy as sa

    from farmcam.capture.spool import Spool
    from farmcam.store.database import open_database
    from farmcam.store.schema import sightings
    from farmcam.worker.point_cloud import write_ply

    with open_database(chosen_home(home), create=False) as database, database.read() as connection:
        hers = sa.select(sightings.c.capture_id, sightings.c.frame).where(sightings.c.id == sighting_id)
        if (row := connection.execute(hers).first()) is None:
            raise FarmcamError(f"there is no sighting {sighting_id}; `farmcam sightings` lists them")
    if (capture := Spool(database.home).find_kept(row.capture_id)) is None:
        raise FarmcamError(f"sighting {sighting_id}: its frames are no longer kept on this PC")
    index, points = write_ply(capture, row.frame if frame is None else frame, out, whole_scene=whole_scene)
    print_rows([{"file": str(out), "frame": index, "points": points}], as_json=as_json)


def _row(capture: "Capture", state: str) -> dict[str, Any]:
    from farmcam.capture.spool import SpoolError

    try:
        station, started_at = capture.manifest.station, capture.manifest.started_at
    except SpoolError:
        station, started_at = capture.folder.parent.name, None
    details = {"started_at": started_at, "frames": len(capture.frames()), "reason": capture.reason}
    return {"id": capture.id, "state": state, "station": station, **details}


def _named(aside: list["Capture"], ids: list[str]) -> list["Capture"]:
    chosen = {}
    for start in ids:
        found = [capture for capture in aside if start and capture.id.startswith(start)]
        if len(found) != 1:
            which = "more than one capture" if found else "no capture"
            raise FarmcamError(f"{which} set aside has an id that begins {start!r}; see `farmcam queue`")
        chosen[found[0].id] = found[0]
    return list(chosen.values())


def _clear_alert(home: Path | None) -> None:
    from farmcam.capture.spool import Spool
    from farmcam.store.alerts import resolve_alert
    from farmcam.store.database import open_database
    from farmcam.worker.worker import aside_alert_key

    with open_database(chosen_home(home), create=False) as database:
        if not Spool(database.home).aside():
            with database.write() as connection:
                resolve_alert(connection, aside_alert_key(database))
