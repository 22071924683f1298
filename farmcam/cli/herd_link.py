"""`farmcam herd link`, and the commands that go with it: `lookalikes` and `tidy`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from farmcam.cli.options import CsvOption, HomeOption, JsonOption, chosen_home
from farmcam.cli.output import cell, note, print_json, print_rows
from farmcam.cli.table_options import (
    DateOrderOption,
    EncodingOption,
    SheetOption,
    TagColumnOption,
    print_skipped,
)
from farmcam.errors import FarmcamError

if TYPE_CHECKING:
    from datetime import tzinfo

    from farmcam.herd.link_log import Linked

MOST_OFFSET_S = 7 * 86_400
_MILKINGS_LISTED = 12


def link(
    log: Annotated[
        Path, typer.Argument(metavar="LOG", help="CSV or XLSX with a time and a tag in each row.")
    ],
    station: Annotated[
        str | None, typer.Option(metavar="NAME", help="The lane beside the reader, if there are several.")
    ] = None,
    offset: Annotated[
        int | None,
        typer.Option(
            metavar="SECONDS",
            min=-MOST_OFFSET_S,
            max=MOST_OFFSET_S,
            help="How far the log's clock is ahead, if that cannot be found.",
        ),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the result, and change nothing.")] = False,
    tag_column: TagColumnOption = None,
    time_column: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column of times, by name or number from 1.")
    ] = None,
    date_order: DateOrderOption = None,
    sheet: SheetOption = None,
    encoding: EncodingOption = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
) -> None:
    """Name unnamed cows from the parlour's RFID log, and show how well the camera agrees with it."""
    from farmcam.herd.dates import DateOrder
    from farmcam.herd.link_log import choose_lane, has_passages, link_log
    from farmcam.herd.rfid_log import read_rfid_log
    from farmcam.settings import load_settings
    from farmcam.store.database import open_database

    if as_json and as_csv:
        raise FarmcamError("choose one of --json and --csv")
    farm = chosen_home(home)
    settings = load_settings(farm)
    with open_database(farm, create=False) as database:
        lane = choose_lane(database, settings, station)
        found = read_rfid_log(
            log,
            database.zone,
            tag_column=tag_column,
            time_column=time_column,
            date_order=DateOrder(date_order) if date_order else None,
            sheet=sheet,
            encoding=encoding,
            expected=has_passages(database, lane),
        )
        print_skipped(log, found.skipped)
        linked = link_log(database, settings, lane, found.reads, log.name, offset_s=offset, dry_run=dry_run)
    if not any(milking.fit for milking in linked.milkings):
        raise FarmcamError(f"{log}: {_why_not(linked, lane, database.zone)}")
    columns = ("tag", "reads", "paired", "agreed", "disagreed", "unnamed", "agreement", "newly_named")
    print_rows(_rows(linked), columns, as_json=as_json, as_csv=as_csv)
    _summarise(linked, database.zone, dry_run)
    if any(row.damaged for row in found.skipped):
        raise typer.Exit(1)


def _rows(linked: "Linked") -> list[dict[str, Any]]:
    """Cows that the camera mistook come first."""
    named = {link.tag for link in linked.named}
    return [
        {
            "cow_id": row.cow_id,
            "tag": row.tag,
            "reads": row.reads,
            "paired": row.paired,
            "agreed": row.agreed,
            "disagreed": row.disagreed,
            "unnamed": row.unnamed,
            "agreement": None if row.share is None else round(row.share, 3),
            "newly_named": row.tag in named,
        }
        for row in sorted(linked.agreements, key=lambda row: -row.disagreed)
    ]


def _why_not(linked: "Linked", lane: str, zone: "tzinfo") -> str:
    span = f"{cell(linked.milkings[0].reads[0].at, zone)} to {cell(linked.milkings[-1].reads[-1].at, zone)}"
    if not any(milking.passages for milking in linked.milkings):
        return (
            f"{lane} saw no cow near these reads ({span}); check the dates, the time zone and its direction"
        )
    return f"the reads ({span}) do not line up with the passages at {lane}; check the clock, or give --offset"


def _summarise(linked: "Linked", zone: "tzinfo", dry_run: bool) -> None:
    for milking in linked.milkings[-_MILKINGS_LISTED:]:
        if milking.fit:
            clear = sum(pairing.is_clear for pairing in milking.pairings)
            outcome = f"{clear} clearly paired, log {milking.fit.offset_s:+.0f} s from the camera"
        else:
            outcome = "not lined up with the passages" if milking.passages else "no passages at that time"
        note(f"{cell(milking.reads[0].at, zone)}: {len(milking.reads)} reads, {outcome}.")
    for link, reason in linked.withheld:
        note(f"Unnamed #{link.cow_id} goes with {link.tag}, but was left: {reason}.")
    aligned = sum(milking.fit is not None for milking in linked.milkings)
    note(
        f"{aligned} of {len(linked.milkings)} milkings lined up. "
        f"{'Would name' if dry_run else 'Named'} {len(linked.named)} cows; "
        f"{linked.still_unnamed} stay unnamed."
        + (" A name needs two milkings that agree, so link a longer log." if linked.still_unnamed else "")
    )
    agreed = sum(row.agreed for row in linked.agreements)
    if named := agreed + sum(row.disagreed for row in linked.agreements):
        note(f"The camera agreed with the log on {agreed:,} of {named:,} names ({agreed / named:.1%}).")


def lookalikes(home: HomeOption = None, as_json: JsonOption = False, as_csv: CsvOption = False) -> None:
    """List the cows that the cameras cannot tell apart: plain coats, and pairs with like patterns."""
    from farmcam.herd.current_vectors import current_model
    from farmcam.herd.lookalikes import COLUMNS, find_lookalikes
    from farmcam.store.database import open_database

    with open_database(chosen_home(home), create=False) as database:
        rows = find_lookalikes(database, current_model(database))
    empty = "No two cows in the gallery look alike, and none is plain."
    print_rows(rows, COLUMNS, as_json=as_json, as_csv=as_csv, empty=empty, csv_columns=COLUMNS)


def tidy(home: HomeOption = None, as_json: JsonOption = False) -> None:
    """Merge or retire unnamed cows, and renew the suggestions. The daemon does this by itself."""
    from dataclasses import asdict

    from farmcam.herd import upkeep
    from farmcam.herd.current_vectors import current_model
    from farmcam.store.database import open_database

    with open_database(chosen_home(home), create=False) as database:
        done = upkeep.tidy(database, current_model(database))
    if as_json:
        print_json(asdict(done))
    else:
        print_rows([asdict(done)])
