"""`farmcam evaluate`: how well a detector finds and names cows in labelled pictures."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from farmcam.cli.herd_evaluation import herd
from farmcam.cli.options import JsonOption
from farmcam.cli.output import note
from farmcam.cli.progress import progress
from farmcam.cli.training_options import need_train_extra, print_figures

_SHIPPED = "shipped"


class _BoxesByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        is_bare = args and args[0] not in (*self.commands, "--help")
        return super().parse_args(ctx, ["boxes", *args] if is_bare else args)


app = typer.Typer(
    name="evaluate",
    cls=_BoxesByDefault,
    no_args_is_help=True,
    help="Measure a model. `farmcam evaluate MODEL DATASET` is short for `evaluate boxes`.",
)


@app.command()
def boxes(
    model: Annotated[Path, typer.Argument(help=f"A run folder, weights, an ONNX model, or `{_SHIPPED}`.")],
    dataset: Annotated[
        Path | None, typer.Argument(help="A labelled set. Default: the pictures held out in training.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Also write the PR curve, confusion matrix and pictures of the misses."
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """A detector's precision, recall, AP, size and latency: in all, then by kind of coat."""
    need_train_extra("pycocotools", "matplotlib")
    from farmcam.recognition.detector import Detector
    from farmcam.training.evaluation import detector_at, evaluate, is_weights, pictures_to_score

    if is_weights(model):
        need_train_extra()
    detector = Detector() if str(model) == _SHIPPED and not model.exists() else detector_at(model)
    labelled, which = pictures_to_score(detector.model.metadata["provenance"], dataset)
    note(f"Scoring {len(labelled.pictures):,} pictures: {which}.")
    evaluation = evaluate(detector, labelled, progress)
    columns = (
        "coat",
        "boxes",
        "precision",
        "recall",
        "ap50",
        "ap50_95",
        "parameters",
        "gflops",
        "latency_ms",
    )
    print_figures([evaluation.summary(), *evaluation.by_coat()], columns, as_json)
    if out:
        evaluation.write_report(out)


app.command()(herd)
