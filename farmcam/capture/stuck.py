"""Tells a stuck beam from a queue of cows standing in it."""

from dataclasses import dataclass
from enum import Enum, auto

# However the lane looks, no queue goes this many times the limit without a gap between two cows.
_WHATEVER_THE_PICTURE = 12


class Look(Enum):
    EMPTY = auto()
    """Like the lane when its beams were clear."""
    OCCUPIED = auto()
    STILL = auto()
    """Nothing moves, and the empty lane has not been seen to compare with."""
    MOVING = auto()


@dataclass
class _Break:
    since_s: float
    for_nothing_s: float = 0.0
    is_stuck: bool = False


class StuckBeams:
    """A beam is stuck once it has stayed broken through `limit_s` of empty lane, until it clears."""

    def __init__(self, limit_s: float) -> None:
        self._limit_s = limit_s
        self._breaks: dict[int, _Break] = {}
        self._looked_at_s = 0.0

    @property
    def stuck(self) -> list[int]:
        return sorted(beam for beam, state in self._breaks.items() if state.is_stuck)

    def see_levels(self, broken: tuple[bool, ...], at_s: float) -> None:
        self._breaks = {
            beam: self._breaks.get(beam) or _Break(at_s) for beam, is_broken in enumerate(broken) if is_broken
        }

    def see_lane(self, look: Look, at_s: float) -> None:
        for state in self._breaks.values():
            if look in (Look.EMPTY, Look.STILL):
                state.for_nothing_s += max(0.0, at_s - max(self._looked_at_s, state.since_s))
            elif look is Look.MOVING:
                state.for_nothing_s = 0.0
            overlong = at_s - state.since_s >= _WHATEVER_THE_PICTURE * self._limit_s
            state.is_stuck |= overlong or state.for_nothing_s >= self._limit_s
        self._looked_at_s = at_s
