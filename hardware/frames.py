"""What cameras hand over. A frame is decoded or encoded only when somebody asks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from farmcam.hardware.calibration import Calibration
from farmcam.hardware.errors import DeviceError
from farmcam.hardware.jpeg import standalone_jpeg

Pixels = NDArray[np.uint8]
JPEG_QUALITY = 90


class Frame:
    """One picture. It stays valid after later frames are taken and after its camera is closed.

    `source` is a JPEG, or a function that gives BGR pixels; that is called at most once. `number` counts the
    camera's frames from 0 since it was opened, and has gaps where the reader was too slow. `at_s` is on the
    monotonic clock for a camera, and counts from the start for a `VideoFile`.
    """

    def __init__(self, source: bytes | memoryview | Callable[[], Pixels], number: int, at_s: float) -> None:
        self._source = source
        self._bgr: Pixels | None = None
        self.number = number
        self.at_s = at_s

    @property
    def is_jpeg(self) -> bool:
        """Whether `jpeg()` is the cheap way to the picture; otherwise `bgr()` is."""
        return not callable(self._source)

    def jpeg(self) -> bytes:
        """The camera's own JPEG if it sent one, else the pixels encoded. `DeviceError` if it is damaged."""
        if callable(self._source):
            return cv2.imencode(".jpg", self.bgr(), (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY))[1].tobytes()
        return standalone_jpeg(bytes(self._source))

    def bgr(self) -> Pixels:
        """The pixels at full size. `DeviceError` if the frame is damaged."""
        if self._bgr is None:
            self._bgr = self._source() if callable(self._source) else _decode(self.jpeg())
        return self._bgr


def _decode(jpeg: bytes) -> Pixels:
    pixels = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    if pixels is None:
        raise DeviceError("a JPEG frame cannot be decoded")
    return cast(Pixels, pixels)


@dataclass(frozen=True)
class DepthFrame:
    """Colour, and the depth taken on the same trigger.

    `depth_mm` is Z in the depth camera's own pixels, 0 where invalid. `calibration` ties it to the colour.
    Either is None when it is not to be had, and `problem` then says why, unless the camera is colour only.
    """

    colour: Frame
    depth_mm: NDArray[np.uint16] | None = None
    calibration: Calibration | None = None
    problem: str | None = None
