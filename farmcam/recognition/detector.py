"""Finds cows in a picture, with the shipped detector or any other that `farmcam export` wrote."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from farmcam.pictures import resized
from farmcam.recognition.detections import Detections, unsuppressed
from farmcam.recognition.model_file import SHIPPED_WEIGHTS, ModelFile

SIDE_MULTIPLE = 32
PAD_GREY = 114
ANY_COW = "cow"
MOST_DETECTIONS = 100


class Detector:
    """`long_side`, `score_threshold` and `iou_threshold` come from the model file, and may be reassigned."""

    def __init__(self, path: Path | None = None, *, threads: int | None = None):
        path = Path(path or SHIPPED_WEIGHTS / "detector.onnx")
        self.model = ModelFile(path, "detector", threads=threads)
        self.version = self.model.version
        self.class_names: tuple[str, ...] = tuple(self.model.metadata["class_names"])
        self.long_side: int = self.model.metadata["long_side"]
        self.score_threshold: float = self.model.metadata["score_threshold"]
        self.iou_threshold: float = self.model.metadata["iou_threshold"]

    @property
    def names_cows(self) -> bool:
        """Whether each class is one animal, named by her tag, as in the papers."""
        return self.class_names != (ANY_COW,)

    def detect(self, bgr: NDArray[np.uint8], score_threshold: float | None = None) -> Detections:
        """The cows in a picture of any size, best first, in its own pixels."""
        padded, scale_xy = letterbox(bgr, self.long_side)
        outputs = self.model.run(padded[None])
        threshold = self.score_threshold if score_threshold is None else score_threshold
        boxes = outputs["boxes"][0] / np.concatenate([scale_xy, scale_xy])
        return chosen(boxes, outputs["scores"][0], bgr.shape[1::-1], threshold, self.iou_threshold)


def letterbox(bgr: NDArray[np.uint8], long_side: int) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """Scale to `long_side`, then pad right and below to multiples of 32. Also gives the x and y scales."""
    height, width = bgr.shape[:2]
    scale = long_side / max(height, width)
    new_width, new_height = max(1, round(width * scale)), max(1, round(height * scale))
    if scale < 0.25:
        # Averaging every pixel of a 4K frame takes longer than the network; 16 samples a pixel do as well.
        bgr = np.asarray(cv2.resize(bgr, (2 * new_width, 2 * new_height)), np.uint8)
    padded = np.full((padded_side(new_height), padded_side(new_width), 3), PAD_GREY, np.uint8)
    padded[:new_height, :new_width] = resized(bgr, (new_width, new_height))
    return padded, np.array([new_width / width, new_height / height], np.float32)


def padded_side(side: int) -> int:
    return side + -side % SIDE_MULTIPLE


def chosen(
    xyxy: NDArray[np.float32],
    class_scores: NDArray[np.float32],
    picture_wh: tuple[int, ...],
    score_threshold: float,
    iou_threshold: float,
) -> Detections:
    """From (n, 4) boxes and (n, classes) scores to one detection an animal, cut to the picture."""
    score = class_scores.max(axis=1)
    rows = np.flatnonzero(score >= score_threshold)
    boxes = xyxy[rows].clip(0, np.array(picture_wh * 2, np.float32))
    in_picture = (boxes[:, 2:] - boxes[:, :2] >= 1).all(axis=1)
    rows, boxes = rows[in_picture], boxes[in_picture]
    kept = unsuppressed(boxes, score[rows], iou_threshold)[:MOST_DETECTIONS]
    rows = rows[kept]
    return Detections(boxes[kept], score[rows], class_scores[rows].argmax(axis=1))
