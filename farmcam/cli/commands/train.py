"""`farmcam train`, `prune`, `export` and `ablate`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from farmcam.cli.options import JsonOption
from farmcam.cli.output import print_rows
from farmcam.cli.progress import progress
from farmcam.cli.training_options import (
    DatasetArgument,
    DeviceOption,
    SeedOption,
    SplitOption,
    SwitchOption,
    ValidShareOption,
    WeightsArgument,
    need_train_extra,
    print_figures,
    switches_in,
)
from farmcam.errors import FarmcamError

app = typer.Typer()

RunFolderOption = Annotated[
    Path, typer.Option("--out", metavar="DIR", help="The run folder. The same command again resumes it.")
]
MovedDatasetOption = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The labelled set, if not where it was in training.")
]
OptimiserOption = Literal["adamw", "sgd"]
RateOption = Annotated[float | None, typer.Option(help="Default: 0.002, or for SGD 0.01 x batch / 64.")]
_FIGURES = ("precision", "recall", "ap50", "ap50_95")
_COSTS = ("parameters", "gflops", "latency_ms")


@app.command()
def train(
    dataset: DatasetArgument,
    out: RunFolderOption,
    arch: Annotated[str, typer.Option(help="One of those that `farmcam model list` shows.")] = "farmcam-s",
    switch: SwitchOption = None,
    one_class: Annotated[bool, typer.Option("--one-class", help="Find cows without naming them.")] = False,
    split: SplitOption = "auto",
    valid_share: ValidShareOption = 0.2,
    long_side: Annotated[int, typer.Option(help="Pictures are letterboxed to this many pixels.")] = 640,
    epochs: float = 100,
    batch: int = 16,
    optimiser: OptimiserOption = "adamw",
    rate: RateOption = None,
    augment: Annotated[
        str | None,
        typer.Option(
            metavar="LIST",
            help="none, or some of brightness, contrast, rotation, flip, affine, shear, hsv, crop, mosaic "
            "and mixup, with commas between. By default, identities are never flipped.",
        ),
    ] = None,
    start_from: Annotated[
        Path | None, typer.Option(metavar="RUN", help="Transfer from these weights.")
    ] = None,
    freeze: Annotated[int, typer.Option(help="How many of the backbone's five stages stay as they are.")] = 0,
    seed: SeedOption = 0,
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Train a detector on labelled pictures. With a class for each cow, it learns to name them."""
    need_train_extra()
    from farmcam.training.recipe import Recipe

    recipe = Recipe.of(
        dataset=dataset,
        architecture=arch,
        switches=switches_in(switch),
        one_class=one_class,
        split=split,
        valid_share=valid_share,
        long_side=long_side,
        epochs=epochs,
        batch=batch,
        optimiser=optimiser,
        rate=rate,
        augment=None
        if augment is None
        else [name for name in augment.replace(",", " ").split() if name != "none"],
        start_from=start_from,
        freeze=freeze,
        seed=seed,
    )
    from farmcam.training.runs import run

    print_figures([run(recipe, out, device, progress)], ("weights", *_FIGURES), as_json)


@app.command()
def prune(
    weights: WeightsArgument,
    out: RunFolderOption,
    strategy: Literal["greedy", "independent"] = "greedy",
    parameters: Annotated[float, typer.Option(help="Remove at least this share of the parameters.")] = 0.525,
    flops: Annotated[float, typer.Option(help="Remove at least this share of the FLOPs.")] = 0.532,
    stage_ratios: Annotated[
        tuple[float, float, float, float, float] | None,
        typer.Option(help="Instead, the share of filters to remove at strides 2, 4, 8, 16 and 32."),
    ] = None,
    epochs: Annotated[
        float | None, typer.Option(help="Of retraining. Default: a quarter of the first.")
    ] = None,
    rate: float = 1e-3,
    dataset: MovedDatasetOption = None,
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Remove a trained detector's weakest filters, retrain it, and compare it with the original."""
    need_train_extra()
    from farmcam.training.ablations import compared, pruning_recipe
    from farmcam.training.runs import recipe_of, run

    pruning = {"strategy": strategy, "parameters": parameters, "flops": flops, "stage_ratios": stage_ratios}
    trained, data = recipe_of(weights, dataset)
    run(pruning_recipe(trained, weights, pruning, epochs, rate), out, device, progress)
    columns = ("model", *_FIGURES, *_COSTS, "parameters_removed", "flops_removed", "speed_up")
    print_figures(compared([weights, out], data.valid, progress), columns, as_json)


@app.command()
def export(
    weights: WeightsArgument,
    model: Annotated[Path, typer.Argument(metavar="MODEL.onnx", help="The file to write.")],
    int8: Annotated[bool, typer.Option("--int8", help="Quantise, calibrating on training pictures.")] = False,
    half: Annotated[bool, typer.Option("--half", help="Store weights as float16: half the file.")] = False,
    largest_drop: Annotated[float, typer.Option(min=0, help="The points of AP50 that int8 may cost.")] = 1.0,
    score_threshold: Annotated[
        float | None, typer.Option(min=0.01, max=0.99, help="Default: the best on the validation pictures.")
    ] = None,
    dataset: MovedDatasetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a trained detector as the ONNX file that a station's `detector` setting names."""
    need_train_extra()
    if model.suffix != ".onnx":
        raise FarmcamError(f"{model}: the model's name must end in .onnx")
    if int8 and half:
        raise FarmcamError("choose one of --int8 and --half")
    from farmcam.training.onnx_export import export_detector
    from farmcam.training.weights import load_detector

    net, card = load_detector(weights)
    card.score_threshold = score_threshold or card.score_threshold
    if int8:
        need_train_extra("nncf", "onnxruntime")
        from farmcam.training.int8 import export_int8
        from farmcam.training.runs import recipe_of

        checks = export_int8(net, card, model, recipe_of(weights, dataset)[1], largest_drop / 100, progress)
    else:
        checks = {"disagreement": export_detector(net, card, model, half=half)}
    shown = checks if as_json else {key: f"{value:.3g}" for key, value in checks.items()}
    print_rows([{"model": model, "bytes": model.stat().st_size, **shown}], as_json=as_json)


@app.command()
def ablate(
    table: Annotated[Literal["a4", "a5", "b4"], typer.Argument(help="The paper and its table.")],
    dataset: DatasetArgument,
    out: RunFolderOption,
    scale: Annotated[
        Literal["smoke", "reduced", "full"], typer.Option(help="The width, input size and epochs.")
    ] = "reduced",
    epochs: Annotated[float | None, typer.Option(help="Instead of the scale's.")] = None,
    long_side: Annotated[int | None, typer.Option(help="Instead of the scale's.")] = None,
    optimiser: OptimiserOption = "adamw",
    rate: RateOption = None,
    pretrain: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH", help="For b4's transfer rows: weights, or a labelled set to train them on."
        ),
    ] = None,
    row: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this row. May be repeated.")
    ] = None,
    split: SplitOption = "auto",
    seed: SeedOption = 0,
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Train and measure each row of paper A's Table 4 or 5, or paper B's Table 4."""
    need_train_extra()
    from farmcam.training import ablations
    from farmcam.training.recipe import Recipe

    options = {"epochs": epochs, "long_side": long_side, "optimiser": optimiser, "rate": rate}
    given = {key: value for key, value in options.items() if value is not None}
    base = Recipe.of(
        dataset=dataset, architecture="yolov5s", split=split, seed=seed, **(ablations.SCALES[scale] | given)
    )
    rows = ablations.ablate(table, base, out, pretrain=pretrain, only=row or (), device=device, bar=progress)
    print_figures(rows, ("model", *_FIGURES, *_COSTS, "paper_map"), as_json)
