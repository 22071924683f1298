"""Looking at one picture at more than one scale, for cows far larger or smaller than a station's.

The detector is small, and sees best a cow who is a fifth to a half of the picture long. One who fills a
photo can come out in pieces, and those at the back of a pen are missed or run together. Each other scale
answers only for the sizes that it sees well.
"""

import copy

import cv2
import numpy as np
from numpy.typing import NDArray

from farmcam.pictures import Bgr, shrink
from farmcam.recognition.detections import Detections, box_intersection
from farmcam.recognition.detector import PAD_GREY, Detector
from farmcam.recognition.quality import CameraView

# Multiples of the detector's own input size.
_STEPPED_BACK, ZOOMED_IN = 0.6, 2.2
_BORDER = 0.1
# Shares of the picture's long side. A piece of a large cow is itself fairly large.
_LARGE, _PIECE_OF_LARGE, _SMALL = 0.5, 0.45, 0.2
_SAME_COW = 0.55


def with_large_cows(detector: Detector, bgr: Bgr, found: Detections, view: CameraView) -> Detections:
    """`found`, with each cow who takes up most of the picture in one box."""
    if view == "side":
        may_be_large = not len(found) or _lengths(found, bgr).max() >= _PIECE_OF_LARGE
    else:
        # From further off, cows who lie side by side look like one. So this is only for a small cut-out.
        may_be_large = not len(found) and max(bgr.shape[:2]) <= detector.long_side
    if not may_be_large:
        return found
    height, width = bgr.shape[:2]
    small = shrink(bgr, detector.long_side)
    border = round(_BORDER * max(small.shape))
    framed = cv2.copyMakeBorder(
        small, border, border, border, border, cv2.BORDER_CONSTANT, value=[PAD_GREY] * 3
    )
    seen = _scaled(detector, _STEPPED_BACK).detect(np.asarray(framed, np.uint8))
    xyxy = ((seen.xyxy - border) * width / small.shape[1]).clip(0, [width, height] * 2)
    seen = Detections(xyxy, seen.score, seen.class_id)
    large = seen[_lengths(seen, bgr) >= _LARGE]
    # Two cows side by side can run together from further off, and are then each surer than the pair.
    inside = box_intersection(large.xyxy, found.xyxy) >= _SAME_COW * found.area
    return _merged(large[(inside & (found.score > large.score[:, None])).sum(axis=1) < 2], found)


def with_small_cows(detector: Detector, bgr: Bgr, found: Detections) -> tuple[Detections, bool]:
    """`found` with the distant cows added, and whether there are any."""
    is_close_up = len(found) and _lengths(found, bgr).max() >= _LARGE
    if is_close_up or max(bgr.shape[:2]) <= detector.long_side:
        return found, False
    seen = _scaled(detector, ZOOMED_IN).detect(bgr)
    is_near = _lengths(found, bgr) > _SMALL
    both = _merged(found[is_near], seen[_lengths(seen, bgr) <= _SMALL])
    return _merged(both, found[~is_near]), len(both) > is_near.sum()


def _scaled(detector: Detector, times: float) -> Detector:
    scaled = copy.copy(detector)
    scaled.long_side = round(detector.long_side * times)
    return scaled


def _lengths(found: Detections, bgr: Bgr) -> NDArray[np.float32]:
    lengths: NDArray[np.float32] = (found.xyxy[:, 2:] - found.xyxy[:, :2]).max(axis=1) / max(bgr.shape[:2])
    return lengths


def _merged(trusted: Detections, others: Detections) -> Detections:
    """All the trusted ones, and the others that they do not account for, best first."""
    new = others[box_intersection(others.xyxy, trusted.xyxy).sum(axis=1) < _SAME_COW * others.area]
    both = Detections(
        *(
            np.concatenate([getattr(one, name) for one in (trusted, new)])
            for name in ("xyxy", "score", "class_id")
        )
    )
    return both[np.argsort(-both.score, kind="stable")]
