"""The two questions that everything asks: which sightings, and where was each cow last?"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from farmcam.store.schema import captures, coats, sightings
from farmcam.store.views import cow_sightings, herd

ROWS_PER_FETCH = 2000

Query = sa.Select[*tuple[Any, ...]]


class Sighting(NamedTuple):
    """One cow in one capture: a row of the `cow_sightings` view."""

    id: int
    cow_id: int | None  # None: unknown
    tag: str | None  # her tag at the time; None: unknown or unnamed
    station: str
    started_at: datetime
    ended_at: datetime
    farm_day: date
    local_time: str
    view: str | None
    rail_position_m: float | None
    direction: str | None
    height_m: float | None
    length_m: float | None
    score: float | None
    decided_by: str | None  # model, group, rfid, person or departure
    guess_cow_id: int | None  # the recogniser's best guess, sure or not
    dated: bool
    clock_suspect: bool
    photo: str | None  # under the home's photos folder
    coat_id: int | None
    correction_id: int | None
    capture_id: str


class CowSummary(NamedTuple):
    """A cow, her last sighting, and how many she has had."""

    cow_id: int
    tag: str | None
    name: str | None
    pen: str | None
    born_on: date | None
    left_on: date | None
    last_seen: datetime | None
    station: str | None
    rail_position_m: float | None
    photo: str | None
    last_sighting_id: int | None
    sightings: int


@dataclass(frozen=True, kw_only=True)
class SightingFilter:
    """A sighting matches a span if it started at or after `since`, and before `until`."""

    cow_ids: Collection[int] | None = None
    station: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    view: str | None = None  # back, left, right, or side for either flank
    unknown: bool = False  # only those that belong to nobody


def select_sightings(
    chosen: SightingFilter,
    *,
    newest_first: bool = False,
    after: tuple[datetime, int] | None = None,
    limit: int | None = None,
) -> Query:
    """Rows of `cow_sightings` in time order. For the next page, give the last row's (started_at, id)."""
    if limit is None:
        return _filtered(cow_sightings.select(), cow_sightings, chosen, newest_first, after)
    # Choosing the page from the indexes first spares looking up a tag for every row that is only sorted.
    page = _filtered(sa.select(sightings.c.id), sightings, chosen, newest_first, after).limit(limit)
    query = cow_sightings.select().where(cow_sightings.c.id.in_(page))
    return _filtered(query, cow_sightings, SightingFilter(), newest_first, None)


def find_sightings(
    connection: sa.Connection,
    chosen: SightingFilter,
    *,
    newest_first: bool = False,
    after: tuple[datetime, int] | None = None,
    limit: int | None = None,
) -> Iterator[Sighting]:
    """`select_sightings`, streamed in constant memory while the transaction lasts."""
    query = select_sightings(chosen, newest_first=newest_first, after=after, limit=limit)
    with connection.execute(query, execution_options={"yield_per": ROWS_PER_FETCH}) as rows:
        yield from map(Sighting._make, rows)


def summarise_cows(
    connection: sa.Connection,
    *,
    cow_ids: Collection[int] | None = None,
    present_on: date | None = None,
    count_since: datetime | None = None,
) -> list[CowSummary]:
    """Cows by tag, the unnamed last. Counting all of history reads a whole index; `count_since` does not."""
    listed = [] if cow_ids is None else [herd.c.cow_id.in_(cow_ids)]
    if present_on is not None:
        listed.append(sa.func.coalesce(herd.c.left_on, present_on) >= present_on)
    hers = sightings.alias()
    on_coat = hers.c.coat_id == coats.c.id
    latest = sa.select(hers.c.id).where(on_coat).order_by(hers.c.started_at.desc()).limit(1)
    counted = sa.select(sa.func.count()).where(on_coat)
    if count_since is not None:
        counted = counted.where(hers.c.started_at >= count_since)
    seen = sightings.c
    by_coat = connection.execute(
        sa.select(coats.c.cow_id, seen.started_at, seen.station, seen.rail_position_m, seen.photo, seen.id)
        .add_columns(counted.scalar_subquery())
        .select_from(coats.join(sightings, seen.id == latest.correlate(coats).scalar_subquery()))
        .where(coats.c.cow_id.in_(sa.select(herd.c.cow_id).where(*listed)))
    )
    last: dict[int, Any] = {}
    counts: dict[int, int] = {}
    for row in sorted(by_coat, key=lambda row: row.started_at):
        last[row.cow_id] = row[1:-1]
        counts[row.cow_id] = counts.get(row.cow_id, 0) + row[-1]
    facts = sa.select(*(herd.c[name] for name in CowSummary._fields[:6])).where(*listed)
    summaries = [
        CowSummary._make((*cow, *last.get(cow.cow_id, (None,) * 5), counts.get(cow.cow_id, 0)))
        for cow in connection.execute(facts)
    ]
    return sorted(summaries, key=lambda cow: (tag_order(cow.tag), cow.cow_id))


def tag_order(tag: str | None) -> tuple[int, int, str]:
    """Numbers by value, then other tags, then the unnamed."""
    if tag is None:
        return 2, 0, ""
    return (0, int(tag), tag) if tag.isdecimal() else (1, 0, tag.casefold())


def recorded_stations(connection: sa.Connection) -> list[str]:
    """Every station that has a capture, renamed ones and other PCs' included. One index probe each."""
    stations: list[str] = []
    first = sa.select(sa.func.min(captures.c.station))
    while name := connection.scalar(first.where(captures.c.station > stations[-1]) if stations else first):
        stations.append(name)
    return stations


def _filtered(
    query: Query,
    rows: sa.FromClause,
    chosen: SightingFilter,
    newest_first: bool,
    after: tuple[datetime, int] | None,
) -> Query:
    seen = rows.c
    if chosen.cow_ids is not None:
        query = query.where(seen.coat_id.in_(sa.select(coats.c.id).where(coats.c.cow_id.in_(chosen.cow_ids))))
    if chosen.unknown:
        query = query.where(seen.coat_id.is_(None))
    if chosen.station is not None:
        # A cow has far fewer rows than a station. As an expression, the station cannot lure the planner.
        station = seen.station if chosen.cow_ids is None else seen.station + ""
        query = query.where(station == chosen.station)
    if chosen.view is not None:
        either_flank = sa.func.coalesce(seen.view, "") != "back"
        query = query.where(either_flank if chosen.view == "side" else seen.view == chosen.view)
    if chosen.since is not None:
        query = query.where(seen.started_at >= chosen.since)
    if chosen.until is not None:
        query = query.where(seen.started_at < chosen.until)
    if after is not None:
        at, row_id = after
        if newest_first:
            query = query.where(seen.started_at <= at, (seen.started_at < at) | (seen.id < row_id))
        else:
            query = query.where(seen.started_at >= at, (seen.started_at > at) | (seen.id > row_id))
    order = (seen.started_at, seen.id)
    return query.order_by(*(column.desc() if newest_first else column for column in order))
