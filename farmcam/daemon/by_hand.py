"""What a person can ask of a station from the command line."""

import time
from datetime import UTC, datetime, timedelta

from farmcam.capture.health import read_pulse
from farmcam.capture.locks import daemon_is_up
from farmcam.capture.pause import paused
from farmcam.capture.requests import request_window, withdraw_request
from farmcam.capture.spool import Spool
from farmcam.errors import FarmcamError
from farmcam.home import Home
from farmcam.settings import load_settings

# The worker is given up on once the queue has not shrunk for this long. What waits is kept.
_DRAIN_PATIENCE_S = 120


def require_station(home: Home, name: str) -> None:
    """A station that the daemon runs can be paused even while farmcam.toml is half edited."""
    pulse = read_pulse(home)
    if pulse is None or name not in pulse.stations:
        load_settings(home).station(name)


def capture_now(home: Home, name: str, minutes: float) -> str:
    """Open a window, and say what came of it."""
    settings = load_settings(home)
    if not settings.station(name).enabled:
        raise FarmcamError(f"{name} is switched off; remove `enabled = false` from its settings")
    if held := paused(home, name):
        raise FarmcamError(f"{name} is paused ({held.reason}); run `farmcam resume {name}` first")
    if not daemon_is_up(home):
        return _capture_alone(home, name, timedelta(minutes=minutes))
    pulse = read_pulse(home)
    if pulse is not None and name not in pulse.stations:
        raise FarmcamError(f"the running daemon has no station {name}; run `systemctl reload farmcam` first")
    span = request_window(home, name, datetime.now(UTC), timedelta(minutes=minutes))
    return f"{name} is open until {span.end.astimezone(settings.zone):%H:%M:%S}."


def _capture_alone(home: Home, name: str, length: timedelta) -> str:
    from farmcam.daemon.main import supervising

    spool = Spool(home)
    with supervising(home, only=[name]) as supervisor:
        keeper = supervisor.keepers[name]
        keeper.station = keeper.station.model_copy(update={"windows": ()})
        span = request_window(home, name, datetime.now(UTC), length)
        faults: list[str] = []
        has_worked = False
        waiting, shrank_at_s = 0, time.monotonic()

        def is_done() -> bool:
            nonlocal has_worked, waiting, shrank_at_s
            has_worked |= keeper.pulse.ready
            faults[:] = [outage.reason for outage in keeper.pulse.outages] or faults
            if keeper.slot.process or (datetime.now(UTC) < span.end and not paused(home, name)):
                shrank_at_s = time.monotonic()
                return False
            if waiting != (waiting := spool.depth()):
                shrank_at_s = time.monotonic()
            return waiting == 0 or time.monotonic() - shrank_at_s > _DRAIN_PATIENCE_S

        try:
            supervisor.run(until=is_done)
        finally:
            withdraw_request(home, name)
    if faults and (not has_worked or paused(home, name)):
        raise FarmcamError(f"{name}: {faults[0]}")
    if waiting := spool.depth():
        raise FarmcamError(f"{waiting} captures are not processed yet, and are kept; see `farmcam status`")
    return f"{name} has closed. See `farmcam sightings --station {name}`."
