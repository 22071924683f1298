"""Housekeeping for the gallery: settles unnamed cows, offers doubtful matches, and lists lookalikes.

It works from the stored vectors of one model. It never overrules a person or an RFID log.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial

import sqlalchemy as sa

from farmcam.herd import coat_records as records
from farmcam.herd.current_vectors import current_model
from farmcam.herd.grouping import Appearance, company, is_stale_one_off, match, resemblance, seen_together
from farmcam.herd.learning import surplus
from farmcam.home import Home
from farmcam.settings import Settings
from farmcam.store.database import Database, open_database
from farmcam.store.gallery import remove_photos, retire_cow, touch_coats
from farmcam.store.results import assign_group
from farmcam.store.schema import (
    DecidedBy,
    PairKind,
    coats,
    corrections,
    cows,
    gallery_photos,
    sightings,
)

# Unknown sightings are offered to the unnamed cows for this long, newest first, up to a bound.
REVISIT = timedelta(days=2)
MOST_REVISITED = 5000
# Of a coat's latest sightings, so many are searched for a time when she was seen with another.
_APPEARANCES_COMPARED = 60


@dataclass(frozen=True)
class Tidied:
    merged: int = 0
    regrouped: int = 0
    retired: int = 0
    suggestions: int = 0
    lookalikes: int = 0


@dataclass(frozen=True)
class _Unnamed:
    coat_id: int
    cow_id: int
    view: str
    # The system made her, and no correction has touched her: only then may it also unmake her.
    is_own: bool


def run(home: Home, settings: Settings) -> None:
    """The daemon's job."""
    with open_database(home) as database:
        tidy(database, current_model(database))


def tidy(database: Database, model: str, *, lookalikes: bool = True) -> Tidied:
    """Safe to run at any time, and beside a worker. Listing `lookalikes` is most of the work."""
    retired = _retire_one_offs(database)
    herd = _Herd(database, model)
    merged, suggested = herd.settle_unnamed()
    tidied = Tidied(merged, herd.regroup(), retired, len(suggested))
    with database.write() as connection:
        records.replace_pairs(connection, PairKind.SUGGESTION, suggested)
        records.mark_plain(connection, herd.galleries.values())
    if not lookalikes:
        return tidied
    offered = {frozenset(pair[:2]) for pair in suggested}
    alike = [pair for pair in herd.lookalikes() if frozenset(pair[:2]) not in offered]
    with database.write() as connection:
        records.replace_pairs(connection, PairKind.LOOKALIKE, alike)
    return replace(tidied, lookalikes=len(alike))


def _unnamed(connection: sa.Connection, *where: records.Condition) -> list[_Unnamed]:
    """Youngest first."""
    concerned = sa.exists().where(
        (corrections.c.cow_id == cows.c.id) | (corrections.c.from_cow_id == cows.c.id)
    )
    rows = connection.execute(
        sa.select(coats.c.id, cows.c.id, coats.c.view, (cows.c.origin == "group") & ~concerned)
        .select_from(coats.join(cows))
        .where(*where, coats.c.retired_at.is_(None), records.UNNAMED)
        .order_by(coats.c.id.desc())
    )
    return [_Unnamed(*row) for row in rows]


def _unmake(connection: sa.Connection, cow: _Unnamed, into_coat_id: int | None) -> bool:
    """Retire her and give her sightings to another coat, or to nobody, unless a correction came first."""
    if _unnamed(connection, coats.c.id == cow.coat_id) != [cow] or not cow.is_own:
        return False
    if into_coat_id is not None:
        in_use = (coats.c.id == into_coat_id, coats.c.retired_at.is_(None))
        into_cow_id = connection.scalar(sa.select(coats.c.cow_id).where(*in_use))
        if into_cow_id is None:
            return False
        connection.execute(cows.update().where(cows.c.id == cow.cow_id).values(merged_into=into_cow_id))
    hers = gallery_photos.c.coat_id == cow.coat_id
    if into_coat_id is not None and _unnamed(connection, coats.c.id == into_coat_id):
        connection.execute(gallery_photos.update().where(hers).values(coat_id=into_coat_id))
        touch_coats(connection, [into_coat_id])
    else:  # A tagged cow's gallery takes nothing on the strength of a guess about a group.
        connection.execute(gallery_photos.delete().where(hers))
    connection.execute(
        sightings.update()
        .where(sightings.c.coat_id == cow.coat_id)
        .values(coat_id=into_coat_id, decided_by=into_coat_id and DecidedBy.GROUP)
    )
    retire_cow(connection, cow.cow_id)
    return True


def _last_seen(connection: sa.Connection, *where: records.Condition) -> datetime | None:
    """By a clock that can be believed."""
    query = sa.select(sightings.c.started_at).where(*where, sightings.c.dated, ~sightings.c.clock_suspect)
    latest: datetime | None = connection.scalar(query.order_by(sightings.c.started_at.desc()).limit(1))
    return latest


def _retire_one_offs(database: Database) -> int:
    """Staleness counts by what her station has seen since, so a camera that is down retires nobody."""
    stale = []
    with database.read() as connection:
        for cow in _unnamed(connection):
            hers = sa.select(sightings).where(sightings.c.coat_id == cow.coat_id).limit(1)
            first = connection.execute(hers.order_by(sightings.c.started_at)).first()
            if first is None or not (cow.is_own and first.dated):
                continue
            last = connection.execute(hers.order_by(sightings.c.started_at.desc())).one()
            latest = _last_seen(connection, sightings.c.station == last.station)
            if latest and is_stale_one_off(first.started_at, last.started_at, latest):
                stale.append(cow)
    with database.write() as connection:
        return sum(_unmake(connection, cow, None) for cow in stale)


class _Herd:
    """The galleries of the cows who are still here."""

    def __init__(self, database: Database, model: str) -> None:
        self._database, self._model = database, model
        with database.read() as connection:
            self.galleries, self._vectors = records.galleries(connection, model, database.farm_day())
            self._unnamed = {cow.coat_id: cow for cow in _unnamed(connection)}
            self._different = records.pairs(connection, PairKind.DIFFERENT)

    def settle_unnamed(self) -> tuple[int, list[tuple[int, int, float]]]:
        """Merge those who are surely a known cow. Returns how many, and the pairs that are in doubt."""
        merged: set[int] = set()
        suggested = []
        for cow in list(self._unnamed.values()):
            if cow.coat_id not in self._vectors:
                continue
            gallery, differs = self.galleries[cow.view], partial(self._differs, cow.coat_id)
            found = resemblance(self._vectors[cow.coat_id], cow.view, gallery, {cow.coat_id}, differs)
            if found and found.is_same and self._merge(cow, found.coat_id):
                merged.add(cow.coat_id)
                gallery.remove(cow.coat_id)
                del self._unnamed[cow.coat_id]
            elif found:
                suggested.append((cow.coat_id, found.coat_id, found.score))
        once = {frozenset(pair[:2]): pair for pair in reversed(suggested) if merged.isdisjoint(pair[:2])}
        return len(merged), list(once.values())

    def regroup(self) -> int:
        """Give unnamed cows the recent unknown sightings that their photos, now more, make sure."""
        placed: dict[int, list[int]] = defaultdict(list)
        with self._database.read() as connection:
            since = sightings.c.started_at > (_last_seen(connection) or datetime.now(UTC)) - REVISIT
            limit = MOST_REVISITED if self._unnamed else 0
            taken: list[Appearance] = []
            for look in records.looks(connection, self._model, records.UNKNOWN, since, limit=limit):
                here = look.appearance
                best = match(self.galleries[here.view], look.vector, here.view)
                if best.sure and best.coat_id in self._unnamed:
                    hers = records.appearances(
                        connection, records.near(here), sightings.c.coat_id == best.coat_id
                    )
                    if not company(here, hers + [one for one in taken if one.coat_id == best.coat_id]):
                        placed[best.coat_id].append(here.sighting_id)
                        taken.append(replace(here, coat_id=best.coat_id))
        with self._database.write() as connection:
            still = {cow.coat_id for cow in _unnamed(connection)} & set(placed)
            return sum(assign_group(connection, placed[coat_id], coat_id) for coat_id in still)

    def lookalikes(self) -> list[tuple[int, int, float]]:
        return [pair for gallery in self.galleries.values() for pair in gallery.lookalikes()]

    def _differs(self, coat_id: int, other_id: int) -> bool:
        if frozenset((coat_id, other_id)) in self._different:
            return True
        with self._database.read() as connection:
            hers = records.appearances(
                connection, sightings.c.coat_id == coat_id, limit=_APPEARANCES_COMPARED
            )
            return any(
                seen_together(here, there)
                for here in hers
                for there in records.appearances(
                    connection, records.near(here), sightings.c.coat_id == other_id
                )
            )

    def _merge(self, cow: _Unnamed, into_coat_id: int) -> bool:
        with self._database.write() as connection:
            if not _unmake(connection, cow, into_coat_id):
                return False
            photos = records.references(connection, self._model, coats.c.id == into_coat_id).get(
                into_coat_id, []
            )
            remove_photos(connection, surplus(photos, datetime.now(UTC)))
            return True
