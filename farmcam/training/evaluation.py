"""Measures a detector as a station runs it: exported, on OpenVINO, with the same letterbox and NMS."""

import json
import statistics
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from farmcam.errors import FarmcamError
from farmcam.pictures import read_photo
from farmcam.recognition.detections import Detections
from farmcam.recognition.detector import Detector
from farmcam.training.datasets.folders import read_sound_set
from farmcam.training.datasets.labelled import LabelledSet
from farmcam.training.datasets.splits import given_split
from farmcam.training.plots import draw_misses, plot_confusion, plot_precision_recall
from farmcam.training.progress import Bar, no_bar
from farmcam.training.recipe import Recipe
from farmcam.training.scoring import LOWEST_SCORE, Scores, confusion, score_boxes

_TIMED_PICTURES, _TIMED_TURNS = 8, 6


def is_weights(model: Path) -> bool:
    return model.is_dir() or model.suffix == ".safetensors"


def detector_at(model: Path) -> Detector:
    """From an ONNX file, or from weights or a run folder, which are exported for the occasion."""
    if not is_weights(model):
        return Detector(model)
    from farmcam.training.onnx_export import export_detector
    from farmcam.training.weights import load_detector

    with tempfile.TemporaryDirectory() as folder:
        export_detector(*load_detector(model), Path(folder, "model.onnx"))
        return Detector(Path(folder, "model.onnx"))


def pictures_to_score(provenance: dict[str, Any], dataset: Path | None) -> tuple[LabelledSet, str]:
    """A set's pictures, less any that the model or the set marks as for training; and which those are."""
    recipe = Recipe.in_provenance(provenance)
    if recipe and (dataset is None or dataset.resolve() == recipe.dataset):
        split = recipe.data_as_trained(provenance)
        return split.valid, f"held out in training (by {split.by})"
    if dataset is None:
        raise FarmcamError("this model does not say what it was trained on; name a labelled set too")
    dataset = dataset.resolve()
    labelled = read_sound_set(dataset)
    if recipe:
        with suppress(FarmcamError):  # A set that cannot be split that way is another set.
            split = recipe.changed(dataset=dataset).split_of(labelled)
            if split.labels_hash(dataset) == provenance["labels_hash"]:
                return split.valid, f"held out in training (by {split.by})"
    given = given_split(labelled, dataset)
    return (given.valid, "the validation folder") if given else (labelled, "all")


@dataclass(frozen=True)
class Evaluation:
    detector: Detector
    labelled: LabelledSet
    found: list[Detections]
    scores: Scores
    latency_ms: float

    def summary(self) -> dict[str, Any]:
        """Precision and recall are at this set's best threshold, as papers give them, and at the model's."""
        deployed = self.scores.figures(self.detector.score_threshold)
        return {
            "coat": "all",
            "boxes": self.labelled.box_count,
            **self.scores.figures(self.scores.best_threshold),
            "pictures": len(self.labelled.pictures),
            "best_threshold": self.scores.best_threshold,
            "model_threshold": self.detector.score_threshold,
            "model_precision": deployed["precision"],
            "model_recall": deployed["recall"],
            "parameters": self.detector.model.metadata.get("parameters"),
            "gflops": self.detector.model.metadata.get("gflops"),
            "latency_ms": self.latency_ms,
            "device": self.detector.model.device,
        }

    def by_coat(self) -> list[dict[str, Any]]:
        """Paper A's Table 6: the means over the cows with each kind of coat."""
        counts = dict(zip(self.scores.class_names, self.scores.box_counts.tolist(), strict=True))
        rows = []
        for coat in sorted(set(self.labelled.coats.values())):
            if cows := [name for name in counts if self.labelled.coats.get(name) == coat]:
                figures = self.scores.figures(self.scores.best_threshold, cows)
                rows.append(
                    {"coat": coat, "boxes": sum(counts[cow] for cow in cows), **figures, "cows": len(cows)}
                )
        return rows

    def write_report(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        sure = [found[found.score >= self.detector.score_threshold] for found in self.found]
        counts = confusion(self.labelled, sure)
        figures = {
            **self.summary(),
            "by_coat": self.by_coat(),
            "class_names": self.labelled.class_names,
            "confusion": counts.tolist(),
        }
        (folder / "figures.json").write_text(json.dumps(figures) + "\n")
        plot_precision_recall(self.scores, folder / "precision-recall.png")
        plot_confusion(counts, self.labelled.class_names, folder / "confusion.png")
        draw_misses(self.labelled, sure, folder / "misses")


def evaluate(detector: Detector, labelled: LabelledSet, bar: Bar = no_bar) -> Evaluation:
    """Classes are matched by name. A labelled cow whom the model does not know counts as missed."""
    if not detector.names_cows:
        labelled = labelled.as_one_class()
    elif not set(detector.class_names) & set(labelled.class_names):
        raise FarmcamError(
            f"the labels ({labelled.class_names[0]}, ...) name none of the model's cows "
            f"({detector.class_names[0]}, ...)"
        )
    labelled = replace(
        labelled, class_names=tuple(dict.fromkeys(detector.class_names + labelled.class_names))
    )
    found, seconds = [], []
    for picture in bar(labelled.pictures, "Evaluating"):
        bgr = read_photo(picture.path, detector.long_side).bgr
        started = time.perf_counter()
        detections = detector.detect(bgr, LOWEST_SCORE)
        seconds.append(time.perf_counter() - started)
        scale = np.tile(np.divide((picture.width, picture.height), bgr.shape[1::-1]), 2)
        found.append(Detections(detections.xyxy * scale, detections.score, detections.class_id))
    return Evaluation(
        detector, labelled, found, score_boxes(labelled, found), 1000 * statistics.median(seconds)
    )


def latencies_ms(detectors: Sequence[Detector], labelled: LabelledSet) -> list[float]:
    """Timed by turns on the same pictures, so that a busy moment slows them all alike."""
    pictures = [
        read_photo(one.path, detectors[0].long_side).bgr for one in labelled.pictures[:_TIMED_PICTURES]
    ]
    seconds: list[list[float]] = [[] for _ in detectors]
    for _ in range(_TIMED_TURNS):
        for detector, its_seconds in zip(detectors, seconds, strict=True):
            for bgr in pictures:
                started = time.perf_counter()
                detector.detect(bgr)
                its_seconds.append(time.perf_counter() - started)
    return [1000 * statistics.median(its_seconds) for its_seconds in seconds]
