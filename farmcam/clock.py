"""The clock that is passed in, and whether its date can be believed."""

import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from farmcam.files import write_durably
from farmcam.home import Home

# No farmcam ran before this. A PC with a dead battery wakes in 1970, 2000 or its firmware's year.
EARLIEST_PLAUSIBLE = datetime(2025, 1, 1, tzinfo=UTC)
# A clock set to the wrong zone is out by under a day; a PC may be off for a dry season.
MOST_BACKWARD = timedelta(days=2)
MOST_FORWARD = timedelta(days=180)
# systemd-timesyncd touches this at each answer from a time server.
TIME_SERVER_STAMP = Path("/run/systemd/timesync/synchronized")


class Clock:
    """The machine's clocks: `now` for dates, `monotonic` for durations."""

    def now(self) -> datetime:
        return datetime.now(UTC)

    def monotonic(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def at(self, monotonic_s: float) -> datetime:
        """The date of an instant on the monotonic clock."""
        return self.now() + timedelta(seconds=monotonic_s - self.monotonic())


def doubt_between(trusted: datetime | None, now: datetime) -> str | None:
    """Why `now` cannot be believed, given the last time that was; None if it can."""
    if now < EARLIEST_PLAUSIBLE:
        return f"the clock says {now:%Y-%m-%d}, before farmcam existed; set it with `timedatectl`"
    if trusted is not None and not -MOST_BACKWARD <= now - trusted <= MOST_FORWARD:
        advice = "set it, or if it is right run `farmcam clock accept`"
        return f"the clock jumped from {trusted:%Y-%m-%d} to {now:%Y-%m-%d}; {advice}"
    return None


def doubt(home: Home, now: datetime) -> str | None:
    """Why `now` cannot be believed on this farm; None if it can.

    While there is doubt, captures are flagged and nothing may be deleted for its age.
    """
    confirmed = TIME_SERVER_STAMP.exists() and abs(TIME_SERVER_STAMP.stat().st_mtime - now.timestamp()) < 3600
    return doubt_between(None if confirmed else last_trusted(home), now)


def last_trusted(home: Home) -> datetime | None:
    try:
        return datetime.fromisoformat(_trusted_file(home).read_text()).astimezone(UTC)
    except (FileNotFoundError, ValueError):
        return None


def trust(home: Home, now: datetime) -> None:
    """Record `now` as right, so that later times are judged against it."""
    write_durably(_trusted_file(home), now.isoformat().encode())


def _trusted_file(home: Home) -> Path:
    return home.state / "trusted-time"
