"""What a few pictures say about the camera that took them."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import cv2
import numpy as np
from numpy.typing import NDArray

from farmcam.recognition.quality import sharpness

Grey = NDArray[np.float32]

SAMPLE_LONG_SIDE_PX = 192
SCENE_SIZE = (64, 48)
# Grey levels. The darkest frames of a real barn in which cows still show have highlights of 80.
_DARK_HIGHLIGHTS = 30
# Fine detail as a share of brightness: cloth or muck on the lens leaves shading but no detail.
_LEAST_DETAIL = 0.012
# Real barn frames measure 0.5 or more, and under 0.3 once blurred by 1% of their width.
_LEAST_SHARPNESS = 0.33
_LEAST_SHIFT = 0.08


class CameraFault(StrEnum):
    DARK = "dark"
    BLURRED = "blurred"
    COVERED = "covered"
    FROZEN = "frozen"
    MOVED = "moved"


@dataclass(frozen=True)
class Sight:
    """How well the camera saw during one capture."""

    brightness: float
    sharpness: float
    fault: CameraFault | None
    scene: Grey
    """The outlines of what stayed in place, for `has_moved`."""


def sight_of(samples: Sequence[Grey]) -> Sight:
    """Judge by the best of the samples, since a cow can lean on the lens for a moment."""
    sharpest = max(map(sharpness, samples))
    fault = None
    if max(float(np.percentile(grey[::2, ::2], 97)) for grey in samples) < _DARK_HIGHLIGHTS:
        fault = CameraFault.DARK
    elif max(map(_detail, samples)) < _LEAST_DETAIL:
        fault = CameraFault.COVERED
    elif sharpest < _LEAST_SHARPNESS:
        fault = CameraFault.BLURRED
    small = [cv2.resize(grey, SCENE_SIZE, interpolation=cv2.INTER_AREA) for grey in samples]
    brightness = float(np.mean(small))
    return Sight(brightness, sharpest, fault, _outlines(np.median(small, axis=0).astype(np.float32)))


def _detail(grey: Grey) -> float:
    shapes = cv2.GaussianBlur(grey, (0, 0), 1.5) - cv2.GaussianBlur(grey, (0, 0), 6)
    return float(shapes.std() / (grey.mean() + 1))


def _outlines(grey: Grey) -> Grey:
    """Edges, each as strong as its neighbourhood allows, so that neither lamps nor sun change them."""
    slope = cv2.magnitude(cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1))
    around = cv2.GaussianBlur(slope, (0, 0), 4)
    return np.asarray(cv2.GaussianBlur((slope - around) / (around + 4), (0, 0), 0.8), np.float32)


def has_moved(usual: Grey, scene: Grey) -> bool:
    """Whether the scene is the usual one shifted, or has nothing in common with it."""
    width, height = SCENE_SIZE
    x, y = width // 4, height // 4
    in_place = float(np.corrcoef(usual.ravel(), scene.ravel() + 1e-6 * usual.ravel())[0, 1])
    fits = cv2.matchTemplate(scene, usual[y:-y, x:-x], cv2.TM_CCOEFF_NORMED)
    _, best, _, (best_x, best_y) = cv2.minMaxLoc(fits)
    is_shifted = max(abs(best_x - x) / width, abs(best_y - y) / height) >= _LEAST_SHIFT
    return in_place < 0.15 or (is_shifted and best > 0.35 and in_place < best - 0.15)
