"""The boxes found in one picture."""

from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True, eq=False, init=False)
class Detections:
    """`xyxy` is (n, 4) in pixels; `score` and `class_id` are (n,), and default to 1 and 0."""

    xyxy: NDArray[np.float32]
    score: NDArray[np.float32]
    class_id: NDArray[np.int64]

    def __init__(self, xyxy: ArrayLike, score: ArrayLike | None = None, class_id: ArrayLike | None = None):
        boxes = np.asarray(xyxy, np.float32)
        if boxes.size == 0:
            boxes = boxes.reshape(0, 4)
        if boxes.ndim != 2 or boxes.shape[1] != 4:
            raise ValueError(f"xyxy must have shape (n, 4), not {boxes.shape}")
        if not np.isfinite(boxes).all() or (boxes[:, 2:] < boxes[:, :2]).any():
            raise ValueError("each box must be finite, with x1 <= x2 and y1 <= y2")
        scores = np.asarray(np.ones(len(boxes)) if score is None else score, np.float32)
        class_ids = np.asarray(np.zeros(len(boxes)) if class_id is None else class_id, np.int64)
        if scores.shape != (len(boxes),) or class_ids.shape != (len(boxes),):
            raise ValueError(f"{len(boxes)} boxes need as many scores and class ids")
        object.__setattr__(self, "xyxy", boxes)
        object.__setattr__(self, "score", scores)
        object.__setattr__(self, "class_id", class_ids)

    @classmethod
    def empty(cls) -> Self:
        return cls([])

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, chosen: int | slice | list[int] | NDArray[Any]) -> Self:
        """A subset, by index, slice, list of indices or mask."""
        rows = np.atleast_1d(np.arange(len(self))[chosen])
        return type(self)(self.xyxy[rows], self.score[rows], self.class_id[rows])

    @property
    def area(self) -> NDArray[np.float32]:
        return box_area(self.xyxy)

    @property
    def centre_xy(self) -> NDArray[np.float32]:
        return (self.xyxy[:, :2] + self.xyxy[:, 2:]) / 2

    def without_overlaps(self, iou_threshold: float) -> Self:
        """Non-maximum suppression, best first. It ignores class, or one animal would keep two names."""
        return self[unsuppressed(self.xyxy, self.score, iou_threshold)]


def unsuppressed(
    xyxy: NDArray[np.float32], score: NDArray[np.float32], iou_threshold: float
) -> NDArray[np.int64]:
    """The rows that non-maximum suppression keeps, best first."""
    xywh = np.hstack([xyxy[:, :2], xyxy[:, 2:] - xyxy[:, :2]])
    # OpenCV drops a score of 0.
    kept = cv2.dnn.NMSBoxes(xywh.tolist(), np.maximum(score, 1e-30).tolist(), 0, iou_threshold)
    return np.asarray(kept, np.int64)


def box_area(xyxy: ArrayLike) -> NDArray[np.float32]:
    boxes = _boxes(xyxy)
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def box_intersection(first_xyxy: ArrayLike, second_xyxy: ArrayLike) -> NDArray[np.float32]:
    """The area that each of n boxes shares with each of m, as (n, m)."""
    first, second = _boxes(first_xyxy)[:, None], _boxes(second_xyxy)[None]
    sides = np.minimum(first[..., 2:], second[..., 2:]) - np.maximum(first[..., :2], second[..., :2])
    shared: NDArray[np.float32] = sides.clip(min=0).prod(axis=-1)
    return shared


def box_iou(first_xyxy: ArrayLike, second_xyxy: ArrayLike) -> NDArray[np.float32]:
    """Intersection over union of each of n boxes with each of m, as (n, m)."""
    shared = box_intersection(first_xyxy, second_xyxy)
    union = box_area(first_xyxy)[:, None] + box_area(second_xyxy)[None] - shared
    iou: NDArray[np.float32] = shared / union.clip(min=1e-9)
    return iou


def _boxes(xyxy: ArrayLike) -> NDArray[np.float32]:
    return np.asarray(xyxy, np.float32).reshape(-1, 4)
