"""Slows down guessing at the password."""

import threading
import time
from collections import deque
from collections.abc import Callable

FREE_TRIES = 5
FIRST_WAIT_S = 30
LONGEST_WAIT_S = 15 * 60
# One machine can take many addresses, so all of them together are held to this as well.
TRIES_A_MINUTE = 30
_FORGET_AFTER_S = 24 * 3600
_CLIENTS_KEPT = 1000


class Throttle:
    """A try counts as wrong from the moment it starts, so that many at once gain nothing."""

    def __init__(self, monotonic: Callable[[], float] = time.monotonic) -> None:
        self._monotonic = monotonic
        self._lock = threading.Lock()
        self._tries: dict[str, tuple[int, float]] = {}
        self._recent: deque[float] = deque(maxlen=TRIES_A_MINUTE)

    def start_try(self, client: str) -> float:
        """Zero if the client may try now; else the seconds that it must wait."""
        with self._lock:
            now = self._monotonic()
            count, last_s = self._tries.get(client, (0, now))
            if now - last_s > _FORGET_AFTER_S:
                count = 0
            allowed_s = last_s + _wait_after(count)
            if len(self._recent) == TRIES_A_MINUTE:
                allowed_s = max(allowed_s, self._recent[0] + 60)
            if allowed_s > now:
                return allowed_s - now
            self._tries.pop(client, None)
            self._tries[client] = (count + 1, now)
            if len(self._tries) > _CLIENTS_KEPT:
                del self._tries[next(iter(self._tries))]
            self._recent.append(now)
            return 0

    def succeeded(self, client: str) -> None:
        with self._lock:
            self._tries.pop(client, None)


def _wait_after(tries: int) -> int:
    return 0 if tries < FREE_TRIES else min(FIRST_WAIT_S << min(tries - FREE_TRIES, 10), LONGEST_WAIT_S)
