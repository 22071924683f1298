"""Asking the record: sightings, and where each cow was last."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from farmcam.cli.options import CsvOption, HomeOption, JsonOption, chosen_home
from farmcam.cli.output import note, print_rows, print_stored_json
from farmcam.errors import FarmcamError

if TYPE_CHECKING:
    from farmcam.api import Farm

app = typer.Typer()

TIMES = "today, yesterday, 2h, 3d, 06:30 or ISO 8601; the farm's time unless it says otherwise"
COW_HELP = "Her tag (412 finds 0412), or '#ID'."
SIGHTINGS_TABLE = ("id", "cow_id", "tag", "station", "started_at", "view", "rail_position_m", "score")
SIGHTINGS_DATA = (
    *("id", "cow_id", "tag", "station", "started_at", "ended_at", "view", "rail_position_m", "score"),
    *("direction", "height_m", "length_m", "decided_by", "dated", "clock_suspect", "photo"),
)
COWS_TABLE = ("cow_id", "tag", "last_seen", "station", "rail_position_m", "sightings")

SinceOption = Annotated[str | None, typer.Option(metavar="TIME", help=f"From this time: {TIMES}.")]
OutOption = Annotated[
    Path | None, typer.Option("--out", metavar="FILE", help="Write a .xlsx or .csv file for a spreadsheet.")
]


@app.command()
def sightings(
    cow: Annotated[str | None, typer.Option(metavar="TAG", help=COW_HELP)] = None,
    since: SinceOption = None,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="Up to this time, or this whole day.")
    ] = None,
    station: Annotated[str | None, typer.Option(metavar="NAME", help="Only this station's.")] = None,
    unknown: Annotated[bool, typer.Option("--unknown", help="Only those given to no cow.")] = False,
    last: Annotated[
        int | None, typer.Option(min=1, max=10**9, metavar="N", help="The latest N, newest first.")
    ] = None,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
    out: OutOption = None,
    home: HomeOption = None,
) -> None:
    """List sightings, oldest first, unknown cows included."""
    from farmcam.api import Farm
    from farmcam.store.queries import sighting_columns

    columns = SIGHTINGS_DATA if as_json or as_csv or out else SIGHTINGS_TABLE
    with Farm(chosen_home(home)) as farm:
        chosen = farm.choose(cow, since, until, station, unknown)
        _say_if_shared(farm, cow)
        if station is not None and station not in (known := farm.stations()):
            note(f"{station!r} has recorded nothing; those that have: {', '.join(known) or 'none'}")
        with farm.read() as connection:
            found = sighting_columns(connection, chosen, columns, newest_first=bool(last), limit=last)
            with closing(found):
                rows = (dict(zip(columns, row, strict=False)) for row in found)
                if as_json and not (as_csv or out):
                    print_stored_json(_in_zone(rows, farm.zone))
                else:
                    _show(rows, columns, columns, "sightings", farm.zone, as_json, as_csv, out)


@app.command()
def cows(
    cow: Annotated[str | None, typer.Argument(metavar="[TAG]", help=COW_HELP)] = None,
    since: Annotated[str | None, typer.Option(metavar="TIME", help=f"Count from this time: {TIMES}.")] = None,
    gone: Annotated[bool, typer.Option("--all", help="Include cows who have left.")] = False,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
    out: OutOption = None,
    home: HomeOption = None,
) -> None:
    """List the cows: when and where each was last seen, and how often."""
    from farmcam.api import CowSummary, Farm

    with Farm(chosen_home(home)) as farm:
        herd = farm.cows(cow, since=since, gone=gone)
        _say_if_shared(farm, cow)
    filled = [name for name in ("name", "pen", "left_on") if any(getattr(one, name) for one in herd)]
    table = (*COWS_TABLE[:2], *filled, *COWS_TABLE[2:])
    _show((one._asdict() for one in herd), CowSummary._fields, table, "cows", farm.zone, as_json, as_csv, out)


def _in_zone(rows: Iterable[dict[str, Any]], zone: tzinfo) -> Iterator[dict[str, Any]]:
    for row in rows:
        row["started_at"] = row["started_at"].astimezone(zone)
        row["ended_at"] = row["ended_at"].astimezone(zone)
        yield row


def _say_if_shared(farm: "Farm", tag: str | None) -> None:
    if tag is not None and len(found := farm.find(tag)) > 1:
        listed = ", ".join(cow.description for cow in found)
        note(f"{tag} can mean {len(found)} cows, all listed: {listed}. For one, give '#{found[0].cow_id}'.")


def _show(
    rows: Iterable[Mapping[str, Any]],
    columns: Sequence[str],
    table: Sequence[str],
    what: str,
    zone: tzinfo | None,
    as_json: bool,
    as_csv: bool,
    out: Path | None,
) -> None:
    if out is None:
        print_rows(
            rows, table, as_json=as_json, as_csv=as_csv, zone=zone, empty=f"No {what}.", csv_columns=columns
        )
        return
    if as_json or as_csv:
        raise FarmcamError("--out takes its format from the file's name; leave out --json and --csv")
    from farmcam.cli.progress import progress
    from farmcam.store.spreadsheets import save_spreadsheet

    save_spreadsheet(out, columns, progress(rows, f"Writing {what}"), zone, title=what)
    note(f"Wrote {out}")
