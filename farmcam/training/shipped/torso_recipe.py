"""Trains the model that finds a torso and its heading in a crop."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from farmcam.recognition.torso import SQUARE_PX
from farmcam.sim.noise import Array, Rng
from farmcam.training.loop import Progress, Schedule, mixed_precision
from farmcam.training.shipped.animals import any_coat
from farmcam.training.shipped.coat_nets import MASK_PX, TorsoNet
from farmcam.training.shipped.photos import Photo
from farmcam.training.shipped.portraits import VIEWS, Studio, cut, random_framing, torso_in, torso_mask
from farmcam.training.shipped.rounds import exported, fit_in_rounds

STEPS = 11_000
_BATCH = 48
# Per number of `Torso.numbers`: centre, log sizes, doubled angle, heading.
_GAINS = (3.0, 3.0, 2.0, 2.0, 1.5, 1.5, 0.5, 0.5)


def _batch(rng: Rng, studio: Studio) -> list[Array]:
    """Pictures, their torsos' numbers, and their masks."""
    rows, coats = [], [any_coat(rng) for _ in range(_BATCH // 3)]
    for coat in coats * 3:
        body = studio.random_body(rng, VIEWS[rng.choice(3, p=(0.7, 0.15, 0.15))])
        framing = random_framing(rng, body, careless=studio.harsh)
        picture = cut(
            rng, studio.portrait(rng, body, coat), framing, framing.to_square, (SQUARE_PX, SQUARE_PX)
        )
        rows.append(
            (picture, torso_in(framing, body).numbers(), torso_mask(body, framing.to_square, MASK_PX))
        )
    return [np.stack(column) for column in zip(*rows, strict=True)]


def train(photos: list[Photo], folder: Path, steps: int, seed: int, device: str, progress: Progress) -> Path:
    torch.manual_seed(seed)
    net = TorsoNet()
    net.backbone.load_pretrained()

    def loss(studio: Studio, step: int) -> dict[str, Tensor]:
        batch = _batch(np.random.default_rng((seed, 1, step)), studio)
        pictures, numbers, masks = (torch.from_numpy(array).to(device) for array in batch)
        with mixed_precision(device):
            features = net.backbone(pictures)
            said, mask_logits = net.head(features), net.mask(features)
        errors = functional.smooth_l1_loss(said.float(), numbers, reduction="none", beta=0.04).mean(0)
        errors = errors * errors.new_tensor(_GAINS)
        return {
            "box": errors[:4].sum(),
            "slope": errors[4:6].sum(),
            "heading": errors[6:].sum(),
            "mask": 3 * functional.binary_cross_entropy_with_logits(mask_logits[:, 0].float(), masks),
        }

    schedule = Schedule(steps=steps, seed=seed, device=device)
    average, studio = fit_in_rounds(net, loss, photos, folder, schedule, progress)
    pictures = [one for part in range(3) for one in _batch(np.random.default_rng((seed, part)), studio)[0]]
    return exported(average, pictures, folder, "torso", "numbers", schedule)
