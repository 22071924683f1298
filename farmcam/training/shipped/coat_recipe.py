"""Trains the coat embedding: two pictures of a coat must be nearer than those of her near twins."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from farmcam.recognition.torso import LEVEL_SIZE
from farmcam.sim.coats import Coat, near_twin
from farmcam.sim.noise import Array, Rng
from farmcam.training.loop import Progress, Schedule, mixed_precision
from farmcam.training.shipped.animals import any_coat, barely_marked
from farmcam.training.shipped.coat_nets import CoatNet, PatternNet
from farmcam.training.shipped.photos import Photo
from farmcam.training.shipped.portraits import VIEWS, Studio, cut, random_framing, torso_in
from farmcam.training.shipped.rounds import exported, fit_in_rounds

STEPS = 6200
_FAMILIES = 20  # a batch has this many coats, and two near twins of each
_TEMPERATURE = 0.055
_BARELY_MARKED_SHARE = 0.12


def _level_picture(rng: Rng, studio: Studio, coat: Coat, view: str) -> Array:
    """Levelled only about as well as the torso model levels a real cow."""
    body = studio.random_body(rng, view)
    framing = random_framing(rng, body)
    torso, error = torso_in(framing, body), rng.normal(0, rng.uniform(0.4, 1.5 if studio.harsh else 1.3), 5)
    along = torso.half_length * np.array([np.cos(torso.slope_rad), np.sin(torso.slope_rad)])
    x, y = torso.centre + 0.06 * error[0] * along + 0.03 * error[1] * along[::-1] * (-1, 1)
    guess = replace(
        torso,
        centre=(x, y),
        half_length=torso.half_length * np.exp(0.05 * error[2]),
        half_width=torso.half_width * np.exp(0.08 * error[3]),
        slope_rad=torso.slope_rad + 0.05 * error[4] + np.pi * (view == "back" and torso.forward < 0),
    )
    to_level = np.linalg.inv(guess.level_to_square()) @ framing.to_square
    return cut(rng, studio.portrait(rng, body, coat), framing, to_level, LEVEL_SIZE)


def _any_way_round(rng: Rng, view: str, pictures: Array) -> Array:
    """The embedder reads a back both ways round."""
    return pictures[..., ::-1, ::-1, :] if view == "back" and rng.random() < 0.5 else pictures


def _family(rng: Rng, harsh: bool) -> list[Coat]:
    """Three coats that are easily mistaken for each other."""
    if harsh and rng.random() < _BARELY_MARKED_SHARE:
        white = rng.random() < 0.45
        return [barely_marked(rng, white) for _ in range(3)]
    coat = any_coat(rng)
    return [coat, near_twin(rng, coat), near_twin(rng, coat)]


def _pairs(rng: Rng, studio: Studio) -> Array:
    """Pictures 2i and 2i + 1 are of one coat. A batch keeps to one view, as a gallery does."""
    view = VIEWS[rng.choice(3, p=(0.72, 0.14, 0.14))]
    families = []
    for _ in range(_FAMILIES):
        coats = _family(rng, studio.harsh)
        pictures = np.stack([_level_picture(rng, studio, coat, view) for coat in coats for _ in range(2)])
        families.append(_any_way_round(rng, view, pictures) if studio.harsh else pictures)
    return np.concatenate(families)


@torch.no_grad()
def _with_cohort(pattern: PatternNet, studio: Studio, seed: int) -> CoatNet:
    net, rng = CoatNet(pattern).cpu().eval(), np.random.default_rng((seed, 5))
    for rows in torch.split(net.cohort.weight, 60):
        views = rng.choice(VIEWS, len(rows), p=(0.6, 0.2, 0.2))
        pictures = [
            _any_way_round(rng, view, _level_picture(rng, studio, any_coat(rng), view)) for view in views
        ]
        rows.copy_(pattern(torch.from_numpy(np.stack(pictures))))
    return net


def train(photos: list[Photo], folder: Path, steps: int, seed: int, device: str, progress: Progress) -> Path:
    torch.manual_seed(seed)
    net = PatternNet()
    net.backbone.load_pretrained()

    def loss(studio: Studio, step: int) -> dict[str, Tensor]:
        pictures = torch.from_numpy(_pairs(np.random.default_rng((seed, 2, step)), studio)).to(device)
        with mixed_precision(device):
            vectors = net(pictures)
        logits = (vectors @ vectors.T / _TEMPERATURE).fill_diagonal_(-1e4)
        return {"contrast": functional.cross_entropy(logits, torch.arange(len(logits), device=device) ^ 1)}

    schedule = Schedule(steps=steps, seed=seed, device=device)
    pattern, studio = fit_in_rounds(net, loss, photos, folder, schedule, progress)
    average = _with_cohort(pattern, studio, seed)
    pictures = _pairs(np.random.default_rng(seed), studio)
    return exported(average, pictures, folder, "coat", "vectors", schedule)
