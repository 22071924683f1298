"""The papers' ablation tables as lists of runs. Each finished row is kept, so a table can be resumed."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from farmcam.errors import FarmcamError
from farmcam.files import write_durably
from farmcam.training.datasets.labelled import LabelledSet
from farmcam.training.evaluation import detector_at, evaluate, latencies_ms, pictures_to_score
from farmcam.training.progress import Bar, no_bar
from farmcam.training.recipe import Pruning, Recipe
from farmcam.training.runs import run
from farmcam.training.weights import BEST

Table = Literal["a4", "a5", "b4"]
Scale = Literal["smoke", "reduced", "full"]

# Smoke only shows that every row runs. Full is the published width and input, for paper A's 100 epochs.
SCALES: dict[Scale, dict[str, Any]] = {
    "smoke": {"switches": {"width": 0.125}, "long_side": 128, "epochs": 1, "batch": 8},
    "reduced": {"switches": {"width": 0.25}, "long_side": 192, "epochs": 40, "batch": 16},
    "full": {"switches": {}, "long_side": 640, "epochs": 100, "batch": 32},
}
RETRAINING_SHARE = 0.25  # Of the first training's epochs, as Li et al. advise.
RETRAINING_RATE = 1e-3
_RESULT = "result.json"


@dataclass(frozen=True)
class Variant:
    """A row. `paper_map` is the paper's own figure, in percent, where it has that row."""

    name: str
    architecture: str
    paper_map: float | None
    switches: dict[str, Any] = field(default_factory=dict)
    transfer: bool = False
    pruning: Pruning | None = None


def _yolox(letters: str, paper_map: float) -> Variant:
    parts = {
        "k": ("kmeans_priors", True),
        "e": ("box_loss", "focal-eiou"),
        "c": ("cbam", True),
        "b": ("bifpn", True),
    }
    switches = dict(switch for letter, switch in parts.items() if letter in letters)
    return Variant(f"yolox-s-{letters}".rstrip("-"), "yolox-s", paper_map, switches, "t" in letters)


TABLES: dict[Table, tuple[Variant, ...]] = {
    "a4": (
        Variant("yolov5s", "yolov5s", 94.8),
        Variant("yolov5s-mca", "yolov5s", 96.4, {"mca": True}),
        Variant("yolov5s-simam", "yolov5s", 95.7, {"simam": True}),
        Variant("yolov5s-msr-att", "msr-yolov5", 96.9, {"box_loss": "ciou"}),
        Variant("yolov5s-mpdiou", "yolov5s", None, {"box_loss": "mpdiou"}),
        Variant("msr-yolov5", "msr-yolov5", 97.6),
    ),
    "a5": (
        Variant("msr-yolov5", "msr-yolov5", 95.8),
        Variant("msr-yolov5-greedy", "msr-yolov5", 94.5, pruning=Pruning(strategy="greedy")),
        Variant("msr-yolov5-independent", "msr-yolov5", None, pruning=Pruning(strategy="independent")),
    ),
    "b4": (
        _yolox("", 82.56),
        _yolox("t", 85.12),
        _yolox("k", 87.72),
        _yolox("e", 87.32),
        _yolox("c", 84.68),
        _yolox("b", 83.76),
        _yolox("tk", 91.26),
        _yolox("tke", 94.21),
        _yolox("tkec", 95.46),
        _yolox("tkecb", 97.87),
    ),
}


def pruning_recipe(
    trained: Recipe,
    weights: Path,
    pruning: Pruning | dict[str, Any],
    epochs: float | None = None,
    rate: float = RETRAINING_RATE,
) -> Recipe:
    """Prunes `weights`, which `trained` made, and retrains them on the same split."""
    epochs = trained.epochs * RETRAINING_SHARE if epochs is None else epochs
    return trained.changed(start_from=weights, pruning=pruning, epochs=epochs, rate=rate, freeze=0)


def pretrained(base: Recipe, source: Path, folder: Path, device: str = "auto", bar: Bar = no_bar) -> Path:
    """Weights to transfer: `source` itself, or if that is a labelled set, a one-class YOLOX trained on it."""
    if not source.is_dir() or (source / BEST).exists():
        return source
    recipe = base.changed(
        architecture="yolox-s", dataset=source, one_class=True, split="random", valid_share=0.05
    )
    run(recipe, folder, device, bar)
    return folder


def ablate(
    table: Table,
    base: Recipe,
    folder: Path,
    *,
    pretrain: Path | None = None,
    only: Collection[str] = (),
    device: str = "auto",
    bar: Bar = no_bar,
) -> Iterator[dict[str, Any]]:
    """Each row's figures, as it finishes. `pretrain` is weights to transfer, or a set to train them on."""
    names = [variant.name for variant in TABLES[table]]
    if unknown := [name for name in only if name not in names]:
        raise FarmcamError(f"table {table} has no row {unknown[0]!r}; choose from {', '.join(names)}")
    variants = [variant for variant in TABLES[table] if not only or variant.name in only]
    weights = None
    if any(variant.transfer for variant in variants):
        if pretrain is None:
            raise FarmcamError(
                "the transfer rows need --pretrain: weights, or a labelled set to train them on"
            )
        weights = pretrained(base, pretrain, folder / "pretrained", device, bar)

    for variant in variants:
        recipe = base.changed(
            architecture=variant.architecture,
            switches=base.switches | variant.switches,
            start_from=weights if variant.transfer else None,
        )
        if variant.pruning:
            run(recipe, folder / variant.architecture, device, bar)
            recipe = pruning_recipe(recipe, folder / variant.architecture, variant.pruning)
        run(recipe, folder / variant.name, device, bar)
        yield {"model": variant.name, **_measured(folder / variant.name, bar), "paper_map": variant.paper_map}


def compared(models: Sequence[Path], labelled: LabelledSet, bar: Bar = no_bar) -> list[dict[str, Any]]:
    """Each model's figures, with what it saves over the first."""
    detectors = list(map(detector_at, models))
    rows = [
        {"model": model, **evaluate(detector, labelled, bar).summary(), "latency_ms": latency_ms}
        for model, detector, latency_ms in zip(
            models, detectors, latencies_ms(detectors, labelled), strict=True
        )
    ]
    for row in rows:
        row["parameters_removed"] = 1 - row["parameters"] / rows[0]["parameters"]
        row["flops_removed"] = 1 - row["gflops"] / rows[0]["gflops"]
        row["speed_up"] = rows[0]["latency_ms"] / row["latency_ms"]
    return rows


def _measured(folder: Path, bar: Bar) -> dict[str, Any]:
    path = folder / _RESULT
    if not path.exists() or path.stat().st_mtime < (folder / BEST).stat().st_mtime:
        detector = detector_at(folder)
        evaluation = evaluate(
            detector, pictures_to_score(detector.model.metadata["provenance"], None)[0], bar
        )
        write_durably(path, json.dumps(evaluation.summary()).encode())
    figures: dict[str, Any] = json.loads(path.read_bytes())
    del figures["coat"]
    return figures
