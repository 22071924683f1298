"""Necks mix a backbone's maps across scales. Maps go in and come out finest first."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from farmcam.training.nets.layers import Activation, ConvUnit, CrossStage, Separable, doubled


class PathAggregation(nn.Module):
    """The three-level PAN of YOLOv5 and YOLOX: down from the coarsest map and up again, concatenating."""

    def __init__(self, widths: Sequence[int], depth: int):
        super().__init__()
        self.widths = tuple(widths)
        fine, middle, coarse = widths
        self.lateral5 = ConvUnit(coarse, middle)
        self.top_down4 = CrossStage(2 * middle, middle, depth, False)
        self.lateral4 = ConvUnit(middle, fine)
        self.out3 = CrossStage(2 * fine, fine, depth, False)
        self.halve3 = ConvUnit(fine, fine, 3, 2)
        self.out4 = CrossStage(2 * fine, middle, depth, False)
        self.halve4 = ConvUnit(middle, middle, 3, 2)
        self.out5 = CrossStage(2 * middle, coarse, depth, False)

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        p3, p4, p5 = maps
        t5 = self.lateral5(p5)
        t4 = self.lateral4(self.top_down4(torch.cat([doubled(t5), p4], 1)))
        o3 = self.out3(torch.cat([doubled(t4), p3], 1))
        o4 = self.out4(torch.cat([self.halve3(o3), t4], 1))
        return [o3, o4, self.out5(torch.cat([self.halve4(o4), t5], 1))]


class Fusion(nn.Module):
    """EfficientDet's fast normalised fusion: a weighted sum, with one learned scalar an input."""

    def __init__(self, inputs: int):
        super().__init__()
        self.edge_weights = nn.Parameter(torch.ones(inputs))

    def forward(self, maps: list[Tensor]) -> Tensor:
        weights = self.edge_weights.relu()
        weights = weights / (weights.sum() + 1e-4)
        fused = weights[0] * maps[0]
        for index in range(1, len(maps)):
            fused = fused + weights[index] * maps[index]
        return fused


class BiFpnLayer(nn.Module):
    """One pass down and up. Middle levels also get their own input again: the edge that a PAN lacks."""

    def __init__(self, levels: int, width: int, activation: Activation):
        super().__init__()

        def node(inputs: int) -> nn.Module:
            return nn.Sequential(Fusion(inputs), activation(), Separable(width, 3, nn.Identity))

        self.top_down = nn.ModuleList(node(2) for _ in range(levels - 1))
        self.bottom_up = nn.ModuleList(node(inputs) for inputs in [3] * (levels - 2) + [2])

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        top = len(maps) - 1
        mixed = list(maps)
        for level in reversed(range(top)):
            mixed[level] = self.top_down[level]([maps[level], doubled(mixed[level + 1])])
        for level in range(1, top + 1):
            own = [maps[level]] if level == top else [maps[level], mixed[level]]
            mixed[level] = self.bottom_up[level - 1]([*own, functional.max_pool2d(mixed[level - 1], 3, 2, 1)])
        return mixed


class BiFpn(nn.Module):
    """BiFPN (Tan et al., EfficientDet, arXiv 1911.09070), over two or more levels."""

    def __init__(self, widths: Sequence[int], width: int, repeats: int, activation: Activation):
        super().__init__()
        self.widths = (width,) * len(widths)
        self.laterals = nn.ModuleList(ConvUnit(inputs, width, activation=nn.Identity) for inputs in widths)
        self.layers = nn.Sequential(*(BiFpnLayer(len(widths), width, activation) for _ in range(repeats)))

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        mixed: list[Tensor] = self.layers(
            [lateral(x) for lateral, x in zip(self.laterals, maps, strict=True)]
        )
        return mixed
