"""What a station may expect of each kind of device.

Making a device touches nothing: `open()` does, and `close()` frees it; `with device:` does both. A closed
device can be opened again. Every call has a deadline of seconds, every failure is a `DeviceError`, and after
one the device is to be closed. One thread uses a device at a time. Times are `time.monotonic()`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from farmcam.hardware.errors import DeviceBusy, DeviceError, EndOfFootage, SafetyStop
from farmcam.hardware.frames import DepthFrame, Frame

__all__ = [
    "Aim",
    "BeamLevels",
    "Beams",
    "Camera",
    "DepthCamera",
    "DepthFrame",
    "Device",
    "DeviceBusy",
    "DeviceError",
    "EndOfFootage",
    "Frame",
    "Head",
    "Rail",
    "RailState",
    "RailStatus",
    "SafetyStop",
]


class Device(ABC):
    @abstractmethod
    def open(self) -> None:
        """Connect and check. Nothing moves. If this fails, nothing is left held."""

    @abstractmethod
    def close(self) -> None:
        """Stop any motion and free the device. Never raises, and does nothing if it is not open."""

    def __enter__(self) -> Self:
        self.open()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Camera(Device):
    """A camera that streams at its own rate."""

    @abstractmethod
    def grab(self) -> Frame:
        """Wait for a frame that has not been handed over yet. It is never one that waited in a queue.

        This is cheap: the work is in `Frame.jpeg()` and `Frame.bgr()`. To keep every Nth, grab them all and
        keep those where `frame.number // N` changes.
        """


class DepthCamera(Device):
    """A camera that takes colour and depth when told to."""

    @abstractmethod
    def trigger(self) -> DepthFrame:
        """Take a pair now. Lost depth is no error: the frame says so, and the driver keeps trying for it."""


class RailState(StrEnum):
    UNHOMED = "unhomed"
    HOMING = "homing"
    IDLE = "idle"
    MOVING = "moving"


@dataclass(frozen=True)
class RailStatus:
    """`position_m` runs from 0 at the home switch, and is None until homed. It was true at `at_s`."""

    state: RailState
    position_m: float | None
    at_s: float


class Rail(Device):
    """A carriage on a rail. It is `UNHOMED` after every `open()`. Moves start at once and are then polled."""

    @abstractmethod
    def home(self) -> None:
        """Start homing: `HOMING` until it is `IDLE` at 0."""

    @abstractmethod
    def move_to(self, position_m: float, speed_m_s: float) -> None:
        """Start one bounded move: `MOVING` until it is `IDLE` there.

        `DeviceError`, and no motion, unless it is `IDLE` and the position lies between 0 and its length.
        """

    @abstractmethod
    def status(self) -> RailStatus:
        """Where it is. May be called at any rate, but the reading can be 0.2 s old: mind `at_s`.

        `SafetyStop` if a person must look; `DeviceError` if a move ended short or is overdue.
        """

    @abstractmethod
    def stop(self) -> None:
        """Brake, and wait until it is still. Stopping it while it homes leaves it `UNHOMED`."""


@dataclass(frozen=True)
class Aim:
    """Pan is positive to the right, and 270 is the same as -90. Tilt is 0 when level, 90 straight down."""

    pan_deg: float
    tilt_deg: float

    @property
    def is_in_range(self) -> bool:
        return -180 <= self.pan_deg <= 360 and -90 <= self.tilt_deg <= 180


class Head(Device):
    """A pan-tilt head. Moves start at once and are then polled with `arrived()`."""

    @abstractmethod
    def aim(self, aim: Aim) -> None:
        """Start an absolute move."""

    @abstractmethod
    def go_to_preset(self, preset: int) -> None:
        """Start a move to a stored aim, 1 to 32."""

    @abstractmethod
    def store_preset(self, preset: int) -> None:
        """Store the present aim, 1 to 32."""

    @abstractmethod
    def arrived(self) -> bool:
        """Whether the last move has ended; `DeviceError` once it is overdue. Poll a few times a second."""

    @abstractmethod
    def position(self) -> Aim | None:
        """Where it points, or None for a head that never answers."""

    @abstractmethod
    def stop(self) -> None: ...


@dataclass(frozen=True)
class BeamLevels:
    """Which beams were broken at `at_s`, in the settings' order. Polarity is applied, debounce is not."""

    broken: tuple[bool, ...]
    at_s: float


class Beams(Device):
    """The one or two infrared beams across a lane."""

    @abstractmethod
    def read(self, timeout_s: float) -> BeamLevels:
        """The oldest change not read yet, as soon as there is one; after `timeout_s`, the levels now.

        The first read after `open()` gives the starting levels at once. Changes are kept between reads.
        """
