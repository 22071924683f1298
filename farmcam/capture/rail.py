"""A camera on a rail over the feed fence: home, aim, pass after pass, park.

It moves above animals. Every move is bounded, none comes before homing, none goes on without pictures, and
every way out of `watch` stops it.
"""

import itertools
import math
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress

from farmcam.capture.devices import DeviceFault, RailDevices, blame
from farmcam.capture.every_nth import EveryNth
from farmcam.capture.liveness import Liveness
from farmcam.capture.manifest import Ending
from farmcam.capture.run import StationRun
from farmcam.capture.shift import Shift
from farmcam.capture.spool import CaptureWriter
from farmcam.capture.stall import StallWatch
from farmcam.hardware.contracts import Aim, RailState, RailStatus
from farmcam.hardware.errors import DeviceError, SafetyStop
from farmcam.hardware.frames import Frame
from farmcam.settings import RailStation
from farmcam.settings.stations import Stretch

_THERE_M = 0.01
_POLL_HEAD_EVERY_S = 0.25


class RailRun(StationRun):
    def __init__(self, shift: Shift, station: RailStation, devices: RailDevices) -> None:
        super().__init__(shift)
        self._station, self._devices = station, devices
        self._liveness = Liveness()
        self._position_m = 0.0
        self._aim: Aim | int | None = None
        # A halt comes on another thread, and must reach the rail even while the camera hangs this one.
        self._commanding = threading.Lock()
        self._may_move = False
        self._safety_stop: SafetyStop | None = None
        shift.on_halt = self._brake

    def watch(self) -> None:
        devices, shift = self._devices, self.shift
        with self.using("camera", devices.camera), self.using("head", devices.head):
            shift.show(self._first_picture())
            with self.using("rail", devices.rail):
                self._may_move, self._aim = True, None
                try:
                    self._home()
                    for stretch, start_m, end_m in passes(self._station.route):
                        if shift.is_over:
                            break
                        self._travel(start_m, lambda: shift.is_over)
                        self._point_head(stretch)
                        self._pass(stretch, end_m)
                    self._travel(self._station.park_m, lambda: shift.is_halted)
                finally:
                    self._brake()
                    if self._safety_stop is not None:
                        raise self._safety_stop

    def _brake(self) -> None:
        with self._commanding:
            if self._may_move:
                self._may_move = False
                with suppress(DeviceError):  # Closing the rail tries once more.
                    try:
                        self._devices.rail.stop()
                    except SafetyStop as stop:
                        self._safety_stop = stop

    def _command(self, command: Callable[[], None]) -> None:
        with self._commanding, blame("rail"):
            if self._may_move and not self.shift.is_halted:
                command()

    def _status(self) -> RailStatus:
        with self._commanding, blame("rail"):
            status = self._devices.rail.status()
        if status.position_m is not None:
            self._position_m = status.position_m
        return status

    def _grab(self) -> Frame:
        self.shift.beat()
        with blame("camera"):
            return self._devices.camera.grab()

    def _first_picture(self) -> bytes:
        while self._liveness.intact(frame := self._grab()) is None:
            pass
        return frame.jpeg()

    def _home(self) -> None:
        if self.shift.is_over:
            self._brake()
        self._command(self._devices.rail.home)
        while self._may_move and not self.shift.is_halted and self._status().state is not RailState.IDLE:
            self._grab()

    def _point_head(self, stretch: Stretch) -> None:
        head, aim = self._devices.head, aim_for(self._station, stretch)
        if head is None or aim is None or aim == self._aim or self.shift.is_over:
            return
        with blame("head"):
            if isinstance(aim, Aim):
                head.aim(aim)
            else:
                head.go_to_preset(aim)
            while not head.arrived():
                poll_at_s = self.shift.clock.monotonic() + _POLL_HEAD_EVERY_S
                while self.shift.clock.monotonic() < poll_at_s:
                    self._grab()
                    if self.shift.is_over:
                        head.stop()
                        return
        self._aim = aim

    def _travel(self, target_m: float, give_up: Callable[[], bool]) -> None:
        if abs(target_m - self._position_m) > _THERE_M:
            for frame, _ in self._move(target_m, give_up):
                self.shift.show(frame.jpeg())

    def _pass(self, stretch: Stretch, end_m: float) -> None:
        shift = self.shift
        capture: CaptureWriter | None = None
        ending: Ending = "fault"
        began_s = 0.0
        try:
            for frame, position_m in self._move(end_m, lambda: shift.is_over):
                if capture is None:
                    capture, began_s = shift.begin(self._station, frame.at_s, pen=stretch.pen), frame.at_s
                jpeg = frame.jpeg()
                capture.add(jpeg, frame.at_s - began_s, rail_position_m=position_m)
                shift.working()
                shift.show(jpeg)
            ending = "complete" if abs(end_m - self._position_m) <= _THERE_M else "stopped"
        finally:
            if ending == "fault":
                self._brake()  # Before the disk, which may be what failed.
            if capture is not None:
                capture.publish(ending)

    def _move(self, target_m: float, give_up: Callable[[], bool]) -> Iterator[tuple[Frame, float]]:
        """Make one move, and yield every Nth frame on the way with where it was taken."""
        if give_up() or not self._may_move:
            return
        rail, speed_m_s, start_m = self._devices.rail, self._station.rail.speed_m_s, self._position_m
        every_nth = EveryNth(self._station.every_nth_frame)
        stall = StallWatch(self._station.stall_m if self._station.can_stall else 0)
        self._command(lambda: rail.move_to(target_m, speed_m_s))
        while not give_up():
            frame = self._grab()
            if self.shift.is_halted:
                return
            status = self._status()
            if status.position_m is None:
                raise DeviceFault("rail", "the rail's controller lost its position, and must home again")
            if every_nth.picks(frame) and (glance := self._liveness.intact(frame)) is not None:
                position_m = position_at(frame.at_s, status, start_m, target_m, speed_m_s)
                stall.see(position_m, glance)
                if stall.has_stalled:
                    raise SafetyStop(
                        f"the rail stalled near {position_m:.1f} m: its position advanced and the picture "
                        "did not (a jam, a slipping belt or a frozen camera)"
                    )
                if not stall.is_doubtful and self._liveness.is_news(glance, frame.at_s):
                    yield frame, position_m
            if status.state is RailState.IDLE:
                return
        self._command(rail.stop)
        if not self.shift.is_halted:
            self._status()


def passes(route: tuple[Stretch, ...]) -> Iterator[tuple[Stretch, float, float]]:
    """Each stretch with where to start and end it: out along the route and back, for ever."""
    out = [(stretch, stretch.from_m, stretch.to_m) for stretch in route]
    return itertools.cycle([*out, *((stretch, to_m, from_m) for stretch, from_m, to_m in reversed(out))])


def aim_for(station: RailStation, stretch: Stretch) -> Aim | int | None:
    """The angles or the preset for a stretch. What the stretch says outranks the head's own settings."""
    head = station.head
    if head is None:
        return None
    if stretch.preset is not None:
        return stretch.preset
    if stretch.pan_deg is None and stretch.tilt_deg is None and head.preset is not None:
        return head.preset
    return Aim(
        head.pan_deg if stretch.pan_deg is None else stretch.pan_deg,
        head.tilt_deg if stretch.tilt_deg is None else stretch.tilt_deg,
    )


def position_at(at_s: float, status: RailStatus, start_m: float, target_m: float, speed_m_s: float) -> float:
    """Where the carriage was at an instant, from a reading taken a moment before or after."""
    assert status.position_m is not None
    velocity_m_s = math.copysign(speed_m_s, target_m - start_m) if status.state is RailState.MOVING else 0.0
    position_m = status.position_m + velocity_m_s * (at_s - status.at_s)
    return min(max(position_m, min(start_m, target_m)), max(start_m, target_m))
