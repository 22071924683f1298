"""Scores detections against labels: AP by pycocotools, precision and recall, and what was taken for what."""

import contextlib
import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from farmcam.recognition.detections import Detections, box_intersection, box_iou
from farmcam.training.datasets.coco import annotation, as_coco
from farmcam.training.datasets.labelled import LabelledPicture, LabelledSet

LOWEST_SCORE = 0.01
MATCH_IOU = 0.5
THRESHOLDS = np.arange(1, 100) / 100
_SMOOTHING = np.ones(9)


@dataclass(frozen=True)
class Scores:
    """A row for each class that has a labelled box. Figures are means over those classes."""

    class_names: tuple[str, ...]
    box_counts: NDArray[np.int64]
    envelope: NDArray[np.float64]  # (class, 10 IoUs, 101 recalls): the best precision at that recall or more
    precision: NDArray[np.float64]  # (class, THRESHOLDS), at IoU 0.5
    recall: NDArray[np.float64]

    @property
    def best_threshold(self) -> float:
        """Where the smoothed mean F1 peaks, which is where YOLOv5 reports precision and recall."""
        f1 = (2 * self.precision * self.recall / (self.precision + self.recall).clip(min=1e-12)).mean(0)
        smooth = np.convolve(np.pad(f1, len(_SMOOTHING) // 2, "edge"), _SMOOTHING, "valid").round(9)
        peaks = np.flatnonzero(smooth == smooth.max())
        # Of equally good thresholds the middle one has most margin, unless nothing was found at any.
        return float(THRESHOLDS[peaks[len(peaks) // 2]])

    def figures(self, threshold: float, class_names: Sequence[str] | None = None) -> dict[str, float]:
        rows = np.isin(self.class_names, class_names or self.class_names)
        column = np.abs(THRESHOLDS - threshold).argmin()
        return {
            "ap50": float(self.envelope[rows, 0].mean()),
            "ap50_95": float(self.envelope[rows].mean()),
            "precision": float(self.precision[rows, column].mean()),
            "recall": float(self.recall[rows, column].mean()),
        }


def score_boxes(labelled: LabelledSet, found: Sequence[Detections]) -> Scores:
    """`found` goes with the pictures, and its class ids index `labelled.class_names`."""
    truth = as_coco(labelled.holding(replace(picture, ignored=()) for picture in labelled.pictures))
    guesses = []
    for image_id, (picture, detections) in enumerate(zip(labelled.pictures, found, strict=True), 1):
        class_ids = (detections.class_id + 1).tolist()
        for xyxy, score, class_id in zip(detections.xyxy, detections.score.tolist(), class_ids, strict=True):
            guesses.append(annotation(image_id, class_id, tuple(xyxy)) | {"score": score})
        # A COCO crowd excuses one class, and an ignored region excuses any.
        for class_id in set(class_ids):
            truth["annotations"] += [
                annotation(image_id, class_id, xyxy, crowd=True) for xyxy in picture.ignored
            ]

    with contextlib.redirect_stdout(io.StringIO()):
        coco = COCOeval(_indexed(truth, truth["annotations"]), _indexed(truth, guesses), "bbox")
        coco.params.areaRng, coco.params.maxDets = coco.params.areaRng[:1], [100]
        coco.evaluate()
        coco.accumulate()

    hits, misses = np.zeros((2, len(labelled.class_names), len(THRESHOLDS)))
    box_counts = np.zeros(len(labelled.class_names), np.int64)
    for entry in filter(None, coco.evalImgs):
        row = entry["category_id"] - 1
        counted = (np.array(entry["dtScores"])[:, None] >= THRESHOLDS) & (entry["dtIgnore"][0] == 0)[:, None]
        hits[row] += counted[entry["dtMatches"][0] > 0].sum(0)
        misses[row] += counted[entry["dtMatches"][0] == 0].sum(0)
        box_counts[row] += np.count_nonzero(entry["gtIgnore"] == 0)
    present = box_counts > 0
    return Scores(
        tuple(name for name, is_present in zip(labelled.class_names, present, strict=True) if is_present),
        box_counts[present],
        coco.eval["precision"][..., 0, 0].transpose(2, 0, 1)[present],
        (hits / (hits + misses).clip(min=1))[present],
        hits[present] / box_counts[present, None],
    )


class Pairing(NamedTuple):
    """A labelled box and the detection on it, by index. Either may be missing."""

    box: int | None
    detection: int | None


def pairings(picture: LabelledPicture, detections: Detections) -> list[Pairing]:
    """By place alone, best score first, so that a cow given another's name is one mistake and not two."""
    overlap = box_iou(detections.xyxy, picture.xyxy)
    excused = box_intersection(detections.xyxy, picture.ignored_xyxy) >= detections.area[:, None] / 2
    free, pairs = set(range(len(picture.boxes))), []
    for detection in np.argsort(-detections.score, kind="stable").tolist():
        box = max(free, key=overlap[detection].__getitem__, default=None)
        if box is not None and overlap[detection, box] >= MATCH_IOU:
            free.remove(box)
            pairs.append(Pairing(box, detection))
        elif not excused[detection].any():
            pairs.append(Pairing(None, detection))
    return pairs + [Pairing(box, None) for box in sorted(free)]


def confusion(labelled: LabelledSet, found: Sequence[Detections]) -> NDArray[np.int64]:
    """Counts by labelled class (rows) and detected class (columns). The last of each is "nothing"."""
    class_ids = {name: index for index, name in enumerate(labelled.class_names)}
    counts = np.zeros((len(class_ids) + 1,) * 2, np.int64)
    for picture, detections in zip(labelled.pictures, found, strict=True):
        for box, detection in pairings(picture, detections):
            row = -1 if box is None else class_ids[picture.boxes[box].name]
            counts[row, -1 if detection is None else detections.class_id[detection]] += 1
    return counts


def _indexed(truth: dict[str, list[dict[str, Any]]], annotations: list[dict[str, Any]]) -> Any:
    coco = COCO()
    coco.dataset = truth | {
        "annotations": [entry | {"id": index} for index, entry in enumerate(annotations, 1)]
    }
    coco.createIndex()
    return coco
