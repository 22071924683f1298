"""Paper B's augmentations, with Mosaic and MixUp, over a labelled set."""

import math
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any, Literal

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from farmcam.pictures import Bgr, read_photo
from farmcam.recognition.detections import box_area
from farmcam.recognition.detector import PAD_GREY, letterbox, padded_side
from farmcam.training.datasets.labelled import LabelledSet
from farmcam.training.samples import Sample

# The paper lists seven twice: once with shear, and once with cropping in its place.
Augmentation = Literal[
    "brightness", "contrast", "rotation", "flip", "affine", "shear", "hsv", "crop", "mosaic", "mixup"
]

_CACHE_BYTES = 2**30
_MOSAIC_CHANCE, _MIXUP_CHANCE = 0.75, 0.25
# With less of her left in view than this, a cow is neither demanded nor punished.
_LEAST_KEPT_SHARE = 0.4


def canvas_for(labelled: LabelledSet, long_side: int) -> tuple[int, int]:
    """The smallest width and height that hold every picture letterboxed: 640x384 for 640x360."""
    sizes = np.array([(picture.width, picture.height) for picture in labelled.pictures])
    width, height = (sizes * long_side / sizes.max(1, keepdims=True)).round().max(0)
    return padded_side(int(width)), padded_side(int(height))


class AugmentedSamples:
    """A `SampleSource` that visits each picture once an epoch. From `closing_index` on, none are mixed."""

    def __init__(
        self,
        labelled: LabelledSet,
        long_side: int,
        canvas_wh: tuple[int, int],
        augmentations: Collection[Augmentation],
        closing_index: float = math.inf,
    ):
        self._labelled, self._long_side, self._canvas_wh = labelled, long_side, canvas_wh
        self._chosen, self._closing_index = frozenset(augmentations), closing_index
        self._class_ids = {name: index for index, name in enumerate(labelled.class_names)}
        self.plain = lru_cache(_CACHE_BYTES // (3 * math.prod(canvas_wh)))(self._load)

    def __call__(self, index: int, seed: int) -> Sample:
        rng = np.random.default_rng((seed, index, 1))
        count = len(self._labelled.pictures)
        chosen = self._chosen - {"mosaic", "mixup"} if index >= self._closing_index else self._chosen
        sample = self.plain(int(_order(seed, index // count, count)[index % count]))
        if "mosaic" in chosen and rng.random() < _MOSAIC_CHANCE:
            sample = mosaic([sample, *(self.plain(int(other)) for other in rng.integers(count, size=3))], rng)
        sample = warped(sample, random_warp(chosen, self._canvas_wh, rng))
        if "mixup" in chosen and rng.random() < _MIXUP_CHANCE:
            other = warped(self.plain(int(rng.integers(count))), random_warp(chosen, self._canvas_wh, rng))
            sample = mixup(sample, other, rng.beta(32, 32))
        return sample._replace(bgr=recoloured(sample.bgr, chosen, rng))

    def _load(self, index: int) -> Sample:
        picture = self._labelled.pictures[index]
        decoded = read_photo(picture.path, self._long_side).bgr
        padded, scale_xy = letterbox(decoded, self._long_side)
        scale = np.tile(scale_xy * decoded.shape[1::-1] / (picture.width, picture.height), 2).astype(
            np.float32
        )
        bgr = np.full((*self._canvas_wh[::-1], 3), PAD_GREY, np.uint8)
        bgr[: padded.shape[0], : padded.shape[1]] = padded[: bgr.shape[0], : bgr.shape[1]]
        class_id = np.array([self._class_ids[box.name] for box in picture.boxes], np.int64)
        return Sample(bgr, picture.xyxy * scale, class_id, picture.ignored_xyxy * scale)


def random_warp(chosen: Collection[Augmentation], canvas_wh: tuple[int, int], rng: Generator) -> NDArray[Any]:
    """One 2x3 matrix for all the geometric changes, so that the picture is resampled once."""
    centre = np.array(canvas_wh) / 2
    linear, shift = np.eye(2), np.zeros(2)
    if "flip" in chosen and rng.random() < 0.5:
        linear[0, 0] = -1
    # An upright box round a turned one is too large, so half the pictures keep their angles.
    if "rotation" in chosen and rng.random() < 0.5:
        linear = cv2.getRotationMatrix2D((0, 0), rng.uniform(-10, 10), 1)[:, :2] @ linear
    if "shear" in chosen and rng.random() < 0.5:
        linear = (np.eye(2) + np.fliplr(np.diag(np.tan(np.radians(rng.uniform(-2, 2, 2)))))) @ linear
    if "affine" in chosen:
        linear = np.diag(rng.uniform(0.7, 1.3) * rng.uniform(0.95, 1.05, 2)) @ linear
        shift += rng.uniform(-0.2, 0.2, 2) * centre
    if "crop" in chosen and rng.random() < 0.5:
        zoom = 1 / rng.uniform(0.75, 1)
        linear, shift = zoom * linear, zoom * shift + rng.uniform(-1, 1, 2) * (zoom - 1) * centre
    return np.column_stack([linear, centre + shift - linear @ centre])


def warped(sample: Sample, matrix: NDArray[Any]) -> Sample:
    height, width = sample.bgr.shape[:2]
    # Boxes count from a pixel's corner, and OpenCV from its centre.
    centred = np.column_stack([matrix[:, :2], matrix @ (0.5, 0.5, 1) - 0.5])
    bgr = np.asarray(
        cv2.warpAffine(sample.bgr, centred, (width, height), borderValue=(PAD_GREY,) * 3), np.uint8
    )

    def moved(xyxy: NDArray[np.float32]) -> NDArray[np.float32]:
        points = xyxy[:, [0, 1, 2, 1, 0, 3, 2, 3]].reshape(-1, 4, 2) @ matrix[:, :2].T + matrix[:, 2]
        return np.concatenate([points.min(1), points.max(1)], 1, dtype=np.float32)

    return _cut(
        Sample(bgr, moved(sample.xyxy), sample.class_id, moved(sample.ignored_xyxy)), (0, 0, width, height)
    )


def mosaic(samples: Sequence[Sample], rng: Generator) -> Sample:
    """Four pictures meet at a random point. Each shows a random part of itself, at its own scale."""
    height, width = samples[0].bgr.shape[:2]
    x, y = (int(side * rng.uniform(0.25, 0.75)) for side in (width, height))
    quarters = ((0, 0, x, y), (x, 0, width, y), (0, y, x, height), (x, y, width, height))
    bgr, parts = np.empty_like(samples[0].bgr), []
    for sample, which in zip(samples, rng.permutation(4), strict=True):
        x1, y1, x2, y2 = quarters[which]
        left, top = int(rng.integers(width - (x2 - x1) + 1)), int(rng.integers(height - (y2 - y1) + 1))
        bgr[y1:y2, x1:x2] = sample.bgr[top : top + y2 - y1, left : left + x2 - x1]
        shift = np.array([x1 - left, y1 - top] * 2, np.float32)
        shifted = Sample(bgr, sample.xyxy + shift, sample.class_id, sample.ignored_xyxy + shift)
        parts.append(_cut(shifted, quarters[which]))
    return _joined(bgr, parts)


def mixup(first: Sample, second: Sample, first_share: float) -> Sample:
    bgr = cv2.addWeighted(first.bgr, first_share, second.bgr, 1 - first_share, 0)
    return _joined(np.asarray(bgr, np.uint8), [first, second])


def recoloured(bgr: Bgr, chosen: Collection[Augmentation], rng: Generator) -> Bgr:
    levels = np.arange(256.0)
    if "hsv" in chosen:
        hue, saturation, value = rng.uniform(-1, 1, 3) * (3, 0.5, 0.3)
        channels = [(levels + hue) % 180, levels * (1 + saturation), levels * (1 + value)]
        table = np.stack(channels, 1).clip(0, 255).astype(np.uint8)[None]
        hsv = cv2.LUT(cv2.cvtColor(bgr, cv2.COLOR_BGR2HSV), table)
        bgr = np.asarray(cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR), np.uint8)
    if "contrast" in chosen:
        levels = (levels - PAD_GREY) * rng.uniform(0.75, 1.3) + PAD_GREY
    if "brightness" in chosen:
        levels = levels + rng.uniform(-25, 25)
    return np.asarray(cv2.LUT(bgr, levels.round().clip(0, 255).astype(np.uint8)), np.uint8)


def _cut(sample: Sample, window_xyxy: tuple[int, int, int, int]) -> Sample:
    low, high = np.tile(window_xyxy[:2], 2), np.tile(window_xyxy[2:], 2)
    xyxy = sample.xyxy.clip(low, high).astype(np.float32)
    kept = box_area(xyxy) >= np.maximum(_LEAST_KEPT_SHARE * box_area(sample.xyxy), 4)
    ignored = np.concatenate([sample.ignored_xyxy.clip(low, high), xyxy[~kept]], dtype=np.float32)
    return Sample(sample.bgr, xyxy[kept], sample.class_id[kept], ignored[box_area(ignored) > 0])


def _joined(bgr: Bgr, parts: Sequence[Sample]) -> Sample:
    return Sample(
        bgr,
        np.concatenate([part.xyxy for part in parts]),
        np.concatenate([part.class_id for part in parts]),
        np.concatenate([part.ignored_xyxy for part in parts]),
    )


@lru_cache(maxsize=2)
def _order(seed: int, epoch: int, count: int) -> NDArray[np.int64]:
    return np.random.default_rng((seed, epoch, 0)).permutation(count)
