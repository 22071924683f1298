"""The Helios's and the Triton's pixel formats."""

from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from farmcam.hardware.calibration import Lens
from farmcam.hardware.errors import DeviceError
from farmcam.hardware.frames import Pixels
from farmcam.hardware.gige import RawFrame

ABCY16 = 0x82400403
INVALID_COUNT = 65535
# GenICam names a Bayer pattern by its first row; OpenCV's two-letter names go by the second.
_TO_BGR = {
    0x01080008: cv2.COLOR_BayerGRBG2BGR,
    0x01080009: cv2.COLOR_BayerRGGB2BGR,
    0x0108000A: cv2.COLOR_BayerGBRG2BGR,
    0x0108000B: cv2.COLOR_BayerBGGR2BGR,
    0x02180014: cv2.COLOR_RGB2BGR,
    0x02180015: None,
}
_FIT_SIDE = 60  # A lens is fitted to a grid of about this many rows.
_FIT_POINTS = 300
_FIT_ERROR_PX = 1.0


def bytes_per_pixel(pixel_format: int) -> int:
    return (pixel_format >> 16 & 0xFF) // 8


def _checked(raw: RawFrame, dtype: type[np.generic]) -> NDArray[np.generic]:
    size = raw.width * raw.height * bytes_per_pixel(raw.pixel_format)
    if not 0 < size <= len(raw.data):
        raise DeviceError(f"a frame of {raw.width}x{raw.height} came with {len(raw.data)} bytes")
    return np.frombuffer(raw.data, np.uint8, size).view(dtype).reshape(raw.height, raw.width, -1)


def to_bgr(raw: RawFrame) -> Pixels:
    if raw.pixel_format not in _TO_BGR:
        raise DeviceError(f"the colour camera sends pixel format {raw.pixel_format:#x}; check colour_format")
    pixels, conversion = cast(Pixels, _checked(raw, np.uint8)), _TO_BGR[raw.pixel_format]
    return pixels.copy() if conversion is None else cast(Pixels, cv2.cvtColor(pixels, conversion))


@dataclass(frozen=True)
class Scaling:
    """Millimetres are count x scale + offset, for X, Y and Z."""

    scale: tuple[float, ...]
    offset: tuple[float, ...]


class PointImage:
    """One ABCY16 frame: X, Y, Z and intensity at each pixel."""

    def __init__(self, raw: RawFrame, scaling: Scaling) -> None:
        if raw.pixel_format != ABCY16:
            raise DeviceError(
                f"the depth camera sends pixel format {raw.pixel_format:#x}, not Coord3D_ABCY16"
            )
        self._counts = cast(NDArray[np.uint16], _checked(raw, np.uint16))
        self._scaling = scaling
        z = self._counts[..., 2]
        # Scaled, the mark of an invalid pixel would be a point 16 m away.
        self.valid = (z != INVALID_COUNT) & (z != 0)

    def depth_mm(self) -> NDArray[np.uint16]:
        """Z, and 0 where the pixel is invalid."""
        z = self._counts[..., 2] * np.float32(self._scaling.scale[2]) + np.float32(self._scaling.offset[2])
        return cast(NDArray[np.uint16], np.rint(z * self.valid).clip(0, 65535).astype(np.uint16))

    def points_mm(self, step: int = 1) -> NDArray[np.float64]:
        """(rows, columns, 3) of every `step`th pixel, valid or not."""
        scale, offset = np.array(self._scaling.scale), np.array(self._scaling.offset)
        return cast(NDArray[np.float64], self._counts[::step, ::step, :3] * scale + offset)

    def fit_lens(self) -> Lens | None:
        """The lens that sends these points to their pixels, or None if too few are valid to tell.

        Only Z is stored, and X and Y are rebuilt through this lens. Taking it from the camera's own points
        relies on no intrinsics node, and holds whichever way the axes run.
        """
        step = max(1, len(self.valid) // _FIT_SIDE)
        points = self.points_mm(step)
        rows, columns = np.nonzero(self.valid[::step, ::step] & (points[..., 2] > 0))
        if len(rows) < _FIT_POINTS:
            return None
        x, y = (points[rows, columns, :2] / points[rows, columns, 2:]).T
        r2 = x * x + y * y
        fits = []
        for along, pixels in ((x, columns * step), (y, rows * step)):
            terms = np.stack([np.ones_like(along), along, along * r2, along * r2 * r2], axis=1)
            fit, _, rank, _ = np.linalg.lstsq(terms, pixels.astype(float), rcond=None)
            if rank < 4 or abs(fit[1]) < 1 or np.median(np.abs(terms @ fit - pixels)) > _FIT_ERROR_PX:
                return None
            fits.append(fit.tolist())
        (cx, fx, fx_k1, fx_k2), (cy, fy, *_) = fits
        return Lens(fx, fy, cx, cy, (fx_k1 / fx, fx_k2 / fx, 0.0, 0.0))
