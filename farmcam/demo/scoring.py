"""Marks sightings against the truth. Each is tied to a cow by time and place alone, never by its name."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from farmcam.sim.barn.feeding import PLACE_M, Feeding
from farmcam.sim.barn.lane import Lane
from farmcam.sim.herd import SimCow

# A cow shows in the picture for a moment before she breaks a beam.
_LANE_SLACK_S = 1.0


@dataclass(frozen=True)
class Logged:
    """A sighting as farmcam recorded it, in the barn's time."""

    started_s: float
    ended_s: float
    tag: str | None
    rail_position_m: float | None = None

    @property
    def middle_s(self) -> float:
        return (self.started_s + self.ended_s) / 2


@dataclass
class Appearance:
    """One cow's passage, or her time under one pass, with the names of the sightings made of it.

    A cow who was coming or going as the camera went over her is not `due`: she may be logged, or not.
    """

    cow: SimCow
    due: bool = True
    tags: tuple[str | None, ...] = ()


@dataclass(frozen=True)
class Tally:
    """`missed` appearances have no sighting at all, and `doubled` ones have several."""

    appearances: int
    named_right: int
    named_wrong: int
    missed: int
    doubled: int


@dataclass(frozen=True)
class Marked:
    """One station's appearances, and its sightings of no cow at all."""

    appearances: Sequence[Appearance]
    phantoms: Sequence[Logged]

    def tally(self, cows: Iterable[SimCow]) -> Tally:
        wanted = set(cows)
        theirs = [one for one in self.appearances if one.cow in wanted]
        due = [one for one in theirs if one.due]
        return Tally(
            appearances=len(due),
            named_right=sum(one.cow.tag in one.tags for one in due),
            named_wrong=sum(tag not in (None, one.cow.tag) for one in theirs for tag in one.tags),
            missed=sum(not one.tags for one in due),
            doubled=sum(len(one.tags) > 1 for one in theirs),
        )

    @property
    def named_wrong(self) -> int:
        """Of all sightings: a name given to a person, a bird or a shadow is wrong too."""
        everyone = self.tally(one.cow for one in self.appearances)
        return everyone.named_wrong + sum(one.tag is not None for one in self.phantoms)


def mark_lane(lane: Lane, logged: Iterable[Logged]) -> Marked:
    appearances, phantoms = [Appearance(passage.cow) for passage in lane.passages], []
    for sighting in logged:
        apart_s = {
            index: abs((passage.started_s + passage.ended_s) / 2 - sighting.middle_s)
            for index, passage in enumerate(lane.passages)
            if passage.started_s - _LANE_SLACK_S <= sighting.middle_s <= passage.ended_s + _LANE_SLACK_S
        }
        if apart_s:
            appearances[min(apart_s, key=apart_s.__getitem__)].tags += (sighting.tag,)
        else:
            phantoms.append(sighting)
    return Marked(appearances, phantoms)


def mark_rail(meals: Feeding, speed_m_s: float, start_s: float, passes: Sequence[Iterable[Logged]]) -> Marked:
    """`passes` has the sightings of each pass, which run out and back from `start_s` without a pause."""
    appearances: list[Appearance] = []
    phantoms = []
    for number, logged in enumerate(passes):
        from_s = start_s + number * meals.length_m / speed_m_s
        met = {meal: Appearance(meal.cow) for meal, _ in meals.passed(from_s, speed_m_s, number % 2 == 0)}
        for sighting in logged:
            place = int((sighting.rail_position_m or 0.0) // PLACE_M)
            moments_s = (sighting.middle_s, sighting.started_s, sighting.ended_s)
            there = (meals.meal_at(place, at_s) for at_s in moments_s if 0 <= place < meals.places)
            if meal := next(filter(None, there), None):
                met.setdefault(meal, Appearance(meal.cow, due=False)).tags += (sighting.tag,)
            else:
                phantoms.append(sighting)
        appearances += met.values()
    return Marked(appearances, phantoms)
