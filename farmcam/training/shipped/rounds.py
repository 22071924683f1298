"""What the torso and coat recipes share: a round of mild pictures, one of harsh ones, and the export."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from torch import Tensor, nn

from farmcam.files import write_durably
from farmcam.sim.noise import Array
from farmcam.training.int8 import quantised
from farmcam.training.loop import Model, Progress, Schedule, fit
from farmcam.training.nets.resnet import PRETRAINED
from farmcam.training.shipped.photos import Photo
from farmcam.training.shipped.portraits import Studio

_MOST_MILD_STEPS = 3000
_MILD_RATE, _HARSH_RATE = 3e-3, 2e-3


def fit_in_rounds(
    net: Model,
    loss: Callable[[Studio, int], Mapping[str, Tensor]],
    photos: list[Photo],
    folder: Path,
    schedule: Schedule,
    progress: Progress,
) -> tuple[Model, Studio]:
    """The averaged net, and the harsh studio. The steps that `loss` gets count on through both rounds."""

    @cache  # A finished round needs none, and one takes a minute to fill.
    def studio(steps: range) -> Studio:
        return Studio(schedule.seed, photos, min(4000, 2 * len(steps) + 20), harsh=steps is harsh)

    def fit_round(name: str, steps: range, rate: float) -> Model:
        of_round = replace(schedule, steps=len(steps), rate=rate, final_share=0.01)
        (folder / name).mkdir(exist_ok=True)
        return fit(
            net, lambda step: loss(studio(steps), steps[step]), of_round, folder / name, progress=progress
        )

    mild = range(min(_MOST_MILD_STEPS, schedule.steps * 3 // 5))
    harsh = range(len(mild), schedule.steps)
    fit_round("mild", mild, _MILD_RATE)
    return fit_round("harsh", harsh, _HARSH_RATE), studio(harsh)


def exported(
    net: nn.Module, pictures: Iterable[Array], folder: Path, kind: str, output: str, schedule: Schedule
) -> Path:
    provenance = {"backbone": PRETRAINED, "data": "simulator", "steps": schedule.steps, "seed": schedule.seed}
    path = folder / f"{kind}.onnx"
    write_durably(path, quantised(net, pictures, kind, [output], {"provenance": provenance}))
    return path
