"""What the detector trainer eats."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Sample(NamedTuple):
    """A picture and its boxes. Nothing found in an ignored region counts for or against the model."""

    bgr: NDArray[np.uint8]
    xyxy: NDArray[np.float32]
    class_id: NDArray[np.int64]
    ignored_xyxy: NDArray[np.float32] = np.zeros((0, 4), np.float32)


SampleSource = Callable[[int, int], Sample]
"""A pure function of (index, seed). A step takes consecutive indices, whose pictures share one size."""
