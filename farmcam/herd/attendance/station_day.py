"""One station on one day: who was expected in each window, and who departed from her habit."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta, tzinfo
from functools import cache

import numpy as np

from farmcam.herd.attendance import habits
from farmcam.herd.attendance.coverage import Backlog, judge, usual_named_share
from farmcam.herd.attendance.findings import Coverage
from farmcam.herd.attendance.habits import FEWEST_DAYS, Departure
from farmcam.herd.attendance.missed_milking import Milking, missed_milkings
from farmcam.herd.attendance.records import Ints, Mask
from farmcam.herd.attendance.roll import Enrolment, Roll
from farmcam.herd.attendance.tally import Floats, Tally

# Herd lists give dry-offs more faithfully than calvings. A cow this long dry, and at most of the last
# milkings, is back in milk.
SHORTEST_DRY_DAYS, MILKINGS_BACK = 21, 4
# Windows on two days that start this close together are the same feed.
SAME_FEED = timedelta(minutes=90)
# More cows than this with one concern in one window are the station's trouble or the whole herd's.
CROWD, CROWD_SHARE = 8, 0.1
KNOWN_HERD, KNOWN_SHARE = 10, 0.8


@dataclass(frozen=True, eq=False)
class Sitting:
    """A window's tally, with who could have been in it."""

    day: date
    tally: Tally
    expected: Mask
    days_dry: Ints
    enrolment: Enrolment
    distinct: Mask
    """Enrolled, and not to be mistaken for another cow."""

    @property
    def started_at(self) -> datetime:
        return self.tally.record.window.started_at


@dataclass(frozen=True)
class Judged:
    sitting: Sitting
    expected: Mask
    coverage: Coverage
    note: str | None
    has_habits: bool = False


@dataclass(frozen=True)
class StationDay:
    windows: list[Judged]
    departures: list[Departure]
    is_learning: bool


def sitting_of(day: date, tally: Tally, roll: Roll) -> Sitting:
    window = tally.record.window
    enrolment = roll.enrolment(tally.views, tally.record.recorded_at)
    # An unnamed cow exists in one view only, from her first sighting. Otherwise she is some other entry.
    exists = roll.is_named | (enrolment.enrolled & roll.met_by(window.ended_at))
    expected = roll.expected(day, window.pens) & exists
    distinct = enrolment.enrolled & ~enrolment.plain
    distinct[[cow for group in enrolment.lookalikes for cow in group]] = False
    days_dry = roll.days_dry(day) if window.kind == "lane" else np.zeros(roll.size, int)
    return Sitting(day, tally, expected, days_dry, enrolment, distinct)


def judge_station(
    today: Sequence[Sitting], before: Sequence[Sitting], backlog: Backlog, zone: tzinfo
) -> StationDay:
    before = [one for one in before if one.tally.record.window.routine]
    usual = usual_named_share([one.tally for one in before])
    history = [one for one in before if judge(one.tally, backlog, usual)[0] is Coverage.WATCHED]
    last = [one.tally.seen for one in history[-MILKINGS_BACK:]]
    is_back = np.sum(last, axis=0) >= MILKINGS_BACK - 1

    @cache
    def expected(sitting: Sitting) -> Mask:
        if not sitting.days_dry.any():
            return sitting.expected
        in_milk: Mask = (sitting.days_dry == 0) | (is_back & (sitting.days_dry > SHORTEST_DRY_DAYS))
        return sitting.expected & in_milk

    windows = []
    for one in today:
        known = int((expected(one) & one.enrolment.enrolled).sum())
        knows_the_herd = known >= max(KNOWN_HERD, KNOWN_SHARE * expected(one).sum())
        windows.append(Judged(one, expected(one), *judge(one.tally, backlog, usual, knows_the_herd)))

    kind = today[-1].tally.record.window.kind
    has_habits = kind in ("rail", "lane") and any(one.tally.record.window.routine for one in today)
    is_learning = has_habits and len({one.day for one in history}) < FEWEST_DAYS
    watched = [
        one.sitting
        for one in windows
        if one.coverage is Coverage.WATCHED and one.sitting.tally.record.window.routine
    ]
    if is_learning or not has_habits or not watched:
        return StationDay(windows, [], is_learning)
    find = _at_the_rail if kind == "rail" else _in_the_lane
    return _without_crowds(windows, find(watched, history, expected, zone))


Expected = Callable[[Sitting], Mask]


def _at_the_rail(
    today: Sequence[Sitting], history: Sequence[Sitting], expected: Expected, zone: tzinfo
) -> list[Departure]:
    def clock(sitting: Sitting) -> datetime:
        return datetime.combine(date(2000, 1, 1), sitting.started_at.astimezone(zone).time())

    feeds = [clock(one) for one in today]
    days: dict[date, list[Sitting]] = {}
    for one in history:
        if any(abs(clock(one) - feed) <= SAME_FEED for feed in feeds):
            days.setdefault(one.day, []).append(one)

    def presence(same: list[Sitting]) -> Floats:
        due = expected(same[0]) & same[0].distinct
        return np.where(due, habits.presence([one.tally for one in same]), np.nan)

    earlier = [presence(same) for same in days.values() if len(same) >= len(today)]
    if len(earlier) < FEWEST_DAYS:
        return []
    watched = np.all([expected(one) & one.distinct for one in today], axis=0)
    return list(habits.feeding_departures([one.tally for one in today], np.array(earlier), watched))


def _in_the_lane(
    today: Sequence[Sitting], history: Sequence[Sitting], expected: Expected, zone: tzinfo
) -> list[Departure]:
    could = np.array([expected(one) & one.enrolment.enrolled & ~one.enrolment.plain for one in history])
    came = np.array([one.tally.seen | (one.tally.resembled > 0) for one in history]) & could
    is_regular = (came.sum(axis=0) * 2 >= could.sum(axis=0)) & (came.sum(axis=0) >= FEWEST_DAYS)

    def milking(sitting: Sitting) -> Milking:
        due, plain = expected(sitting), sitting.enrolment.plain
        patterned = due & sitting.enrolment.enrolled & ~plain & is_regular
        return Milking(sitting.tally, patterned, int(np.count_nonzero(due & plain & ~sitting.tally.seen)))

    earlier = [one.tally for one in history]
    habit = habits.order_habit(earlier, len(is_regular))
    missed = missed_milkings([milking(one) for one in today], [milking(one) for one in history], habit, zone)
    # The first milking of a day is paired with the last one before it.
    recent = [*(history[-1:] if len(today) == 1 else ()), *today]
    watched = expected(today[-1]) & today[-1].distinct
    late = habits.order_departures([one.tally for one in recent], earlier, habit, watched)
    # Which of two lookalikes stayed away cannot be said; their head count shows that one did.
    return [*(one for one in missed if today[-1].distinct[one.cow]), *late]


def _without_crowds(windows: list[Judged], departures: list[Departure]) -> StationDay:
    sizes = Counter((one.tally, one.concern) for one in departures)
    kept, judged = departures, []
    for window in windows:
        note = window.note
        for (tally, concern), size in sizes.items():
            if tally is window.sitting.tally and size > max(CROWD, CROWD_SHARE * window.expected.sum()):
                kept = [one for one in kept if (one.tally, one.concern) != (tally, concern)]
                note = f"{size} cows at once ({concern}); check the camera, the gates and the herd list"
        judged.append(replace(window, note=note, has_habits=window.coverage is Coverage.WATCHED))
    # A cow who missed three milkings needs one line, the latest.
    latest = {(one.cow, one.concern): one for one in kept}
    return StationDay(judged, list(latest.values()), is_learning=False)
