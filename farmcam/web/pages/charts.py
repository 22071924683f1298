"""Where the marks of a cow's charts go, in per cent of the width. `templates/charts.html` draws them."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, tzinfo

from farmcam.herd.attendance.findings import DayReport, State
from farmcam.store.browse import Row

HUES = 4
_DAY_MINUTES = 24 * 60
_THINNEST_MARK = 0.8
# Sightings closer than this are one stay: a rail passes every few minutes.
_SAME_STAY_MINUTES = 12
_AXIS_STEPS = 4
_STEP_MINUTES = (5, 10, 15, 30, 60, 120, 180, 240, 300, 360)
_RAIL_BARS = 30


@dataclass
class Mark:
    """In minutes after the farm's midnight."""

    start: float
    end: float
    hue: int = 0


@dataclass(frozen=True)
class TimelineDay:
    day: date
    watched: list[Mark] = field(default_factory=list)
    seen: list[Mark] = field(default_factory=list)


@dataclass(frozen=True)
class Timeline:
    """Its axis spans the hours in which anything happened."""

    days: list[TimelineDay]
    ticks: range

    def left(self, mark: Mark) -> float:
        return round(100 * (mark.start - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)

    def width(self, mark: Mark) -> float:
        return round(max(_THINNEST_MARK, 100 * (mark.end - mark.start) / (self.ticks[-1] - self.ticks[0])), 2)


@dataclass(frozen=True)
class RailChart:
    station: str
    length_m: float
    heights: list[float]
    """Each stretch's sightings, as a share of the busiest one's."""
    last_m: float
    sightings: int


@dataclass(frozen=True)
class AttendanceDay:
    day: date
    states: list[State]
    measures: list[float]
    """From 0 to 1. A rail: her share of the day's passes. A lane: her place in each milking."""
    flagged: bool


@dataclass(frozen=True)
class AttendanceChart:
    station: str
    kind: str
    days: list[AttendanceDay]

    @property
    def most_windows(self) -> int:
        return max(len(day.states) for day in self.days)


def attendance_charts(reports: Sequence[DayReport]) -> list[AttendanceChart]:
    """From one cow's reports, a chart for each station at which she was expected or seen."""
    kinds = {window.station: window.kind for report in reports for window in report.windows if window.cows}
    return [
        AttendanceChart(station, kind, [_attendance_day(report, station) for report in reports])
        for station, kind in sorted(kinds.items())
    ]


def _attendance_day(report: DayReport, station: str) -> AttendanceDay:
    hers = [(one.cows[0], one.passages) for one in report.windows if one.station == station and one.cows]
    measures = [min(1, (cow.place - 1) / max(1, passages - 1)) for cow, passages in hers if cow.place]
    at_rail = [(cow.presence, passes) for cow, passes in hers if cow.presence is not None and passes]
    if at_rail:
        measures = [sum(share * passes for share, passes in at_rail) / sum(passes for _, passes in at_rail)]
    flagged = any(flag.station == station for flag in report.flags)
    return AttendanceDay(report.day, [cow.state for cow, _ in hers], measures, flagged)


def timeline(
    days: Sequence[date],
    trail: Sequence[Row],
    windows: Sequence[Row],
    hues: Mapping[str, int],
    zone: tzinfo,
    now: datetime,
) -> Timeline:
    """For each day, when a camera was watching and when she was seen, by the farm's clock."""
    rows = {day: TimelineDay(day) for day in days}
    for window in windows:
        (first, start), (last, end) = _place(window.started_at, zone), _place(window.ended_at or now, zone)
        for day in days:
            if first <= day <= last:
                rows[day].watched.append(
                    Mark(start if day == first else 0, end if day == last else _DAY_MINUTES)
                )
    open_stays: dict[tuple[date, str], Mark] = {}
    for seen in trail:
        day, at = _place(seen.started_at, zone)
        stay = open_stays.get((day, seen.station))
        if stay and 0 <= at - stay.end <= _SAME_STAY_MINUTES:
            stay.end = at
        elif day in rows:
            open_stays[day, seen.station] = Mark(at, at, hues[seen.station])
            rows[day].seen.append(open_stays[day, seen.station])
    marks = [mark for row in rows.values() for mark in (*row.watched, *row.seen)]
    return Timeline(list(rows.values()), _ticks(marks))


def _ticks(marks: Sequence[Mark]) -> range:
    first, last = min((mark.start for mark in marks), default=0), max((mark.end for mark in marks), default=0)
    for step in _STEP_MINUTES:
        rounding = min(step, 60)
        start = min(int(first // rounding) * rounding, _DAY_MINUTES - _AXIS_STEPS * step)
        if last <= start + _AXIS_STEPS * step:
            break
    return range(start, start + _AXIS_STEPS * step + 1, step)


def rail_charts(trail: Sequence[Row], lengths_m: Mapping[str, float]) -> list[RailChart]:
    """Where she stood along each rail. One that is no longer in the settings is as long as she has gone."""
    positions: dict[str, list[float]] = {}
    for seen in trail:
        if seen.rail_position_m is not None:
            positions.setdefault(seen.station, []).append(max(0.0, seen.rail_position_m))
    charts = []
    for station, stood_m in sorted(positions.items()):
        length_m = lengths_m.get(station) or max(1, math.ceil(max(stood_m)))
        counts = Counter(min(int(at_m / length_m * _RAIL_BARS), _RAIL_BARS - 1) for at_m in stood_m)
        heights = [counts[bar] / max(counts.values()) for bar in range(_RAIL_BARS)]
        charts.append(RailChart(station, length_m, heights, min(stood_m[-1], length_m), len(stood_m)))
    return charts


def _place(moment: datetime, zone: tzinfo) -> tuple[date, float]:
    local = moment.astimezone(zone)
    return local.date(), local.hour * 60 + local.minute + local.second / 60
