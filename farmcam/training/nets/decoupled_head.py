"""The anchor-free, decoupled head of YOLOX, and its loss."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from farmcam.training.architectures import Architecture
from farmcam.training.nets.box_losses import box_loss, centre_and_size, corners, iou, mean_box_loss
from farmcam.training.nets.layers import ConvUnit, Separable
from farmcam.training.nets.simota import assign
from farmcam.training.nets.targets import NO_BOX, Targets, cell_grid

_BOX_GAIN = 5.0
_LARGEST_LOG_SIZE = 8.0
# Short trainings spend their first steps growing boxes of one stride to the size of a cow.
_LIGHT_PRIOR_STRIDES = 4


class Towers(nn.Module):
    """One level: a tower for the box and objectness, and another for the class."""

    def __init__(self, inputs: int, width: int, classes: int, light: bool):
        super().__init__()

        def tower() -> nn.Sequential:
            return nn.Sequential(
                *(Separable(width, 5, nn.ReLU) if light else ConvUnit(width, width, 3) for _ in range(2))
            )

        self.stem = ConvUnit(inputs, width, activation=nn.ReLU if light else nn.SiLU)
        self.box_tower, self.class_tower = tower(), tower()
        self.box_output = nn.Conv2d(width, 4, 1)
        self.object_output = nn.Conv2d(width, 1, 1)
        self.class_output = nn.Conv2d(width, classes, 1)
        for output in (self.object_output, self.class_output):
            assert output.bias is not None
            nn.init.constant_(output.bias, -math.log(99))

    def forward(self, x: Tensor) -> Tensor:
        x = self.stem(x)
        located, classified = self.box_tower(x), self.class_tower(x)
        return torch.cat(
            [self.box_output(located), self.object_output(located), self.class_output(classified)], 1
        )


class DecoupledHead(nn.Module):
    """One prediction a cell. Its size is prior * exp(t), where a level's stock prior is its stride."""

    priors: Tensor

    def __init__(
        self,
        architecture: Architecture,
        widths: Sequence[int],
        strides: Sequence[int],
        width: int,
        classes: int,
    ):
        super().__init__()
        self.architecture = architecture
        self.strides = tuple(strides)
        light = architecture.family == "farmcam"
        self.levels = nn.ModuleList(Towers(inputs, width, classes, light) for inputs in widths)
        priors = torch.tensor(strides).float().view(-1, 1, 1).repeat(1, 1, 2)
        self.register_buffer("priors", priors * (_LIGHT_PRIOR_STRIDES if light else 1))

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        return [level(x) for level, x in zip(self.levels, maps, strict=True)]

    def decode(self, maps: list[Tensor]) -> tuple[Tensor, Tensor]:
        """Boxes (batch, cells, 4) and scores (batch, cells, classes)."""
        return _decoded(_flat(maps), *self._cells(maps))

    def loss(self, maps: list[Tensor], targets: Targets, closing: bool = False) -> dict[str, Tensor]:
        """The terms to add up. `closing` adds the L1 term of the last epochs."""
        raw = _flat(maps)
        grid, stride, prior = self._cells(maps)
        xyxy, scores = _decoded(raw, grid, stride, prior)
        cell_xy = (grid + 0.5) * stride
        owner = assign(xyxy, scores, cell_xy, stride, targets)
        positive = owner != NO_BOX
        picture, cell = positive.nonzero(as_tuple=True)
        count = max(1, len(cell))

        predicted, wanted = xyxy[picture, cell], targets.xyxy[picture, owner[picture, cell]]
        kind, gamma = self.architecture.box_loss, self.architecture.focal_gamma
        box_losses = box_loss(kind, predicted, wanted, targets.picture_wh)
        one_hot = functional.one_hot(targets.class_id[picture, owner[picture, cell]], scores.shape[2])
        class_targets = one_hot * iou(predicted, wanted).detach()[:, None]
        judged = (positive | ~targets.ignores(cell_xy)).float()
        cross_entropy = functional.binary_cross_entropy_with_logits
        terms = {
            "box": _BOX_GAIN * mean_box_loss(kind, box_losses, predicted, wanted, gamma),
            "object": cross_entropy(raw[..., 4], positive.float(), judged, reduction="sum") / count,
            "class": cross_entropy(raw[picture, cell, 5:], class_targets, reduction="sum") / count,
        }
        if closing:
            centre, size = centre_and_size(wanted)
            offsets = torch.cat([centre / stride[cell] - grid[cell], (size / prior[cell] + 1e-8).log()], 1)
            terms["l1"] = (raw[picture, cell, :4] - offsets).abs().sum() / count
        return terms

    def _cells(self, maps: list[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """Each cell's column and row, stride and size prior."""
        grids = [cell_grid(x) for x in maps]
        ones = [torch.ones_like(grid[:, :1]) for grid in grids]
        strides = [one * stride for one, stride in zip(ones, self.strides, strict=True)]
        priors = [one * self.priors[level] for level, one in enumerate(ones)]
        return torch.cat(grids), torch.cat(strides), torch.cat(priors)


def _flat(maps: list[Tensor]) -> Tensor:
    return torch.cat([x.flatten(2).transpose(1, 2) for x in maps], 1).float()


def _decoded(raw: Tensor, grid: Tensor, stride: Tensor, prior: Tensor) -> tuple[Tensor, Tensor]:
    xyxy = corners((raw[..., :2] + grid) * stride, raw[..., 2:4].clamp(max=_LARGEST_LOG_SIZE).exp() * prior)
    return xyxy, raw[..., 4:5].sigmoid() * raw[..., 5:].sigmoid()
