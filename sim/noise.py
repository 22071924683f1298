"""Smooth random fields, the raw material of coats, dirt and floors."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Rng = np.random.Generator


def smooth_noise(rng: Rng, size: tuple[int, int], cell_px: float) -> Array:
    """A field of (width, height) with mean 0, deviation near 1, and blobs about `cell_px` across."""
    width, height = size
    grid = rng.standard_normal((int(height / cell_px) + 2, int(width / cell_px) + 2), dtype=np.float32)
    return cv2.resize(grid, size, interpolation=cv2.INTER_CUBIC)


def fractal_noise(rng: Rng, size: tuple[int, int], cell_px: float, roughness: float = 0.5) -> Array:
    """Octaves of `smooth_noise` down to a few pixels, each `roughness` times as strong as the last."""
    field, strength, power = smooth_noise(rng, size, cell_px), 1.0, 1.0
    while (cell_px := cell_px / 2.1) > 2:
        strength *= roughness
        power += strength**2
        field += strength * smooth_noise(rng, size, cell_px)
    return field / float(power**0.5)


def ramp(values: Array, start: float, end: float) -> Array:
    """0 at `start`, 1 at `end`, straight between and flat beyond."""
    rising: Array = np.clip((values - start) / (end - start), 0, 1)
    return rising


def blend(under: Array, over: Array, cover: Array) -> Array:
    """Lay the colour or picture `over` on `under`, as opaque as the single-channel `cover` says."""
    mixed: Array = under + (over - under) * cover[..., None]
    return mixed
