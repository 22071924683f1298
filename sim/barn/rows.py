"""Ready sighting rows: what a recogniser with given error rates would have logged, with nothing drawn.

They are for reports over many days. They measure nothing about recognition.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Literal

from farmcam.sim.barn.chance import dice
from farmcam.sim.barn.feeding import MEAL_S, feeding
from farmcam.sim.barn.habits import Routine
from farmcam.sim.barn.lane import BUSY, Traffic, milking
from farmcam.sim.herd import SimCow

Kind = Literal["rail", "lane"]
HOUR_S = 3600
# How far each cow's own share of unknowns strays from the herd's: some coats are harder than others.
_DIFFICULTY_SPREAD = 0.5


@dataclass(frozen=True)
class Timetable:
    """Windows, in hours after midnight. The defaults are the two papers'."""

    feeds: Sequence[tuple[float, float]] = ((5, 7), (15, 17))
    milkings: Sequence[tuple[float, float]] = ((8.5, 9.5), (11 + 2 / 3, 12 + 2 / 3), (17.5, 18.5))
    passes: int = 20
    meal_s: float = MEAL_S
    traffic: Traffic = BUSY


@dataclass(frozen=True)
class Errors:
    """Shares of a patterned cow's appearances. `guess_right` is of those left unknown."""

    missed: float = 0.01
    unknown: float = 0.07
    wrong: float = 0.003
    guess_right: float = 0.85


DIRTY_LENS = Errors(missed=0.5, unknown=0.9, wrong=0.003, guess_right=0.2)


@dataclass(frozen=True)
class Row:
    """`cow` is the truth. `guess` is the name she was given if `sure`, and otherwise only the best guess."""

    cow: SimCow
    started_s: float
    ended_s: float
    view: str
    guess: SimCow
    sure: bool = False
    rail_position_m: float | None = None
    direction: str | None = None


@dataclass(frozen=True)
class ReadyCapture:
    started_s: float
    ended_s: float
    rows: Sequence[Row]


@dataclass(frozen=True)
class ReadyWindow:
    """The day's `number`th window at a station. Times count from that day's midnight."""

    kind: Kind
    number: int
    started_s: float
    ended_s: float
    captures: Sequence[ReadyCapture]
    dirty: bool = False


def ready_day(
    routine: Routine,
    day: int,
    timetable: Timetable | None = None,
    errors: Errors | None = None,
    dirty: Collection[tuple[Kind, int]] = (),
) -> list[ReadyWindow]:
    """One day's windows. Those in `dirty`, as kind and number, are seen through a dirty lens."""
    timetable = timetable or Timetable()
    windows = [
        *(_feed(routine, day, number, timetable) for number in range(len(timetable.feeds))),
        *(_milking(routine, day, number, timetable) for number in range(len(timetable.milkings))),
    ]
    guesser = _Guesser(routine, dice(routine.seed, "errors", day))
    seen = []
    for window in windows:
        is_dirty = (window.kind, window.number) in dirty
        rates = DIRTY_LENS if is_dirty else errors or Errors()
        captures = [replace(capture, rows=guesser.log(capture.rows, rates)) for capture in window.captures]
        seen.append(replace(window, captures=captures, dirty=is_dirty))
    return seen


def _feed(routine: Routine, day: int, number: int, timetable: Timetable) -> ReadyWindow:
    start_s, end_s = (hour * HOUR_S for hour in timetable.feeds[number])
    meals = feeding(routine, day, start_s, end_s, timetable.meal_s, number)
    pass_s = (end_s - start_s) / timetable.passes
    captures = []
    for index in range(timetable.passes):
        from_s = start_s + index * pass_s
        rows = [
            Row(meal.cow, at_s, at_s + 1, "back", meal.cow, rail_position_m=meal.x_m)
            for meal, at_s in meals.passed(from_s, meals.length_m / pass_s, forward=index % 2 == 0)
        ]
        captures.append(ReadyCapture(from_s, from_s + pass_s, rows))
    return ReadyWindow("rail", number, start_s, end_s, captures)


def _milking(routine: Routine, day: int, number: int, timetable: Timetable) -> ReadyWindow:
    start_s, end_s = (hour * HOUR_S for hour in timetable.milkings[number])
    order = routine.milking_order(day, number)
    lane = milking((routine.seed, day, number), order, start_s + 5, timetable.traffic)
    captures = []
    for passage in lane.passages:
        side = "right" if passage.direction > 0 else "left"
        row = Row(passage.cow, passage.started_s, passage.ended_s, side, passage.cow, direction=side)
        captures.append(ReadyCapture(passage.started_s, passage.ended_s, [row]))
    return ReadyWindow("lane", number, start_s, max(end_s, lane.ends_s), captures)


class _Guesser:
    """Errs at the given rates. It never names a plain cow, nor two cows alike in one capture."""

    def __init__(self, routine: Routine, draw: Random) -> None:
        self._draw = draw
        self._plain = [cow for cow in routine.cows if cow.is_plain]
        self._patterned = [cow for cow in routine.cows if not cow.is_plain]
        mean = -(_DIFFICULTY_SPREAD**2) / 2
        self._difficulty = {
            cow.tag: dice(routine.seed, "difficulty", cow.tag).lognormvariate(mean, _DIFFICULTY_SPREAD)
            for cow in routine.cows
        }

    def log(self, rows: Sequence[Row], errors: Errors) -> list[Row]:
        draw, taken = self._draw, {row.cow.tag for row in rows}
        logged = []
        for row in rows:
            if draw.random() < errors.missed:
                continue
            if row.cow.is_plain:
                logged.append(replace(row, guess=draw.choice(self._plain)))
            elif draw.random() < errors.unknown * self._difficulty[row.cow.tag]:
                is_right = draw.random() < errors.guess_right
                logged.append(row if is_right else replace(row, guess=draw.choice(self._patterned)))
            elif draw.random() < errors.wrong:
                other = draw.choice(self._patterned)
                logged.append(replace(row, guess=other, sure=other.tag not in taken))
                taken.add(other.tag)
            else:
                logged.append(replace(row, sure=True))
        return logged
