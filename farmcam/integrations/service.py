"""The daemon's outward jobs. Each has a thread, so a silent mail server delays neither alerts nor MQTT."""

import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack
from datetime import UTC, datetime
from typing import Protocol

from farmcam.errors import FarmcamError
from farmcam.herd.attendance.findings import DayReport
from farmcam.home import Home
from farmcam.settings import Settings, load_settings
from farmcam.store.database import Database, open_database
from farmcam.store.location import locate

log = logging.getLogger(__name__)

REPORT_EVERY_S = 60
NOTIFY_EVERY_S = 10
PUBLISH_EVERY_S = 2
STOP_S = 3

Job = Callable[[Database, datetime], None]


class Stop(Protocol):
    def is_set(self) -> bool: ...
    def wait(self, timeout: float, /) -> bool: ...


class _Watch:
    """Yesterday's and today's reports, kept current. Making them also keeps the pages' history warm."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.reports: list[DayReport] = []

    def refresh(self, database: Database, now: datetime) -> None:
        from farmcam.herd.attendance.report import recent_days
        from farmcam.integrations.station_alerts import update_station_alerts

        self.reports = recent_days(database, self._settings, database.farm_day(now), 2, now)
        update_station_alerts(database, self.reports, now)


def run(home: Home, stop: Stop) -> None:
    """Until `stop` is set."""
    try:
        settings = load_settings(home)
    except FarmcamError as error:
        log.error("no alerts are sent: %s", error)
        return
    watch = _Watch(settings)
    jobs: list[tuple[str, Job, float]] = []
    with ExitStack() as stack:
        if settings.notify.urls:
            from farmcam.integrations.notifier import Notifier

            notifier = Notifier(settings)
            jobs.append(
                ("messages", lambda db, now: notifier.send_due(db, watch.reports, now), NOTIFY_EVERY_S)
            )
        if settings.mqtt.host:
            from farmcam.integrations.broker import Broker
            from farmcam.integrations.publisher import Publisher

            try:
                broker = Broker(home, settings.mqtt, locate(home).node)
            except FarmcamError as error:
                log.error("nothing is published to MQTT: %s", error)
            else:
                stack.callback(broker.close)
                publisher = Publisher(broker, settings)
                jobs.append(
                    ("MQTT", lambda db, now: publisher.publish_news(db, watch.reports, now), PUBLISH_EVERY_S)
                )
        threads = [threading.Thread(target=_repeat, args=(home, stop, *job), daemon=True) for job in jobs]
        for thread in threads:
            thread.start()
        _repeat(home, stop, "attendance", watch.refresh, REPORT_EVERY_S)
        for thread in threads:
            thread.join(STOP_S / len(threads))


def _repeat(home: Home, stop: Stop, name: str, job: Job, every_s: float) -> None:
    """A failure is logged once, and the job is tried again at its next turn."""
    database, complaint = None, None
    with ExitStack() as stack:
        while not stop.is_set():
            try:
                database = database or stack.enter_context(open_database(home))
                job(database, datetime.now(UTC))
                complaint = None
            except Exception as error:
                if repr(error) != complaint:
                    is_a_bug = not isinstance(error, FarmcamError | OSError)
                    log.warning("%s will be tried again: %s", name, error, exc_info=is_a_bug)
                complaint = repr(error)
            stop.wait(every_s)
