"""Meals at the feed fence: who stands in which place, from when to when. x runs along the fence from 0."""

import heapq
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass

from farmcam.sim.barn.chance import dice
from farmcam.sim.barn.habits import Routine
from farmcam.sim.herd import SimCow

PLACE_M = 0.8
PLACES_A_COW = 0.8
MEAL_S = 1800.0
# The time it takes to step up to the fence, and to back away from it.
STEP_S = 4.0
# Meals and rests are gamma distributed with this shape: they vary by about 40%.
_BOUT_SHAPE = 6


@dataclass(frozen=True)
class Meal:
    cow: SimCow
    place: int
    started_s: float
    ended_s: float

    @property
    def x_m(self) -> float:
        return (self.place + 0.5) * PLACE_M

    def settled(self, at_s: float) -> float:
        """0 as she comes into sight or leaves it, and 1 while she stands at the fence."""
        return min(1.0, (at_s - self.started_s) / STEP_S, (self.ended_s - at_s) / STEP_S)


class Feeding:
    """Meals, no two in one place at once."""

    def __init__(self, meals: Iterable[Meal], places: int) -> None:
        self.meals = sorted(meals, key=lambda meal: meal.started_s)
        self.places = places
        self._by_place: list[list[Meal]] = [[] for _ in range(places)]
        for meal in self.meals:
            self._by_place[meal.place].append(meal)
        self._starts_s = [[meal.started_s for meal in served] for served in self._by_place]

    @property
    def length_m(self) -> float:
        return self.places * PLACE_M

    def meal_at(self, place: int, at_s: float) -> Meal | None:
        latest = bisect_right(self._starts_s[place], at_s) - 1
        meal = self._by_place[place][latest] if latest >= 0 else None
        return meal if meal and at_s < meal.ended_s else None

    def between(self, from_m: float, to_m: float, at_s: float) -> list[Meal]:
        """Who is in the places that touch this stretch of the fence."""
        places = range(max(0, int(from_m // PLACE_M)), min(self.places, int(to_m // PLACE_M) + 1))
        return [meal for place in places if (meal := self.meal_at(place, at_s))]

    def passed(self, start_s: float, speed_m_s: float, forward: bool = True) -> list[tuple[Meal, float]]:
        """Whom a camera meets that runs the fence's length from `start_s`, and when it is over her."""
        places = range(self.places)
        met = []
        for step, place in enumerate(places if forward else reversed(places)):
            at_s = start_s + (step + 0.5) * PLACE_M / speed_m_s
            if (meal := self.meal_at(place, at_s)) and meal.settled(at_s) == 1:
                met.append((meal, at_s))
        return met


def feeding(
    routine: Routine, day: int, start_s: float, end_s: float, meal_s: float = MEAL_S, feed: int = 0
) -> Feeding:
    """The day's `feed`, already under way at `start_s`. A cow who finds the fence full tries again later."""
    draw = dice(routine.seed, "feeding", day, feed)
    shares = routine.feed_shares(day)
    free_s = [float("-inf")] * max(1, round(len(routine.cows) * PLACES_A_COW))

    def bout_s(mean_s: float) -> float:
        return max(3 * STEP_S, draw.gammavariate(_BOUT_SHAPE, mean_s / _BOUT_SHAPE))

    hungry = [
        (start_s + meal_s / shares[cow.tag] * (draw.random() - 2), index)
        for index, cow in enumerate(routine.cows)
        if shares[cow.tag] > 0
    ]
    heapq.heapify(hungry)
    meals = []
    while hungry and hungry[0][0] < end_s:
        at_s, index = heapq.heappop(hungry)
        cow = routine.cows[index]
        wanted = draw.gauss(routine.habits[cow.tag].favourite_place, 0.25) % 1 * len(free_s)
        empty = [place for place, since_s in enumerate(free_s) if since_s <= at_s]
        if not empty:
            heapq.heappush(hungry, (at_s + meal_s / 20, index))
            continue
        place = min(empty, key=lambda place: abs(place - wanted))
        # A poor appetite shows as both shorter meals and longer rests.
        share, usual = shares[cow.tag], routine.habits[cow.tag].feed_share
        eats_s = meal_s * min(1.0, share / usual)
        free_s[place] = at_s + bout_s(eats_s)
        if free_s[place] > start_s:
            meals.append(Meal(cow, place, at_s, free_s[place]))
        heapq.heappush(hungry, (free_s[place] + bout_s(eats_s * (1 - share) / share), index))
    return Feeding(meals, len(free_s))
