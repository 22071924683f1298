"""Times as people type them: `today`, `2h`, `06:30`, `2027-03-01`, or any ISO 8601."""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from farmcam.errors import FarmcamError

_AGO = re.compile(r"([0-9]{1,9}(?:\.[0-9]{1,9})?) ?(s|m|min|h|d|w)(?: ago)?")
_CLOCK = re.compile(r"([0-9]{1,2}):([0-9]{2})(?::([0-9]{2}))?")
_UNIT_S = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
_DAYS_BACK = {"today": 0, "yesterday": 1}
# Times in these years can be moved to any zone without leaving what a datetime holds.
_YEARS = range(1900, 9000)


class BadTime(FarmcamError):
    def __init__(self, text: str) -> None:
        super().__init__(
            f"{text[:60]!r} is not a time: write today, yesterday, 2h, 3d, 2027-03-01 or 2027-03-01T06:30"
        )


def parse_time(text: str, zone: tzinfo, now: datetime | None = None, *, end: bool = False) -> datetime:
    """The moment meant, in UTC. With no offset, it is on the farm's clock.

    A whole day means its first moment or, with `end`, the next day's: `--until yesterday` includes yesterday.
    """
    try:
        meant = _read(text.strip(), (now or datetime.now(UTC)).astimezone(zone))
        if meant.year not in _YEARS:
            raise BadTime(text)
    except (ValueError, OverflowError):
        raise BadTime(text) from None
    return as_moment(meant, zone, end=end)


def parse_day(text: str, zone: tzinfo, now: datetime | None = None) -> date:
    """The farm's day that is meant, or in which the moment meant falls."""
    return parse_time(text, zone, now).astimezone(zone).date()


def as_moment(meant: str | date, zone: tzinfo, *, end: bool = False) -> datetime:
    """`parse_time` for text, a date or a datetime."""
    if isinstance(meant, str):
        return parse_time(meant, zone, end=end)
    if isinstance(meant, datetime):
        return (meant if meant.tzinfo else meant.replace(tzinfo=zone)).astimezone(UTC)
    return day_span(meant, zone)[end]


def day_span(day: date, zone: tzinfo) -> tuple[datetime, datetime]:
    """When a farm's day starts, and when the next does. It has 23 or 25 hours when the clocks change."""
    start, end = (datetime.combine(day + timedelta(days), time(), zone).astimezone(UTC) for days in (0, 1))
    return start, end


def ago(moment: datetime, now: datetime | None = None) -> str:
    """How long since, roughly: `5 min ago`."""
    seconds = ((now or datetime.now(UTC)) - moment).total_seconds()
    for unit, length_s, least in (("days", 86_400, 2), ("h", 3600, 2), ("min", 60, 1)):
        if abs(seconds) >= least * length_s:
            span = f"{int(abs(seconds) // length_s)} {unit}"
            return f"{span} ago" if seconds > 0 else f"in {span}"
    return "just now"


def _read(text: str, now: datetime) -> date:
    word = text.lower()
    if word == "now":
        return now
    if word in _DAYS_BACK:
        return now.date() - timedelta(_DAYS_BACK[word])
    if match := _AGO.fullmatch(word):
        return now.astimezone(UTC) - timedelta(seconds=float(match[1]) * _UNIT_S[match[2]])
    if match := _CLOCK.fullmatch(word):
        return datetime.combine(
            now.date(), time(int(match[1]), int(match[2]), int(match[3] or 0)), now.tzinfo
        )
    if len(text) <= len("2027-03-01"):
        return date.fromisoformat(text)
    return datetime.fromisoformat(text.upper())
