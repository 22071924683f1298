"""One station's devices, and which of them is to blame."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from farmcam.capture.notes import Cause
from farmcam.hardware.contracts import Beams, Camera, DepthCamera, Head, Rail
from farmcam.hardware.errors import DeviceError, EndOfFootage, SafetyStop


@dataclass(frozen=True)
class RailDevices:
    camera: Camera
    rail: Rail
    head: Head | None = None


@dataclass(frozen=True)
class LaneDevices:
    camera: DepthCamera
    beams: Beams


@dataclass(frozen=True)
class FixedDevices:
    camera: Camera


class DeviceFault(Exception):
    """A `DeviceError`, with the part of the station that it came from."""

    def __init__(self, cause: Cause, reason: str) -> None:
        super().__init__(reason)
        self.cause = cause


@contextmanager
def blame(cause: Cause) -> Iterator[None]:
    try:
        yield
    except (EndOfFootage, SafetyStop):
        raise
    except DeviceError as error:
        raise DeviceFault(cause, str(error)) from error
