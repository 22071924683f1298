"""Traffic in the lane: who is where at each moment, and what that does to the two beams.

x runs along the lane, with the camera at 0. Cows on their way to be milked walk towards +x.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import accumulate, pairwise
from random import Random
from typing import Self

import numpy as np

from farmcam.sim.barn.chance import dice
from farmcam.sim.herd import SimCow

BEAMS_M = (-0.3, 0.3)
# Beyond this, no part of a cow is in the picture.
EDGE_M = 3.6
WALKING_M_S = (0.9, 1.4)


class Intruder(StrEnum):
    PERSON = "person"
    BIRD = "bird"


_INTRUDER_LENGTH_M = {Intruder.PERSON: 0.4, Intruder.BIRD: 0.25}
_INTRUDER_SPEED_M_S = {Intruder.PERSON: 1.3, Intruder.BIRD: 2.5}


@dataclass(frozen=True)
class Walk:
    """One body's way from edge to edge. Its middle is at `xs_m` at `times_s`, and never turns back."""

    who: SimCow | Intruder
    times_s: tuple[float, ...]
    xs_m: tuple[float, ...]
    y_m: float = 0.0

    @property
    def direction(self) -> int:
        return 1 if self.xs_m[-1] > self.xs_m[0] else -1

    @property
    def length_m(self) -> float:
        return _length_m(self.who)

    def x_at(self, at_s: float) -> float:
        return float(np.interp(at_s, self.times_s, self.xs_m))

    def is_moving(self, at_s: float) -> bool:
        return self.x_at(at_s + 0.01) != self.x_at(at_s)

    def reaches(self, x_m: float) -> float:
        """When its middle gets to `x_m`."""
        return float(np.interp(x_m * self.direction, np.multiply(self.xs_m, self.direction), self.times_s))

    def blocks(self, beam_m: float) -> tuple[float, float]:
        """From when to when it breaks the beam at `beam_m`."""
        half_m = self.direction * self.length_m / 2
        return self.reaches(beam_m - half_m), self.reaches(beam_m + half_m)


@dataclass(frozen=True)
class Passage:
    """The truth about one cow's way through the beams."""

    cow: SimCow
    started_s: float
    ended_s: float
    direction: int


@dataclass(frozen=True)
class Traffic:
    """How often each awkward thing happens, as a share of the arrivals at the lane."""

    stops: float = 0.08
    nose_to_tail: float = 0.08
    queues: float = 0.02
    turns_back: float = 0.02
    people: float = 0.02
    birds: float = 0.02
    stop_s: tuple[float, float] = (2.0, 6.0)
    mean_gap_s: float = 6.0


BUSY = Traffic()
ORDERLY = Traffic(0, 0, 0, 0, 0, 0)


class Lane:
    """Walks in single file."""

    def __init__(self, walks: Iterable[Walk]) -> None:
        self.walks = sorted(walks, key=lambda walk: walk.times_s[0])
        self._starts_s = [walk.times_s[0] for walk in self.walks]
        self._cleared_s = list(accumulate((walk.times_s[-1] for walk in self.walks), max))

    @property
    def ends_s(self) -> float:
        """When the last one has gone out of sight."""
        return self._cleared_s[-1] if self.walks else 0.0

    def in_sight(self, at_s: float) -> list[Walk]:
        begun = self.walks[bisect_left(self._cleared_s, at_s) : bisect_right(self._starts_s, at_s)]
        return [walk for walk in begun if abs(walk.x_at(at_s)) < EDGE_M]

    @cached_property
    def passages(self) -> list[Passage]:
        """Every cow's passage, in order of time."""
        found = []
        for walk in self.walks:
            if not isinstance(walk.who, Intruder):
                times_s = [at_s for beam_m in BEAMS_M for at_s in walk.blocks(beam_m)]
                found.append(Passage(walk.who, min(times_s), max(times_s), walk.direction))
        return sorted(found, key=lambda passage: passage.started_s)

    @cached_property
    def _edges_s(self) -> list[list[float]]:
        """For each beam, the times at which it breaks and clears, by turns."""
        return [sorted(at_s for walk in self.walks for at_s in walk.blocks(beam_m)) for beam_m in BEAMS_M]

    def broken(self, at_s: float) -> tuple[bool, ...]:
        return tuple(bisect_right(edges_s, at_s) % 2 == 1 for edges_s in self._edges_s)

    def next_change_s(self, after_s: float) -> float | None:
        """When a beam next breaks or clears."""
        coming = [
            edges_s[i] for edges_s in self._edges_s if (i := bisect_right(edges_s, after_s)) < len(edges_s)
        ]
        return min(coming, default=None)


class Drover:
    """Sends bodies down the lane one lot after another, so that none walks into another."""

    def __init__(self, draw: Random, start_s: float = 0.0) -> None:
        self._draw = draw
        self.walks: list[Walk] = []
        self._ready_s = self.empty_s = start_s

    def wait(self, seconds: float) -> Self:
        self._ready_s += seconds
        return self

    def send(self, *file: SimCow | Intruder, stop_s: float = 0.0, direction: int = 1) -> Self:
        """Send `file` nose to tail. With `stop_s`, each in turn stands in the beams and holds up the rest."""
        draw, first = self._draw, file[0]
        speed_m_s = _INTRUDER_SPEED_M_S[first] if isinstance(first, Intruder) else draw.uniform(*WALKING_M_S)
        spacings_m = [(_length_m(a) + _length_m(b)) / 2 + draw.uniform(0.1, 0.4) for a, b in pairwise(file)]
        behind_m = list(accumulate(spacings_m, initial=0.0))
        needs_room = isinstance(first, Intruder) or (self.walks and self.walks[-1].direction != direction)
        times_s, ahead_m = [max(self._ready_s, self.empty_s) if needs_room else self._ready_s], [-EDGE_M]
        halts_m = [offset_m + draw.uniform(-0.2, 0.2) for offset_m in behind_m] if stop_s else []
        for goal_m in (*halts_m, behind_m[-1] + EDGE_M):
            times_s.append(times_s[-1] + (goal_m - ahead_m[-1]) / speed_m_s)
            ahead_m.append(goal_m)
            if goal_m in halts_m:
                times_s.append(times_s[-1] + stop_s)
                ahead_m.append(goal_m)
        for who, offset_m in zip(file, behind_m, strict=True):
            xs_m = tuple(direction * (x_m - offset_m) for x_m in ahead_m)
            self.walks.append(Walk(who, tuple(times_s), xs_m, draw.uniform(-0.08, 0.08)))
        # From here the fastest cow cannot catch the slowest before she is out of sight.
        self._ready_s, self.empty_s = self.walks[-1].reaches(direction * 1.2), times_s[-1]
        return self

    def lane(self) -> Lane:
        return Lane(self.walks)


def milking(seed: object, order: Sequence[SimCow], start_s: float = 0.0, traffic: Traffic = BUSY) -> Lane:
    """The cows of `order` on their way to be milked: each passes once towards +x, and a few also go back."""
    draw = dice(seed, "milking")
    drover = Drover(draw, start_s)
    passed = 0
    while passed < len(order):
        if draw.random() < traffic.people:
            drover.send(Intruder.PERSON, direction=draw.choice((1, -1)))
        if draw.random() < traffic.birds:
            drover.send(Intruder.BIRD)
        if draw.random() < traffic.queues:
            count, stops = draw.randint(3, 4), True
        else:
            count, stops = 1 + (draw.random() < traffic.nose_to_tail), draw.random() < traffic.stops
        file = order[passed : passed + count]
        passed += len(file)
        drover.send(*file, stop_s=draw.uniform(*traffic.stop_s) if stops else 0.0)
        if draw.random() < traffic.turns_back:
            drover.send(draw.choice(order[:passed]), direction=-1)
        drover.wait(draw.expovariate(1) * traffic.mean_gap_s)
    return drover.lane()


def _length_m(who: SimCow | Intruder) -> float:
    return _INTRUDER_LENGTH_M[who] if isinstance(who, Intruder) else who.length_m
