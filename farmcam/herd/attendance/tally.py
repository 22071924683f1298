"""One window, counted by cow."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from farmcam.herd.attendance.records import LEFT, RIGHT, VIEWS, Ints, Mask, Record
from farmcam.herd.attendance.roll import NOBODY, Roll

Floats = NDArray[np.float64]

# A rail gives a few wrong names every day, and seldom the same one three times in a window.
AGREEING_PASSES = 3
# In a window of few passes, two must do. One never does.
FEW_PASSES = 6
# In a lane with no set direction, so few walkers one way are cows turning back, not a second stream.
TURNING_BACK_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class Tally:
    """`named`, `resembled`, `seen`, `place` and `repeats` go by cow; the rest by row counted."""

    record: Record
    named: Ints
    resembled: Ints
    seen: Mask
    place: Floats
    """Lane: from 0 (first) to 1, by her name or else her likeness; NaN if neither."""
    cow: Ints
    guess: Ints
    plain: Mask
    capture: Ints
    is_animal: Mask
    repeats: Ints
    """Lane: how often each cow came through again, having been seen to turn back."""
    views: tuple[str, ...]
    """Those in which this camera saw cows."""

    @cached_property
    def passes(self) -> int:
        """How often a rail's camera went over each stretch."""
        return -(-self.record.captures // self.record.stretches)

    @cached_property
    def walkers(self) -> int:
        """How many went through a lane. A beam broken with no cow found may have been one."""
        return len(self.cow) - int(self.repeats.sum())

    @cached_property
    def nameable(self) -> int:
        return int((self.is_animal & ~self.plain).sum())

    @cached_property
    def named_share(self) -> float:
        return int(((self.cow != NOBODY) & ~self.plain).sum()) / max(1, self.nameable)


def tally(record: Record, roll: Roll, direction: str | None, view: str | None) -> Tally:
    """`direction` and `view` are the station's settings, where it still has any."""
    is_lane = record.window.kind == "lane"
    against = _against_the_stream(record.direction, direction) if is_lane else np.zeros_like(record.plain)
    kept = ~against
    everyone = roll.owners(record.coat)
    cow, guess, capture = everyone[kept], roll.owners(record.guess[kept]), record.capture[kept]
    named = _captures_each(cow, capture, roll.size)
    turned_back = _captures_each(everyone[against], record.capture[against], roll.size)
    repeats = np.clip(named - 1, 0, turned_back)
    if direction is None:
        named += turned_back
    needed = 1
    if record.window.kind == "rail":
        needed = AGREEING_PASSES if record.captures >= FEW_PASSES * record.stretches else 2
    place = np.full(roll.size + 1, np.nan)  # The extra entry takes the rows of NOBODY.
    if is_lane:
        backwards = (np.arange(len(cow))[::-1] + 0.5) / max(1, len(cow))
        place[guess[::-1]] = backwards
        place[cow[::-1]] = backwards
    return Tally(
        record,
        named,
        _captures_each(guess, capture, roll.size),
        named >= needed,
        place[:-1],
        cow,
        guess,
        record.plain[kept],
        capture,
        record.is_animal[kept],
        repeats,
        _views(record, kept, view),
    )


def _captures_each(cow: Ints, capture: Ints, size: int) -> Ints:
    known = cow != NOBODY
    pairs = np.sort(capture[known] * size + cow[known])
    return np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] % max(1, size), minlength=size)


def _against_the_stream(directions: Ints, direction: str | None) -> Mask:
    left, right = directions == LEFT, directions == RIGHT
    if direction is not None:
        against: Mask = left if direction == "left-to-right" else right
    else:
        fewer, more = sorted((left, right), key=np.sum)
        against = fewer & bool(fewer.sum() <= TURNING_BACK_SHARE * more.sum())
    return against


def _views(record: Record, kept: Mask, view: str | None) -> tuple[str, ...]:
    if record.from_above or (record.from_above is None and view == "back"):
        return VIEWS[:1]
    left, right = np.bincount(record.view[kept], minlength=len(VIEWS) + 1)[2:]
    if record.window.kind == "lane" and min(left, right) < TURNING_BACK_SHARE * max(left, right):
        return ("left",) if left > right else ("right",)
    return VIEWS[1:]
