"""How long to wait before trying again."""

from dataclasses import dataclass


@dataclass
class Backoff:
    """Waits double while failures follow each other, and start again after a good long run."""

    first_s: float = 1.0
    longest_s: float = 30.0
    healthy_after_s: float = 60.0
    _last_s: float = 0.0

    def after_failure(self, ran_for_s: float) -> float:
        if ran_for_s >= self.healthy_after_s:
            self._last_s = 0.0
        self._last_s = min(max(self.first_s, 2 * self._last_s), self.longest_s)
        return self._last_s
