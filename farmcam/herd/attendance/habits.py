"""Each cow against her own last two weeks: time at the feed rail, and place in the milking order.

Habits are medians and spreads are the herd's, so one sick day in the history changes neither. The thresholds
were chosen on the simulator's seeds 1 to 3 (`benchmarks/attendance.py`), not on a real herd.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from farmcam.herd.attendance.findings import Concern
from farmcam.herd.attendance.records import Mask
from farmcam.herd.attendance.tally import FEW_PASSES, Floats, Tally

HISTORY_DAYS = 14
FEWEST_DAYS = 3

# Feeding is flagged when it is both this small a share of her usual and this many spreads below it.
FEED_SHARE, FEED_SPREADS = 0.45, 2.5
# One window holds only a meal or two, and a healthy cow can rest through most of it.
ONE_WINDOW_SHARE, ONE_WINDOW_SPREADS = 0.4, 4.0
LEAST_HERD_SHARE = 0.55
OFF_FEED_SHARE = 0.15
LEAST_FEED_SPREAD = 0.03
# Coming late is flagged when two milkings agree, by this much of the herd and this many spreads.
LATE_BY = 0.3
LATE_SPREADS = 4.5
LEAST_ORDER_SPREAD = 0.25

_MAD_TO_SPREAD = 1.4826


@dataclass(frozen=True)
class Departure:
    cow: int
    concern: Concern
    message: str
    tally: Tally
    """The last window that shows it."""


@dataclass(frozen=True)
class OrderHabit:
    """On the scale of `order_score`; NaN for a cow with no habit yet."""

    usual: Floats
    spread: float


def medians(values: Floats, fewest: int = 1) -> Floats:
    """Of each column, leaving out NaN; NaN where fewer than `fewest` remain."""
    if not len(values):
        return np.full(values.shape[1], np.nan)
    ordered, known = np.sort(values, axis=0), np.count_nonzero(~np.isnan(values), axis=0)
    columns = np.arange(values.shape[1])
    middle = (ordered[np.maximum(known - 1, 0) // 2, columns] + ordered[known // 2, columns]) / 2
    return np.where(known >= fewest, middle, np.nan)


def _spread(deviations: Floats, least: float) -> float:
    known = np.abs(deviations[~np.isnan(deviations)])
    return max(least, _MAD_TO_SPREAD * float(np.median(known))) if len(known) else least


def presence(tallies: Sequence[Tally]) -> Floats:
    """The share of passes on which each cow, or an unknown like her, was at the fence."""
    found = np.sum([one.named + one.resembled for one in tallies], axis=0)
    share: Floats = np.minimum(1, found / max(1, sum(one.passes for one in tallies)))
    return share


def feeding_departures(today: Sequence[Tally], earlier: Floats, watched: Mask) -> Iterator[Departure]:
    """`earlier` has a row of `presence` for each day, over the same windows; NaN where she was not due."""
    if sum(one.passes for one in today) < FEW_PASSES:
        return
    usual, now = medians(earlier, FEWEST_DAYS), presence(today)
    judged = watched & (usual > 0)
    if not judged.any():
        return
    # On a hot day, or when feed comes late, every cow is at the fence less.
    herd = float(np.median(now[judged] / usual[judged])) if judged.sum() >= 10 else 1.0
    due = usual * np.clip(herd, LEAST_HERD_SHARE, 1)
    # A median of few days sits on one of them, which hides some of the spread, and is itself unsure.
    spread = _spread((earlier - usual)[:, judged], LEAST_FEED_SPREAD) * (1 + 3 / len(earlier) ** 1.5)
    share, spreads = (FEED_SHARE, FEED_SPREADS) if len(today) > 1 else (ONE_WINDOW_SHARE, ONE_WINDOW_SPREADS)
    is_low = (now < share * due) & (due - now > spreads * spread)
    is_gone = (now < OFF_FEED_SHARE * due) & (due - now > FEED_SPREADS * spread)
    for cow in np.flatnonzero(judged & (is_low | is_gone)):
        is_off = is_gone[cow] and not any(one.seen[cow] for one in today)
        found = "Not seen at the feed rail" if is_off else f"At the feed rail on {now[cow]:.0%} of passes"
        message = f"{found}; usually on {usual[cow]:.0%}{' of passes' if is_off else ''}."
        yield Departure(int(cow), Concern.OFF_FEED if is_off else Concern.EATING_LESS, message, today[-1])


def order_score(place: Floats) -> Floats:
    """A place from 0 to 1, stretched at both ends, where cows keep their places best (Tukey's lambda)."""
    return 4.91 * (place**0.14 - (1 - place) ** 0.14)


def order_habit(earlier: Sequence[Tally], size: int) -> OrderHabit:
    scores = order_score(np.array([one.place for one in earlier]).reshape(len(earlier), size))
    usual = medians(scores, FEWEST_DAYS)
    return OrderHabit(usual, _spread(scores - usual, LEAST_ORDER_SPREAD))


def order_departures(
    recent: Sequence[Tally], earlier: Sequence[Tally], habit: OrderHabit, watched: Mask
) -> Iterator[Departure]:
    """Cows who came late at two of the `recent` milkings. Coming early is no sign of illness."""
    if len(recent) < 2:
        return
    places = np.array([one.place for one in recent])
    # Her second latest place: one wrong name cannot set it. NaN sorts last, so it is taken as early.
    late = np.sort(np.nan_to_num(places), axis=0)[-2]
    shift = (order_score(late) - habit.usual) * 2**0.5 / habit.spread
    for cow in np.flatnonzero(watched & (shift > LATE_SPREADS)):
        usual = float(medians(np.array([[one.place[cow]] for one in earlier]))[0])
        if late[cow] - usual >= LATE_BY:
            last = [one for one in recent if one.place[cow] >= late[cow]][-1]
            total = max(last.walkers, 1)
            came, due = (min(total, int(place * total) + 1) for place in (last.place[cow], usual))
            message = f"Late to two milkings: place {came} of {total}; usually about {due}."
            yield Departure(int(cow), Concern.LATE, message, last)
