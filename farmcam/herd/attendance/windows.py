"""A day's windows, and how well each was watched: from the runs recorded, the schedule and the outages."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

import sqlalchemy as sa

from farmcam.capture.schedule import spans_between
from farmcam.settings import Settings
from farmcam.store.schema import captures, outages, window_runs
from farmcam.times import day_span

# Footage that belongs to no window makes one of its own, which a gap this long ends.
FOOTAGE_GAP = timedelta(hours=1)
# A lane's cow passes in seconds, but is not there yet while the station starts.
START_UP = timedelta(minutes=2)
LANE_GAP = timedelta(seconds=30)
# A meal outlasts several passes, so a rail may lose this share of a window.
TOLERATED_SHARE = 0.25
NOT_RUNNING = "the station was not running"


@dataclass(frozen=True)
class Window:
    station: str
    kind: str
    started_at: datetime
    ended_at: datetime
    pens: tuple[str, ...] = ()
    routine: bool = True
    """False if opened by hand or replayed: nobody is bound to come."""
    is_open: bool = False
    down: str | None = None
    unreliable: str | None = None

    def overlap(self, start: datetime, end: datetime) -> timedelta:
        return min(self.ended_at, end) - max(self.started_at, start)


def windows_of(connection: sa.Connection, settings: Settings, day: date, now: datetime) -> list[Window]:
    """Those that began on a farm's day and before `now`, in time order."""
    runs = list(_runs(connection, settings, day, now))
    found = [*runs, *_missed(connection, settings, day, now, runs), *_footage(connection, settings, day)]
    merged: list[Window] = []
    for window in sorted(found, key=lambda window: (window.station, window.started_at)):
        last = merged[-1] if merged and merged[-1].station == window.station else None
        if last and window.started_at < last.ended_at + (
            timedelta() if window.routine else timedelta(seconds=1)
        ):
            main = last if last.routine or not window.routine else window
            merged[-1] = replace(
                main,
                started_at=last.started_at,
                ended_at=max(last.ended_at, window.ended_at),
                is_open=last.is_open or window.is_open,
                down=main.down if last.routine != window.routine else last.down and window.down,
            )
        elif window.started_at <= now:
            merged.append(window)
    return sorted(_with_outages(connection, merged, now), key=lambda window: window.started_at)


def _runs(connection: sa.Connection, settings: Settings, day: date, now: datetime) -> Iterator[Window]:
    start, end = day_span(day, settings.zone)
    near = window_runs.c.started_at.between(start - timedelta(days=1), end + timedelta(days=1))
    for run in connection.execute(window_runs.select().where(near, window_runs.c.farm_day == day)):
        station = settings.stations.get(run.station)
        planned_start, planned_end = run.planned_start or run.started_at, run.planned_end or run.ended_at
        extension = timedelta(minutes=getattr(station, "max_extension_minutes", 0)) + START_UP
        # A run that the daemon died in has no end until the daemon returns.
        is_open = now < (run.ended_at or (planned_end or end) + extension)
        window = Window(
            run.station,
            run.kind or (station.kind if station else "fixed"),
            min(planned_start, run.started_at),
            max(planned_end or end, run.ended_at or (now if is_open else run.started_at)),
            tuple(run.pens or ()),
            routine=not run.manual,
            is_open=is_open or now < (planned_end or now),
            unreliable=run.unreliable or ("the PC's clock was in doubt" if run.clock_suspect else None),
        )
        watched = (run.ended_at or window.ended_at) - run.started_at
        lost = window.ended_at - window.started_at - watched - START_UP
        cut_off = run.ended_at is None and not is_open
        if window.routine and (cut_off or _too_much(window, lost)):
            window = replace(window, down=f"{NOT_RUNNING} for part of the window")
        yield window


def _missed(
    connection: sa.Connection, settings: Settings, day: date, now: datetime, runs: list[Window]
) -> Iterator[Window]:
    """Scheduled windows of which there is no record."""
    start, end = day_span(day, settings.zone)
    for name, station in settings.stations.items():
        spans = spans_between(station.windows if station.enabled else (), settings.zone, start, end)
        due = [
            Window(name, station.kind, *span, station.watched_pens, is_open=now < span.end, down=NOT_RUNNING)
            for span in spans
            if start <= span.start < end
        ]
        own = [run for run in runs if run.station == name and run.routine]
        matches = [[run.overlap(one.started_at, one.ended_at) > timedelta() for run in own] for one in due]
        missed = [window for window, match in zip(due, matches, strict=True) if not any(match)]
        had_other_hours = not all(map(any, zip(*matches, strict=True)))
        earlier = sa.exists().where(window_runs.c.station == name, window_runs.c.started_at < end)
        if missed and not had_other_hours and (now < end or connection.scalar(sa.select(earlier))):
            yield from missed


def _footage(connection: sa.Connection, settings: Settings, day: date) -> Iterator[Window]:
    start, end = day_span(day, settings.zone)
    query = (
        sa.select(captures.c.station, captures.c.kind, captures.c.started_at, captures.c.ended_at)
        .where(captures.c.started_at >= start, captures.c.started_at < end, captures.c.dated)
        # Written so that the index on the time is the one used: most of a replayed year has no run.
        .where(sa.func.coalesce(captures.c.window_run_id, "") == "", ~captures.c.clock_suspect)
        .order_by(captures.c.started_at)
    )
    growing: dict[str, tuple[str, datetime, datetime]] = {}
    for station, kind, started_at, ended_at in connection.execute(query):
        _, first, last = growing.get(station, (kind, started_at, ended_at))
        if started_at - last > FOOTAGE_GAP:
            yield _footage_window(station, *growing[station])
            first = started_at
        growing[station] = (kind, first, max(last, ended_at))
    yield from (_footage_window(station, *stretch) for station, stretch in growing.items())


def _footage_window(station: str, kind: str, first: datetime, last: datetime) -> Window:
    return Window(station, kind, first, last + timedelta(milliseconds=1), routine=False)


def _with_outages(connection: sa.Connection, windows: list[Window], now: datetime) -> Iterator[Window]:
    if not windows:
        return
    query = outages.select().where(
        outages.c.blind,
        outages.c.started_at < max(window.ended_at for window in windows),
        sa.or_(outages.c.ended_at.is_(None), outages.c.ended_at > min(one.started_at for one in windows)),
    )
    found = connection.execute(query).all()
    for window in windows:
        lost = [
            (max(timedelta(), window.overlap(outage.started_at, outage.ended_at or now)), outage)
            for outage in found
            if outage.station == window.station
            or (outage.station is None and _ran_on(connection, window, outage))
        ]
        if window.kind != "replay" and _too_much(window, sum((length for length, _ in lost), timedelta())):
            worst = max(lost, key=lambda pair: pair[0])[1]
            window = replace(window, down=worst.detail or worst.cause)
        yield window


def _ran_on(connection: sa.Connection, window: Window, outage: sa.Row[tuple[object, ...]]) -> bool:
    """Whether an outage of a whole PC touches this station."""
    runs = window_runs.c
    latest = sa.select(runs.node).where(runs.station == window.station, runs.started_at < window.ended_at)
    return connection.scalar(latest.order_by(runs.started_at.desc()).limit(1)) in (None, outage.node)


def _too_much(window: Window, lost: timedelta) -> bool:
    length = window.ended_at - window.started_at
    return lost > (LANE_GAP if window.kind == "lane" else TOLERATED_SHARE * length)
