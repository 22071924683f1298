"""Reads an exported model's weights back into its torch network, so that only one copy need be shipped."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from farmcam.errors import FarmcamError
from farmcam.recognition.model_file import ModelFile
from farmcam.training.int8 import dequantised
from farmcam.training.onnx_export import disagreement, loaded

_TOLERANCE = 1e-3


@torch.no_grad()
def thaw(net: nn.Module, model: ModelFile, pictures: NDArray[np.uint8]) -> None:
    """The export folded each normalisation into its convolution, so those are left as frozen shifts."""
    content = dequantised(onnx.load_from_string(model.path.read_bytes()))
    graph, exact = content.graph, loaded(content.SerializeToString(), model.metadata["kind"])
    values = {
        tensor.name.removesuffix(".half"): torch.tensor(onnx.numpy_helper.to_array(tensor)).float()
        for tensor in graph.initializer
    }
    for node in graph.node:
        if node.op_type == "Identity" and node.input[0] in values:  # Equal tensors are stored once.
            values[node.output[0]] = values[node.input[0]]
    layers, norms = _layers_in_order(net.eval(), pictures[:1])
    nodes = [node for node in graph.node if node.op_type in ("Conv", "Gemm", "MatMul")]
    try:
        net.load_state_dict(values, strict=False)  # What was not folded kept its name.
        for layer, node in zip(layers, nodes, strict=True):
            weight = values[node.input[1]]
            layer.weight.copy_(weight.T if node.op_type == "MatMul" else weight)
            if norm := norms.get(layer):
                norm.reset_parameters()
                norm.weight.fill_((1 + norm.eps) ** 0.5).requires_grad_(False)
                norm.bias.copy_(values[node.input[2]])
    except (KeyError, IndexError, ValueError, RuntimeError):
        raise _mismatch(model.path) from None
    if not disagreement(net, exact, pictures) <= _TOLERANCE:
        raise _mismatch(model.path)


@torch.no_grad()
def renormalise(net: nn.Module, pictures: NDArray[np.uint8]) -> None:
    """Let a thawed net's normalisations work again, on these pictures' statistics, with the same outputs.

    A deep net without them is thrown far off by the smallest step.
    """

    def restate(norm: Any, inputs: Any) -> None:
        variance, mean = torch.var_mean(inputs[0], (0, 2, 3))
        gain = norm.weight / (norm.running_var + norm.eps).sqrt()
        norm.bias += gain * (mean - norm.running_mean)
        norm.weight.copy_(gain * (variance + norm.eps).sqrt()).requires_grad_(True)
        norm.running_mean, norm.running_var = mean, variance

    norms = [module for module in net.modules() if isinstance(module, nn.BatchNorm2d)]
    hooks = [norm.register_forward_pre_hook(restate) for norm in norms]
    net.eval()(torch.from_numpy(pictures))
    for hook in hooks:
        hook.remove()


def _mismatch(path: Path) -> FarmcamError:
    return FarmcamError(f"{path}: not the network that this farmcam trains; reinstall farmcam")


def _layers_in_order(
    net: nn.Module, pictures: NDArray[np.uint8]
) -> tuple[list[nn.Conv2d | nn.Linear], dict[nn.Module, nn.BatchNorm2d]]:
    """The weighted layers as they run, and the normalisation that directly follows each, if any."""
    outputs: dict[nn.Conv2d | nn.Linear, Tensor] = {}
    norms: dict[nn.Module, nn.BatchNorm2d] = {}

    def note(module: nn.Module, inputs: Any, output: Tensor) -> None:
        if isinstance(module, nn.Conv2d | nn.Linear):
            outputs[module] = output
        elif isinstance(module, nn.BatchNorm2d):
            norms.update({layer: module for layer, made in outputs.items() if made is inputs[0]})

    hooks = [module.register_forward_hook(note) for module in net.modules()]
    net(torch.from_numpy(pictures))
    for hook in hooks:
        hook.remove()
    return list(outputs), norms
