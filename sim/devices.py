"""The `sim` driver of each kind of device. They keep the contracts in real time and on a virtual clock."""

import math
from dataclasses import dataclass, field
from typing import Literal

from farmcam.clock import Clock
from farmcam.hardware import settings as kinds
from farmcam.hardware.contracts import (
    Aim,
    BeamLevels,
    Beams,
    Camera,
    DepthCamera,
    DepthFrame,
    Device,
    DeviceError,
    Frame,
    Head,
    Rail,
    RailState,
    RailStatus,
    SafetyStop,
)
from farmcam.sim.barn.barn import Barn, EndlessBarn

FRAMES_PER_S = 30
HOMING_M_S = 1.0
SHORTEST_HOMING_S = 0.2
HEAD_DEG_S = 180.0
# Where along the fence a camera hangs when it has no rail.
FIXED_POSITION_M = 4.0


@dataclass(frozen=True)
class Stage:
    """A barn, and the clock it is watched by. The barn's time is 0 at `origin_s` after the epoch."""

    barn: Barn
    clock: Clock = field(default_factory=Clock)
    origin_s: float = 0.0


class _SimDevice(Device):
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._is_open = False

    def open(self) -> None:
        self._is_open = True

    def close(self) -> None:
        self._is_open = False

    def _now_s(self) -> float:
        if not self._is_open:
            raise DeviceError("the simulated device is not open")
        return self._clock.monotonic()


class _Watcher(_SimDevice):
    """A device that looks into the barn. Once it is open, a step of the date no longer moves the scene."""

    def __init__(self, stage: Stage) -> None:
        super().__init__(stage.clock)
        self._barn, self._origin_s = stage.barn, stage.origin_s
        self._opened_s = self._lead_s = 0.0

    def open(self) -> None:
        super().open()
        self._opened_s = self._clock.monotonic()
        self._lead_s = self._clock.at(self._opened_s).timestamp() - self._origin_s - self._opened_s


class SimCamera(_Watcher, Camera):
    """Over the feed fence, wherever `rail` has carried it; or beside the lane."""

    def __init__(
        self, stage: Stage, view: Literal["back", "side"] = "back", rail: Rail | None = None
    ) -> None:
        super().__init__(stage)
        self._view, self._rail = view, rail
        self._number = -1

    def open(self) -> None:
        super().open()
        self._number = -1

    def grab(self) -> Frame:
        now_s = self._now_s()
        self._number = max(self._number + 1, math.ceil((now_s - self._opened_s) * FRAMES_PER_S - 1e-3))
        at_s = self._opened_s + self._number / FRAMES_PER_S
        self._clock.sleep(max(0.0, at_s - now_s))
        scene_s = at_s + self._lead_s
        if self._view == "side":
            return Frame(lambda: self._barn.lane_picture(scene_s).bgr, self._number, at_s)
        position_m = self._position_m(at_s)
        return Frame(lambda: self._barn.rail_picture(scene_s, position_m).bgr, self._number, at_s)

    def _position_m(self, at_s: float) -> float:
        if self._rail is None:
            return FIXED_POSITION_M
        if isinstance(self._rail, SimRail):
            return self._rail.position_at(at_s)
        try:
            return self._rail.status().position_m or 0.0
        except SafetyStop:
            raise
        except DeviceError:  # It is not open yet, or has a fault that the station will meet for itself.
            return 0.0


class SimDepthCamera(_Watcher, DepthCamera):
    def open(self) -> None:
        super().open()
        self._number = -1

    def trigger(self) -> DepthFrame:
        at_s = self._now_s()
        self._number += 1
        picture = self._barn.lane_picture(at_s + self._lead_s)
        colour = Frame(lambda: picture.bgr, self._number, at_s)
        return DepthFrame(colour, picture.depth_mm, self._barn.calibration)


class SimBeams(_Watcher, Beams):
    def open(self) -> None:
        super().open()
        self._read_to_s: float | None = None

    def read(self, timeout_s: float) -> BeamLevels:
        now_s = self._now_s() + self._lead_s
        if self._read_to_s is None:
            self._read_to_s = now_s
        else:
            change_s = self._barn.next_beam_change_s(self._read_to_s) or math.inf
            self._read_to_s = max(self._read_to_s, min(change_s, now_s + timeout_s))
            self._clock.sleep(max(0.0, self._read_to_s - now_s))
        return BeamLevels(self._barn.beams(self._read_to_s), self._read_to_s - self._lead_s)


@dataclass(frozen=True)
class _Glide:
    """A steady move along one axis."""

    start: float
    end: float
    started_s: float = 0.0
    takes_s: float = 0.0

    def is_over(self, at_s: float) -> bool:
        return self.takes_s == 0 or at_s >= self.started_s + self.takes_s

    def at(self, at_s: float) -> float:
        if self.is_over(at_s):
            return self.end
        return self.start + (self.end - self.start) * max(0.0, at_s - self.started_s) / self.takes_s

    def halted(self, at_s: float) -> "_Glide":
        return _Glide(self.at(at_s), self.at(at_s))


class SimRail(_SimDevice, Rail):
    def __init__(self, settings: kinds.SimRailSettings, clock: Clock | None = None) -> None:
        super().__init__(clock or Clock())
        self._length_m = settings.length_m
        self._glide = _Glide(0.0, 0.0)
        # What the state is until the glide is over.
        self._doing = RailState.UNHOMED

    def position_at(self, at_s: float) -> float:
        """Where the carriage is in truth, homed or not."""
        return self._glide.at(at_s)

    def open(self) -> None:
        super().open()
        self._doing = RailState.UNHOMED

    def close(self) -> None:
        self._glide = self._glide.halted(self._clock.monotonic())
        super().close()

    def home(self) -> None:
        now_s = self._now_s()
        start_m = self.position_at(now_s)
        self._glide = _Glide(start_m, 0.0, now_s, max(SHORTEST_HOMING_S, start_m / HOMING_M_S))
        self._doing = RailState.HOMING

    def move_to(self, position_m: float, speed_m_s: float) -> None:
        status = self.status()
        if status.state is not RailState.IDLE:
            raise DeviceError(f"the simulated rail cannot start a move while it is {status.state}")
        if not 0 <= position_m <= self._length_m:
            raise DeviceError(f"{position_m:g} m is off the rail, which runs from 0 to {self._length_m:g} m")
        if not 0 < speed_m_s <= kinds.MAX_RAIL_SPEED_M_S:
            raise DeviceError(
                f"the rail's speed must be above 0 and at most {kinds.MAX_RAIL_SPEED_M_S:g} m/s"
            )
        start_m = self.position_at(status.at_s)
        self._glide = _Glide(start_m, position_m, status.at_s, abs(position_m - start_m) / speed_m_s)
        self._doing = RailState.MOVING

    def status(self) -> RailStatus:
        now_s, state = self._now_s(), self._doing
        if state is not RailState.UNHOMED and self._glide.is_over(now_s):
            state = RailState.IDLE
        is_homed = state in (RailState.IDLE, RailState.MOVING)
        return RailStatus(state, self.position_at(now_s) if is_homed else None, now_s)

    def stop(self) -> None:
        status = self.status()
        self._glide = self._glide.halted(status.at_s)
        if status.state is RailState.HOMING:
            self._doing = RailState.UNHOMED


class SimHead(_SimDevice, Head):
    """It starts, as do its presets, pointing straight down."""

    def __init__(self, clock: Clock | None = None) -> None:
        super().__init__(clock or Clock())
        self._pan, self._tilt = _Glide(0, 0), _Glide(90, 90)
        self._presets = dict.fromkeys(range(1, kinds.MAX_PRESET + 1), Aim(0, 90))

    def close(self) -> None:
        if self._is_open:
            self.stop()
        super().close()

    def aim(self, aim: Aim) -> None:
        now_s, start = self._now_s(), self.position()
        takes_s = max(abs(aim.pan_deg - start.pan_deg), abs(aim.tilt_deg - start.tilt_deg)) / HEAD_DEG_S
        self._pan = _Glide(start.pan_deg, aim.pan_deg, now_s, takes_s)
        self._tilt = _Glide(start.tilt_deg, aim.tilt_deg, now_s, takes_s)

    def go_to_preset(self, preset: int) -> None:
        self.aim(self._presets[self._known(preset)])

    def store_preset(self, preset: int) -> None:
        self._presets[self._known(preset)] = self.position()

    def arrived(self) -> bool:
        return self._pan.is_over(self._now_s())

    def position(self) -> Aim:
        now_s = self._now_s()
        return Aim(self._pan.at(now_s), self._tilt.at(now_s))

    def stop(self) -> None:
        now_s = self._now_s()
        self._pan, self._tilt = self._pan.halted(now_s), self._tilt.halted(now_s)

    def _known(self, preset: int) -> int:
        if preset not in self._presets:
            raise DeviceError(f"there is no preset {preset}; use 1 to {kinds.MAX_PRESET}")
        return preset


def make_camera(
    settings: kinds.SimCameraSettings,
    view: Literal["back", "side"] = "back",
    rail: Rail | None = None,
    rail_length_m: float = 0.0,
) -> SimCamera:
    """`rail` is the station's own, simulated or real. A longer rail gets a larger herd."""
    return SimCamera(Stage(EndlessBarn.with_fence(settings.seed, rail_length_m)), view, rail)


def make_depth_camera(settings: kinds.SimCameraSettings) -> SimDepthCamera:
    return SimDepthCamera(Stage(EndlessBarn(seed=settings.seed)))


def make_beams(settings: kinds.SimBeamsSettings) -> SimBeams:
    return SimBeams(Stage(EndlessBarn(seed=settings.seed)))


def make_rail(settings: kinds.SimRailSettings) -> SimRail:
    return SimRail(settings)


def make_head(settings: kinds.SimHeadSettings) -> SimHead:
    return SimHead()
