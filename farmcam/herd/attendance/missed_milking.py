"""Who really missed a milking.

At every milking a few cows pass without being named, so "not seen" alone is noise. But the lane also counts
heads. When it is short, the cows not named are shared out over the passages that nobody was named for, by
likeness and by each cow's usual place in the order, and whoever is left over is flagged.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from functools import cached_property

import numpy as np

from farmcam.herd.attendance.findings import Concern
from farmcam.herd.attendance.habits import Departure, OrderHabit, order_score
from farmcam.herd.attendance.records import Ints, Mask
from farmcam.herd.attendance.roll import NOBODY
from farmcam.herd.attendance.tally import Floats, Tally

# The head count is believed where it comes out as usual, or over, in this share of milkings.
STEADY_SHARE = 0.65
# An unknown's best guess is taken to be right this often.
GUESS_RIGHT = 0.8
# The share of milkings at which a cow is nowhere near her usual place.
OUT_OF_PLACE = 0.03
# How much likelier she is to be the one away, by the milkings just before with no trace of her.
STILL_AWAY = (1.0, 3.0, 100.0, 1000.0)
FLAG_FROM, PROBABLE_FROM = 0.15, 0.7
# Without a head count: milkings running with no trace of her, and the most that chance may explain.
RUNNING, BY_CHANCE = 2, 0.003
ALWAYS_AFTER = 3
_ROUNDS = 60


@dataclass(frozen=True)
class Milking:
    tally: Tally
    due: Mask
    """Expected, recognisable, and in the habit of coming."""
    plain_due: int
    """Expected, but only ever counted."""

    @cached_property
    def surplus(self) -> int:
        """Passages beyond one for each cow who was due or named."""
        return self.tally.walkers - int(np.count_nonzero(self.due | self.tally.seen)) - self.plain_due

    @cached_property
    def traceless(self) -> Mask:
        traceless: Mask = self.due & ~self.tally.seen & (self.tally.resembled == 0)
        return traceless


def missed_milkings(
    today: Sequence[Milking], earlier: Sequence[Milking], habit: OrderHabit, zone: tzinfo
) -> Iterator[Departure]:
    surpluses = sorted(milking.surplus for milking in earlier)
    usual = surpluses[len(surpluses) // 2]
    is_steady = sum(surplus >= usual for surplus in surpluses) >= STEADY_SHARE * len(surpluses)
    is_exact = surpluses.count(usual) * 2 > len(surpluses)
    traceless = np.array([milking.traceless for milking in (*earlier, *today)])
    # Her own rate, with the herd's as a few milkings' worth of prior.
    own = (traceless[: len(earlier)].sum(axis=0) + 10 * traceless[: len(earlier)].mean()) / (
        len(earlier) + 10
    )
    for number, milking in enumerate(today, start=len(earlier)):
        clock = f"{milking.tally.record.window.started_at.astimezone(zone):%H:%M}"
        short = usual - milking.surplus if is_steady and is_exact else -milking.surplus
        running = np.cumprod(traceless[number::-1], axis=0).sum(axis=0)
        long_gone = (running >= RUNNING) & (own**running < BY_CHANCE)
        if is_steady and is_exact and short <= 0:
            long_gone &= running >= ALWAYS_AFTER
        chances = _chances(milking, habit, short, running) if short > 0 and is_exact else np.zeros(len(own))
        for cow in np.flatnonzero(long_gone | (chances >= FLAG_FROM)):
            if long_gone[cow]:
                message = f"Not seen at {running[cow]} milkings running, the last at {clock}."
            else:
                verb = "Probably missed" if chances[cow] >= PROBABLE_FROM else "May have missed"
                message = f"{verb} the {clock} milking: not seen, and the head count is {short} short."
            yield Departure(int(cow), Concern.MISSED_MILKING, message, milking.tally)


def _chances(milking: Milking, habit: OrderHabit, short: int, running: Ints) -> Floats:
    """For each cow, the chance that she is one of the `short` who did not come."""
    tally, chances = milking.tally, np.zeros(len(milking.due))
    cows = np.flatnonzero(milking.due & ~tally.seen)
    if not len(cows):
        return chances
    # A name given more often than she turned back was once another cow's.
    times = np.bincount(tally.cow + 1, minlength=len(chances) + 1)
    spare = times - np.r_[0, tally.repeats] - 1
    doubled = (tally.cow != NOBODY) & (spare[tally.cow + 1] > 0)
    unknown = tally.cow == NOBODY
    rows = np.flatnonzero(doubled | (unknown & ~tally.plain))
    room = np.where(doubled, spare[tally.cow + 1] / times[tally.cow + 1], 1.0)[rows]

    score = order_score((rows + 0.5) / len(tally.cow))
    off = (score - habit.usual[cows, None]) / habit.spread
    # As a multiple of how likely any cow at all is to be at that place.
    near = np.exp((score**2 - off**2) / 2) / habit.spread
    fit = np.nan_to_num((1 - OUT_OF_PLACE) * near + OUT_OF_PLACE, nan=1.0)
    guessed = tally.guess[rows]
    fit *= np.where(guessed == cows[:, None], GUESS_RIGHT * milking.due.sum() / (1 - GUESS_RIGHT), 1.0)

    plain_counted = int((unknown & tally.plain).sum())
    plain_missing = max(0, milking.plain_due - plain_counted)
    # One more row for the plain cows not counted, one for whoever else passed, and a column for absence.
    weights = np.ones((len(cows) + 2, len(rows) + 1))
    weights[: len(cows), :-1] = fit
    weights[-2, :-1] = np.where(tally.is_animal[rows], OUT_OF_PLACE, 1.0)
    weights[: len(cows), -1] = np.take(STILL_AWAY, running[cows] - 1, mode="clip")
    weights[-1, -1] = 0
    absent = max(min(short, len(cows) + plain_missing), len(cows) + plain_missing - room.sum())
    others = max(0.0, room.sum() + absent - len(cows) - plain_missing)
    shares = _balanced(weights, np.r_[np.ones(len(cows)), plain_missing, others], np.r_[room, absent])
    chances[cows] = shares[: len(cows), -1]
    return chances


def _balanced(weights: Floats, row_sums: Floats, column_sums: Floats) -> Floats:
    """Sinkhorn's scaling: close to each pairing's probability, at a cost that does not explode."""
    across = np.ones(len(row_sums))
    for _ in range(_ROUNDS):
        down = column_sums / np.maximum(across @ weights, 1e-300)
        across = row_sums / np.maximum(weights @ down, 1e-300)
    balanced: Floats = across[:, None] * weights * down
    return balanced
