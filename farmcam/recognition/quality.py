"""Which views of a cow are good enough to name her by, or to keep in the gallery."""

import math
from enum import StrEnum
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from farmcam.pictures import Bgr
from farmcam.recognition.detections import box_area, box_intersection

CameraView = Literal["back", "side"]

# A box this near the edge, as a share of the picture, may go on beyond it.
EDGE_MARGIN = 0.02
# A cow who spans this much of the picture cannot be framed much better, whatever edge she touches.
FILLS_PICTURE = 0.7
# Length over height from the side, and over width from above. The flank photos run from 1.4 to 1.9.
WHOLE_FLANK_ASPECT = (1.45, 2.0)
WHOLE_BACK_ASPECT = 2.2
# From above nobody hides anybody, but the boxes of cows who stand at an angle overlap.
MOST_COVERED = {"side": 0.3, "back": 0.5}
# Hooves this close, in heights, are level, and then either cow may be in front.
_LEVEL_HOOVES = 0.05
LEAST_LONG_SIDE_PX = 32
# The spread of grey levels.
LEAST_CONTRAST = 2.0
# Real crops from above measure 0.53 or more. A blur of 2% of her length, which wipes out spots, gives 0.35.
LEAST_SHARPNESS = 0.4
JUDGED_LONG_SIDE_PX = 64


class Flaw(StrEnum):
    EMPTY = "empty"
    BLURRED = "blurred"
    OVERLAPPED = "overlapped"
    CUT = "cut by the edge"
    SMALL = "too small"


def edges_touched(xyxy: NDArray[np.float32], picture_wh: tuple[int, int]) -> tuple[bool, bool]:
    """Whether a box touches the left or right edge, and whether it touches the top or bottom."""
    x1, y1, x2, y2 = xyxy.tolist()
    width, height = picture_wh
    margin = max(1.5, EDGE_MARGIN * max(width, height))
    return min(x1, width - x2) < margin, min(y1, height - y2) < margin


def is_cut(xyxy: NDArray[np.float32], picture_wh: tuple[int, int], view: CameraView) -> bool:
    """Whether the edge takes off enough to matter. A cow who touches it and keeps her shape is whole."""
    across, down = edges_touched(xyxy, picture_wh)
    width, height = np.maximum(xyxy[2:] - xyxy[:2], 1).tolist()
    across = across and width < FILLS_PICTURE * picture_wh[0]
    down = down and height < FILLS_PICTURE * picture_wh[1]
    if view == "side":
        shortest, longest = WHOLE_FLANK_ASPECT
        return bool((across and width / height < shortest) or (down and width / height > longest))
    return bool(
        (across and width / height < WHOLE_BACK_ASPECT) or (down and height / width < WHOLE_BACK_ASPECT)
    )


def covered_shares(xyxy: NDArray[np.float32], view: CameraView) -> NDArray[np.float32]:
    """How much of each box other cows may hide. From the side, a cow whose hooves are higher is behind."""
    shared = box_intersection(xyxy, xyxy)
    np.fill_diagonal(shared, 0)
    if view == "side":
        hooves, heights = xyxy[:, 3], xyxy[:, 3] - xyxy[:, 1]
        shared *= hooves[None] > (hooves - _LEVEL_HOOVES * heights)[:, None]
    shares: NDArray[np.float32] = (shared.sum(axis=1) / box_area(xyxy).clip(min=1)).clip(max=1)
    return shares


def small_grey(bgr: Bgr, long_side: int) -> NDArray[np.float32]:
    """The picture in grey with this long side, so that its sharpness does not depend on the camera."""
    height, width = bgr.shape[:2]
    scale = long_side / max(height, width)
    size = (max(8, round(width * scale)), max(8, round(height * scale)))
    grey = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
    times = min(4, math.ceil(1 / scale))  # Averaging is several times faster at a whole ratio.
    grey = cv2.resize(grey, (times * size[0], times * size[1]), interpolation=cv2.INTER_LINEAR)
    return np.asarray(cv2.resize(grey, size, interpolation=cv2.INTER_AREA), np.float32)


def sharpness(grey: NDArray[np.float32]) -> float:
    """The share of its gradient energy that a little more blur would take away, along the softer axis.

    This is 0.8 for a perfect edge and near 0 for a smear, whatever the exposure and contrast (after Crete
    et al., 2007). Taking the softer axis catches the blur of a moving cow.
    """
    shares = []
    for steps, kernel in ((np.diff(grey, axis=1), (5, 1)), (np.diff(grey, axis=0), (1, 5))):
        energy = cv2.norm(steps, cv2.NORM_L2SQR)
        shares.append(1 - cv2.norm(cv2.blur(steps, kernel), cv2.NORM_L2SQR) / energy if energy else 0.0)
    return min(shares)


def picture_flaw(crop: Bgr) -> tuple[Flaw | None, float]:
    """What is wrong with the pixels of one cow, if anything, and their sharpness."""
    grey = small_grey(crop, min(JUDGED_LONG_SIDE_PX, max(crop.shape[:2])))
    if cv2.meanStdDev(grey)[1].item() < LEAST_CONTRAST:
        return Flaw.EMPTY, 0.0
    measured = sharpness(grey)
    if max(crop.shape[:2]) < LEAST_LONG_SIDE_PX:
        return Flaw.SMALL, measured
    return (Flaw.BLURRED if measured < LEAST_SHARPNESS else None), measured
