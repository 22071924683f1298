"""`farmcam herd import`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from farmcam.cli.options import HomeOption, JsonOption, chosen_home
from farmcam.cli.output import note, print_json, print_rows
from farmcam.cli.table_options import (
    DateOrderOption,
    EncodingOption,
    SheetOption,
    TagColumnOption,
    print_skipped,
)
from farmcam.errors import FarmcamError

if TYPE_CHECKING:
    from farmcam.herd.importing import Plan

ColumnOption = Annotated[str | None, typer.Option(metavar="COLUMN", help="Likewise, if it is not found.")]
_CHANGES_LISTED = 20


def import_(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="CSV or XLSX: a row a cow, or a row an event.")
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show each change, and make none.")] = False,
    tag_column: TagColumnOption = None,
    born_column: ColumnOption = None,
    left_column: ColumnOption = None,
    pen_column: ColumnOption = None,
    date_order: DateOrderOption = None,
    as_of: Annotated[
        str, typer.Option(metavar="DAY", help="The day on which a list's pens and states were true.")
    ] = "today",
    sheet: SheetOption = None,
    encoding: EncodingOption = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add and update cows from a herd list or a DairyComp export. Nobody is removed for being absent."""
    import tempfile

    from farmcam.herd.dates import DateOrder
    from farmcam.herd.herd_file import read_herd_file
    from farmcam.herd.importing import apply_import, plan_import
    from farmcam.herd.tables import TableOptions
    from farmcam.home import Home
    from farmcam.store.database import open_database
    from farmcam.store.location import locate
    from farmcam.times import parse_day

    farm = chosen_home(home)
    location = locate(farm)
    day = parse_day(as_of, location.zone)
    columns = {"tag": tag_column, "born": born_column, "left": left_column, "pen": pen_column}
    order = DateOrder(date_order) if date_order else None
    read = read_herd_file(
        file, parse_day("today", location.zone), TableOptions(columns, sheet, encoding), order
    )
    with tempfile.TemporaryDirectory() as scratch:
        is_new = location.url is None and not farm.database_file.exists()
        with (
            open_database(Home(Path(scratch)) if is_new and dry_run else farm) as database,
            database.read() if dry_run else database.write() as connection,
        ):
            plan = plan_import(connection, read, day)
            if not dry_run:
                apply_import(connection, plan)
    _show(plan, dry_run, as_json)
    if damaged := sum(row.damaged for row in plan.skipped):
        rest = "" if dry_run or not plan.changes else " The other rows were imported."
        raise FarmcamError(f"{file}: {_count(damaged, 'row')} could not be read, as above.{rest}")
    if not read.animals:
        raise FarmcamError(f"{file}: no row gives an animal, for the reasons above.")


def _show(plan: "Plan", dry_run: bool, as_json: bool) -> None:
    print_skipped(plan.file.path, plan.skipped)
    for remark in plan.notes:
        note(remark)
    actions = Counter(change.action for change in plan.changes)
    gone = sum(change.animal.has_left for change in plan.changes)
    rows = [
        {
            "line": change.animal.line,
            "action": change.action,
            "tag": change.animal.tag,
            "details": change.news,
        }
        for change in plan.changes
        if change.action != "keep"
    ]
    if as_json:
        skipped = [{"line": row.line, "reason": row.reason} for row in plan.skipped]
        totals = {"rows": plan.file.rows, "animals": len(plan.changes), "left": gone}
        done = {"added": actions["add"], "updated": actions["update"], "unchanged": actions["keep"]}
        details = {"columns": plan.file.columns, "changes": rows, "skipped": skipped, "notes": plan.notes}
        print_json({"file": str(plan.file.path), "dry_run": dry_run} | totals | done | details)
        return
    if rows and (dry_run or len(rows) <= _CHANGES_LISTED):
        print_rows(rows)
    note("Columns: " + ", ".join(f"{name} from {title!r}" for name, title in plan.file.columns.items()) + ".")
    add, update = ("to add", "to update") if dry_run else ("added", "updated")
    print(
        f"{_count(len(plan.changes), 'animal')} in {_count(plan.file.rows, 'row')} ({gone:,} have left): "
        f"{actions['add']:,} {add}, {actions['update']:,} {update}, {actions['keep']:,} unchanged; "
        f"{_count(len(plan.skipped), 'row')} skipped." + (" Dry run: nothing was changed." if dry_run else "")
    )


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
