"""Options and printing shared by the commands that train and measure detectors."""

from collections.abc import Iterable, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from farmcam.cli.output import print_json, print_rows
from farmcam.errors import FarmcamError

_TRAIN_EXTRA = (
    "torch",
    "safetensors",
    "onnx",
    "pycocotools",
    "matplotlib",
    "torch_pruning",
    "huggingface_hub",
)
_PERCENTAGES = {"ap50", "ap50_95", "precision", "recall"}

DatasetArgument = Annotated[
    Path, typer.Argument(metavar="DATASET", help="A folder of pictures with YOLO, VOC or COCO labels.")
]
WeightsArgument = Annotated[
    Path, typer.Argument(metavar="RUN", help="A run folder, or a .safetensors file from one.")
]
SwitchOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="SWITCH=VALUE", help="Change one part, as in cbam=true. May be repeated."),
]
SplitOption = Annotated[
    Literal["auto", "day", "sequence", "random"],
    typer.Option(help="What to hold out. Auto: the valid folder, else the last days, else whole sequences."),
]
ValidShareOption = Annotated[float, typer.Option(help="The share of pictures to hold out.")]
SeedOption = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
DeviceOption = Annotated[str, typer.Option(help="cpu, cuda or cuda:N. Auto takes CUDA if it is there.")]


def need_train_extra(*modules: str) -> None:
    """Say in one line that the extra is missing. With no `modules`, those that every training needs."""
    for module in modules or _TRAIN_EXTRA:
        if find_spec(module) is None:
            raise FarmcamError(f"this command needs {module}: pip install 'farmcam[train]'")


def switches_in(settings: Iterable[str] | None) -> dict[str, str]:
    switches = {}
    for setting in settings or ():
        switch, equals, value = setting.partition("=")
        if not equals:
            raise FarmcamError(f"--set {setting}: write it as SWITCH=VALUE, as in cbam=true")
        switches[switch.strip().replace("-", "_")] = value.strip()
    return switches


def print_figures(rows: Iterable[Mapping[str, Any]], columns: Sequence[str], as_json: bool) -> None:
    """JSON has shares from 0 to 1, each row as it comes. The table has percentages, as the papers do."""
    if as_json:
        for row in rows:
            print_json(row)
        return
    headings = {column: f"{column} %" if column in _PERCENTAGES else column for column in columns}
    print_rows(
        {
            heading: 100 * row[key] if key in _PERCENTAGES else row.get(key)
            for key, heading in headings.items()
        }
        for row in rows
    )
