"""A day's attendance, for the whole herd or for one cow."""

from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, timedelta, tzinfo

import numpy as np

from farmcam.herd.attendance.coverage import read_backlog
from farmcam.herd.attendance.findings import (
    Concern,
    Coverage,
    CowInWindow,
    DayReport,
    Flag,
    HeadCount,
    State,
    WindowReport,
)
from farmcam.herd.attendance.habits import HISTORY_DAYS, Departure
from farmcam.herd.attendance.records import cache_for
from farmcam.herd.attendance.roll import NOBODY, Roll
from farmcam.herd.attendance.station_day import Judged
from farmcam.herd.attendance.workings import workings_for
from farmcam.settings import Settings
from farmcam.store.database import Database

_UNWATCHED = {
    Coverage.OPEN: State.PROCESSING,
    Coverage.PROCESSING: State.PROCESSING,
    Coverage.DOWN: State.CAMERA_DOWN,
    Coverage.UNRELIABLE: State.CAMERA_DOWN,
}


def day_report(database: Database, settings: Settings, day: date, now: datetime | None = None) -> DayReport:
    """A farm's day as it stands at `now`. A window belongs to the day on which it opens."""
    return _reports(database, settings, day, 1, now, None)[0]


def recent_days(
    database: Database, settings: Settings, last_day: date, days: int, now: datetime | None = None
) -> list[DayReport]:
    """Oldest first."""
    return _reports(database, settings, last_day, days, now, None)


def cow_days(
    database: Database,
    settings: Settings,
    cow_id: int,
    last_day: date,
    days: int = HISTORY_DAYS,
    now: datetime | None = None,
) -> list[DayReport]:
    """Reports that hold only this cow, oldest first."""
    return _reports(database, settings, last_day, days, now, cow_id)


def _reports(
    database: Database, settings: Settings, last: date, count: int, now: datetime | None, cow_id: int | None
) -> list[DayReport]:
    now, zone = now or datetime.now(UTC), settings.zone
    days = [last - timedelta(back) for back in reversed(range(count + HISTORY_DAYS))]
    # The queue is read first: a capture that leaves it meanwhile is then in the database.
    backlog = read_backlog(database.home)
    with database.read() as connection:
        records = cache_for(database.name).read(connection, settings, days, now)
        # One span for a day's report and a cow's page, so that they share their workings.
        workings = workings_for(Roll(connection, min(days[0], last - timedelta(2 * HISTORY_DAYS)), last))
    roll = workings.roll
    wanted = [number for number, one in enumerate(roll.ids) if cow_id in (None, one)]

    reports = []
    for day in days[HISTORY_DAYS:]:
        windows, flags, learning = [], [], []
        for name, judged in workings.judge(day, records, settings, backlog).items():
            windows += [_window_report(one, roll, wanted, zone) for one in judged.windows]
            flags += [_flag(one, roll) for one in judged.departures if cow_id in (None, roll.ids[one.cow])]
            learning += [name] * judged.is_learning
        windows.sort(key=lambda window: window.started_at)
        flags.sort(key=lambda flag: (list(Concern).index(flag.concern), roll.index[flag.cow_id]))
        reports.append(DayReport(day, tuple(windows), tuple(flags), tuple(learning)))
    return reports


def _flag(departure: Departure, roll: Roll) -> Flag:
    cow, window = departure.cow, departure.tally.record.window
    who = (roll.ids[cow], roll.tags[cow], roll.labels[cow])
    return Flag(*who, window.station, departure.concern, departure.message, window.started_at)


def _window_report(judged: Judged, roll: Roll, wanted: Sequence[int], zone: tzinfo) -> WindowReport:
    counted, window = judged.sitting.tally, judged.sitting.tally.record.window
    animals = int(counted.is_animal.sum())
    passages = {"rail": counted.passes, "lane": max(0, animals - int(counted.repeats.sum()))}
    total = passages.get(window.kind, animals)
    return WindowReport(
        window.station,
        window.kind,
        window.started_at,
        window.ended_at,
        f"{window.station} {window.started_at.astimezone(zone):%H:%M}",
        judged.coverage,
        judged.note,
        total,
        int((counted.is_animal & (counted.cow == NOBODY)).sum()),
        tuple(_cows(judged, roll, wanted, total)),
        tuple(_head_counts(judged, roll, wanted)) if judged.coverage is Coverage.WATCHED else (),
        window.routine,
        judged.has_habits,
    )


def _cows(judged: Judged, roll: Roll, wanted: Sequence[int], total: int) -> Iterator[CowInWindow]:
    sitting, counted = judged.sitting, judged.sitting.tally
    kind, unwatched = counted.record.window.kind, _UNWATCHED.get(judged.coverage)
    columns = (
        judged.expected,
        counted.seen,
        sitting.enrolment.enrolled,
        sitting.distinct,
        counted.named,
        counted.resembled,
        counted.place,
    )
    for cow, expected, seen, enrolled, distinct, named, resembled, place in zip(
        wanted, *(column[list(wanted)].tolist() for column in columns), strict=True
    ):
        if seen:
            state = State.SEEN
        elif not expected:
            continue
        elif not enrolled:
            state = State.NOT_ENROLLED
        elif unwatched:
            state = unwatched
        elif not distinct:
            state = State.HEAD_COUNT
        else:
            state = State.PERHAPS if named or resembled else State.NOT_SEEN
        is_measured = kind == "rail" and not unwatched and (seen or distinct)
        presence = round(min(1, (named + resembled) / total), 3) if is_measured else None
        rank = max(1, int(place * total) + 1) if seen and not np.isnan(place) else None
        yield CowInWindow(roll.ids[cow], roll.tags[cow], roll.labels[cow], state, named, presence, rank)


def _head_counts(judged: Judged, roll: Roll, wanted: Sequence[int]) -> Iterator[HeadCount]:
    counted, enrolment = judged.sitting.tally, judged.sitting.enrolment
    groups = [("plain coats", np.flatnonzero(enrolment.plain).tolist())]
    for reason, group in groups + [("lookalikes", group) for group in enrolment.lookalikes]:
        cows = [cow for cow in group if judged.expected[cow]]
        if set(cows).isdisjoint(wanted) or counted.seen[cows].all():
            continue
        is_plain = reason == "plain coats"
        alike = counted.plain & (counted.cow == NOBODY) if is_plain else np.isin(counted.guess, cows)
        rows = alike | np.isin(counted.cow, cows)
        if counted.record.window.kind == "lane":
            heads = rows.sum() - counted.repeats[cows].sum()
        else:
            heads = np.bincount(counted.capture[rows], minlength=1).max()
        ids, labels = tuple(roll.ids[cow] for cow in cows), tuple(roll.labels[cow] for cow in cows)
        yield HeadCount(reason, ids, labels, int(heads))
