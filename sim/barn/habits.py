"""Each cow's routine, and the days on which one departs from it.

The spreads are assumptions, chosen to be plausible: none was fitted to a real herd.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from farmcam.sim.barn.chance import dice
from farmcam.sim.herd import SimCow

# Beside a habit of spread 1, this makes two milkings' orders correlate at about 0.8.
ORDER_SPREAD = 0.5
FEED_SHARES = (0.45, 0.8)
APPETITE_SPREAD = 0.1
POOR_APPETITE = 0.3


class Upset(StrEnum):
    MISSES_MILKING = "misses-milking"
    OFF_FEED = "off-feed"
    EATS_LESS = "eats-less"
    COMES_LAST = "comes-last"


@dataclass(frozen=True)
class Planted:
    """One cow's bad day. She misses only the one `milking`; the other upsets last all day."""

    day: int
    tag: str
    upset: Upset
    milking: int = 0


@dataclass(frozen=True)
class Habit:
    """`eagerness` is a standard score: the higher, the earlier she comes to be milked."""

    eagerness: float
    feed_share: float
    favourite_place: float


@dataclass(frozen=True)
class Routine:
    """What a herd does, day by day."""

    seed: int
    cows: Sequence[SimCow]
    planted: Sequence[Planted] = ()

    @cached_property
    def habits(self) -> dict[str, Habit]:
        draws = {cow.tag: dice(self.seed, "habit", cow.tag) for cow in self.cows}
        return {
            tag: Habit(draw.gauss(), draw.uniform(*FEED_SHARES), draw.random()) for tag, draw in draws.items()
        }

    def milking_order(self, day: int, milking: int) -> list[SimCow]:
        """Who comes to be milked, first to last."""
        draw = dice(self.seed, "order", day, milking)
        eagerness = {tag: draw.gauss(habit.eagerness, ORDER_SPREAD) for tag, habit in self.habits.items()}
        for event in self.planted:
            if event.day == day and event.upset is Upset.COMES_LAST:
                eagerness[event.tag] = draw.gauss(-2, ORDER_SPREAD)
        away = {
            event.tag
            for event in self.planted
            if (event.day, event.milking, event.upset) == (day, milking, Upset.MISSES_MILKING)
        }
        return sorted((cow for cow in self.cows if cow.tag not in away), key=lambda cow: -eagerness[cow.tag])

    def feed_shares(self, day: int) -> dict[str, float]:
        """The share of feeding time that each cow would like to spend at the fence."""
        draw = dice(self.seed, "appetite", day)
        shares = {
            tag: min(0.95, habit.feed_share * draw.lognormvariate(0, APPETITE_SPREAD))
            for tag, habit in self.habits.items()
        }
        factors = {Upset.OFF_FEED: 0.0, Upset.EATS_LESS: POOR_APPETITE}
        for event in self.planted:
            if event.day == day:
                shares[event.tag] *= factors.get(event.upset, 1.0)
        return shares


def plant(
    seed: int, cows: Sequence[SimCow], days: Sequence[int], each_day: int = 2, milkings: int = 3
) -> tuple[Planted, ...]:
    """Upsets of each kind in turn, each to a different cow while cows last.

    Only a cow from the front third of the order is made to come last: in the others it would be no change.
    """
    draw = dice(seed, "planted")
    habits = Routine(seed, cows).habits
    front = set(sorted(habits, key=lambda tag: -habits[tag].eagerness)[: max(1, len(habits) // 3)])
    upsets = list(Upset)
    planted: list[Planted] = []
    for day in days:
        for _ in range(each_day):
            upset = upsets[len(planted) % len(upsets)]
            able = [tag for tag in habits if upset is not Upset.COMES_LAST or tag in front]
            spared = [tag for tag in able if all(event.tag != tag for event in planted)]
            planted.append(Planted(day, draw.choice(spared or able), upset, draw.randrange(milkings)))
    return tuple(planted)
