"""A network's size, counted as YOLOv5 and YOLOX publish it."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from farmcam.training.nets.detector_net import DetectorNet


class Cost(NamedTuple):
    parameters: int
    gflops: float


def cost_of(net: DetectorNet, input_wh: tuple[int, int]) -> Cost:
    """With batch normalisation unfolded, and two FLOPs to a multiply-accumulate.

    Convolutions, linear layers and normalisations count. Activations, pooling and statistics do not.
    """
    total = 0

    def count(module: nn.Module, _: Any, output: Tensor) -> None:
        nonlocal total
        # A normalisation takes two steps a value: it standardises, then scales and shifts.
        each = 2 if isinstance(module, nn.BatchNorm2d) else module.get_parameter("weight")[0].numel()
        total += output.numel() * each

    counted = nn.Conv1d | nn.Conv2d | nn.Linear | nn.BatchNorm2d
    hooks = [module.register_forward_hook(count) for module in net.modules() if isinstance(module, counted)]
    was_training = net.training
    with torch.no_grad():
        net.eval().maps(torch.zeros(1, *input_wh[::-1], 3, device=net.head.priors.device))
    net.train(was_training)
    for hook in hooks:
        hook.remove()
    return Cost(sum(parameter.numel() for parameter in net.parameters()), 2 * total / 1e9)
