"""A training on a labelled set, from its recipe to its run folder."""

import csv
import hashlib
import json
import logging
import math
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch

from farmcam.errors import FarmcamError
from farmcam.files import LockHeld, locked, names_in, write_durably
from farmcam.pictures import read_photo
from farmcam.recognition.detections import Detections
from farmcam.recognition.detector import chosen, letterbox
from farmcam.training.augment import AugmentedSamples, canvas_for
from farmcam.training.datasets.labelled import LabelledSet
from farmcam.training.datasets.splits import Split
from farmcam.training.detector_training import train_detector
from farmcam.training.loop import CHECKPOINT, CURVES, Row, Schedule
from farmcam.training.nets.detector_net import DetectorNet
from farmcam.training.nets.mobilenet import PRETRAINED
from farmcam.training.plots import plot_curves
from farmcam.training.priors import size_priors
from farmcam.training.progress import Bar, no_bar
from farmcam.training.pruning import pruned, ratios_for
from farmcam.training.recipe import Recipe
from farmcam.training.scoring import LOWEST_SCORE, score_boxes
from farmcam.training.weights import BEST, Card, load_detector, save_detector, transfer, weights_path

SETTINGS = "settings.json"
SPLIT = "split.json"
# The last steps see no Mosaic or MixUp, since no camera does.
_CLOSING_SHARE = 0.1
_MOST_SCORINGS = 20
_IMAGENET_RATE_SHARE = 0.3

log = logging.getLogger(__name__)


def run(recipe: Recipe, folder: Path, device: str = "auto", bar: Bar = no_bar) -> dict[str, Any]:
    """Train, or carry on with the run in `folder`. Returns the best weights' validation figures."""
    device = _usable(device)
    data = recipe.data()
    _check_cows_are_taught(recipe, data)
    canvas_wh = canvas_for(data.train, recipe.long_side)
    augmentations = recipe.augmentations(data.train.names_cows)
    provenance = {
        "recipe": recipe.model_dump(mode="json"),
        "labels_hash": data.labels_hash(recipe.dataset),
        "started_from": _origin(recipe),
        "augmentations": list(augmentations),
        "split_by": data.by,
    }
    _refuse_other_run(folder, provenance)
    net = _starting_net(recipe, data.train, canvas_wh)
    card = Card(
        long_side=recipe.long_side,
        input_wh=canvas_wh,
        provenance=provenance | {"farmcam": version("farmcam"), "torch": str(torch.__version__)},
    )

    def score(average: DetectorNet) -> Row:
        scores = score_boxes(data.valid, _detected(average, data.valid, card))
        figures = scores.figures(scores.best_threshold)
        # AP50 alone soon stops telling checkpoints apart, so the stricter figure chooses.
        return {"ap50_95": figures["ap50_95"], **figures, "score_threshold": scores.best_threshold}

    steps = math.ceil(recipe.epochs * len(data.train.pictures) / recipe.batch)
    closing_step = round(steps * (1 - _CLOSING_SHARE))
    source = AugmentedSamples(
        data.train, recipe.long_side, canvas_wh, augmentations, closing_step * recipe.batch
    )
    schedule = Schedule(
        steps=steps,
        rate=recipe.peak_rate,
        optimiser=recipe.optimiser,
        weight_decay=5e-4 if recipe.optimiser == "sgd" else Schedule.weight_decay,
        backbone_share=_IMAGENET_RATE_SHARE if net.architecture.family == "farmcam" else 1.0,
        seed=recipe.seed,
        score_every=max(
            math.ceil(steps / _MOST_SCORINGS), math.ceil(len(data.train.pictures) / recipe.batch), 20
        ),
        device=device,
    )
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with locked(folder):
            write_durably(folder / SETTINGS, json.dumps(provenance, indent=1).encode())
            write_durably(folder / SPLIT, json.dumps(data.file_names(recipe.dataset), indent=1).encode())
            if not steps:
                save_detector(net, card, folder / BEST)
                return {"weights": folder / BEST, "step": 0, **score(net.to(device).eval())}
            train_detector(
                net,
                source,
                schedule,
                folder,
                card,
                batch=recipe.batch,
                closing_step=closing_step,
                score=score,
                progress=lambda remaining: bar(remaining, f"Training {folder.name}"),
            )
    except LockHeld:
        raise FarmcamError(f"{folder}: another training is running there") from None
    plot_curves(folder / CURVES, folder / "curves.png")
    return {"weights": folder / BEST, **_best_row(folder)}


def recipe_of(weights: Path, dataset: Path | None = None) -> tuple[Recipe, Split]:
    """The recipe that made some weights, on `dataset` if its own has moved; and the split that it made."""
    provenance = load_detector(weights)[1].provenance
    recipe = Recipe.in_provenance(provenance)
    if recipe is None:
        raise FarmcamError(f"{weights}: not from `farmcam train`, so its labelled set is not known")
    recipe = recipe.changed(dataset=dataset or recipe.dataset)
    return recipe, recipe.data_as_trained(provenance)


def _check_cows_are_taught(recipe: Recipe, data: Split) -> None:
    """A cow whose pictures are all held out, as with one clip of each, is never learnt."""
    if untaught := sorted(data.valid.boxed_names - data.train.boxed_names):
        message = (
            f"{recipe.dataset}: the split by {data.by} leaves no training picture of "
            f"{', '.join(untaught[:5])}{' and others' if untaught[5:] else ''}; "
            + (
                "label more of them"
                if data.by == "random"
                else "label them on two days, or pass --split random"
            )
        )
        if 2 * len(untaught) > len(data.valid.boxed_names):
            raise FarmcamError(message)
        log.warning("%s", message)


def _usable(device: str) -> str:
    cuda = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if device == "auto":
        return "cuda" if cuda else "cpu"
    if device not in (usable := ["cpu", *(["cuda"] if cuda else []), *cuda]):
        raise FarmcamError(f"--device: there is no {device} here; choose from {', '.join(usable)}")
    return device


def _starting_net(recipe: Recipe, train: LabelledSet, canvas_wh: tuple[int, int]) -> DetectorNet:
    given = load_detector(recipe.start_from)[0] if recipe.start_from else None
    if given and (pruning := recipe.pruning):
        if given.class_names != train.class_names:
            raise FarmcamError(f"{recipe.dataset}: its classes are not those of {recipe.start_from}")
        ratios = pruning.stage_ratios or ratios_for(given, canvas_wh, pruning.parameters, pruning.flops)
        net = pruned(given, ratios, pruning.strategy)
    else:
        net = DetectorNet.fresh(recipe.built(), train.class_names, recipe.seed, pretrained=given is None)
        if net.architecture.kmeans_priors:
            scaled = [picture.xyxy / max(picture.width, picture.height) for picture in train.pictures]
            xyxy = (np.concatenate(scaled) * recipe.long_side).astype(np.float32)
            priors = size_priors(xyxy[:, 2:] - xyxy[:, :2], net.head.priors.numel() // 2, recipe.seed)
            net.head.priors.copy_(torch.from_numpy(priors).view_as(net.head.priors))
        if given:
            try:
                transfer(given, net)
            except FarmcamError as error:
                raise FarmcamError(f"{recipe.start_from}: {error}") from None
    net.freeze(recipe.freeze)
    return net


@torch.no_grad()
def _detected(net: DetectorNet, labelled: LabelledSet, card: Card) -> list[Detections]:
    found = []
    for picture in labelled.pictures:
        bgr = read_photo(picture.path, card.long_side).bgr
        padded, scale_xy = letterbox(bgr, card.long_side)
        boxes, scores = net(torch.from_numpy(padded[None]).to(net.head.priors.device))
        size = (picture.width, picture.height)
        xyxy = boxes[0].cpu().numpy() / np.tile(scale_xy * bgr.shape[1::-1] / size, 2)
        found.append(chosen(xyxy, scores[0].cpu().numpy(), size, LOWEST_SCORE, card.iou_threshold))
    return found


def _origin(recipe: Recipe) -> str:
    if recipe.start_from:
        return (
            f"weights with SHA-256 {hashlib.sha256(weights_path(recipe.start_from).read_bytes()).hexdigest()}"
        )
    return PRETRAINED if recipe.built().family == "farmcam" else "random weights"


def _refuse_other_run(folder: Path, provenance: dict[str, Any]) -> None:
    """A run goes on only as it began, and a folder that holds anything else is left alone."""
    if not names_in(folder):
        return
    try:
        saved = json.loads((folder / SETTINGS).read_bytes())
        before = saved["recipe"] | saved
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        raise FarmcamError(f"{folder}: is not empty, and is not a run folder; name another") from None
    now = provenance["recipe"] | provenance
    changed = [key for key in now if key != "recipe" and before.get(key) != now[key]]
    if changed and ((folder / CHECKPOINT).exists() or (folder / BEST).exists()):
        raise FarmcamError(
            f"{folder}: holds a run whose {changed[0]} was {before.get(changed[0])}, not {now[changed[0]]}; "
            "repeat its settings to resume it, or name another folder"
        )


def _best_row(folder: Path) -> dict[str, float]:
    step = load_detector(folder)[1].provenance["step"]
    rows = csv.DictReader((folder / CURVES).read_text().splitlines())
    best = next(row for row in rows if float(row["step"]) == step)
    return {"step": step} | {
        key: float(best[key]) for key in ("ap50", "ap50_95", "precision", "recall", "score_threshold")
    }
