"""Exports a detector with 8-bit convolutions, through NNCF's post-training quantisation."""

import contextlib
import copy
import io
import logging
import tempfile
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray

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
    traced,
)
from farmcam.training.progress import Bar, no_bar
from farmcam.training.weights import Card

CALIBRATION_PICTURES = 128
_TRUNK = ("/backbone/stages", "/neck/", "/head/")


def export_int8(
    net: DetectorNet, card: Card, path: Path, data: Split, largest_drop: float, bar: Bar = no_bar
) -> dict[str, float]:
    """Calibrate on training pictures, and write the file only if validation AP50 falls by little enough."""
    chosen = np.random.default_rng(0).permutation(len(data.train.pictures))[:CALIBRATION_PICTURES]
    pictures = [
        letterbox(read_photo(data.train.pictures[index].path, card.long_side).bgr, card.long_side)[0][None]
        for index in chosen
    ]
    content = quantised(net, card, pictures)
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


def quantised(net: DetectorNet, card: Card, pictures: list[NDArray[np.uint8]]) -> bytes:
    silence_telemetry()
    import nncf

    nncf.set_log_level(logging.ERROR)
    graph = traced(copy.deepcopy(net).cpu().eval(), pictures[0], DETECTOR_OUTPUTS, any_size=True)
    # Attention, the last convolutions and the decoding are cheap, and 256 levels are too few for them.
    exact = [
        node.name for node in graph.graph.node if not node.name.startswith(_TRUNK) or "_output" in node.name
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        graph = nncf.quantize(
            graph,
            nncf.Dataset([{INPUT: picture} for picture in pictures]),
            preset=nncf.QuantizationPreset.MIXED,
            subset_size=len(pictures),
            ignored_scope=nncf.IgnoredScope(names=exact, validate=False),
            # Chips without VNNI overflow on 8-bit weights, and the file may be run on one.
            advanced_parameters=nncf.AdvancedQuantizationParameters(overflow_fix=nncf.OverflowFix.ENABLE),
        )
    _unsign_activations(graph)
    return described(graph, "detector", DETECTOR_OUTPUTS, detector_metadata(net, card) | {"int8": True})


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
