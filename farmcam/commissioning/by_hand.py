"""Works one of a station's devices by hand, while the daemon is not using it."""

import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager

from farmcam.capture.locks import station_lock
from farmcam.capture.pause import pause, paused
from farmcam.daemon.devices import beams_for, head_for, rail_for
from farmcam.errors import FarmcamError
from farmcam.hardware.contracts import Aim, BeamLevels, Rail, RailState, SafetyStop
from farmcam.hardware.settings import MAX_PRESET, MAX_RAIL_SPEED_M_S
from farmcam.home import Home
from farmcam.settings import LaneStation, RailStation, load_settings

_POLL_S = 0.05
Wait = Callable[[Callable[[], bool]], None]


@contextmanager
def _in_hand(home: Home, name: str) -> Iterator[Wait]:
    """Holds the station, and gives a way to wait for a move that a new `farmcam pause` cuts short."""
    pause_at_start = paused(home, name)

    def wait(is_done: Callable[[], bool]) -> None:
        while not is_done():
            if paused(home, name) not in (None, pause_at_start):
                raise FarmcamError(f"{name} was paused, so the move was stopped")
            time.sleep(_POLL_S)

    with station_lock(home, name):
        yield wait


def aim_head(
    home: Home,
    name: str,
    pan_deg: float | None,
    tilt_deg: float | None,
    preset: int | None,
    store: int | None,
) -> Aim | None:
    """Go to the angles or the preset, if given, and then store the aim, if asked. Returns where it points.

    An angle that is left out is the one in the settings.
    """
    station = load_settings(home).station(name)
    if not isinstance(station, RailStation) or station.head is None:
        raise FarmcamError(f"{name} has no pan-tilt head")
    has_angles = pan_deg is not None or tilt_deg is not None
    if has_angles and preset is not None:
        raise FarmcamError("give angles or --preset, not both")
    if any(number is not None and not 1 <= number <= MAX_PRESET for number in (preset, store)):
        raise FarmcamError(f"presets run from 1 to {MAX_PRESET}")
    aim = Aim(
        station.head.pan_deg if pan_deg is None else pan_deg,
        station.head.tilt_deg if tilt_deg is None else tilt_deg,
    )
    if not aim.is_in_range:
        raise FarmcamError("--pan must be from -180 to 360, and --tilt from -90 to 180 (90 is straight down)")
    head = head_for(station.head)
    with _in_hand(home, name) as wait, head:
        if has_angles:
            head.aim(aim)
        elif preset is not None:
            head.go_to_preset(preset)
        wait(head.arrived)
        if store is not None:
            head.store_preset(store)
        return head.position()


def jog_rail(home: Home, name: str, stops_m: Sequence[float], speed_m_s: float | None) -> Generator[float]:
    """Home, and go to each stop in turn. Yields the position at home and at each stop."""
    station = load_settings(home).station(name)
    if not isinstance(station, RailStation):
        raise FarmcamError(f"{name} has no rail")
    if not all(0 <= stop_m <= station.rail.length_m for stop_m in stops_m):
        raise FarmcamError(f"--to must be from 0 to {station.rail.length_m:g}, the length of {name}'s rail")
    if speed_m_s is not None and not 0 < speed_m_s <= MAX_RAIL_SPEED_M_S:
        raise FarmcamError(f"--speed must be above 0 and at most {MAX_RAIL_SPEED_M_S:g} m/s")
    rail = rail_for(station.rail)
    with _in_hand(home, name) as wait:
        try:
            with rail:
                rail.home()
                yield _arrival_m(rail, wait)
                for stop_m in stops_m:
                    rail.move_to(stop_m, speed_m_s or station.rail.speed_m_s)
                    yield _arrival_m(rail, wait)
        except SafetyStop as stop:
            pause(home, name, str(stop), for_safety=True)
            raise


def _arrival_m(rail: Rail, wait: Wait) -> float:
    wait(lambda: rail.status().state is RailState.IDLE)
    return rail.status().position_m or 0.0


def watch_beams(home: Home, name: str, seconds: float) -> Iterator[BeamLevels]:
    """The levels now, and then each change."""
    station = load_settings(home).station(name)
    if not isinstance(station, LaneStation):
        raise FarmcamError(f"{name} has no beams")
    with station_lock(home, name), beams_for(station.beams) as beams:
        levels = beams.read(0)
        yield levels
        deadline = time.monotonic() + seconds
        while (left_s := deadline - time.monotonic()) > 0:
            before, levels = levels, beams.read(min(left_s, 0.5))
            if levels.broken != before.broken:
                yield levels
