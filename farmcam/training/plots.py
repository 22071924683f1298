"""The pictures that a training or an evaluation leaves behind."""

import csv
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from farmcam.pictures import encode_jpeg, read_photo, shrink
from farmcam.recognition.detections import Detections
from farmcam.training.datasets.labelled import LabelledPicture, LabelledSet
from farmcam.training.scoring import Scores, pairings

MOST_MISSES = 50
_MOST_TICKS = 160
_MISS_LONG_SIDE = 1280
_LABELLED_BGR, _DETECTED_BGR = (255, 170, 0), (0, 110, 255)  # Blue and orange, which colour blindness spares.
_SCORE_COLUMNS = ("ap50", "ap50_95", "precision", "recall")


def plot_curves(curves_csv: Path, path: Path) -> None:
    rows = list(csv.DictReader(curves_csv.read_text().splitlines()))
    figure = Figure(figsize=(10, 4), layout="constrained")
    for axes, columns in zip(
        figure.subplots(1, 2), [("box", "object", "class", "l1"), _SCORE_COLUMNS], strict=True
    ):
        for column in columns:
            if points := [(float(row["step"]), float(row[column])) for row in rows if row.get(column)]:
                axes.plot(*zip(*points, strict=True), ".-", label=column)
        axes.set(xlabel="step", title="Validation" if columns is _SCORE_COLUMNS else "Training loss")
        axes.legend()
    figure.savefig(path)


def plot_precision_recall(scores: Scores, path: Path) -> None:
    figure = Figure(figsize=(5, 4.5), layout="constrained")
    axes, recall, at_50 = figure.subplots(), np.linspace(0, 1, 101), scores.envelope[:, 0]
    axes.plot(recall, at_50.T, color="0.8", linewidth=0.6)
    axes.plot(recall, at_50.mean(0), linewidth=2, label=f"mean of {len(at_50)}: AP50 {at_50.mean():.1%}")
    axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02))
    axes.legend(loc="lower left")
    figure.savefig(path)


def plot_confusion(counts: NDArray[np.int64], class_names: Sequence[str], path: Path) -> None:
    names = [*class_names, "nothing"]
    side = 4 + 0.12 * min(len(names), _MOST_TICKS)
    figure = Figure(figsize=(side + 1, side), layout="constrained")
    axes = figure.subplots()
    shares = counts / counts.sum(1, keepdims=True).clip(min=1)
    figure.colorbar(axes.imshow(shares, "Blues", vmin=0, vmax=1), label="share of the row")
    if len(names) <= _MOST_TICKS:
        axes.set_xticks(range(len(names)), names, rotation=90, fontsize=7, parse_math=False)
        axes.set_yticks(range(len(names)), names, fontsize=7, parse_math=False)
        for row, column in zip(*counts.nonzero(), strict=True):
            colour = "white" if shares[row, column] > 0.5 else "black"
            axes.text(
                column, row, str(counts[row, column]), ha="center", va="center", color=colour, fontsize=6
            )
    axes.set(xlabel="detected as", ylabel="labelled as")
    figure.savefig(path)


def draw_misses(labelled: LabelledSet, found: Sequence[Detections], folder: Path) -> None:
    """The pictures with most mistakes: the missed label in blue, and the wrong detection in orange."""
    faulty = []
    for picture, detections in zip(labelled.pictures, found, strict=True):
        if marks := _mistakes(picture, detections, labelled.class_names):
            faulty.append((picture, marks))
    folder.mkdir(exist_ok=True)
    for earlier in folder.glob("miss-*.jpg"):
        earlier.unlink()
    for rank, (picture, marks) in enumerate(sorted(faulty, key=lambda pair: -len(pair[1]))[:MOST_MISSES], 1):
        bgr = shrink(read_photo(picture.path, _MISS_LONG_SIDE).bgr, _MISS_LONG_SIDE)
        for xyxy, text, colour in marks:
            x1, y1, x2, y2 = (round(value * bgr.shape[1] / picture.width) for value in xyxy)
            cv2.rectangle(bgr, (x1, y1), (x2, y2), colour, 2)
            corner = (x1 + 3, y1 + 14 if colour == _LABELLED_BGR else y2 - 5)
            cv2.putText(bgr, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.45, colour, 1, cv2.LINE_AA)
        (folder / f"miss-{rank:02d}-{picture.path.stem[:200]}.jpg").write_bytes(encode_jpeg(bgr))


def _mistakes(
    picture: LabelledPicture, detections: Detections, class_names: Sequence[str]
) -> list[tuple[Sequence[float], str, tuple[int, int, int]]]:
    marks: list[tuple[Sequence[float], str, tuple[int, int, int]]] = []
    for box, detection in pairings(picture, detections):
        wanted = None if box is None else picture.boxes[box]
        name = None if detection is None else class_names[detections.class_id[detection]]
        if wanted and wanted.name == name:
            continue
        if wanted:
            marks.append((wanted.xyxy, wanted.name, _LABELLED_BGR))
        if detection is not None:
            text = f"{name} {detections.score[detection]:.2f}"
            marks.append((detections.xyxy[detection].tolist(), text, _DETECTED_BGR))
    return marks
