"""The anchor-based head of YOLOv5, and its loss."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from farmcam.training.architectures import PUBLISHED_SIDE, Architecture
from farmcam.training.nets.box_losses import box_loss, centre_and_size, corners, mean_box_loss
from farmcam.training.nets.targets import NO_BOX, Targets, cell_grid

# Width and height at 640 pixels, three a level.
STOCK_ANCHORS = (
    ((10, 13), (16, 30), (33, 23)),
    ((30, 61), (62, 45), (59, 119)),
    ((116, 90), (156, 198), (373, 326)),
)
_ANCHORS = 3
_SIDE_RATIO_LIMIT = 4.0
_BOX_GAIN, _OBJECT_GAIN, _CLASS_GAIN = 0.05, 1.0, 0.5
_OBJECT_BALANCE = (4.0, 1.0, 0.4)
# The gains are for losses averaged over a batch, which YOLOv5 sums to its nominal batch before each step.
_NOMINAL_BATCH = 64


class AnchoredHead(nn.Module):
    """One 1x1 convolution a level, predicting for three anchors a cell."""

    priors: Tensor

    def __init__(
        self, architecture: Architecture, widths: Sequence[int], strides: Sequence[int], classes: int
    ):
        super().__init__()
        self.architecture = architecture
        self.strides = tuple(strides)
        self.classes = classes
        self.register_buffer("priors", torch.tensor(STOCK_ANCHORS).float())
        outputs = [nn.Conv2d(inputs, _ANCHORS * (5 + classes), 1) for inputs in widths]
        for output, stride in zip(outputs, strides, strict=True):
            assert output.bias is not None
            bias = output.bias.detach().view(_ANCHORS, -1)
            bias[:, 4] += math.log(8 / (PUBLISHED_SIDE / stride) ** 2)  # About eight objects a picture.
            bias[:, 5:] += math.log(0.6 / max(classes - 1, 1))
        self.class_outputs = nn.ModuleList(outputs)

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        return [output(x) for output, x in zip(self.class_outputs, maps, strict=True)]

    def decode(self, maps: list[Tensor]) -> tuple[Tensor, Tensor]:
        """Boxes (batch, predictions, 4) and scores (batch, predictions, classes)."""
        boxes, scores = [], []
        for level, x in enumerate(maps):
            raw = self._by_cell(x)
            boxes.append(self._boxes(raw, cell_grid(x)[:, None], level, self.priors[level]).flatten(1, 2))
            score = raw[..., 4:5].sigmoid()
            # A lone class has no loss, so its output is never trained.
            scores.append((score * raw[..., 5:].sigmoid() if self.classes > 1 else score).flatten(1, 2))
        return torch.cat(boxes, 1), torch.cat(scores, 1)

    def loss(self, maps: list[Tensor], targets: Targets, closing: bool = False) -> dict[str, Tensor]:
        """The terms to add up. They are the same in the closing epochs."""
        kind, gamma = self.architecture.box_loss, self.architecture.focal_gamma
        cross_entropy = functional.binary_cross_entropy_with_logits
        box = objectness = classification = torch.zeros((), device=maps[0].device)
        for level, x in enumerate(maps):
            raw, grid = self._by_cell(x), cell_grid(x)
            picture, label, cell, anchor = self.matches(level, x.shape[3], x.shape[2], targets)
            matched = raw[picture, cell, anchor]
            predicted = self._boxes(matched, grid[cell], level, self.priors[level][anchor])
            wanted = targets.xyxy[picture, label]
            losses = box_loss(kind, predicted, wanted, targets.picture_wh)
            box = box + mean_box_loss(kind, losses, predicted, wanted, gamma)

            # The box metric is also the objectness target. A slot matched twice takes the better box's.
            slot = (picture * raw.shape[1] + cell) * _ANCHORS + anchor
            quality = torch.zeros(raw.shape[:3].numel(), device=raw.device)
            quality = quality.scatter_reduce(0, slot, 1 - losses.detach(), "amax").view(raw.shape[:3])
            judged = (quality > 0) | ~targets.ignores((grid + 0.5) * self.strides[level])[..., None]
            objectness = objectness + _OBJECT_BALANCE[level] * cross_entropy(
                raw[..., 4], quality, judged.float()
            )
            if self.classes > 1 and len(matched):
                one_hot = functional.one_hot(targets.class_id[picture, label], self.classes).float()
                classification = classification + cross_entropy(matched[:, 5:], one_hot)
        # As upstream, the gains follow the input's area and the number of classes, since both are means.
        area_share = math.prod(targets.picture_wh) / PUBLISHED_SIDE**2
        return {
            "box": _NOMINAL_BATCH * _BOX_GAIN * box,
            "object": _NOMINAL_BATCH * _OBJECT_GAIN * area_share * objectness,
            "class": _NOMINAL_BATCH * _CLASS_GAIN * self.classes / 80 * classification,
        }

    def matches(self, level: int, columns: int, rows: int, targets: Targets) -> tuple[Tensor, ...]:
        """The picture, box, cell and anchor of each positive.

        A box goes to each anchor of like shape, in its own cell and the nearer neighbour on each axis.
        """
        centre, size = centre_and_size(targets.xyxy)
        ratio = size[:, :, None] / self.priors[level]
        fits = torch.maximum(ratio, 1 / ratio).amax(-1) < _SIDE_RATIO_LIMIT
        picture, label, anchor = (fits & (targets.class_id != NO_BOX)[..., None]).nonzero(as_tuple=True)
        position = centre[picture, label] / self.strides[level]
        own = position.floor()
        towards = (position - own - 0.5).sign()
        axes = torch.tensor([[0, 0], [1, 0], [0, 1]], device=own.device)
        cells = own[:, None] + towards[:, None] * axes
        distinct = (towards[:, None] * axes).abs().sum(-1) == axes.sum(-1)
        inside = ((cells >= 0) & (cells < torch.tensor([columns, rows], device=own.device))).all(-1)
        match, which = (distinct & inside).nonzero(as_tuple=True)
        column, row = cells[match, which].long().unbind(1)
        return picture[match], label[match], row * columns + column, anchor[match]

    def _by_cell(self, x: Tensor) -> Tensor:
        return x.permute(0, 2, 3, 1).reshape(x.shape[0], -1, _ANCHORS, 5 + self.classes).float()

    def _boxes(self, raw: Tensor, grid: Tensor, level: int, anchors: Tensor) -> Tensor:
        spread = 2 * raw[..., :4].sigmoid()
        return corners(
            (spread[..., :2] - 0.5 + grid) * self.strides[level], spread[..., 2:].square() * anchors
        )
