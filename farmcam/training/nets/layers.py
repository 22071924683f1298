"""Convolution blocks that the backbones, necks and heads share."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

Activation = Callable[[], nn.Module]

# YOLOv5 and YOLOX agree on these.
NORM_EPSILON = 1e-3
NORM_MOMENTUM = 0.03


class Conv(nn.Conv2d):
    """Keeps the size, or divides it by the stride. It has no bias."""

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1):
        super().__init__(inputs, outputs, kernel, stride, (kernel - 1) // 2, groups=groups, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        # On a CPU, most depthwise gradients are 3 to 50 times slower in bfloat16 than in float32.
        if self.groups > 1 and torch.is_autocast_enabled("cpu"):
            with torch.autocast("cpu", enabled=False):
                return super().forward(x.float()).to(x.dtype)
        return super().forward(x)


class ConvUnit(nn.Sequential):
    """Convolution, batch normalisation and activation."""

    conv: nn.Conv2d
    norm: nn.BatchNorm2d

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int = 1,
        stride: int = 1,
        *,
        groups: int = 1,
        activation: Activation = nn.SiLU,
        epsilon: float = NORM_EPSILON,
    ):
        super().__init__()
        self.conv = Conv(inputs, outputs, kernel, stride, groups)
        self.norm = nn.BatchNorm2d(outputs, epsilon, NORM_MOMENTUM)
        self.activation = activation()


class Separable(nn.Sequential):
    """A depthwise convolution, then a pointwise `ConvUnit`."""

    def __init__(self, width: int, kernel: int, activation: Activation):
        super().__init__(
            Conv(width, width, kernel, groups=width), ConvUnit(width, width, activation=activation)
        )


class Bottleneck(nn.Module):
    def __init__(self, width: int, shortcut: bool):
        super().__init__()
        self.convs = nn.Sequential(ConvUnit(width, width), ConvUnit(width, width, 3))
        self.shortcut = shortcut

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.convs(x)
        return x + y if self.shortcut else y


class CrossStage(nn.Module):
    """The CSP block (YOLOv5's C3): half the channels pass through bottlenecks, and half go round them."""

    def __init__(self, inputs: int, outputs: int, depth: int, shortcut: bool):
        super().__init__()
        half = outputs // 2
        self.deep = nn.Sequential(ConvUnit(inputs, half), *(Bottleneck(half, shortcut) for _ in range(depth)))
        self.bypass = ConvUnit(inputs, half)
        self.merge = ConvUnit(2 * half, outputs)

    def forward(self, x: Tensor) -> Tensor:
        merged: Tensor = self.merge(torch.cat([self.deep(x), self.bypass(x)], 1))
        return merged


class PyramidPooling(nn.Module):
    """SPP and SPPF, which compute the same: three 5x5 maxima in a row are the 5x5, 9x9 and 13x13 maxima."""

    def __init__(self, width: int):
        super().__init__()
        self.reduce = ConvUnit(width, width // 2)
        self.merge = ConvUnit(2 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        pooled = [self.reduce(x)]
        for _ in range(3):
            pooled.append(functional.max_pool2d(pooled[-1], 5, 1, 2))
        merged: Tensor = self.merge(torch.cat(pooled, 1))
        return merged


def doubled(x: Tensor) -> Tensor:
    larger: Tensor = functional.interpolate(x, scale_factor=2.0, mode="nearest")
    return larger
