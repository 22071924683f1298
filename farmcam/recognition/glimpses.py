"""A glimpse is one cow in one frame: her box, how she looks, and how good a view of her it is."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from farmcam.pictures import Bgr, Photo, shrink
from farmcam.recognition import quality
from farmcam.recognition.detections import Detections
from farmcam.recognition.quality import CameraView, Flaw

CROP_LONG_SIDE_PX = 256
# The coat model draws her torso 96 pixels long, and her head and legs take up the rest.
AMPLE_CROP_PX = 128
_LOOK_SIZE = (10, 10)
# Differences this small, in grey levels, are noise even on a plain coat.
_LOOK_NOISE = 8.0


@dataclass(eq=False, slots=True)
class Glimpse:
    frame: int
    """The frame's index in its capture."""
    at_s: float
    xyxy: NDArray[np.float32]
    """In pixels of the full-size picture."""
    picture_wh: tuple[int, int]
    score: float
    class_id: int
    flaw: Flaw | None
    merit: float
    """Ranks one cow's glimpses: larger, sharper, more central and less hidden is better."""
    look: NDArray[np.uint8]
    """A thumbnail: enough to tell her from a neighbour between frames, at no cost of a network."""
    crop: Bgr | None = None
    """None once dropped to save memory; `cut_out` makes it again."""
    rail_position_m: float | None = None
    """The camera's."""
    distance_m: float | None = None

    @property
    def box(self) -> NDArray[np.float32]:
        """`xyxy` as shares of the picture's width and height."""
        return self.xyxy / np.array(self.picture_wh * 2, np.float32)

    @property
    def centre(self) -> NDArray[np.float32]:
        box = self.box
        return (box[:2] + box[2:]) / 2


def cut_out(photo: Photo, xyxy: NDArray[np.float32], long_side: int = CROP_LONG_SIDE_PX) -> Bgr:
    """The pixels in a box of the full-size picture, at most `long_side` long."""
    height, width = photo.bgr.shape[:2]
    x1, y1, x2, y2 = (round(side / photo.scale) for side in xyxy.tolist())
    x1, y1 = min(max(x1, 0), width - 1), min(max(y1, 0), height - 1)
    return shrink(photo.bgr[y1 : max(y2, y1 + 1), x1 : max(x2, x1 + 1)], long_side).copy()


def long_side_for(glimpse: Glimpse) -> int:
    """How large to decode her frame for a crop that is ample."""
    return math.ceil(
        AMPLE_CROP_PX * max(glimpse.picture_wh) / max(1.0, *(glimpse.xyxy[2:] - glimpse.xyxy[:2]))
    )


def is_too_reduced(photo: Photo, glimpse: Glimpse) -> bool:
    """Whether she is so small that decoding her frame larger would show more of her."""
    return photo.scale > 1 and long_side_for(glimpse) > max(photo.bgr.shape[:2])


def look_of(bgr: Bgr) -> NDArray[np.uint8]:
    # Two steps, because averaging is only fast at a whole ratio.
    samples = cv2.resize(bgr, (4 * _LOOK_SIZE[0], 4 * _LOOK_SIZE[1]), interpolation=cv2.INTER_LINEAR)
    return np.asarray(cv2.resize(samples, _LOOK_SIZE, interpolation=cv2.INTER_AREA), np.uint8).ravel()


def look_distances(first: list[Glimpse], second: list[Glimpse]) -> NDArray[np.float32]:
    """As (n, m): 0 for the same look, about 1 for unrelated patterns, and at most 1.5."""
    return distances_between(*([glimpse.look for glimpse in group] for group in (first, second)))


def distances_between(first_looks: ArrayLike, second_looks: ArrayLike) -> NDArray[np.float32]:
    a, b = np.asarray(first_looks, np.float32), np.asarray(second_looks, np.float32)
    squared = ((a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T) / a.shape[1]
    spread = a.var(axis=1)[:, None] + b.var(axis=1) + _LOOK_NOISE**2
    distances: NDArray[np.float32] = (squared / spread).clip(0, 1.5)
    return distances


def glimpses_in(
    photo: Photo, found: Detections, view: CameraView, frame: int = 0, at_s: float = 0.0
) -> list[Glimpse]:
    """Judge each detection, whose box is in the pixels of `photo.bgr`."""
    picture_wh = (photo.width, photo.height)
    boxes = np.minimum(found.xyxy * photo.scale, picture_wh * 2).astype(np.float32)
    glimpses = []
    for xyxy, covered, score, class_id in zip(
        boxes, quality.covered_shares(boxes, view), found.score, found.class_id, strict=True
    ):
        crop = cut_out(photo, xyxy)
        flaw, sharpness = quality.picture_flaw(crop)
        if quality.is_cut(xyxy, picture_wh, view):
            flaw = flaw or Flaw.CUT
        if covered > quality.MOST_COVERED[view]:
            flaw = flaw or Flaw.OVERLAPPED
        merit = float(score * (1 - 0.9 * covered)) * math.sqrt(sharpness + 0.01) * _framing(xyxy, picture_wh)
        glimpses.append(
            Glimpse(
                frame, at_s, xyxy, picture_wh, float(score), int(class_id), flaw, merit, look_of(crop), crop
            )
        )
    return glimpses


def _framing(xyxy: NDArray[np.float32], picture_wh: tuple[int, int]) -> float:
    """Off the middle a lens sees her at a slant, and at the edge it loses some of her."""
    x1, y1, x2, y2 = (xyxy / np.array(picture_wh * 2)).tolist()
    off_centre = math.hypot(x1 + x2 - 1, y1 + y2 - 1)
    size = math.sqrt((x2 - x1) * (y2 - y1))
    return size / (1 + 2 * off_centre**2) * 0.85 ** sum(quality.edges_touched(xyxy, picture_wh))


def main_cow(glimpses: list[Glimpse]) -> tuple[Glimpse, float]:
    """Whom a photo is of, and how prominent the runner-up is beside her, from 0 to 1."""
    prominence = {glimpse: _framing(glimpse.xyxy, glimpse.picture_wh) ** 2 + 1e-9 for glimpse in glimpses}
    first, *others = sorted(glimpses, key=prominence.__getitem__, reverse=True)
    return first, prominence[others[0]] / prominence[first] if others else 0.0
