"""The real stations at work in the demo's barn, on a clock that runs as fast as frames can be drawn."""

from datetime import datetime, timedelta

from farmcam.capture.devices import LaneDevices, RailDevices
from farmcam.capture.lane import LaneRun
from farmcam.capture.rail import RailRun
from farmcam.capture.shift import Shift
from farmcam.demo.history import STATIONS
from farmcam.demo.script import PASSES, WINDOW_MINUTES, Script
from farmcam.errors import FarmcamError
from farmcam.hardware.settings import SimRailSettings
from farmcam.home import Home
from farmcam.settings import LaneStation, RailStation, load_settings
from farmcam.sim.devices import SimBeams, SimCamera, SimDepthCamera, SimHead, SimRail, Stage
from farmcam.sim.virtual_clock import VirtualClock


class _CountedRail(SimRail):
    """Closes the window just as the last pass ends."""

    def __init__(self, settings: SimRailSettings, clock: VirtualClock, shift: Shift) -> None:
        super().__init__(settings, clock)
        self._virtual, self._shift, self._moves = clock, shift, 0

    def move_to(self, position_m: float, speed_m_s: float) -> None:
        now_s = self._virtual.monotonic()
        self._moves += 1
        if self._moves == PASSES:
            takes_s = abs(position_m - self.position_at(now_s)) / speed_m_s
            self._virtual.set_alarm(now_s + takes_s, self._shift.close)
        super().move_to(position_m, speed_m_s)


def play_feed(home: Home, script: Script, start: datetime, run_id: str) -> None:
    station = load_settings(home).station(STATIONS["rail"])
    assert isinstance(station, RailStation) and isinstance(station.rail, SimRailSettings)
    clock, shift, stage = _open_window(home, STATIONS["rail"], script, start, run_id)
    rail = _CountedRail(station.rail, clock, shift)
    RailRun(shift, station, RailDevices(SimCamera(stage, "back", rail), rail, SimHead(clock))).run()
    _check(shift)


def play_milking(home: Home, script: Script, start: datetime, run_id: str) -> None:
    station = load_settings(home).station(STATIONS["lane"])
    assert isinstance(station, LaneStation)
    clock, shift, stage = _open_window(home, STATIONS["lane"], script, start, run_id)
    clock.set_alarm(script.barn.walks.ends_s, shift.close)
    LaneRun(shift, station, LaneDevices(SimDepthCamera(stage), SimBeams(stage))).run()
    _check(shift)


def _open_window(
    home: Home, name: str, script: Script, start: datetime, run_id: str
) -> tuple[VirtualClock, Shift, Stage]:
    clock = VirtualClock(start)
    shift = Shift(home, name, clock, window_run_id=run_id)
    clock.set_alarm(timedelta(minutes=WINDOW_MINUTES).total_seconds(), shift.close)
    return clock, shift, Stage(script.barn, clock, start.timestamp())


def _check(shift: Shift) -> None:
    if shift.report.faults:
        raise FarmcamError(f"{shift.name}: {shift.report.faults[0].reason}")
