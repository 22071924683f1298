"""The papers' attention blocks. Each keeps its input's shape. None is known to help on every data set."""

import math

import torch
from torch import Tensor, nn


def mca_channel_kernel(channels: int) -> int:
    """MCA's rule, which rounds down to an odd length, unlike ECA's."""
    length = round(abs(math.log2(channels) - 1) / 1.5)
    return max(1, length if length % 2 else length - 1)


class AxisGate(nn.Module):
    """A gate for each index along one axis, from the mean and deviation over the other two."""

    def __init__(self, axis: int, kernel: int):
        super().__init__()
        self.others = [other for other in (1, 2, 3) if other != axis]
        self.mix = nn.Parameter(torch.rand(2))
        self.conv = nn.Conv1d(1, 1, kernel, padding=kernel // 2, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        mean = x.mean(self.others, keepdim=True)
        # The root's slope is unbounded at zero, which is where a constant map lies.
        deviation = (_sample_variance((x - mean).square(), self.others) + 1e-10).sqrt()
        weights = 0.5 + self.mix.sigmoid()
        pooled = weights[0] * mean + weights[1] * deviation
        gate: Tensor = self.conv(pooled.flatten(1).unsqueeze(1)).sigmoid().reshape_as(pooled)
        return gate


class Mca(nn.Module):
    """Multidimensional collaborative attention (Yu et al., 2023): channel, row and column gates, averaged."""

    def __init__(self, channels: int):
        super().__init__()
        self.channels = AxisGate(1, mca_channel_kernel(channels))
        self.rows = AxisGate(2, 3)
        self.columns = AxisGate(3, 3)

    def forward(self, x: Tensor) -> Tensor:
        gate: Tensor = (self.channels(x) + self.rows(x) + self.columns(x)) / 3
        return x * gate


class SimAm(nn.Module):
    """SimAM (Yang et al., 2021): favours pixels that stand out from their channel. It learns nothing."""

    def __init__(self, regulariser: float = 1e-4):
        super().__init__()
        self.regulariser = regulariser

    def forward(self, x: Tensor) -> Tensor:
        squares = (x - x.mean([2, 3], keepdim=True)).square()
        return x * (squares / (4 * (_sample_variance(squares, [2, 3]) + self.regulariser)) + 0.5).sigmoid()


class MsrAtt(nn.Module):
    """Paper A's block, x + SimAM(MCA(x)), with each of its three parts optional."""

    def __init__(self, channels: int, mca: bool, simam: bool, residual: bool, simam_lambda: float = 1e-4):
        super().__init__()
        self.mca = Mca(channels) if mca else nn.Identity()
        self.simam = SimAm(simam_lambda) if simam else nn.Identity()
        self.residual = residual

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.simam(self.mca(x))
        return x + y if self.residual else y


class Cbam(nn.Module):
    """CBAM (Woo et al., arXiv 1807.06521): a channel gate, then a spatial gate on its result."""

    def __init__(self, channels: int, reduction: int = 16, kernel: int = 7):
        super().__init__()
        hidden = max(1, channels // reduction)
        self.perceptron = nn.Sequential(nn.Linear(channels, hidden), nn.ReLU(), nn.Linear(hidden, channels))
        self.conv = nn.Conv2d(2, 1, kernel, padding=kernel // 2, bias=False)
        self.norm = nn.BatchNorm2d(1, 1e-5, 0.01)
        nn.init.zeros_(self.norm.weight)

    def forward(self, x: Tensor) -> Tensor:
        channel_logits = self.perceptron(x.mean([2, 3])) + self.perceptron(x.amax([2, 3]))
        x = x * channel_logits.sigmoid()[:, :, None, None]
        summary = torch.cat([x.amax(1, keepdim=True), x.mean(1, keepdim=True)], 1)
        gated: Tensor = x * self.norm(self.conv(summary)).sigmoid()
        return gated


def _sample_variance(squares: Tensor, axes: list[int]) -> Tensor:
    """Divides by n - 1, or by 1 for a lone element. As a tensor, n follows the input's size once exported."""
    count = torch.ones((), device=squares.device) * squares.shape[axes[0]] * squares.shape[axes[1]]
    return squares.sum(axes, keepdim=True) / (count - 1).clamp(min=1)
