"""Trains the shipped detector, on real photos from the side and rendered barns from above."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from farmcam.files import write_durably
from farmcam.recognition.detector import PAD_GREY
from farmcam.sim.noise import Array, Rng, blend, fractal_noise
from farmcam.training.architectures import architecture_named
from farmcam.training.detector_training import train_detector
from farmcam.training.int8 import CALIBRATION_PICTURES, quantised_detector
from farmcam.training.loop import Progress, Schedule
from farmcam.training.nets.detector_net import DetectorNet
from farmcam.training.nets.mobilenet import PRETRAINED
from farmcam.training.samples import Sample
from farmcam.training.shipped.exposure import degrade
from farmcam.training.shipped.photos import Photo
from farmcam.training.shipped.scenes import Barns
from farmcam.training.weights import Card

STEPS = 7000  # Trained for longer, it takes brown bedding for a cow seen close.
LONG_SIDE = 320
SCORE_THRESHOLD = 0.38  # chosen on real overhead frames
_BATCH = 16
_REAL_SHARE = 0.5
# Small crops are cheap; the last steps see pictures about as large as the detector will.
_EARLY_SIZE, _LATE_SIZE, _LATE_SHARE = (192, 192), (288, 224), 0.45
# The closing steps add two hard cases: a cow who fills the picture, and a wall that looks as if one did.
_CLOSING_SHARE, _FILLING_CHANCE, _BOARD_CHANCE = 2 / 7, 0.22, 0.22
# A cow is a target when this much of her shows, and background below the second share.
_TARGET_SHARE, _BACKGROUND_SHARE = 0.3, 0.08
_SMALLEST_PX = 12


@dataclass(frozen=True)
class _Labelled:
    photo: Photo
    visible_share: Array


def _rendered(seed: int, photos: list[Photo], count: int) -> list[_Labelled]:
    rng = np.random.default_rng((seed, 3))
    barns = Barns(rng, photos, stock=count // 15 + 1)
    pictures = (barns.scene(rng) for _ in range(count))
    return [
        _Labelled(
            Photo(picture.bgr, np.array([truth.xyxy for truth in picture.truths], np.float32).reshape(-1, 4)),
            np.array([truth.visible_share for truth in picture.truths]),
        )
        for picture in pictures
    ]


def _area(xyxy: Array) -> Array:
    area: Array = (xyxy[:, 2:] - xyxy[:, :2]).prod(1)
    return area


def _behind_a_board(rng: Rng, source: _Labelled) -> _Labelled:
    """A gate or wall, too near the lens to be sharp, hides one side of the picture."""
    bgr, xyxy = source.photo.bgr, source.photo.xyxy
    size = width, height = bgr.shape[1], bgr.shape[0]
    edge, open_part = int(rng.integers(4)), np.array([0, 0, width, height], np.float32)
    open_part[edge] += size[edge % 2] * rng.uniform(0.15, 0.55) * (1 if edge < 2 else -1)
    cover = np.ones((height, width), np.float32)
    x1, y1, x2, y2 = open_part.astype(int)
    cover[y1:y2, x1:x2] = 0
    tilt = cv2.getRotationMatrix2D((width / 2, height / 2), rng.normal(0, 4), 1)
    tilted = cv2.warpAffine(cover, tilt, size, borderMode=cv2.BORDER_REPLICATE)
    stains = fractal_noise(rng, (width // 4, height // int(rng.integers(1, 9))), rng.uniform(4, 30), 0.6)
    warmth = rng.uniform(-0.1, 0.85)
    colour = np.array([1 - warmth, 1 - warmth * rng.uniform(0.25, 0.6), 1], np.float32) * rng.uniform(40, 240)
    board = colour * (1 + rng.uniform(0.03, 0.25) * cv2.resize(stains, size))[..., None]
    hidden = blend(bgr.astype(np.float32), board, cv2.blur(tilted, (int(rng.integers(1, 9)),) * 2))
    boxes = xyxy.clip(np.tile(open_part[:2], 2), np.tile(open_part[2:], 2))
    shown = source.visible_share * _area(boxes) / _area(xyxy).clip(1)
    return _Labelled(Photo(hidden.clip(0, 255).astype(np.uint8), boxes), shown)


def _augmented(
    rng: Rng, source: _Labelled, size: tuple[int, int], turn_chance: float, filling: bool = False
) -> Sample:
    """`filling`: zoom in on the largest cow until she nearly fills the picture."""
    bgr, xyxy = source.photo.bgr, source.photo.xyxy
    shape = np.array(bgr.shape[1::-1])
    zoom = (LONG_SIDE + max(size)) / 2 / shape.max() * np.exp(rng.normal(0.05, 0.22) + rng.normal(0, 0.07, 2))
    linear = np.diag(zoom * (rng.choice([-1, 1]), 1))
    if rng.random() < turn_chance:
        linear = np.linalg.matrix_power(np.array([[0, -1], [1, 0]]), int(rng.integers(1, 4))) @ linear
    play = np.abs(np.abs(linear) @ shape - size) / 2 + 8
    middle = shape / 2
    if filling and len(xyxy):
        corners = xyxy[_area(xyxy).argmax()].reshape(2, 2)
        room = (size / np.abs(linear @ (corners[1] - corners[0])).clip(1)).min()
        linear, middle, play = linear * min(3, room * rng.uniform(0.7, 1)), corners.mean(0), np.full(2, 16)
    move = np.column_stack([linear, np.divide(size, 2) - linear @ middle + rng.uniform(-play, play)])
    # Boxes run along pixel edges, while warpAffine counts from pixel centres.
    on_centres = np.column_stack([linear, move[:, 2] + (linear.sum(1) - 1) / 2])
    picture = cv2.warpAffine(
        degrade(rng, bgr, extreme_share=0.2), on_centres, size, borderValue=(PAD_GREY,) * 3
    )
    for _ in range(rng.poisson(0.4)):
        start, end = rng.integers(-size[0], 2 * size[0], (2, 2)).tolist()
        cv2.line(picture, start, end, (rng.uniform(30, 220),) * 3, int(rng.integers(1, 4)), cv2.LINE_AA)

    whole = np.sort(xyxy.reshape(-1, 2, 2) @ linear.T + move[:, 2], axis=1).reshape(-1, 4)
    boxes = whole.clip(0, size * 2).astype(np.float32)
    shown = source.visible_share * _area(boxes) / _area(whole).clip(1)
    close_up = _area(boxes) > 0.2 * np.prod(size)
    target = ((shown > _TARGET_SHARE) | close_up) & (np.sqrt(_area(boxes)) > _SMALLEST_PX)
    ignored = boxes[~target & (shown > _BACKGROUND_SHARE)]
    return Sample(np.asarray(picture, np.uint8), boxes[target], np.zeros(target.sum(), np.int64), ignored)


def train(photos: list[Photo], folder: Path, steps: int, seed: int, device: str, progress: Progress) -> Path:
    real = [_Labelled(photo, np.ones(len(photo.xyxy))) for photo in photos]
    rendered = _rendered(seed, photos, min(5000, steps))
    late_step, closing_step = (round(steps * (1 - share)) for share in (_LATE_SHARE, _CLOSING_SHARE))

    def source(index: int, seed: int) -> Sample:
        rng = np.random.default_rng((seed, 4, index))
        pool, turn_chance = (real, 0.2) if rng.random() < _REAL_SHARE else (rendered, 0.35)
        size = _EARLY_SIZE if index // _BATCH < late_step else _LATE_SIZE
        labelled = pool[rng.integers(len(pool))]
        hardship = rng.random() if index // _BATCH >= closing_step else 1.0
        if _FILLING_CHANCE <= hardship < _FILLING_CHANCE + _BOARD_CHANCE:
            labelled = _behind_a_board(rng, labelled)
        return _augmented(rng, labelled, size, turn_chance, filling=hardship < _FILLING_CHANCE)

    net = DetectorNet.fresh(architecture_named("farmcam-s"), seed=seed)
    net.freeze(2)
    provenance = {"backbone": PRETRAINED, "data": "simulator and COCO 2017 train, class cow", "seed": seed}
    card = Card(
        long_side=LONG_SIDE, score_threshold=SCORE_THRESHOLD, iou_threshold=0.5, provenance=provenance
    )
    schedule = Schedule(
        steps=steps, rate=2e-3, backbone_share=0.35, final_share=0.02, seed=seed, device=device
    )
    average = train_detector(net, source, schedule, folder, card, batch=_BATCH, progress=progress)
    pictures = [source(index, seed).bgr for index in range(steps * _BATCH)[-CALIBRATION_PICTURES:]]
    path = folder / "detector.onnx"
    write_durably(path, quantised_detector(average, card, pictures))
    return path
