"""Follows the database and keeps a broker up to date. Nothing else waits for it."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import sqlalchemy as sa

from farmcam.capture.health import read_health
from farmcam.herd.attendance.findings import DayReport
from farmcam.integrations.broker import Broker
from farmcam.integrations.topics import Payloads, encoded
from farmcam.settings import Settings
from farmcam.store.alerts import open_alerts
from farmcam.store.database import Database
from farmcam.store.queries import CowSummary, summarise_cows
from farmcam.store.schema import sightings
from farmcam.store.views import cow_sightings

SIGHTINGS_A_TURN = 500
# An automation would act on an older sighting as if she were there now.
STALE_AFTER = timedelta(hours=1)
# How soon a correction or a new herd list shows.
HERD_EVERY = timedelta(minutes=1)

_KEYS = (
    "id",
    "cow_id",
    "tag",
    "station",
    "started_at",
    "ended_at",
    "view",
    "rail_position_m",
    "direction",
    "score",
)


class Publisher:
    def __init__(self, broker: Broker, settings: Settings) -> None:
        self._broker, self._topics, self._settings = broker, broker.topics, settings
        self._last_sighting: int | None = None
        self._connections = 0
        self._herd_at: datetime | None = None
        self._cows: dict[int, dict[str, str]] = {}
        self._retained: dict[str, str] = {}

    def publish_news(self, database: Database, reports: Sequence[DayReport], now: datetime) -> None:
        with database.read() as connection:
            latest = connection.scalar(sa.select(sa.func.max(sightings.c.id))) or 0
            if self._last_sighting is None:
                self._last_sighting = latest
            if not self._broker.is_connected:
                return
            if self._connections != self._broker.connections:
                self._connections, self._retained = self._broker.connections, {}
            seen = self._publish_sightings(connection, self._last_sighting, latest, now)
            today = database.farm_day(now)
            if self._herd_at is None or abs(now - self._herd_at) >= HERD_EVERY:
                self._cows = self._described(summarise_cows(connection, present_on=today, count_since=now))
                self._herd_at = now
            elif seen:
                summaries = summarise_cows(connection, cow_ids=seen, present_on=today, count_since=now)
                self._cows |= self._described(summaries)
            state = self._topics.alerts(open_alerts(connection))
        for station in read_health(database.home, self._settings, now).stations:
            state |= self._topics.station(station)
        if reports:
            state |= self._topics.attendance(reports[-1])
        wanted = _texts(state) | {topic: text for cow in self._cows.values() for topic, text in cow.items()}
        self._retain(wanted, is_whole=bool(reports))

    def _publish_sightings(
        self, connection: sa.Connection, after: int, latest: int, now: datetime
    ) -> set[int]:
        """Returns the cows that they were of."""
        if latest == after:
            return set()
        seen = cow_sightings.c
        query = sa.select(*(seen[key] for key in _KEYS)).where(seen.id > after, seen.dated)
        fresh = query.where(seen.ended_at > now - STALE_AFTER).order_by(seen.id).limit(SIGHTINGS_A_TURN)
        rows = connection.execute(fresh).all()
        for row in rows:
            self._broker.publish(self._topics.sighting(row.tag, row.cow_id), encoded(row._asdict()))
        self._last_sighting = rows[-1].id if len(rows) == SIGHTINGS_A_TURN else latest
        return {row.cow_id for row in rows if row.cow_id is not None}

    def _described(self, cows: list[CowSummary]) -> dict[int, dict[str, str]]:
        """Only tagged cows whom a camera has seen: a herd list also holds calves and cows on other sites."""
        return {cow.cow_id: _texts(self._topics.cow(cow)) for cow in cows if cow.tag and cow.last_seen}

    def _retain(self, wanted: dict[str, str], is_whole: bool) -> None:
        """Publish what has changed, and clear what the broker holds of cows and stations that have gone."""
        while is_whole and not self._broker.found.empty():
            self._retained.setdefault(self._broker.found.get(), "")
        for topic in self._retained.keys() - wanted.keys():
            self._broker.publish(topic, "", retain=True)
        for topic, text in wanted.items():
            if self._retained.get(topic) != text:
                self._broker.publish(topic, text, retain=True)
        self._retained = wanted


def _texts(payloads: Payloads) -> dict[str, str]:
    return {topic: encoded(payload) for topic, payload in payloads.items()}
