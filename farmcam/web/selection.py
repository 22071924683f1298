"""Which day or sightings a request asks for, and how it pages. Pages, API and downloads share this."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from typing import Annotated

import sqlalchemy as sa
from fastapi import Depends, Query

from farmcam.errors import FarmcamError
from farmcam.store.browse import within_station_life
from farmcam.store.cows import MAX_ID, get_cow, require_cows
from farmcam.store.errors import NotFound
from farmcam.store.queries import ROWS_PER_FETCH, Sighting, SightingFilter, find_sightings, recorded_stations
from farmcam.times import parse_day, parse_time
from farmcam.web.farm import Farm, TheFarm

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_NEARBY = (timedelta(days=20), timedelta(days=80))
_TIMES = "`today`, `2h`, a date or an ISO 8601 time; the farm's clock unless it has an offset"


@dataclass
class Selection:
    """The filters as typed. A form sends the empty ones too."""

    cow: Annotated[str, Query(description="A tag: every cow who has worn it. `412` finds `0412`.")] = ""
    cow_id: Annotated[int | None, Query(ge=1, le=MAX_ID, description="One cow.")] = None
    station: Annotated[str, Query(description="A station's name, present or past.")] = ""
    since: Annotated[str, Query(description=f"From this time on: {_TIMES}.")] = ""
    until: Annotated[str, Query(description="Before this time. A date includes that whole day.")] = ""
    unknown: Annotated[bool, Query(description="Only sightings that belong to no cow.")] = False

    def resolve(self, farm: Farm, connection: sa.Connection) -> SightingFilter:
        cow_ids = None
        if self.cow_id is not None:
            cow_ids = [get_cow(connection, self.cow_id).cow_id]
        elif self.cow.strip():
            cow_ids = [cow.cow_id for cow in require_cows(connection, self.cow)]
        if cow_ids and self.unknown:
            raise FarmcamError("an unknown sighting belongs to no cow; ask for one or the other")
        if self.station and self.station not in station_names(farm, connection):
            raise NotFound(f"there is no station {self.station[:80]!r}")
        chosen = SightingFilter(
            cow_ids=cow_ids,
            station=self.station or None,
            since=parse_time(self.since, farm.zone) if self.since else None,
            until=parse_time(self.until, farm.zone, end=True) if self.until else None,
            unknown=self.unknown,
        )
        return within_station_life(connection, chosen)


async def _day(
    farm: TheFarm, day: Annotated[str, Query(description="`today`, `yesterday` or a date.")] = "today"
) -> date:
    return parse_day(day or "today", farm.zone)


TheSelection = Annotated[Selection, Depends()]
TheDay = Annotated[date, Depends(_day)]


def station_names(farm: Farm, connection: sa.Connection) -> list[str]:
    return sorted({*farm.settings.stations, *recorded_stations(connection)})


def page_of(
    connection: sa.Connection, chosen: SightingFilter, cursor: str, limit: int, *, newest_first: bool = True
) -> tuple[list[Sighting], str | None]:
    """A page, and the cursor of the next if there is one. A late page costs what the first does."""
    after = _position(cursor) if cursor else None
    for attempt in (*_nearby(chosen, after, newest_first), chosen):
        rows = list(
            find_sightings(connection, attempt, newest_first=newest_first, after=after, limit=limit + 1)
        )
        if len(rows) > limit:
            break
    if len(rows) <= limit:
        return rows, None
    last = rows[limit - 1]
    return rows[:limit], f"{(last.started_at - _EPOCH) // _MILLISECOND}_{last.id}"


def _nearby(
    chosen: SightingFilter, after: tuple[datetime, int] | None, newest_first: bool
) -> Iterator[SightingFilter]:
    """Shorter spans to try first. Finding her few rows in the lane means passing her many at the rail."""
    if chosen.cow_ids and chosen.station and chosen.since and chosen.until:
        start = after[0] if after else chosen.until if newest_first else chosen.since
        for span in _NEARBY:
            if newest_first and start - span > chosen.since:
                yield replace(chosen, since=start - span)
            elif not newest_first and start + span < chosen.until:
                yield replace(chosen, until=start + span)


def every_row(farm: Farm, chosen: SightingFilter) -> Iterator[Sighting]:
    """Oldest first. Each batch is a transaction of its own, so a slow download pins nothing."""
    cursor: str | None = ""
    while cursor is not None:
        with farm.read() as connection:
            rows, cursor = page_of(connection, chosen, cursor, ROWS_PER_FETCH, newest_first=False)
        yield from rows


def _position(cursor: str) -> tuple[datetime, int]:
    if not (match := re.fullmatch(r"(-?[0-9]{1,13})_([0-9]{1,18})", cursor)):
        raise FarmcamError("that is not a page's cursor; start again from the first page")
    return _EPOCH + int(match[1]) * _MILLISECOND, int(match[2])
