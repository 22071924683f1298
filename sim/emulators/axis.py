"""One motor."""

import math
import time
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Motion:
    """A move at constant speed. Being a function of the clock, it can be read from any thread."""

    start: float
    target: float
    speed: float = 1.0
    started_at_s: float = field(default_factory=time.monotonic)

    @classmethod
    def still(cls, position: float) -> "Motion":
        return cls(position, position)

    @property
    def position(self) -> float:
        way = self.target - self.start
        gone = self.speed * (time.monotonic() - self.started_at_s)
        return self.target if gone >= abs(way) else self.start + math.copysign(gone, way)

    @property
    def is_moving(self) -> bool:
        return self.position != self.target

    def toward(self, target: float, speed: float) -> "Motion":
        return Motion(self.position, target, speed)

    def braked(self, within_s: float = 0) -> "Motion":
        here = self.position
        way = self.target - here
        return Motion(here, here + math.copysign(min(abs(way), self.speed * within_s), way), self.speed)
