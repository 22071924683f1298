"""What the supervisor sleeps on: APScheduler and signals ring it."""

import os
import select
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from apscheduler.schedulers.background import BackgroundScheduler


class Alarm:
    """Ringing only ever brings the next look at the clock forward, so a ring lost or doubled does no harm."""

    def __init__(self) -> None:
        self._ear, self._bell = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self._scheduler = BackgroundScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None})
        self._scheduler.start()
        self._set_for: datetime | None = None

    def ring(self) -> None:
        """Safe in a signal handler."""
        with suppress(BlockingIOError):
            os.write(self._bell, b"!")

    def set(self, moment: datetime, now: datetime) -> None:
        if moment != self._set_for and moment > now:
            self._set_for = moment
            due = datetime.now(UTC) + (moment - now) + timedelta(milliseconds=1)
            self._scheduler.add_job(self.ring, "date", run_date=due, id="wake", replace_existing=True)

    def sleep(self, longest_s: float) -> None:
        select.select([self._ear], [], [], longest_s)
        with suppress(BlockingIOError):
            os.read(self._ear, 4096)

    def close(self) -> None:
        self._scheduler.shutdown()
        os.close(self._ear)
        os.close(self._bell)
