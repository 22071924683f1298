"""`farmcam model`: the architectures, and what a model file holds."""

from pathlib import Path
from typing import Annotated, Any

import typer

from farmcam.cli.options import JsonOption
from farmcam.cli.output import print_rows
from farmcam.cli.training_options import SwitchOption, need_train_extra, switches_in
from farmcam.errors import FarmcamError

app = typer.Typer(
    name="model", help="Describe the detector architectures and model files.", no_args_is_help=True
)


@app.command("list")
def list_architectures(as_json: JsonOption = False) -> None:
    """The architectures, and the switches that each sets."""
    from farmcam.training.architectures import ARCHITECTURES

    rows = []
    for name, architecture in ARCHITECTURES.items():
        switches = architecture.model_dump(exclude={"family"}, exclude_defaults=not as_json)
        text = " ".join(f"{switch}={value}".lower() for switch, value in switches.items())
        rows.append({"arch": name, "switches": switches if as_json else text})
    print_rows(rows, as_json=as_json)


@app.command()
def info(
    arch: Annotated[str, typer.Argument(help="An architecture's name, or an exported .onnx detector.")],
    classes: Annotated[int, typer.Option(min=1, max=10_000, help="1, or one for each cow.")] = 1,
    switch: SwitchOption = None,
    width: Annotated[int, typer.Option(min=32, max=4096, help="Of the input, before padding.")] = 640,
    height: Annotated[int, typer.Option(min=32, max=4096)] = 640,
    as_json: JsonOption = False,
) -> None:
    """Parameters, with batch normalisation unfolded, and GFLOPs for one picture."""
    from farmcam.recognition.detector import Detector, padded_side
    from farmcam.training.architectures import architecture_named

    row: dict[str, Any]
    if arch.endswith(".onnx"):
        if switch:
            raise FarmcamError("--set is for an architecture, and cannot change a model file")
        detector = Detector(Path(arch))
        row = {"arch": arch, "classes": len(detector.class_names), "version": detector.version}
        row |= {"parameters": None, "gflops": None} | detector.model.metadata
        columns = ["arch", "version", "classes", "parameters", "gflops", "long_side", "score_threshold"]
    else:
        architecture = architecture_named(arch, switches_in(switch))
        need_train_extra("torch", "safetensors")
        from farmcam.training.cost import cost_of
        from farmcam.training.nets.detector_net import DetectorNet

        input_wh = (padded_side(width), padded_side(height))
        cost = cost_of(DetectorNet(architecture, [str(index) for index in range(classes)]), input_wh)
        row = {"arch": arch, "classes": classes, **cost._asdict(), "input": "x".join(map(str, input_wh))}
        columns = list(row)
    print_rows([row], columns, as_json=as_json)
