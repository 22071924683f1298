"""Adapts the detector by self-training: it learns to say at one look what it says over several."""

import copy
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import NamedTuple

import numpy as np

from farmcam.capture.spool import Spool, SpoolError
from farmcam.files import write_durably
from farmcam.pictures import Bgr, PhotoError, read_photo, shrink
from farmcam.recognition.detections import Detections, box_iou
from farmcam.recognition.detector import ANY_COW, Detector, padded_side
from farmcam.store.database import Database
from farmcam.training.adapt.thaw import renormalise, thaw
from farmcam.training.adapt.trial import TooLittleData, Trial, first_held_back
from farmcam.training.architectures import Architecture
from farmcam.training.augment import Augmentation, AugmentedSamples, canvas_for
from farmcam.training.datasets.folders import write_drawn
from farmcam.training.datasets.labelled import Box, LabelledPicture, LabelledSet
from farmcam.training.detector_training import train_detector
from farmcam.training.evaluation import evaluate
from farmcam.training.int8 import CALIBRATION_PICTURES, quantised_detector
from farmcam.training.loop import Schedule
from farmcam.training.nets.detector_net import DetectorNet
from farmcam.training.onnx_export import blotches
from farmcam.training.progress import Bar
from farmcam.training.weights import Card

LEAST_HELD_BACK = 30
LEAST_GAIN = 0.02  # In AP50:95.
_MOST_FRAMES = 1500
_LOOK_SCALES = (0.85, 1.0, 1.2)
_AGREEING_SHARE = 2 / 3
# Where any look scores this, there may be a cow, so the place is not taught as background.
_DOUBT_SCORE = 0.15
_SAME_COW_IOU = 0.5
_AUGMENTATIONS: tuple[Augmentation, ...] = ("brightness", "contrast", "flip", "affine", "hsv", "mosaic")
_BATCH = 8
_RATE = 1e-4


class FarmFrame(NamedTuple):
    day: date
    path: Path


def kept_frames(database: Database, seed: int) -> list[FarmFrame]:
    """A sample of the kept frames, drawn evenly from each station and day."""
    rng = np.random.default_rng(seed)
    groups = defaultdict(list)
    for capture in Spool(database.home).kept():
        with suppress(SpoolError, OSError):  # Retention may be deleting it.
            if capture.manifest.dated and capture.manifest.detector is None:
                day = database.farm_day(capture.manifest.started_at)
                groups[capture.manifest.station, day].append(capture)
    frames = []
    for (_, day), captures in groups.items():
        wanted = max(1, _MOST_FRAMES // len(groups))
        chosen = [captures[index] for index in rng.permutation(len(captures))[:wanted]]
        paths = [capture.path(record.picture) for capture in chosen for record in capture.frames()]
        frames += [FarmFrame(day, paths[index]) for index in rng.permutation(len(paths))[:wanted]]
    return frames


def consensus(looks: Sequence[Detections], score_threshold: float) -> tuple[Detections, Detections]:
    """The cows that most looks are sure of, each as their mean box; and the places left in doubt."""
    pooled = Detections(
        np.concatenate([look.xyxy for look in looks]), np.concatenate([look.score for look in looks])
    ).without_overlaps(_SAME_COW_IOU)
    agreed, doubted = [], []
    for place in pooled.xyxy:
        near = (
            look[(box_iou(place, look.xyxy)[0] > _SAME_COW_IOU) & (look.score >= score_threshold)]
            for look in looks
        )
        votes = [found.xyxy[found.score.argmax()] for found in near if len(found)]
        if len(votes) >= _AGREEING_SHARE * len(looks):
            agreed.append(np.mean(votes, axis=0))
        else:
            doubted.append(place)
    return Detections(agreed), Detections(doubted)


def adapt_detector(
    frames: Sequence[FarmFrame], current: Detector, path: Path, steps: int, seed: int, bar: Bar
) -> Trial:
    """Write a detector to `path`. The shipped one gives its start and labels, so errors cannot pile up."""
    held_from = str(first_held_back({frame.day for frame in frames}, "kept captures"))
    shipped = Detector()
    with tempfile.TemporaryDirectory() as scratch:
        labelled = write_drawn(_labelled(bar(frames, "Labelling"), shipped), Path(scratch, "set"), "coco")
        earlier = labelled.holding(picture for picture in labelled.pictures if str(picture.day) < held_from)
        held = labelled.holding(picture for picture in labelled.pictures if str(picture.day) >= held_from)
        if min(earlier.box_count, held.box_count) < LEAST_HELD_BACK:
            raise TooLittleData(
                f"needs {LEAST_HELD_BACK} clear views of cows both before {held_from} and since, "
                f"and has {earlier.box_count} and {held.box_count}"
            )
        _train(
            earlier,
            shipped,
            Path(scratch, "run"),
            path,
            Schedule(steps=steps, rate=_RATE, weight_decay=0, seed=seed),
            bar,
        )
        summaries = [evaluate(detector, held, bar).summary() for detector in (current, Detector(path))]
    keys = ("boxes", "ap50_95", "model_precision", "model_recall")
    before, after = ({key: summary[key] for key in keys} for summary in summaries)
    return Trial(before, after, finds_better(before, after))


def finds_better(before: dict[str, float], after: dict[str, float]) -> bool:
    no_worse = all(after[key] >= before[key] for key in ("model_precision", "model_recall"))
    return no_worse and after["ap50_95"] - before["ap50_95"] >= LEAST_GAIN


def _labelled(frames: Iterable[FarmFrame], teacher: Detector) -> Iterator[tuple[LabelledPicture, Bgr]]:
    sides = [round(teacher.long_side * scale) for scale in _LOOK_SCALES]
    teacher = copy.copy(teacher)
    for index, frame in enumerate(frames):
        try:
            bgr = shrink(read_photo(frame.path, max(sides)).bgr, 2 * max(sides))
        except PhotoError:
            continue
        height, width = bgr.shape[:2]
        looks = []
        for side in sides:
            teacher.long_side = side
            mirrored = teacher.detect(np.ascontiguousarray(bgr[:, ::-1]), _DOUBT_SCORE)
            back = mirrored.xyxy[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (width, 0, width, 0)
            looks += [teacher.detect(bgr, _DOUBT_SCORE), Detections(back, mirrored.score)]
        agreed, doubted = consensus(looks, teacher.score_threshold)
        boxes = tuple(Box(ANY_COW, tuple(xyxy)) for xyxy in agreed.xyxy.tolist())
        ignored = tuple(map(tuple, doubted.xyxy.tolist()))
        yield LabelledPicture(Path(f"{index}.jpg"), width, height, boxes, ignored, str(frame.day)), bgr


def _train(
    labelled: LabelledSet, shipped: Detector, scratch: Path, path: Path, schedule: Schedule, bar: Bar
) -> None:
    metadata = shipped.model.metadata
    net = DetectorNet(Architecture.model_validate(metadata["architecture"]))
    thaw(net, shipped.model, blotches(padded_side(shipped.long_side)))
    provenance = {"adapted_from": shipped.version, "frames": len(labelled.pictures), "seed": schedule.seed}
    card = Card.model_validate(metadata | {"provenance": provenance})
    source = AugmentedSamples(labelled, card.long_side, canvas_for(labelled, card.long_side), _AUGMENTATIONS)
    renormalise(net, np.stack([source(index, schedule.seed).bgr for index in range(2 * _BATCH)]))
    net.freeze(2)
    average = train_detector(
        net, source, schedule, scratch, card, batch=_BATCH, progress=lambda left: bar(left, "Detector")
    )
    pictures = [
        source(index, schedule.seed).bgr for index in range(min(CALIBRATION_PICTURES, len(labelled.pictures)))
    ]
    write_durably(path, quantised_detector(average, card, pictures))
