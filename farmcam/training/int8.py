"""Exports a model with 8-bit convolutions, through NNCF's post-training quantisation."""

import contextlib
import copy
import io
import logging
import re
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from torch import nn

from farmcam.errors import FarmcamError
from farmcam.files import write_durably
from farmcam.pictures import read_photo
from farmcam.recognition.detector import Detector, letterbox
from farmcam.recognition.model_file import silence_telemetry
from farmcam.training.datasets.splits import Split
from farmcam.training.evaluation import evaluate
from farmcam.training.nets.detector_net import DetectorNet
from farmcam.training.onnx_export import (
    DETECTOR_OUTPUTS,
    INPUT,
    described,
    detector_metadata,
    export_detector,
    store_as_half,
    traced,
)
from farmcam.training.progress import Bar, no_bar
from farmcam.training.weights import Card

CALIBRATION_PICTURES = 128
# Attention, the last layers and the decoding are cheap, and 256 levels are too few for them.
_EIGHT_BIT_NODE = re.compile(r"(?!.*_output)(.*/backbone/(stem|MaxPool|stages)|/neck/|/head/levels)")


def export_int8(
    net: DetectorNet, card: Card, path: Path, data: Split, largest_drop: float, bar: Bar = no_bar
) -> dict[str, float]:
    """Calibrate on training pictures, and write the file only if validation AP50 falls by little enough."""
    chosen = np.random.default_rng(0).permutation(len(data.train.pictures))[:CALIBRATION_PICTURES]
    pictures = [
        letterbox(read_photo(data.train.pictures[index].path, card.long_side).bgr, card.long_side)[0]
        for index in chosen
    ]
    content = quantised_detector(net, card, pictures)
    with tempfile.TemporaryDirectory() as folder:
        exact_path, int8_path = Path(folder, "exact.onnx"), Path(folder, "int8.onnx")
        disagreement = export_detector(net, card, exact_path)
        int8_path.write_bytes(content)
        exact, int8 = (
            evaluate(Detector(model), data.valid, bar).summary() for model in (exact_path, int8_path)
        )
    if exact["ap50"] - int8["ap50"] > largest_drop:
        raise FarmcamError(
            f"{path}: not written, as int8 lowers AP50 from {exact['ap50']:.1%} to {int8['ap50']:.1%}; "
            "leave out --int8, or raise --largest-drop"
        )
    write_durably(path, content)
    return {
        "disagreement": disagreement,
        **{f"float32_{key}": exact[key] for key in ("ap50", "latency_ms")},
        **{f"int8_{key}": int8[key] for key in ("ap50", "latency_ms")},
    }


def quantised_detector(net: DetectorNet, card: Card, pictures: Iterable[NDArray[np.uint8]]) -> bytes:
    return quantised(net, pictures, "detector", DETECTOR_OUTPUTS, detector_metadata(net, card))


def quantised(
    net: nn.Module,
    pictures: Iterable[NDArray[np.uint8]],
    kind: str,
    outputs: Sequence[str],
    metadata: Mapping[str, Any],
) -> bytes:
    """The model file, calibrated on `pictures`. The weights that are not 8-bit are stored as float16."""
    silence_telemetry()
    import nncf

    logging.getLogger("nncf").setLevel(logging.ERROR)  # nncf.set_log_level changes handlers as well.
    inputs = [{INPUT: picture[None]} for picture in pictures]
    graph = traced(copy.deepcopy(net).cpu().eval(), inputs[0][INPUT], outputs, any_size=kind == "detector")
    exact = [node.name for node in graph.graph.node if not _EIGHT_BIT_NODE.match(node.name)]
    with contextlib.redirect_stdout(io.StringIO()):
        graph = nncf.quantize(
            graph,
            nncf.Dataset(inputs),
            preset=nncf.QuantizationPreset.MIXED,
            subset_size=len(inputs),
            ignored_scope=nncf.Scope(names=exact, validate=False),
            # Chips without VNNI overflow on 8-bit weights, and the file may be run on one.
            advanced_parameters=nncf.AdvancedQuantizationParameters(overflow_fix=nncf.OverflowFix.ENABLE),
        )
    _unsign_activations(graph)
    store_as_half(graph)
    return described(graph, kind, outputs, {**metadata, "int8": True})


def _unsign_activations(graph: onnx.ModelProto) -> None:
    """The same levels, counted from 0. On AVX2, OpenVINO gets signed ones with a zero point badly wrong."""
    constants = {tensor.name: tensor for tensor in graph.graph.initializer}
    for node in graph.graph.node:
        if node.op_type == "QuantizeLinear" and node.input[0].startswith("/"):
            zero_point = onnx.numpy_helper.to_array(constants[node.input[2]])
            if zero_point.dtype == np.int8 and zero_point.any():
                unsigned = (zero_point.astype(int) + 128).astype(np.uint8)
                constants[node.input[2]].CopyFrom(onnx.numpy_helper.from_array(unsigned, node.input[2]))
    del graph.graph.value_info[:]


def dequantised(model: onnx.ModelProto) -> onnx.ModelProto:
    """The same network in floating point: weights are multiplied out, and activations left unrounded."""
    graph = model.graph
    values = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in list(graph.node):
        if node.op_type == "DequantizeLinear" and node.input[0] in values:
            levels, scale, zero_point = (values[name].astype(np.float32) for name in node.input)
            weight = ((levels.T - zero_point) * scale).T  # A scale for each filter.
            graph.initializer.append(onnx.numpy_helper.from_array(weight, node.output[0]))
            graph.node.remove(node)
        elif node.op_type in ("QuantizeLinear", "DequantizeLinear"):
            node.CopyFrom(onnx.helper.make_node("Identity", node.input[:1], node.output))
    return model
