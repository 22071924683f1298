"""When a station is open: pure functions of its windows and the clock."""

from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from farmcam.settings.windows import Window

_DAY = timedelta(days=1)
_MINUTE = timedelta(minutes=1)


class Span(NamedTuple):
    """From `start` up to, and not including, `end`. In UTC."""

    start: datetime
    end: datetime

    def holds(self, moment: datetime) -> bool:
        return self.start <= moment < self.end


def spans_between(windows: Sequence[Window], zone: ZoneInfo, start: datetime, end: datetime) -> list[Span]:
    """The openings that overlap a period, in order.

    Windows that overlap or touch are one opening. A station that never closes has one opening a day.
    """
    always = _never_closes(windows)
    first, last = start.astimezone(zone).date() - 2 * _DAY, end.astimezone(zone).date() + 2 * _DAY
    spans = [
        Span(_instant(day, window.start_minute, zone), _instant(day, window.end_minute, zone))
        for day in (first + number * _DAY for number in range((last - first).days + 1))
        for window in ([Window(0, 24 * 60)] if always else windows)
    ]
    spans = [span for span in spans if span.start < span.end]
    return [span for span in (spans if always else _merge(spans)) if span.start <= end and span.end > start]


def open_span(windows: Sequence[Window], zone: ZoneInfo, now: datetime) -> Span | None:
    return next(iter(spans_between(windows, zone, now, now)), None)


def next_span(windows: Sequence[Window], zone: ZoneInfo, now: datetime) -> Span | None:
    """The first opening that starts after `now`."""
    coming = spans_between(windows, zone, now, now + 3 * _DAY)
    return next((span for span in coming if span.start > now), None)


def extended_end(span: Span, last_cow: datetime | None, quiet: timedelta, cap: timedelta) -> datetime:
    """When an opening really ends: once no cow has passed for `quiet`, and at most `cap` late."""
    if last_cow is None:
        return span.end
    return min(max(span.end, last_cow + quiet), span.end + cap)


def _instant(day: date, minute: int, zone: ZoneInfo) -> datetime:
    """The first instant at which the farm's clocks read this time or later."""
    wall = datetime.combine(day, time()) + minute * _MINUTE
    while True:
        instant = wall.replace(tzinfo=zone).astimezone(UTC)
        if instant.astimezone(zone).replace(tzinfo=None) == wall:
            return instant
        wall += _MINUTE  # The clocks skip this minute.


def _never_closes(windows: Sequence[Window]) -> bool:
    def is_open(minute: int) -> bool:
        return any(w.start_minute <= minute + day < w.end_minute for w in windows for day in (0, 24 * 60))

    return bool(windows) and all(is_open(window.end_minute % (24 * 60)) for window in windows)


def _merge(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for span in sorted(spans):
        if merged and span.start <= merged[-1].end:
            merged[-1] = Span(merged[-1].start, max(merged[-1].end, span.end))
        else:
            merged.append(span)
    return merged
