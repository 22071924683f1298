"""Real photos with boxes around their cows, and the scenery in them."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from farmcam.errors import FarmcamError
from farmcam.sim.noise import Array, Rng


@dataclass(frozen=True)
class Photo:
    bgr: Array
    xyxy: Array


def read_photos(folder: Path) -> list[Photo]:
    """A YOLO folder: `images/NAME.jpg` and `labels/NAME.txt`."""
    photos = []
    for path in sorted(folder.glob("images/*.jpg")):
        bgr = cv2.imread(str(path))
        assert bgr is not None, path
        rows = np.array((folder / "labels" / f"{path.stem}.txt").read_text().split(), np.float32).reshape(
            -1, 5
        )
        centre, half = rows[:, 1:3] * bgr.shape[1::-1], rows[:, 3:] * bgr.shape[1::-1] / 2
        photos.append(Photo(bgr, np.hstack([centre - half, centre + half])))
    if not photos:
        raise FarmcamError(f"{folder}: no photos in images/; give the folder of COCO's cow photos")
    return photos


def scenery(rng: Rng, photos: list[Photo], size: tuple[int, int]) -> Array:
    """A square of some photo with no cow in it, as albedo from 0 to 1."""
    while True:
        photo = photos[rng.integers(len(photos))]
        height, width = photo.bgr.shape[:2]
        side = int(min(height, width) * rng.uniform(0.25, 0.8))
        x, y = rng.integers(width - side), rng.integers(height - side)
        overlap = np.minimum(photo.xyxy[:, 2:], (x + side, y + side)) - np.maximum(photo.xyxy[:, :2], (x, y))
        if not (overlap > 0).all(1).any():
            return cv2.resize(photo.bgr[y : y + side, x : x + side], size).astype(np.float32) / 255
