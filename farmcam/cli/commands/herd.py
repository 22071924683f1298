"""`farmcam herd`: the herd list, and its dated changes."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from farmcam.cli import herd_import, herd_link
from farmcam.cli.options import CsvOption, HomeOption, JsonOption, chosen_home
from farmcam.cli.output import print_rows, printable
from farmcam.errors import FarmcamError

if TYPE_CHECKING:
    from zoneinfo import ZoneInfo

    from sqlalchemy import Connection

    from farmcam.store.cows import Cow

app = typer.Typer(
    name="herd", help="The herd list: who is here, in which pen, and who is dry.", no_args_is_help=True
)

CowsArgument = Annotated[
    list[str], typer.Argument(metavar="TAG...", help="Tags, or '#ID' where one is shared.")
]
OnOption = Annotated[str, typer.Option("--on", metavar="DAY", help="Such as yesterday, 3d or 2027-03-01.")]

app.command("import")(herd_import.import_)


@app.command("list")
def list_(
    everyone: Annotated[bool, typer.Option("--all", help="Include cows who have left.")] = False,
    pen: Annotated[str | None, typer.Option(metavar="NAME", help="Only those in this pen.")] = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
) -> None:
    """List the herd, and the views that each cow is enrolled in."""
    from farmcam.herd.register import LIST_KEYS, list_herd
    from farmcam.store.database import open_database

    with open_database(chosen_home(home), create=False) as database, database.read() as connection:
        rows = list_herd(connection, database.farm_day(), everyone)
    rows = [row for row in rows if pen is None or (row["pen"] or "").casefold() == pen.casefold()]
    filled = ("name", "eid", "pen", "born_on", "arrived_on", "dry_since", "left_on", "left_reason")
    columns = ["cow_id", "tag", *(key for key in filled if any(row[key] for row in rows)), "views"]
    empty = "No cows in that pen." if pen else "No cows yet: `farmcam herd import FILE` adds them."
    print_rows(rows, columns, as_json=as_json, as_csv=as_csv, empty=empty, csv_columns=LIST_KEYS)


@app.command()
def add(
    tag: Annotated[str, typer.Argument(metavar="TAG")],
    born: Annotated[str | None, typer.Option(metavar="DAY", help="Her birth date.")] = None,
    name: Annotated[str | None, typer.Option(metavar="TEXT")] = None,
    on: OnOption = "today",
    home: HomeOption = None,
) -> None:
    """Record an arrival."""
    from farmcam.store.cows import add_cow, add_tag
    from farmcam.times import parse_day

    with _changing(home, on) as change:
        _refuse_if_worn(change, tag, None)
        born_on = parse_day(born, change.zone) if born else None
        name = name and printable(name)
        cow_id = add_cow(change.connection, "import", name=name, born_on=born_on, arrived_on=change.day)
        add_tag(change.connection, cow_id, tag, change.day)
        change.said.append(f"{tag} (#{cow_id}) arrived on {change.day}.")


@app.command()
def leave(
    cows: CowsArgument,
    on: OnOption = "today",
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Such as sold or died.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="She has not left after all.")] = False,
    home: HomeOption = None,
) -> None:
    """Record a departure. She is no longer matched, later sightings are reopened, and her history stays."""
    from farmcam.store.corrections import set_departure
    from farmcam.store.journal import Author

    with _changing(home, on) as change:
        for cow in change.cows(cows):
            if not undo and change.day < (came := cow.arrived_on or cow.born_on or date.min):
                raise FarmcamError(f"{cow.label} cannot have left on {change.day}: she came on {came}")
            why = printable(reason) if reason else cow.left_reason
            set_departure(change.connection, cow.cow_id, None if undo else change.day, why, Author())
            change.said.append(f"{cow.label} has not left." if undo else f"{cow.label} left on {change.day}.")


@app.command()
def move(
    cows: CowsArgument,
    to: Annotated[str, typer.Option("--to", metavar="PEN", help="As the stations' `pens` spell it.")],
    on: OnOption = "today",
    home: HomeOption = None,
) -> None:
    """Record a move to another pen."""
    from farmcam.herd import register

    if not (pen := printable(to.strip())):
        raise FarmcamError("--to needs a pen's name")
    with _changing(home, on) as change:
        for cow in change.cows(cows):
            register.move(change.connection, cow, pen, change.day)
            change.said.append(f"{cow.label} is in pen {pen} from {change.day}.")


@app.command()
def dry(
    cows: CowsArgument,
    on: OnOption = "today",
    until: Annotated[str | None, typer.Option(metavar="DAY", help="Her last dry day, if known.")] = None,
    home: HomeOption = None,
) -> None:
    """Record a dry-off. She is not expected at milking until she is fresh."""
    from farmcam.herd import register
    from farmcam.times import parse_day

    with _changing(home, on) as change:
        last = parse_day(until, change.zone) if until else None
        for cow in change.cows(cows):
            register.dry_off(change.connection, cow, change.day, last)
            change.said.append(f"{cow.label} is dry from {change.day}{f' to {last}' if last else ''}.")


@app.command()
def fresh(cows: CowsArgument, on: OnOption = "today", home: HomeOption = None) -> None:
    """Record a calving, which ends her dry period."""
    from farmcam.herd import register

    with _changing(home, on) as change:
        for cow in change.cows(cows):
            register.calve(change.connection, cow, change.day)
            change.said.append(f"{cow.label} is expected at milking from {change.day}.")


@app.command()
def retag(
    tag: Annotated[str, typer.Argument(metavar="TAG", help="The tag that she had, or '#ID'.")],
    new_tag: Annotated[str, typer.Argument(metavar="NEW")],
    eid: Annotated[bool, typer.Option("--eid", help="NEW is her transponder; her ear tag stays.")] = False,
    on: OnOption = "today",
    home: HomeOption = None,
) -> None:
    """Record a new tag. Her earlier sightings keep the tag that she wore then."""
    from farmcam.herd import register

    with _changing(home, on) as change:
        [cow] = change.cows([tag])
        if cow.tag is None:
            raise FarmcamError(f"{cow.label} has no tag to replace; name her with `farmcam correct name`")
        _refuse_if_worn(change, new_tag, cow.cow_id)
        register.retag(change.connection, cow.cow_id, new_tag, change.day, electronic=eid)
        change.said.append(f"{cow.label} wears {new_tag} from {change.day}.")


app.command()(herd_link.link)
app.command()(herd_link.lookalikes)
app.command()(herd_link.tidy)


class _Change(NamedTuple):
    connection: "Connection"
    zone: "ZoneInfo"
    day: date
    said: list[str]

    def cows(self, tags: list[str]) -> list["Cow"]:
        from farmcam.store.cows import one_cow

        return [one_cow(self.connection, tag, self.day) for tag in tags]


@contextmanager
def _changing(home: Path | None, on: str) -> Iterator[_Change]:
    """All of a command's changes or none. What it has to say is printed once they are committed."""
    from farmcam.store.database import open_database
    from farmcam.times import parse_day

    with open_database(chosen_home(home), create=False) as database, database.write() as connection:
        change = _Change(connection, database.zone, parse_day(on, database.zone), [])
        yield change
    for line in change.said:
        print(printable(line))


def _refuse_if_worn(change: _Change, tag: str, cow_id: int | None) -> None:
    from farmcam.herd.register import other_wearers

    if others := other_wearers(change.connection, tag, change.day, cow_id):
        raise FarmcamError(
            f"{others[0].description} wears that tag on {change.day}; "
            "record her departure (`farmcam herd leave`) or her new tag (`farmcam herd retag`) first"
        )
