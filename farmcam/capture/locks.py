"""Who is running on a home. The kernel drops these locks when their process dies."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from farmcam.errors import FarmcamError
from farmcam.files import LockHeld, is_locked, locked
from farmcam.home import Home


@contextmanager
def _hold(path: Path, timeout_s: float, refusal: str) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(path, timeout_s))
        except LockHeld:
            raise FarmcamError(refusal) from None
        yield


@contextmanager
def daemon_lock(home: Home) -> Iterator[None]:
    """Be the home's one daemon, or keep a daemon from starting (as a restore must)."""
    refusal = f"{home.root}: a daemon is already running on this home; stop it first"
    with _hold(home.state / "daemon.lock", 0.5, refusal):
        yield


def daemon_is_up(home: Home) -> bool:
    return is_locked(home.state / "daemon.lock")


@contextmanager
def station_lock(home: Home, station: str, timeout_s: float = 0.5) -> Iterator[None]:
    """Have a station's devices to oneself. The station's process holds this while its window is open."""
    refusal = f"{station}: its devices are in use; if by the daemon, run `farmcam pause {station}` first"
    with _hold(home.state / "stations" / f"{station}.lock", timeout_s, refusal):
        yield


def station_is_busy(home: Home, station: str) -> bool:
    return is_locked(home.state / "stations" / f"{station}.lock")
