"""What the pages look up. Each query reads a bounded stretch of an index, however long the history is."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from typing import Any

import sqlalchemy as sa

from farmcam.store.cows import Cow
from farmcam.store.errors import NotFound
from farmcam.store.queries import (
    COUNT_NONE,
    CowSummary,
    Sighting,
    SightingFilter,
    sighting_columns,
    summarise_cows,
    tag_order,
)
from farmcam.store.schema import (
    captures,
    coats,
    correction_changes,
    gallery_photos,
    sightings,
    tags,
    window_runs,
)
from farmcam.store.views import cow_sightings, herd

Row = sa.Row[*tuple[Any, ...]]

# How far back to look for a rail pass with animals in it: about three days of passes.
PASSES_SEARCHED = 250
# The newest unknown sightings, among which the unsure ones are found.
UNKNOWNS_SEARCHED = 2000


@dataclass(frozen=True)
class RailPass:
    capture_id: str
    station: str
    stretch: str | None
    started_at: datetime
    cut_short: bool


def get_sighting(connection: sa.Connection, sighting_id: int) -> Sighting:
    if row := connection.execute(cow_sightings.select().where(cow_sightings.c.id == sighting_id)).first():
        return Sighting._make(row)
    raise NotFound(f"there is no sighting {sighting_id}")


def photo_name(connection: sa.Connection, sighting_id: int) -> str | None:
    name: str | None = connection.scalar(sa.select(sightings.c.photo).where(sightings.c.id == sighting_id))
    return name


def guess_was_sure(connection: sa.Connection, sighting_id: int) -> bool:
    return bool(connection.scalar(sa.select(sightings.c.guess_sure).where(sightings.c.id == sighting_id)))


def within_station_life(connection: sa.Connection, chosen: SightingFilter) -> SightingFilter:
    """The same rows. A search for one cow at a station long gone then skips the years since."""
    if chosen.station is None:
        return chosen
    at_station = sightings.c.station == chosen.station
    first, last = (
        connection.scalar(sa.select(end(sightings.c.started_at)).where(at_station))
        for end in (sa.func.min, sa.func.max)
    )
    if first is None:
        return SightingFilter(station=chosen.station)
    last += timedelta(seconds=1)
    return replace(chosen, since=max(first, chosen.since or first), until=min(last, chosen.until or last))


def has_more_than(connection: sa.Connection, chosen: SightingFilter, count: int) -> bool:
    return sum(1 for _ in sighting_columns(connection, chosen, ["id"], limit=count + 1)) > count


def list_cows(connection: sa.Connection, cow_ids: Collection[int] | None = None) -> list[Cow]:
    """By id, those who have left included."""
    query = herd.select().order_by(herd.c.cow_id)
    if cow_ids is not None:
        query = query.where(herd.c.cow_id.in_(cow_ids))
    return [Cow(*row) for row in connection.execute(query)]


def present_tags(connection: sa.Connection, day: date) -> list[str]:
    here = sa.func.coalesce(herd.c.left_on, day) >= day
    return sorted(filter(None, connection.scalars(sa.select(herd.c.tag).where(here))), key=tag_order)


def tags_of(connection: sa.Connection, cow_id: int) -> list[Row]:
    query = sa.select(tags.c.tag, tags.c.electronic, tags.c.from_day, tags.c.until_day)
    return list(connection.execute(query.where(tags.c.cow_id == cow_id).order_by(tags.c.id)))


def wearers_of_part(connection: sa.Connection, key: str) -> set[int]:
    """The cows who have ever worn a tag whose key holds this text."""
    return set(connection.scalars(sa.select(tags.c.cow_id).where(tags.c.key.contains(key, autoescape=True))))


def enrolled_views(connection: sa.Connection) -> dict[int, set[str]]:
    """For each cow, the views in which she has a gallery photo."""
    has_photo = sa.exists().where(gallery_photos.c.coat_id == coats.c.id)
    views: dict[int, set[str]] = {}
    query = sa.select(coats.c.cow_id, coats.c.view).where(coats.c.retired_at.is_(None), has_photo)
    for cow_id, view in connection.execute(query):
        views.setdefault(cow_id, set()).add(view)
    return views


def trail(connection: sa.Connection, cow_id: int, since: datetime, until: datetime) -> list[Row]:
    """When and where a cow was seen in a span, oldest first."""
    seen = sightings.c
    return list(
        connection.execute(
            sa.select(seen.station, seen.started_at, seen.rail_position_m)
            .where(seen.coat_id.in_(sa.select(coats.c.id).where(coats.c.cow_id == cow_id)))
            .where(seen.started_at >= since, seen.started_at < until, seen.dated)
            .order_by(seen.started_at)
        )
    )


def watched(connection: sa.Connection, since: datetime, until: datetime) -> list[Row]:
    """The windows that ran in a span."""
    run = window_runs.c
    query = sa.select(run.station, run.started_at, run.ended_at)
    return list(connection.execute(query.where(run.started_at >= since, run.started_at < until)))


def recent_passes(connection: sa.Connection, station: str) -> list[RailPass]:
    """A station's latest rail passes that found an animal, newest first."""
    latest = sa.select(captures).where(captures.c.station == station).order_by(captures.c.started_at.desc())
    one = latest.limit(PASSES_SEARCHED).subquery().c
    found_one = sa.exists().where(sightings.c.capture_id == one.id)
    query = sa.select(one.id, one.station, one.stretch, one.started_at, one.cut_short)
    rows = connection.execute(query.where(one.kind == "rail", found_one).order_by(one.started_at.desc()))
    return [RailPass(*row) for row in rows]


def in_rail_order(connection: sa.Connection, capture_id: str) -> list[Sighting]:
    seen = cow_sightings.c
    query = cow_sightings.select().where(seen.capture_id == capture_id)
    return [Sighting._make(row) for row in connection.execute(query.order_by(seen.rail_position_m, seen.id))]


def unsure_sightings(connection: sa.Connection, limit: int) -> list[Sighting]:
    """Recent good photos that resemble a cow, and that nobody has settled: the newest for each such coat."""
    seen = sightings.c
    unknown = sa.select(
        seen.id, seen.guess_coat_id, seen.correction_id, seen.usable, seen.stranger, seen.photo
    )
    unknown = unknown.where(seen.coat_id.is_(None)).order_by(seen.started_at.desc())
    recent = unknown.limit(UNKNOWNS_SEARCHED).subquery().c
    newest = (
        sa.select(sa.func.max(recent.id))
        .join(coats, coats.c.id == recent.guess_coat_id)
        .where(recent.correction_id.is_(None), recent.usable, ~recent.stranger, recent.photo.is_not(None))
        .where(coats.c.retired_at.is_(None), ~coats.c.plain)
        .group_by(recent.guess_coat_id)
    )
    ids = sorted(connection.scalars(newest), reverse=True)[:limit]
    query = cow_sightings.select().where(cow_sightings.c.id.in_(ids)).order_by(cow_sightings.c.id.desc())
    return [Sighting._make(row) for row in connection.execute(query)]


def added_a_tag(connection: sa.Connection, correction_id: int) -> bool:
    change = correction_changes.c
    # As an expression, the table's name cannot lure the planner from the correction's own few rows.
    new_tag = (
        change.correction_id == correction_id,
        change.table_name + "" == "tags",
        change.earlier.is_(None),
    )
    return bool(connection.scalar(sa.select(sa.exists().where(*new_tag))))


def last_sightings(connection: sa.Connection, cow_ids: Collection[int]) -> dict[int, CowSummary]:
    """For those of the cows who have been seen. Nothing is counted."""
    found = summarise_cows(connection, cow_ids=cow_ids, count_since=COUNT_NONE)
    return {cow.cow_id: cow for cow in found if cow.last_seen}


def herd_last_seen(connection: sa.Connection, day: date) -> list[CowSummary]:
    return summarise_cows(connection, present_on=day, count_since=COUNT_NONE)


def newest_gallery_photos(connection: sa.Connection, cow_ids: Collection[int]) -> dict[int, int]:
    query = sa.select(coats.c.cow_id, sa.func.max(gallery_photos.c.id)).select_from(
        coats.join(gallery_photos)
    )
    rows = connection.execute(query.where(coats.c.cow_id.in_(cow_ids)).group_by(coats.c.cow_id))
    return {row[0]: row[1] for row in rows}


def unnamed_cow_ids(connection: sa.Connection) -> list[int]:
    """The best known first: a cow with one photo is more often a poor view of somebody else."""
    photos = sa.select(sa.func.count()).select_from(coats.join(gallery_photos))
    photos = photos.where(coats.c.cow_id == herd.c.cow_id)
    query = sa.select(herd.c.cow_id).where(herd.c.tag.is_(None), herd.c.left_on.is_(None))
    return list(connection.scalars(query.order_by(photos.scalar_subquery().desc(), herd.c.cow_id)))
