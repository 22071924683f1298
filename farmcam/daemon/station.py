"""A station's process."""

import logging
import threading
from contextlib import ExitStack

import cv2

from farmcam.capture.devices import FixedDevices, LaneDevices, RailDevices
from farmcam.capture.fixed import FixedRun
from farmcam.capture.lane import LaneRun
from farmcam.capture.locks import station_lock
from farmcam.capture.pause import paused
from farmcam.capture.rail import RailRun
from farmcam.capture.run import StationRun, pause_for_safety
from farmcam.capture.shift import Shift
from farmcam.clock import Clock
from farmcam.daemon.child import Line
from farmcam.daemon.devices import devices_for, rail_for
from farmcam.daemon.orders import Close, JoinRun
from farmcam.errors import FarmcamError
from farmcam.hardware.errors import DeviceError, SafetyStop
from farmcam.home import Home
from farmcam.settings import FixedStation, LaneStation, RailStation, Station

log = logging.getLogger(__name__)

_LOOK_FOR_PAUSE_EVERY_S = 0.1


def serve(line: Line, home: Home, name: str, station: Station, clock: Clock, window_run_id: str) -> None:
    """Capture until closed, stopped or paused."""
    cv2.setNumThreads(1)
    shift = _shift(line, home, name, clock)
    shift.window_run_id = window_run_id

    def obey(order: Close | JoinRun) -> None:
        if isinstance(order, JoinRun):
            shift.window_run_id = order.window_run_id
        else:
            shift.close()

    def halt_when_told() -> None:
        # The pause is read here too, so that it stops the rail even if the supervisor is stuck.
        while not (paused(home, name) or line.stop.wait(_LOOK_FOR_PAUSE_EVERY_S)):
            pass
        shift.halt()

    line.listen(obey)
    threading.Thread(target=halt_when_told, name="halt", daemon=True).start()
    with ExitStack() as held:
        while not shift.is_over:
            try:
                held.enter_context(station_lock(home, name, timeout_s=2))
                break
            except FarmcamError:
                shift.failed("camera", "another farmcam process is using this station's devices")
                shift.rest(1)
        # `farmcam pause` returns once the lock is free, and it was free a moment ago.
        if not shift.is_over and not paused(home, name):
            shift.spool.recover(name)
            run_for(shift, station).run()


def run_for(shift: Shift, station: Station) -> StationRun:
    match station, devices_for(station, shift.home):
        case RailStation() as rail, RailDevices() as devices:
            return RailRun(shift, rail, devices)
        case LaneStation() as lane, LaneDevices() as devices:
            return LaneRun(shift, lane, devices)
        case FixedStation() as fixed, FixedDevices() as devices:
            return FixedRun(shift, fixed, devices)
    raise AssertionError(station.kind)


def brake(line: Line, home: Home, name: str, station: RailStation) -> None:
    """Stop a rail whose process died, perhaps in the middle of a move."""
    line.listen()
    try:
        with station_lock(home, name, timeout_s=2), rail_for(station.rail) as rail:
            rail.stop()
    except SafetyStop as stop:
        pause_for_safety(_shift(line, home, name, Clock()), stop)
    except DeviceError as error:
        log.warning("cannot reach the rail to stop it: %s", error)
    except FarmcamError as error:
        log.info("leaving the rail to the process that holds it: %s", error)


def _shift(line: Line, home: Home, name: str, clock: Clock) -> Shift:
    return Shift(
        home, name, clock, beat=line.beat, tell=lambda news: line.send(news.model_dump_json().encode())
    )
