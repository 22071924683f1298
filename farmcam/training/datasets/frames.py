"""Picks the frames of a video that are worth labelling."""

from collections.abc import Iterable, Iterator
from enum import StrEnum

import numpy as np

from farmcam.hardware.frames import Frame
from farmcam.recognition.quality import LEAST_CONTRAST, LEAST_SHARPNESS, sharpness, small_grey

_JUDGED_LONG_SIDE = 320
_THUMBNAIL_LONG_SIDE = 64
# A thumbnail's pixel has changed if it moved by this many grey levels, which sensor noise does not.
_CHANGED_LEVELS = 12
_LEAST_CHANGE = 0.01


class Verdict(StrEnum):
    KEPT = "kept"
    BLURRED = "blurred"
    DUPLICATE = "duplicate"


def judged(
    frames: Iterable[Frame], *, keep_blurred: bool = False, keep_duplicates: bool = False
) -> Iterator[tuple[Frame, Verdict]]:
    """A duplicate differs from the last kept frame in under a hundredth of its area, exposure aside."""
    last_kept = None
    for frame in frames:
        grey = small_grey(frame.bgr(), _JUDGED_LONG_SIDE)
        thumbnail = small_grey(frame.bgr(), _THUMBNAIL_LONG_SIDE)
        change = 1.0
        if last_kept is not None and last_kept.shape == thumbnail.shape:
            difference = thumbnail - last_kept
            change = float((np.abs(difference - np.median(difference)) > _CHANGED_LEVELS).mean())
        if not keep_blurred and (grey.std() < LEAST_CONTRAST or sharpness(grey) < LEAST_SHARPNESS):
            yield frame, Verdict.BLURRED
        elif not keep_duplicates and change < _LEAST_CHANGE:
            yield frame, Verdict.DUPLICATE
        else:
            last_kept = thumbnail
            yield frame, Verdict.KEPT
