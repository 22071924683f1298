"""What was captured in each window, as arrays. Finished days are kept, since each report needs two weeks."""

import threading
import time
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import cache
from itertools import count

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from farmcam.herd.attendance.windows import Window, windows_of
from farmcam.settings import Settings
from farmcam.store.schema import captures, correction_changes, corrections, outages, sightings, window_runs
from farmcam.times import day_span

DAYS_KEPT = 48
# Corrections, captures, runs and outages drop a day at once. This catches up with the grouping of unknowns.
KEPT_FOR_S = 6 * 3600
# A person or a bird is through the beams in well under a cow's time. An empty capture that lasts this
# share of the usual passage may be a cow whom the detector missed, and counts as a head.
BRIEFEST_COW = 0.6
VIEWS = ("back", "left", "right")
LEFT, RIGHT = -1, 1

Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Record:
    """A row for each sighting in time order, and for each empty capture that may have been a cow."""

    window: Window
    capture: Ints
    is_animal: Mask
    coat: Ints
    """0: unknown."""
    guess: Ints
    """The coat that an unknown resembles, or 0."""
    plain: Mask
    direction: Ints
    view: Ints
    """1 + an index into `VIEWS`, or 0."""
    captures: int
    stretches: int
    bad_pictures: int
    from_above: bool | None
    recorded_at: datetime | None


@dataclass(frozen=True)
class _Day:
    records: list[Record]
    settings: Settings
    span: tuple[datetime, datetime]
    stamp: tuple[object, ...]
    read_at_s: float


@dataclass
class RecordCache:
    days: dict[date, _Day] = field(default_factory=dict)
    last_correction: int | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)

    def read(
        self, connection: sa.Connection, settings: Settings, days: list[date], now: datetime
    ) -> dict[date, list[Record]]:
        with self.lock:
            self._drop_corrected(connection)
            found = {day: self._day(connection, settings, day, now) for day in days}
            for day in list(self.days)[:-DAYS_KEPT]:
                del self.days[day]
            return found

    def _day(self, connection: sa.Connection, settings: Settings, day: date, now: datetime) -> list[Record]:
        kept = self.days.pop(day, None)
        if (
            kept
            and now >= kept.span[1]
            and time.monotonic() - kept.read_at_s < KEPT_FOR_S
            and (kept.settings.timezone, kept.settings.stations) == (settings.timezone, settings.stations)
            and kept.stamp == _stamp(connection, kept.span)
        ):
            self.days[day] = kept
            return kept.records
        windows = windows_of(connection, settings, day, now)
        records = [_record(connection, window) for window in windows]
        start, end = day_span(day, settings.zone)
        span = (start, max([end, *(window.ended_at for window in windows)]))
        if now >= span[1] and not any(window.is_open for window in windows):
            self.days[day] = _Day(records, settings, span, _stamp(connection, span), time.monotonic())
        return records

    def _drop_corrected(self, connection: sa.Connection) -> None:
        latest = connection.scalar(sa.select(sa.func.max(corrections.c.id))) or 0
        if self.days and latest != self.last_correction:
            changes, is_new = correction_changes.c, corrections.c.id > (self.last_correction or 0)
            # An undo notes no changes of its own: they are those of the correction that it undid.
            made = sa.select(sa.func.coalesce(corrections.c.undoes_id, corrections.c.id)).where(is_new)
            changed = sa.select(changes.row_id).where(
                changes.correction_id.in_(made), changes.table_name + "" == "sightings"
            )
            days = sa.select(sightings.c.farm_day).distinct().where(sightings.c.id.in_(changed))
            stale = set(connection.scalars(days))
            # It also reopens guesses made since that correction.
            undone = corrections.alias()
            since = sa.select(sa.func.min(undone.c.made_at)).where(
                is_new, undone.c.id == corrections.c.undoes_id
            )
            if undone_at := connection.scalar(since):
                stale |= {day for day, kept in self.days.items() if kept.span[1] > undone_at}
            for day in stale:
                self.days.pop(day, None)
                before = self.days.get(day - timedelta(days=1))
                if before and before.span[1] > day_span(day, before.settings.zone)[0]:
                    del self.days[day - timedelta(days=1)]
        self.last_correction = latest


@cache
def cache_for(database_name: str) -> RecordCache:
    """One for each database that this process reports on."""
    return RecordCache()


_IN_SPAN = (captures.c.started_at >= sa.bindparam("start"), captures.c.started_at < sa.bindparam("end"))
# A run's end and an outage can be recorded after the day's last capture.
_STAMP = sa.select(
    sa.func.count(),
    sa.func.max(captures.c.recorded_at),
    *(
        sa.select(sa.func.count() + sa.func.count(table.c.ended_at) + sa.func.count(table.c[remark]))
        .where(table.c.started_at >= sa.bindparam("start"), table.c.started_at < sa.bindparam("end"))
        .scalar_subquery()
        for table, remark in ((window_runs, "unreliable"), (outages, "detail"))
    ),
).where(*_IN_SPAN)
_IN_WINDOW = (
    captures.c.station == sa.bindparam("station"),
    *_IN_SPAN,
    captures.c.dated,
    ~captures.c.clock_suspect,
)
_SUMMARY = sa.select(
    sa.func.count(),
    sa.func.count(captures.c.stretch.distinct()),
    sa.func.count(captures.c.problem),
    sa.func.min(captures.c.view),
    sa.func.max(captures.c.recorded_at),
).where(*_IN_WINDOW)
_seen = sightings.c
_ROWS = (
    sa.select(
        captures.c.id,
        sa.case((_seen.id.is_(None), 0), else_=1),
        sa.func.coalesce(_seen.coat_id, 0),
        sa.case(
            (
                _seen.coat_id.is_(None) & _seen.correction_id.is_(None) & ~_seen.stranger & ~_seen.plain,
                sa.func.coalesce(_seen.guess_coat_id, 0),
            ),
            else_=0,
        ),
        sa.case((_seen.plain, 1), else_=0),
        sa.case({"left": LEFT, "right": RIGHT}, value=_seen.direction, else_=0),
        sa.case(dict(zip(VIEWS, count(1))), value=_seen.view, else_=0),
    )
    .select_from(captures.outerjoin(sightings, _seen.capture_id == captures.c.id))
    .where(*_IN_WINDOW)
    .order_by(captures.c.started_at, _seen.started_at)
)


_LENGTHS = sa.select(captures.c.id, captures.c.started_at, captures.c.ended_at).where(*_IN_WINDOW)


def _stamp(connection: sa.Connection, span: tuple[datetime, datetime]) -> tuple[object, ...]:
    return tuple(connection.execute(_STAMP, {"start": span[0], "end": span[1]}).one())


def _record(connection: sa.Connection, window: Window) -> Record:
    span = {"station": window.station, "start": window.started_at, "end": window.ended_at}
    total, stretches, bad_pictures, view, recorded_at = connection.execute(_SUMMARY, span).one()
    rows = connection.execute(_ROWS, span).all()
    if window.kind == "lane" and not all(row[1] for row in rows):
        lengths = {one.id: one.ended_at - one.started_at for one in connection.execute(_LENGTHS, span)}
        if cows := sorted(lengths[row[0]] for row in rows if row[1]):
            shortest = BRIEFEST_COW * cows[len(cows) // 2]
            rows = [row for row in rows if row[1] or lengths[row[0]] >= shortest]
    ids, *columns = list(zip(*rows, strict=True)) or [()] * 7
    numbers = dict(zip(dict.fromkeys(ids), count()))
    is_animal, coat, guess, plain, direction, views = np.array(columns, np.int64)
    return Record(
        window,
        np.fromiter(map(numbers.__getitem__, ids), np.int64, len(ids)),
        is_animal.astype(bool),
        coat.copy(),
        guess.copy(),
        plain.astype(bool),
        direction.astype(np.int8),
        views.astype(np.int8),
        total,
        max(1, stretches),
        bad_pictures,
        view and view == "back",
        recorded_at,
    )
