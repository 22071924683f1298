"""The two questions that everything asks: which sightings, and where was each cow last?"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from operator import itemgetter
from typing import Any, NamedTuple

from farmcam.store.plain import ROWS_PER_FETCH as ROWS_PER_FETCH
from farmcam.store.plain import Reader, Rows, fetch, listed

# As `count_since`, for those who want only the last sighting.
COUNT_NONE = datetime(9000, 1, 1, tzinfo=UTC)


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


def find_sightings(
    connection: Reader,
    chosen: SightingFilter,
    *,
    newest_first: bool = False,
    after: tuple[datetime, int] | None = None,
    limit: int | None = None,
) -> Iterator[Sighting]:
    """In time order, streamed while the transaction lasts. `after` is the last page's (started_at, id)."""
    rows = sighting_columns(
        connection, chosen, Sighting._fields, newest_first=newest_first, after=after, limit=limit
    )
    return map(Sighting._make, rows)


def sighting_columns(
    connection: Reader,
    chosen: SightingFilter,
    columns: Sequence[str],
    *,
    newest_first: bool = False,
    after: tuple[datetime, int] | None = None,
    limit: int | None = None,
) -> Rows:
    """`find_sightings` for some of `Sighting`'s fields, which is quicker."""
    where, values = _conditions(chosen), vars(chosen).copy()
    if after is not None:
        values["after_at"], values["after_id"] = after
        past = "<" if newest_first else ">"
        where.append(f"started_at {past}= :after_at AND (started_at {past} :after_at OR id {past} :after_id)")
    order = "ORDER BY started_at DESC, id DESC" if newest_first else "ORDER BY started_at, id"
    matching = " AND ".join(where) or "TRUE"
    if limit is not None:
        # Choosing the page from the indexes first spares looking up a tag for each row that is only sorted.
        matching = f"id IN (SELECT id FROM sightings WHERE {matching} {order} LIMIT {max(0, int(limit))})"
    query = f"SELECT {', '.join(columns)} FROM cow_sightings WHERE {matching} {order}"
    return fetch(connection, query, values, stream=limit is None)


def summarise_cows(
    connection: Reader,
    *,
    cow_ids: Collection[int] | None = None,
    present_on: date | None = None,
    count_since: datetime | None = None,
) -> list[CowSummary]:
    """Cows by tag, the unnamed last. Counting all of history reads a whole index; `count_since` does not.

    A sighting whose time cannot be believed is her last only if she has no other.
    """
    values = {"day": present_on, "since": count_since}
    wanted = "TRUE" if cow_ids is None else f"cow_id IN ({listed(cow_ids)})"
    if present_on is not None:
        wanted += " AND (left_on IS NULL OR left_on >= :day)"
    recent = "" if count_since is None else "AND n.started_at >= :since"
    latest = "(SELECT l.id FROM sightings l WHERE l.coat_id = c.id {} ORDER BY l.started_at DESC LIMIT 1)"
    by_coat = f"""
        SELECT c.cow_id, s.dated AND NOT s.clock_suspect,
            s.started_at, s.station, s.rail_position_m, s.photo, s.id,
            (SELECT count(*) FROM sightings n WHERE n.coat_id = c.id {recent})
        FROM coats c JOIN sightings s
            ON s.id = coalesce({latest.format("AND l.dated AND NOT l.clock_suspect")}, {latest.format("")})
        WHERE c.cow_id IN (SELECT cow_id FROM herd WHERE {wanted})"""
    last: dict[int, Sequence[Any]] = {}
    counts: dict[int, int] = {}
    for cow_id, _, *seen, count in sorted(fetch(connection, by_coat, values), key=itemgetter(1, 2)):
        last[cow_id], counts[cow_id] = seen, counts.get(cow_id, 0) + count
    facts = f"SELECT cow_id, tag, name, pen, born_on, left_on FROM herd WHERE {wanted}"
    summaries = [
        CowSummary._make((*cow, *last.get(cow[0], (None,) * 5), counts.get(cow[0], 0)))
        for cow in fetch(connection, facts, values)
    ]
    return sorted(summaries, key=lambda cow: (tag_order(cow.tag), cow.cow_id))


def last_sighting(connection: Reader, cow_ids: Collection[int]) -> Sighting | None:
    """The latest of these cows' last sightings, as `summarise_cows` chooses them."""
    cows = summarise_cows(connection, cow_ids=cow_ids, count_since=COUNT_NONE)
    ids = listed([cow.last_sighting_id for cow in cows if cow.last_sighting_id])
    query = f"""SELECT {", ".join(Sighting._fields)} FROM cow_sightings WHERE id IN ({ids})
        ORDER BY dated AND NOT clock_suspect, started_at"""
    rows = list(fetch(connection, query))
    return Sighting._make(rows[-1]) if rows else None


def tag_order(tag: str | None) -> tuple[bool, str]:
    """Sorts 9 before 10, A9 before A10, and the unnamed last."""
    return tag is None, re.sub("[0-9]+", lambda digits: digits[0].zfill(20), (tag or "").casefold())


def recorded_stations(connection: Reader) -> list[str]:
    """Every station that has a capture, renamed ones and other PCs' included. One index probe each."""
    query = """
        WITH RECURSIVE names (name) AS (
            SELECT min(station) FROM captures
            UNION ALL
            SELECT (SELECT min(station) FROM captures WHERE station > name) FROM names WHERE name IS NOT NULL
        ) SELECT name FROM names WHERE name IS NOT NULL"""
    return [row[0] for row in fetch(connection, query)]


def _conditions(chosen: SightingFilter) -> list[str]:
    where = []
    if chosen.cow_ids is not None:
        where.append(f"coat_id IN (SELECT id FROM coats WHERE cow_id IN ({listed(chosen.cow_ids)}))")
    if chosen.unknown:
        where.append("coat_id IS NULL")
    if chosen.station is not None:
        # A cow has far fewer rows than a station. As an expression, the station cannot lure the planner.
        where.append("station = :station" if chosen.cow_ids is None else "station || '' = :station")
    if chosen.view is not None:
        where.append("coalesce(view, '') <> 'back'" if chosen.view == "side" else "view = :view")
    if chosen.since is not None:
        where.append("started_at >= :since")
    if chosen.until is not None:
        where.append("started_at < :until")
    return where
