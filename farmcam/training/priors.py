"""K-means++ over box sizes (Arthur and Vassilvitskii, 2007), with 1 - IoU as the distance."""

import numpy as np
from numpy.typing import NDArray

from farmcam.recognition.detections import box_iou

_MOST_ROUNDS = 100


def size_distance(sizes: NDArray[np.float32], centres: NDArray[np.float32]) -> NDArray[np.float32]:
    """1 - IoU of each of n sizes with each of k, as boxes about one point."""
    return 1 - box_iou(np.pad(sizes, ((0, 0), (2, 0))), np.pad(centres, ((0, 0), (2, 0))))


def seeded_centres(sizes: NDArray[np.float32], count: int, rng: np.random.Generator) -> NDArray[np.float32]:
    """Each is drawn in proportion to the square of its distance from the nearest so far."""
    chosen = [int(rng.integers(len(sizes)))]
    while len(chosen) < count:
        weights = size_distance(sizes, sizes[chosen]).min(1).astype(float) ** 2
        chosen.append(int(rng.choice(len(sizes), p=weights / weights.sum() if weights.any() else None)))
    return sizes[chosen]


def size_priors(sizes: NDArray[np.float32], count: int, seed: int) -> NDArray[np.float32]:
    """`count` typical widths and heights, smallest first."""
    centres = seeded_centres(sizes, count, np.random.default_rng(seed))
    for _ in range(_MOST_ROUNDS):
        nearest, before = size_distance(sizes, centres).argmin(1), centres.copy()
        for cluster in np.unique(nearest):
            centres[cluster] = sizes[nearest == cluster].mean(0)
        if np.array_equal(before, centres):
            break
    return np.asarray(centres[centres.prod(1).argsort()], np.float32)
