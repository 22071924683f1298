"""A tiny labelled set that a tiny detector can learn in seconds: each "cow" is a patch of one colour."""

from pathlib import Path

import numpy as np

from farmcam.training.architectures import architecture_named
from farmcam.training.datasets.folders import write_drawn
from farmcam.training.datasets.labelled import Box, LabelledPicture

COLOURS = {"0101": (40, 40, 250), "0102": (250, 200, 40)}
COATS = {"0101": "dark-solid", "0102": "complex"}
WIDTH, HEIGHT = 128, 96


def patch_picture(index):
    rng = np.random.default_rng(index)
    bgr = np.full((HEIGHT, WIDTH, 3), 60, np.uint8)
    boxes = []
    for column, name in enumerate(rng.permutation(list(COLOURS)).tolist()):
        x, y = 64 * column + int(rng.integers(2, 14)), int(rng.integers(4, 30))
        width, height = int(rng.integers(36, 48)), int(rng.integers(44, 60))
        bgr[y : y + height, x : x + width] = COLOURS[name]
        boxes.append(Box(name, (x, y, x + width, y + height)))
    name = Path(f"2025-01-{1 + index % 4:02d}_{index:03d}.jpg")
    return LabelledPicture(name, WIDTH, HEIGHT, tuple(boxes)), bgr


def write_patches(folder, count=16, label_format="yolo"):
    return write_drawn(map(patch_picture, range(count)), folder, label_format, COATS)


def tiny(name, **switches):
    """An architecture at an eighth of its full width."""
    return architecture_named(name, switches if name == "farmcam-s" else {"width": 0.125} | switches)
