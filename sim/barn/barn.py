"""A whole barn: what each camera and beam would report at any moment."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import cycle, islice

import numpy as np

from farmcam.hardware.calibration import Calibration, Lens, Orientation
from farmcam.sim.barn.feeding import PLACE_M, PLACES_A_COW, Feeding, feeding
from farmcam.sim.barn.habits import Routine
from farmcam.sim.barn.lane import BUSY, Lane, Passage, Traffic, milking
from farmcam.sim.barn.staging import at_fence, in_lane, in_pen
from farmcam.sim.herd import SimCow, make_herd
from farmcam.sim.rigs import lane_camera, render_lane, render_rail
from farmcam.sim.scene import Conditions, Picture

DAY_S = 86_400
HERD_SIZE = 30
LARGEST_HERD = 150
# How far to each side of the rail camera a cow can show.
_REACH_M = 3.0
_PEN_SPELL_S = 40
_ROUND_S = 600
_BRISK = replace(BUSY, mean_gap_s=2.0)


@dataclass(frozen=True, kw_only=True)
class Barn(ABC):
    """Both cameras give pictures `width_px` wide: 4:3 in the lane, and 16:9 under the rail."""

    seed: int = 0
    width_px: int = 480
    pen_cows: int = 1

    @abstractmethod
    def lane(self, at_s: float) -> Lane:
        """The lane's traffic around that time."""

    @abstractmethod
    def feeding(self, at_s: float) -> Feeding:
        """The meals around that time."""

    @abstractmethod
    def conditions(self, at_s: float) -> Conditions: ...

    @property
    def lane_size(self) -> tuple[int, int]:
        return self.width_px, self.width_px * 3 // 4

    @property
    def rail_size(self) -> tuple[int, int]:
        return self.width_px, self.width_px * 9 // 16

    @cached_property
    def calibration(self) -> Calibration:
        """The lane's depth and colour come through one ideal lens."""
        (fx, _, cx), (_, fy, cy), _ = lane_camera(self.lane_size).matrix.tolist()
        return Calibration(Lens(fx, fy, cx, cy), Orientation(Lens(fx, fy, cx, cy)))

    def lane_picture(self, at_s: float) -> Picture:
        things = [in_lane(walk, at_s) for walk in self.lane(at_s).in_sight(at_s)]
        pen = in_pen(self.seed, int(at_s // _PEN_SPELL_S), self.pen_cows)
        return _live(render_lane([*things, *pen], self.conditions(at_s), self.lane_size), at_s)

    def rail_picture(self, at_s: float, position_m: float) -> Picture:
        meals = self.feeding(at_s).between(position_m - _REACH_M, position_m + _REACH_M, at_s)
        things = [at_fence(meal, at_s) for meal in meals]
        return _live(render_rail(things, position_m, self.conditions(at_s), self.rail_size), at_s)

    def beams(self, at_s: float) -> tuple[bool, ...]:
        """True where a beam is broken."""
        return self.lane(at_s).broken(at_s)

    def next_beam_change_s(self, after_s: float) -> float | None:
        return self.lane(after_s).next_change_s(after_s)


def _live(picture: Picture, at_s: float) -> Picture:
    """A sensor's last bit never holds still, which is how a station tells a quiet scene from a frozen one."""
    flicker = np.random.default_rng(abs(round(at_s * 1000))).bytes(picture.bgr.size)
    return replace(picture, bgr=picture.bgr ^ np.frombuffer(flicker, np.uint8).reshape(picture.bgr.shape) & 1)


@dataclass(frozen=True, kw_only=True)
class EndlessBarn(Barn):
    """It is always milking time and feeding time, so a station sees cows whenever it opens.

    Times count from the epoch, so that separate processes agree.
    """

    herd_size: int = HERD_SIZE
    traffic: Traffic = _BRISK

    @classmethod
    def with_fence(cls, seed: int, length_m: float) -> "EndlessBarn":
        """One whose herd is large enough to line that much fence, within limits."""
        needed = round(length_m / PLACE_M / PLACES_A_COW)
        return cls(seed=seed, herd_size=min(max(HERD_SIZE, needed), LARGEST_HERD))

    @cached_property
    def cows(self) -> tuple[SimCow, ...]:
        return make_herd(self.seed, self.herd_size)

    def lane(self, at_s: float) -> Lane:
        return _round(self, int(at_s // _ROUND_S))

    def feeding(self, at_s: float) -> Feeding:
        return _feeding(self, int(at_s // DAY_S))

    def conditions(self, at_s: float) -> Conditions:
        return Conditions.of_day(self.seed, int(at_s // DAY_S))

    def next_beam_change_s(self, after_s: float) -> float | None:
        return super().next_beam_change_s(after_s) or self.lane(after_s + _ROUND_S).next_change_s(after_s)

    def passages(self, from_s: float, to_s: float) -> list[Passage]:
        """The cows who were in the beams at some time between the two."""
        rounds = range(int(from_s // _ROUND_S), int(to_s // _ROUND_S) + 1)
        every = (passage for number in rounds for passage in _round(self, number).passages)
        return [passage for passage in every if passage.ended_s > from_s and passage.started_s < to_s]


@lru_cache(maxsize=4)
def _round(barn: EndlessBarn, number: int) -> Lane:
    """The herd goes round and round, and the lane is empty for a moment at each round's end."""
    start_s = number * _ROUND_S
    order = Routine(barn.seed, barn.cows).milking_order(start_s // DAY_S, number)
    lane = milking((barn.seed, number), list(islice(cycle(order), _ROUND_S // 3)), start_s, barn.traffic)
    return Lane(walk for walk in lane.walks if walk.times_s[-1] < start_s + _ROUND_S)


@lru_cache(maxsize=2)
def _feeding(barn: EndlessBarn, day: int) -> Feeding:
    return feeding(Routine(barn.seed, barn.cows), day, day * DAY_S, (day + 1) * DAY_S, meal_s=600)


@dataclass(frozen=True, kw_only=True)
class StagedBarn(Barn):
    """One given milking and one given feed, in the light and dirt of `day`.

    Their times count from 0, and whoever watches adds an origin, so what is seen does not depend on the date.
    """

    day: int = 0
    walks: Lane
    meals: Feeding

    def lane(self, at_s: float) -> Lane:
        return self.walks

    def feeding(self, at_s: float) -> Feeding:
        return self.meals

    def conditions(self, at_s: float) -> Conditions:
        return Conditions.of_day(self.seed, self.day)
