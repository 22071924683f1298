"""A glimpse is one cow in one frame: her box, how she looks, and how good a view of her it is."""

import math
from dataclasses import dataclass, field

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
_SLANT_COST = {"side": 2, "back": 5}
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
    """From `cut_out`, if whoever decoded the frame chose to keep it."""
    rail_position_m: float | None = None
    """The camera's."""
    distance_m: float | None = None
    box: NDArray[np.float32] = field(init=False)
    """`xyxy` as shares of the picture's width and height."""

    def __post_init__(self) -> None:
        self.box = np.divide(self.xyxy, self.picture_wh * 2, dtype=np.float32)

    @property
    def centre(self) -> NDArray[np.float32]:
        box = self.box
        return (box[:2] + box[2:]) / 2


def cut_out(photo: Photo, xyxy: NDArray[np.float32]) -> Bgr:
    """The pixels in a box of the full-size picture, no larger than is worth keeping."""
    return shrink(_inside(photo, xyxy), CROP_LONG_SIDE_PX).copy()


def _inside(photo: Photo, xyxy: NDArray[np.float32]) -> Bgr:
    height, width = photo.bgr.shape[:2]
    x1, y1, x2, y2 = (round(side / photo.scale) for side in xyxy.tolist())
    x1, y1 = min(max(x1, 0), width - 1), min(max(y1, 0), height - 1)
    return photo.bgr[y1 : max(y2, y1 + 1), x1 : max(x2, x1 + 1)]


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
    # Within each colour, or a red coat would count as full of pattern.
    spread_a, spread_b = (looks.reshape(len(looks), -1, 3).var(axis=1).mean(axis=1) for looks in (a, b))
    spread = spread_a[:, None] + spread_b + _LOOK_NOISE**2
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
        pixels = _inside(photo, xyxy)
        flaw: Flaw | None
        if quality.is_cut(xyxy, picture_wh, view):
            flaw, sharpness = Flaw.CUT, quality.LEAST_SHARPNESS
        elif covered > quality.MOST_COVERED[view]:
            flaw, sharpness = Flaw.OVERLAPPED, quality.LEAST_SHARPNESS
        else:
            flaw, sharpness = quality.picture_flaw(pixels)
        merit = (
            float(score * (1 - 0.9 * covered))
            * math.sqrt(sharpness + 0.01)
            * _framing(xyxy, picture_wh, view)
        )
        glimpses.append(
            Glimpse(frame, at_s, xyxy, picture_wh, float(score), int(class_id), flaw, merit, look_of(pixels))
        )
    return glimpses


def _framing(xyxy: NDArray[np.float32], picture_wh: tuple[int, int], view: CameraView = "side") -> float:
    """Off the middle a lens sees her at a slant, and at the edge it loses some of her."""
    (x1, y1, x2, y2), (width, height) = xyxy.tolist(), picture_wh
    off_centre = math.hypot((x1 + x2) / width - 1, (y1 + y2) / height - 1)
    # From above it is the slant that widens her box, so only her length counts.
    size_px = math.sqrt((x2 - x1) * (y2 - y1)) if view == "side" else max(x2 - x1, y2 - y1)
    touched = sum(quality.edges_touched(xyxy, picture_wh))
    return float(size_px / max(picture_wh) / (1 + _SLANT_COST[view] * off_centre**2) * 0.85**touched)


def main_cow(glimpses: list[Glimpse]) -> tuple[Glimpse, float]:
    """Whom a photo is of, and how prominent the runner-up is beside her, from 0 to 1."""
    prominence = {glimpse: _framing(glimpse.xyxy, glimpse.picture_wh) ** 2 + 1e-9 for glimpse in glimpses}
    first, *others = sorted(glimpses, key=prominence.__getitem__, reverse=True)
    return first, prominence[others[0]] / prominence[first] if others else 0.0
