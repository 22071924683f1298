"""Corrections from a terminal, through the same store functions as the pages."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from farmcam.cli.options import CsvOption, HomeOption, JsonOption, chosen_home
from farmcam.cli.output import print_json, print_rows, printable
from farmcam.errors import FarmcamError

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from farmcam.store.corrections import Author, Correction
    from farmcam.store.database import Database

app = typer.Typer(
    name="correct", help="Say who is who: name, confirm, merge, split, and undo.", no_args_is_help=True
)

_COW_HELP = "Her tag, or her id in quotes, such as '#17'."
CowArgument = Annotated[str, typer.Argument(metavar="COW", help=_COW_HELP)]
OtherArgument = Annotated[str, typer.Argument(metavar="OTHER", help=_COW_HELP)]
TagArgument = Annotated[str, typer.Argument(metavar="TAG", help="Her ear tag. A new one makes a new cow.")]
SightingArgument = Annotated[int, typer.Argument(metavar="SIGHTING", help="Its id in `farmcam sightings`.")]


@app.command()
def name(cow: CowArgument, tag: TagArgument, as_json: JsonOption = False, home: HomeOption = None) -> None:
    """Name a cow. Her photos and her whole history go to the cow who wears the tag."""
    from farmcam.store.corrections import name_cow

    _correct(home, as_json, lambda db, tx, by: name_cow(db, tx, _cow_id(db, tx, cow), tag, by))


@app.command()
def sighting(
    sighting_id: SightingArgument, tag: TagArgument, as_json: JsonOption = False, home: HomeOption = None
) -> None:
    """Say whose one sighting is. Its photo joins her gallery."""
    from farmcam.store.corrections import name_sighting

    _correct(home, as_json, lambda db, tx, by: name_sighting(db, tx, sighting_id, tag, by))


@app.command()
def confirm(sighting_id: SightingArgument, as_json: JsonOption = False, home: HomeOption = None) -> None:
    """Agree with a sighting's name or, if it is unknown, with the best guess."""
    from farmcam.store import corrections

    _correct(home, as_json, lambda db, tx, by: corrections.confirm(db, tx, sighting_id, by))


@app.command("not-her")
def not_her(sighting_id: SightingArgument, as_json: JsonOption = False, home: HomeOption = None) -> None:
    """Deny a sighting's name, or its best guess."""
    from farmcam.store import corrections

    _correct(home, as_json, lambda db, tx, by: corrections.not_her(db, tx, sighting_id, by))


@app.command()
def merge(
    cow: CowArgument, other: OtherArgument, as_json: JsonOption = False, home: HomeOption = None
) -> None:
    """Say that two entries are one animal. OTHER remains, unless only COW has a tag."""
    from farmcam.store import corrections

    _correct(
        home,
        as_json,
        lambda db, tx, by: corrections.merge(tx, _cow_id(db, tx, cow), _cow_id(db, tx, other), by),
    )


@app.command()
def split(
    sighting_ids: Annotated[list[int], typer.Argument(metavar="SIGHTING...", help="All of one cow.")],
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Say that some of a cow's sightings are another animal, who becomes a new unnamed cow."""
    from farmcam.store import corrections

    _correct(home, as_json, lambda db, tx, by: corrections.split(db, tx, sighting_ids, by))


@app.command()
def different(
    cow: CowArgument, other: OtherArgument, as_json: JsonOption = False, home: HomeOption = None
) -> None:
    """Say that two cows are different animals, so that they are not suggested as one again."""
    from farmcam.store.corrections import keep_apart

    _correct(
        home, as_json, lambda db, tx, by: keep_apart(tx, _cow_id(db, tx, cow), _cow_id(db, tx, other), by)
    )


@app.command()
def dismiss(cow: CowArgument, as_json: JsonOption = False, home: HomeOption = None) -> None:
    """Say that an unnamed cow is no one animal: a dog, a gate, a muddle."""
    from farmcam.store import corrections

    _correct(home, as_json, lambda db, tx, by: corrections.dismiss(tx, _cow_id(db, tx, cow), by))


@app.command("remove-photo")
def remove_photo(
    photo_id: Annotated[int, typer.Argument(metavar="PHOTO", help="Its number on her page.")],
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Take one photo out of a cow's gallery."""
    from farmcam.store import corrections

    _correct(home, as_json, lambda _, tx, by: corrections.remove_photo(tx, photo_id, by))


@app.command()
def undo(
    correction_id: Annotated[
        int | None, typer.Argument(metavar="[ID]", help="From `history`. Default: a person's latest.")
    ] = None,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Put back what a correction changed."""
    from farmcam.store import corrections

    def latest(connection: "Connection") -> int:
        for made in corrections.history(connection, source=corrections.Source.PERSON):
            if made.can_undo:
                return made.id
        raise FarmcamError("there is no correction to undo")

    _correct(
        home,
        as_json,
        lambda _, tx, by: corrections.undo(tx, latest(tx) if correction_id is None else correction_id, by),
    )


@app.command()
def history(
    cow: Annotated[str | None, typer.Option("--cow", metavar="COW", help=_COW_HELP)] = None,
    limit: Annotated[int, typer.Option(min=0, max=10**9, help="How many; 0 for all.")] = 50,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
    home: HomeOption = None,
) -> None:
    """List corrections, newest first."""
    from dataclasses import asdict, fields

    from farmcam.store import corrections
    from farmcam.store.database import open_database

    with open_database(chosen_home(home), create=False) as database, database.read() as connection:
        cow_id = None if cow is None else _cow_id(database, connection, cow)
        made = corrections.history(connection, cow_id=cow_id, limit=limit or None)
    print_rows(
        map(asdict, made),
        ["id", "made_at", "author", "undone", "summary"],
        as_json=as_json,
        as_csv=as_csv,
        zone=database.zone,
        empty="No corrections yet.",
        csv_columns=[field.name for field in fields(corrections.Correction)],
    )


def _cow_id(database: "Database", connection: "Connection", text: str) -> int:
    from farmcam.store.cows import one_cow
    from farmcam.store.errors import NotFound

    try:
        return one_cow(connection, text, database.farm_day()).cow_id
    except NotFound as error:
        if text.isdecimal():
            raise NotFound(f"{error}. If that is her id, write '#{text}', quotes included") from None
        raise


def _correct(
    home: Path | None, as_json: bool, make: Callable[["Database", "Connection", "Author"], "Correction"]
) -> None:
    import getpass
    import os
    from dataclasses import asdict

    from farmcam.store.corrections import Author
    from farmcam.store.database import open_database

    try:
        user = os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        user = f"user {os.getuid()}"
    with open_database(chosen_home(home), create=False) as database, database.write() as connection:
        made = make(database, connection, Author(name=printable(user)))
    if as_json:
        print_json(asdict(made), database.zone)
    else:
        way_back = f" To take it back: farmcam correct undo {made.id}" if made.can_undo else ""
        print(f"{printable(made.summary)}.{way_back}")
