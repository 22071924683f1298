"""Notices steps of the clock, and keeps the record that later dates are judged against."""

import logging
from contextlib import suppress
from datetime import datetime, timedelta

from farmcam.clock import Clock, doubt, trust
from farmcam.home import Home

log = logging.getLogger(__name__)

_STEP = timedelta(seconds=30)
_TRUST_EVERY = timedelta(hours=1)


class ClockWatch:
    def __init__(self, home: Home, clock: Clock) -> None:
        self._home, self._clock = home, clock
        self._last: tuple[datetime, float] | None = None
        self._trusted_at: datetime | None = None
        self.doubt: str | None = None

    def read(self) -> tuple[datetime, bool]:
        """The time, and whether the clock has been stepped since the last reading."""
        now, now_s = self._clock.now(), self._clock.monotonic()
        last, self._last = self._last, (now, now_s)
        stepped = last is not None and abs(now - last[0] - timedelta(seconds=now_s - last[1])) >= _STEP
        if stepped:
            log.info("the clock was stepped to %s", now.isoformat(timespec="seconds"))
        if stepped or self.doubt or self._trusted_at is None or now - self._trusted_at >= _TRUST_EVERY:
            self._judge(now)
        return now, stepped

    def _judge(self, now: datetime) -> None:
        before, self.doubt = self.doubt, doubt(self._home, now)
        if self.doubt is None:
            self._trusted_at = now
            with suppress(OSError):
                trust(self._home, now)
        elif before is None:
            log.warning("captures are flagged, and nothing is deleted for its age: %s", self.doubt)
