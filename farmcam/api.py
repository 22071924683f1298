"""Asking a farm's record from Python. It imports no vision library, and is safe beside a running daemon.

import farmcam

with farmcam.open_farm("/var/lib/farmcam") as farm:
    for sighting in farm.sightings(cow="0412", since="today"):
        print(sighting.started_at, sighting.station)
"""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Self
from zoneinfo import ZoneInfo

from farmcam.errors import FarmcamError
from farmcam.home import Home
from farmcam.store.location import locate, refuse_network_share
from farmcam.store.lookup import Cow, find_cows, require_cows
from farmcam.store.plain import Reader, is_current, reading
from farmcam.store.queries import (
    CowSummary,
    Sighting,
    SightingFilter,
    find_sightings,
    last_sighting,
    recorded_stations,
    summarise_cows,
)
from farmcam.times import as_moment

if TYPE_CHECKING:
    from farmcam.store.database import Database

__all__ = ["Cow", "CowSummary", "Farm", "FarmcamError", "Sighting", "open_farm"]

# A datetime, a date, or text such as "today", "2h" or ISO 8601. With no zone, it is the farm's time.
When = str | date | datetime


class Farm:
    """One farm's record, for reading. Times come back in UTC; `zone` is the farm's."""

    def __init__(self, home: Home) -> None:
        location = locate(home)
        self.home = home
        self.zone: ZoneInfo = location.zone
        self._database: Database | None = None
        if location.url is None:
            refuse_network_share(home.database_file)
        if location.url is not None or not is_current(home.database_file):
            from farmcam.store.database import open_database

            self._database = open_database(home, create=False)

    def read(self) -> AbstractContextManager[Reader]:
        """One consistent view, for the functions in `farmcam.store.queries`."""
        return reading(self.home.database_file) if self._database is None else self._database.read()

    def find(self, tag: str) -> list[Cow]:
        """Every cow who has worn a tag. `412` finds `0412`, and `#17` the cow whose id is 17."""
        with self.read() as connection:
            return find_cows(connection, tag)

    def sightings(
        self,
        cow: str | None = None,
        *,
        since: When | None = None,
        until: When | None = None,
        station: str | None = None,
        unknown: bool = False,
        newest_first: bool = False,
        limit: int | None = None,
    ) -> Iterator[Sighting]:
        """Sightings in time order, streamed. A tag that two cows have worn gives both: see `cow_id`.

        A whole day as `until` includes that day. Raises `FarmcamError` for a tag that nobody has worn.
        """
        return self._stream(self.choose(cow, since, until, station, unknown), newest_first, limit)

    def last_seen(self, cow: str) -> Sighting | None:
        """Her latest sighting whose time can be believed, else her latest."""
        cow_ids = self.choose(cow).cow_ids or ()
        with self.read() as connection:
            return last_sighting(connection, cow_ids)

    def cows(
        self, cow: str | None = None, *, since: When | None = None, gone: bool = False
    ) -> list[CowSummary]:
        """Where each cow was last seen, and how often (`since` a time). `gone` adds those who left."""
        chosen = self.choose(cow, since)
        present_on = None if gone or cow is not None else datetime.now(self.zone).date()
        with self.read() as connection:
            return summarise_cows(
                connection, cow_ids=chosen.cow_ids, present_on=present_on, count_since=chosen.since
            )

    def stations(self) -> list[str]:
        """Every station that has recorded a capture."""
        with self.read() as connection:
            return recorded_stations(connection)

    def photo(self, seen: Sighting | CowSummary) -> Path | None:
        """Its JPEG file, unless retention has taken it or another PC has it."""
        from farmcam.store.photos import photo_path

        return photo_path(self.home, seen.photo)

    def choose(
        self,
        cow: str | None = None,
        since: When | None = None,
        until: When | None = None,
        station: str | None = None,
        unknown: bool = False,
    ) -> SightingFilter:
        """What a person typed, checked and as the store's filter."""
        start = None if since is None else as_moment(since, self.zone)
        end = None if until is None else as_moment(until, self.zone, end=True)
        if start and end and end < start:
            raise FarmcamError(f"until ({until}) is before since ({since})")
        if station is not None and not station.isprintable():
            raise FarmcamError(f"there is no station {station!r}")
        cow_ids = None
        if cow is not None:
            with self.read() as connection:
                cow_ids = [one.cow_id for one in require_cows(connection, cow)]
        return SightingFilter(cow_ids=cow_ids, since=start, until=end, station=station, unknown=unknown)

    def close(self) -> None:
        if self._database is not None:
            self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _stream(self, chosen: SightingFilter, newest_first: bool, limit: int | None) -> Iterator[Sighting]:
        with self.read() as connection:
            yield from find_sightings(connection, chosen, newest_first=newest_first, limit=limit)


def open_farm(home: str | os.PathLike[str]) -> Farm:
    """Open the farm in a home folder."""
    return Farm(Home(Path(home).expanduser().absolute()))
