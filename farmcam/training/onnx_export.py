"""Writes the one model format, and checks the file against the network it came from."""

import copy
import io
import json
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from torch import nn

from farmcam.errors import FarmcamError
from farmcam.files import write_durably
from farmcam.recognition.detector import SIDE_MULTIPLE, padded_side
from farmcam.recognition.model_file import FORMAT, METADATA_KEY, ModelFile
from farmcam.training.cost import cost_of
from farmcam.training.nets.detector_net import DetectorNet
from farmcam.training.weights import Card

INPUT = "pictures"
DETECTOR_OUTPUTS = ("boxes", "scores")
# Of an output's largest value. Float16 weights keep three digits.
_TOLERANCE = {False: 1e-3, True: 5e-2}
_SMALLEST_HALVED = 256


def export_model(
    net: nn.Module,
    pictures: NDArray[np.uint8],
    path: Path,
    *,
    kind: str,
    outputs: Sequence[str],
    metadata: Mapping[str, Any],
    any_size: bool = False,
    half: bool = False,
) -> float:
    """Export a net that takes (batch, height, width, 3) uint8 BGR. Returns its `disagreement` on `pictures`.

    Any batch size will run, and with `any_size` any height and width. `half` stores the weights as float16,
    which halves the file; they still run as float32. A file that disagrees with the net is not written.
    """
    net = copy.deepcopy(net).cpu().eval()
    graph = traced(net, pictures[:1], outputs, any_size)
    if half:
        store_as_half(graph)
    content = described(graph, kind, outputs, metadata)
    error = disagreement(net, loaded(content, kind), pictures)
    if not error <= _TOLERANCE[half]:
        raise FarmcamError(f"{path}: not written, as its outputs would differ from torch's by {error:.2%}")
    write_durably(path, content)
    return error


def export_detector(net: DetectorNet, card: Card, path: Path, *, half: bool = False) -> float:
    return export_model(
        net,
        blotches(padded_side(card.long_side)),
        path,
        kind="detector",
        outputs=DETECTOR_OUTPUTS,
        metadata=detector_metadata(net, card),
        any_size=True,
        half=half,
    )


def detector_metadata(net: DetectorNet, card: Card) -> dict[str, Any]:
    side = padded_side(card.long_side)
    cost = cost_of(net, card.input_wh or (side, side))._asdict()
    return {
        "class_names": net.class_names,
        "architecture": net.architecture.model_dump(),
        **card.model_dump(),
        **cost,
    }


def blotches(side: int) -> NDArray[np.uint8]:
    """Two oblong test pictures, with structure at a scale that a detector responds to."""
    coarse = np.random.default_rng(0).integers(
        0, 256, (2, side // 16, (side + SIDE_MULTIPLE) // 16, 3), np.uint8
    )
    return coarse.repeat(16, 1).repeat(16, 2)


def traced(
    net: nn.Module, pictures: NDArray[np.uint8], outputs: Sequence[str], any_size: bool
) -> onnx.ModelProto:
    axes = {INPUT: {0: "batch", 1: "height", 2: "width"} if any_size else {0: "batch"}}
    content: Any = io.BytesIO()
    with warnings.catch_warnings():
        # The tracer warns of whatever it might get wrong. The comparison with torch finds what it did.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            net,
            (torch.from_numpy(pictures),),
            content,
            input_names=[INPUT],
            output_names=list(outputs),
            dynamic_axes=axes | {name: {0: "batch"} for name in outputs},
            opset_version=17,
            dynamo=False,
        )
    return onnx.load_from_string(content.getvalue())


def described(
    graph: onnx.ModelProto, kind: str, outputs: Sequence[str], metadata: Mapping[str, Any]
) -> bytes:
    description = {**metadata, "format": FORMAT, "kind": kind, "outputs": list(outputs)}
    helper.set_model_props(graph, {METADATA_KEY: json.dumps(description)})
    content: bytes = graph.SerializeToString()
    return content


def loaded(content: bytes, kind: str) -> ModelFile:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        path.write_bytes(content)
        return ModelFile(path, kind)


def disagreement(net: nn.Module, model: ModelFile, pictures: NDArray[np.uint8]) -> float:
    """The largest difference from torch in any output, as a share of that output's largest value."""
    with torch.no_grad():
        expected = net(torch.from_numpy(pictures))
    wanted = [tensor.numpy() for tensor in (expected if isinstance(expected, tuple | list) else [expected])]
    pairs = zip(wanted, model.run(pictures).values(), strict=True)
    return float(
        np.max([np.abs(ours - theirs).max() / max(np.abs(ours).max(), 1e-9) for ours, theirs in pairs])
    )


def store_as_half(graph: onnx.ModelProto) -> None:
    for tensor in graph.graph.initializer:
        values = numpy_helper.to_array(tensor)
        if values.dtype == np.float32 and values.ndim > 1 and values.size >= _SMALLEST_HALVED:
            name = tensor.name
            tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            graph.graph.node.insert(
                0, helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            )
