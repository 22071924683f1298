"""`farmcam train-shipped`: make one of the models that come with farmcam again."""

import importlib
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from farmcam.cli.progress import progress
from farmcam.cli.training_options import need_train_extra

app = typer.Typer()


class Shipped(StrEnum):
    DETECTOR = "detector"
    TORSO = "torso"
    COAT = "coat"


@app.command()
def train_shipped(
    model: Shipped,
    photos: Annotated[Path, typer.Option(metavar="DIR", help="COCO's cow photos, as images/ and labels/.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The run folder. A killed run resumes from it.")],
    steps: Annotated[
        int | None, typer.Option(min=1, help="Default: as many as the shipped file had.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    device: Annotated[str, typer.Option(help="cpu or cuda.")] = "cpu",
) -> None:
    """Train one of the three shipped models from its recipe."""
    need_train_extra()
    from farmcam.training.shipped.photos import read_photos

    recipe = importlib.import_module(f"farmcam.training.shipped.{model}_recipe")
    pictures = read_photos(photos)
    out.mkdir(parents=True, exist_ok=True)
    print(
        recipe.train(pictures, out, steps or recipe.STEPS, seed, device, lambda steps: progress(steps, model))
    )
