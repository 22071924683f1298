"""Time that passes only when somebody waits."""

from collections.abc import Callable
from datetime import datetime, timedelta

from farmcam.clock import Clock

# Waiting always gets somewhere, however the arithmetic rounds.
_LEAST_STEP_S = 1e-6


class VirtualClock(Clock):
    """Starts at `start`, with the monotonic clock at 0. Only one thread may sleep on it."""

    def __init__(self, start: datetime) -> None:
        self._start = start
        self._elapsed_s = 0.0
        self._alarm: tuple[float, Callable[[], None]] | None = None

    def now(self) -> datetime:
        return self.at(self._elapsed_s)

    def monotonic(self) -> float:
        return self._elapsed_s

    def at(self, monotonic_s: float) -> datetime:
        return self._start + timedelta(seconds=monotonic_s)

    def sleep(self, seconds: float) -> None:
        self._elapsed_s += max(seconds, _LEAST_STEP_S)
        if self._alarm and self._elapsed_s >= self._alarm[0]:
            ring, self._alarm = self._alarm[1], None
            ring()

    def set_alarm(self, monotonic_s: float, ring: Callable[[], None]) -> None:
        """Call `ring` once, from the sleep that reaches that time."""
        self._alarm = (monotonic_s, ring)
