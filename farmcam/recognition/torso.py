"""Where the torso lies in a crop, and the crop redrawn so that it lies level and fills the picture.

Comparing level torsos is what lets one vector a photo serve at any heading, and makes a detector's box, with
head and legs, and a crop of the torso alone come out the same.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from farmcam.pictures import shrink
from farmcam.recognition.detector import PAD_GREY

SQUARE_PX = 64  # the torso model's input
LEVEL_SIZE = (96, 48)  # the coat model's input
MARGIN = (1.04, 1.08)  # how much of the length and width the level picture takes in

_PAD = (PAD_GREY,) * 3
# Warping alone would alias, so a crop is first shrunk to this many times the size needed.
_SPARE = 1.3


@dataclass(frozen=True)
class Torso:
    """An oriented box, in the square from -1 to 1 that the crop is letterboxed into."""

    centre: tuple[float, float]
    half_length: float
    half_width: float
    slope_rad: float  # of the spine, within a quarter turn of level; y is down
    forward: float  # near 1 if her head is at the right-hand end, near -1 if at the left

    @classmethod
    def from_numbers(cls, numbers: NDArray[np.float32]) -> "Torso":
        """The slope comes from the doubled angle, which stays exact when head and tail are in doubt."""
        x, y, log_length, log_width, cos_2, sin_2, cos_1, sin_1 = numbers.tolist()
        slope = float(np.arctan2(sin_2, cos_2) / 2)
        forward = cos_1 * np.cos(slope) + sin_1 * np.sin(slope)
        return cls((x, y), float(np.exp(log_length)), float(np.exp(log_width)), slope, float(forward))

    def numbers(self) -> NDArray[np.float32]:
        """What the torso model should say."""
        slope = self.slope_rad
        heading = self.forward * np.cos(slope), self.forward * np.sin(slope)
        sizes = np.log([self.half_length, self.half_width])
        return np.array([*self.centre, *sizes, np.cos(2 * slope), np.sin(2 * slope), *heading], np.float32)

    @property
    def heading_deg(self) -> float:
        """Where her head points, clockwise from the picture's right."""
        return float(np.degrees(self.slope_rad) + 180 * (self.forward < 0)) % 360

    def level_to_square(self) -> NDArray[np.float64]:
        """The 3x3 map from the level picture to the square, both from -1 to 1."""
        cos, sin = np.cos(self.slope_rad), np.sin(self.slope_rad)
        length, width = self.half_length * MARGIN[0], self.half_width * MARGIN[1]
        x, y = self.centre
        return np.array([[cos * length, -sin * width, x], [sin * length, cos * width, y], [0, 0, 1]])


def unit_to_pixels(size: tuple[int, ...], span: tuple[int, ...] | None = None) -> NDArray[np.float64]:
    """The 3x3 map that centres -1 to 1 on a picture of `size`, and makes it `span` pixels across."""
    (width, height), (span_x, span_y) = size, span or size
    return np.array([[span_x / 2, 0, (width - 1) / 2], [0, span_y / 2, (height - 1) / 2], [0, 0, 1]])


def _redrawn(
    crop: NDArray[np.uint8], to_square: NDArray[np.float64], size: tuple[int, int]
) -> NDArray[np.uint8]:
    long_side = max(crop.shape[:2])
    to_crop = unit_to_pixels(crop.shape[1::-1], (long_side, long_side)) @ to_square
    to_crop = to_crop @ np.linalg.inv(unit_to_pixels(size))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(crop, to_crop[:2], size, flags=flags, borderValue=_PAD), np.uint8)


def squared(crop: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return _redrawn(shrink(crop, _SPARE * SQUARE_PX), np.eye(3), (SQUARE_PX, SQUARE_PX))


def levelled(crop: NDArray[np.uint8], torso: Torso) -> NDArray[np.uint8]:
    return _redrawn(
        shrink(crop, _SPARE * LEVEL_SIZE[0] / torso.half_length), torso.level_to_square(), LEVEL_SIZE
    )
