"""The append-only record of corrections. Each notes the values it replaced, so that it can be undone."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from enum import StrEnum
from itertools import groupby
from typing import Any

import sqlalchemy as sa

from farmcam.errors import FarmcamError
from farmcam.store.columns import Moment
from farmcam.store.cows import MAX_ID
from farmcam.store.errors import NotFound
from farmcam.store.gallery import touch_coats
from farmcam.store.schema import (
    coats,
    correction_changes,
    corrections,
    gallery_photos,
    metadata,
    sightings,
)
from farmcam.store.unlearning import GUESSED_PHOTO as GUESSED_PHOTO
from farmcam.store.unlearning import unlearn

# A herd list rewrites these rows, and SQLite can then give a noted id to another cow's.
_REWRITTEN = ("tags", "pen_stays", "dry_periods")


class Kind(StrEnum):
    NAME = "name"
    MERGE = "merge"
    SPLIT = "split"
    CONFIRM = "confirm"
    NAME_SIGHTING = "name_sighting"
    NOT_HER = "not_her"
    DIFFERENT = "different"
    DISMISS = "dismiss"
    REMOVE_PHOTO = "remove_photo"
    DEPARTURE = "departure"
    UNDO = "undo"


class Source(StrEnum):
    PERSON = "person"
    RFID = "rfid"
    IMPORT = "import"


@dataclass(frozen=True)
class Author:
    source: Source = Source.PERSON
    name: str | None = None  # "web", a login, a file's name


@dataclass(frozen=True)
class Correction:
    id: int
    kind: str
    made_at: datetime
    source: str
    author: str | None
    summary: str
    cow_id: int | None  # the cow it leads to
    from_cow_id: int | None  # the cow it took something from
    undone: bool = False

    @property
    def can_undo(self) -> bool:
        """A later correction may still stand in the way; `undo` then names it."""
        return not self.undone and self.kind != Kind.UNDO


class CorrectionRefused(FarmcamError):
    """The correction makes no sense as things stand. Nothing was changed."""


class Entry:
    """A correction being made, in the caller's write transaction."""

    def __init__(
        self,
        connection: sa.Connection,
        kind: Kind,
        by: Author,
        summary: str,
        *,
        cow_id: int | None = None,
        from_cow_id: int | None = None,
        undoes_id: int | None = None,
    ) -> None:
        self.connection = connection
        self.now = datetime.now(UTC)
        facts = (kind, self.now, by.source, by.name, summary, cow_id, from_cow_id)
        names = ("kind", "made_at", "source", "author", "summary", "cow_id", "from_cow_id")
        row = dict(zip(names, facts, strict=True), undoes_id=undoes_id)
        self.id: int = connection.execute(corrections.insert().returning(corrections.c.id), row).scalar_one()
        self.correction = Correction(self.id, *facts)

    def change(self, table: sa.Table, where: sa.ColumnElement[bool], **values: Any) -> None:
        """Update rows, noting what they held."""
        query = sa.select(table.c.id, *(table.c[name] for name in values)).where(where)
        earlier = {row[0]: dict(zip(values, row[1:], strict=True)) for row in self.connection.execute(query)}
        if earlier:
            self._note(table, {row_id: json.dumps(old, default=str) for row_id, old in earlier.items()})
            self.connection.execute(table.update().where(where).values(values))
            touch_coats(self.connection, _coats_concerned(table, earlier, [values, *earlier.values()]))

    def added(self, table: sa.Table, row_id: int) -> None:
        """Note a new row, for undoing to delete."""
        self._note(table, {row_id: None})

    def _note(self, table: sa.Table, earlier: Mapping[int, str | None]) -> None:
        shared = {"correction_id": self.id, "table_name": table.name}
        rows = [shared | {"row_id": row_id, "earlier": old} for row_id, old in earlier.items()]
        self.connection.execute(correction_changes.insert(), rows)


def rows_that_held(table: sa.Table, **values: Any) -> sa.Select[int]:
    """The rows where an `Entry.change` of just these columns, in this order, replaced these values."""
    change = correction_changes.c
    return sa.select(change.row_id).where(
        change.table_name == table.name, change.earlier == json.dumps(values)
    )


def history(
    connection: sa.Connection,
    *,
    cow_id: int | None = None,
    source: Source | None = None,
    before_id: int | None = None,
    limit: int | None = None,
) -> list[Correction]:
    """Corrections, newest first."""
    query = _listed().order_by(corrections.c.id.desc()).limit(limit)
    if cow_id is not None:
        query = query.where((corrections.c.cow_id == cow_id) | (corrections.c.from_cow_id == cow_id))
    if source is not None:
        query = query.where(corrections.c.source == source)
    if before_id is not None:
        query = query.where(corrections.c.id < min(before_id, MAX_ID))
    return [Correction(*row) for row in connection.execute(query)]


def get_correction(connection: sa.Connection, correction_id: int) -> Correction:
    query = _listed().where(corrections.c.id == correction_id)
    if 0 < correction_id <= MAX_ID and (row := connection.execute(query).first()):
        return Correction(*row)
    raise NotFound(f"there is no correction {correction_id}")


def undo(connection: sa.Connection, correction_id: int, by: Author) -> Correction:
    """Put back what a correction changed, unless a later one has built on it."""
    done = get_correction(connection, correction_id)
    if not done.can_undo:
        state = "is already undone" if done.undone else "is an undo; make the correction again instead"
        raise CorrectionRefused(f"correction {done.id} {state}")
    if later := _built_on_by(connection, done.id):
        raise CorrectionRefused(f"undo correction {later.id} first ({later.summary}): it builds on this one")
    links = {"cow_id": done.from_cow_id or done.cow_id, "from_cow_id": done.cow_id, "undoes_id": done.id}
    entry = Entry(connection, Kind.UNDO, by, f"Undid: {done.summary}", **links)
    changes = connection.execute(
        correction_changes.select()
        .where(correction_changes.c.correction_id == done.id)
        .order_by(correction_changes.c.id.desc())
    ).all()
    given = [change.row_id for change in changes if change.table_name == gallery_photos.name]
    holders: dict[int, list[int]] = {}
    held = sa.select(gallery_photos.c.coat_id, gallery_photos.c.id).join(coats)
    for coat_id, photo_id in connection.execute(held.where(gallery_photos.c.id.in_(given))):
        holders.setdefault(coat_id, []).append(photo_id)
    # These two said that an animal was not the cow. If she was after all, nothing learnt from her is wrong.
    if done.kind not in (Kind.SPLIT, Kind.NOT_HER):
        for coat_id, photo_ids in holders.items():
            unlearn(connection, coat_id, photo_ids, done.made_at)
    concerned = set(holders)
    moved = sa.select(correction_changes.c.row_id).where(
        correction_changes.c.correction_id == done.id, correction_changes.c.table_name + "" == sightings.name
    )
    pinned = sa.select(sightings.c.coat_id).distinct().where(sightings.c.id.in_(moved))
    taken_from = connection.scalars(pinned).all()
    try:
        for (name, earlier), group in groupby(changes, lambda change: (change.table_name, change.earlier)):
            row_ids = [change.row_id for change in group]
            concerned |= _put_back(connection, metadata.tables[name], row_ids, earlier, done)
    except sa.exc.IntegrityError:
        raise CorrectionRefused(
            f"correction {done.id} cannot be undone: she has been enrolled again"
        ) from None
    if done.kind == Kind.NAME_SIGHTING:
        concerned |= _retire_if_empty(connection, taken_from, done.made_at, entry.now)
    touch_coats(connection, concerned)
    return entry.correction


def _retire_if_empty(
    connection: sa.Connection, coat_ids: Sequence[int], since: datetime, now: datetime
) -> set[int]:
    """A coat made for a wrong name would otherwise leave her enrolled in that view, and never seen there."""
    retire = coats.update().where(
        coats.c.id.in_(coat_ids),
        coats.c.created_at >= since,
        coats.c.retired_at.is_(None),
        *(~sa.exists().where(table.c.coat_id == coats.c.id) for table in (gallery_photos, sightings)),
    )
    return set(connection.scalars(retire.values(retired_at=now).returning(coats.c.id)))


def _built_on_by(connection: sa.Connection, correction_id: int) -> Correction | None:
    """The last correction still in force that changed a row which this one had changed."""
    own, other = correction_changes, correction_changes.alias()
    same_row = (own.c.table_name == other.c.table_name) & (own.c.row_id == other.c.row_id)
    later = connection.scalar(
        sa.select(sa.func.max(other.c.correction_id))
        .select_from(own.join(other, same_row))
        .where(own.c.correction_id == correction_id, other.c.correction_id > correction_id)
        .where(~is_undone(other.c.correction_id))
    )
    return get_correction(connection, later) if later else None


def is_undone(correction_id: sa.ColumnElement[int]) -> sa.Exists:
    return sa.exists().where(corrections.alias().c.undoes_id == correction_id)


def _listed() -> sa.Select[*tuple[Any, ...]]:
    columns = [column for column in corrections.c if column.name != "undoes_id"]
    return sa.select(*columns, is_undone(corrections.c.id))


def _put_back(
    connection: sa.Connection, table: sa.Table, row_ids: Sequence[int], earlier: str | None, done: Correction
) -> set[int]:
    this_row, each = table.c.id == sa.bindparam("row"), [{"row": row_id} for row_id in row_ids]
    if table.name in _REWRITTEN:
        this_row &= (table.c.cow_id == done.cow_id) | (table.c.cow_id == done.from_cow_id)
    if earlier is None:
        connection.execute(table.delete().where(this_row), each)
        return set()
    values = {name: _from_json(table.c[name], value) for name, value in json.loads(earlier).items()}
    connection.execute(table.update().where(this_row).values(values), each)
    return _coats_concerned(table, row_ids, [values])


def _coats_concerned(
    table: sa.Table, row_ids: Iterable[int], states: Iterable[Mapping[str, Any]]
) -> set[int]:
    if table is gallery_photos:
        return {state["coat_id"] for state in states if state.get("coat_id")}
    return set(row_ids) if table is coats else set()


def _from_json(column: sa.ColumnElement[Any], value: Any) -> Any:
    if value is not None and isinstance(column.type, Moment):
        return datetime.fromisoformat(value)
    if value is not None and isinstance(column.type, sa.Date):
        return date.fromisoformat(value)
    return value
