"""Trains any detector on any source of samples."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from farmcam.training.loop import Progress, Row, Schedule, fit, mixed_precision
from farmcam.training.nets.detector_net import DetectorNet
from farmcam.training.nets.targets import NO_BOX, Targets
from farmcam.training.samples import Sample, SampleSource
from farmcam.training.weights import BEST, Card, save_detector


def train_detector(
    net: DetectorNet,
    source: SampleSource,
    schedule: Schedule,
    folder: Path,
    card: Card,
    *,
    batch: int,
    closing_step: int | None = None,
    score: Callable[[DetectorNet], Row] | None = None,
    progress: Progress = iter,
) -> DetectorNet:
    """Leave the curves, a checkpoint and the best weights in `folder`, and return the last averaged net.

    From `closing_step` on, the anchor-free head adds its L1 term. If `score` gives a `score_threshold`, the
    weights carry that one.
    """

    def loss_of_step(step: int) -> dict[str, Tensor]:
        samples = [source(index, schedule.seed) for index in range(step * batch, (step + 1) * batch)]
        pictures, targets = collate(samples, schedule.device)
        with mixed_precision(schedule.device):
            maps = net.maps(pictures)
        return net.head.loss(maps, targets, closing_step is not None and step >= closing_step)

    def keep_best(average: DetectorNet, row: Row, is_best: bool) -> None:
        if is_best:
            found = {
                "score_threshold": row.get("score_threshold", card.score_threshold),
                "provenance": {**card.provenance, "step": row["step"]},
            }
            save_detector(average, card.model_copy(update=found), folder / BEST)

    return fit(net, loss_of_step, schedule, folder, score=score, on_checkpoint=keep_best, progress=progress)


def collate(samples: Sequence[Sample], device: str = "cpu") -> tuple[Tensor, Targets]:
    def padded(arrays: list[Tensor], value: int) -> Tensor:
        # One spare row, so that a batch of empty pictures still has a shape to reduce over.
        spare = arrays[0].new_full((1, *arrays[0].shape[1:]), value)
        return pad_sequence([*arrays, spare], True, value)[:-1].to(device)

    pictures = torch.from_numpy(np.stack([sample.bgr for sample in samples])).to(device)
    return pictures, Targets(
        padded([torch.tensor(sample.xyxy).float().view(-1, 4) for sample in samples], 0),
        padded([torch.tensor(sample.class_id).long() for sample in samples], NO_BOX),
        padded([torch.tensor(sample.ignored_xyxy).float().view(-1, 4) for sample in samples], 0),
        (pictures.shape[2], pictures.shape[1]),
    )
