"""The IoU family of box losses. Boxes are xyxy in pixels, and broadcast against each other."""

import math

import torch
from torch import Tensor

from farmcam.training.architectures import BoxLoss

_TINY = 1e-7


def iou(first: Tensor, second: Tensor) -> Tensor:
    shared, union = _shared_and_union(first, second)
    return shared / union


def box_loss(kind: BoxLoss, predicted: Tensor, wanted: Tensor, picture_wh: tuple[int, int]) -> Tensor:
    """Each pair's loss. Focal-EIoU's is its EIoU: `mean_box_loss` applies the weights."""
    shared, union = _shared_and_union(predicted, wanted)
    overlap = shared / union
    if kind == "iou":
        return 1 - overlap
    if kind == "iou-squared":
        return 1 - overlap.square()
    if kind == "mpdiou":
        # The divisor is the network input's diagonal, not a box's.
        return 1 - overlap + (predicted - wanted).square().sum(-1) / (picture_wh[0] ** 2 + picture_wh[1] ** 2)

    hull = torch.maximum(predicted[..., 2:], wanted[..., 2:]) - torch.minimum(
        predicted[..., :2], wanted[..., :2]
    )
    if kind == "giou":
        return 2 - overlap - union / (hull.prod(-1) + _TINY)
    centre_shift = (predicted[..., :2] + predicted[..., 2:] - wanted[..., :2] - wanted[..., 2:]) / 2
    distance_loss = 1 - overlap + centre_shift.square().sum(-1) / (hull.square().sum(-1) + _TINY)
    if kind == "diou":
        return distance_loss
    if kind == "ciou":
        aspect = 4 / math.pi**2 * (_aspect_angle(wanted) - _aspect_angle(predicted)).square()
        return distance_loss + (aspect / (1 - overlap + aspect + _TINY)).detach() * aspect
    return distance_loss + ((_sides(predicted) - _sides(wanted)).square() / (hull.square() + _TINY)).sum(-1)


def focal_weight(predicted: Tensor, wanted: Tensor, gamma: float) -> Tensor:
    """IoU to the power gamma, held constant because its slope at no overlap is infinite."""
    return iou(predicted, wanted).detach().pow(gamma)


def mean_box_loss(kind: BoxLoss, losses: Tensor, predicted: Tensor, wanted: Tensor, gamma: float) -> Tensor:
    """The mean of `box_loss`, weighted if it is Focal-EIoU. It is zero for no boxes."""
    weights = focal_weight(predicted, wanted, gamma) if kind == "focal-eiou" else torch.ones_like(losses)
    return (weights * losses).sum() / weights.sum().clamp(min=_TINY)


def corners(centre: Tensor, size: Tensor) -> Tensor:
    return torch.cat([centre - size / 2, centre + size / 2], -1)


def centre_and_size(xyxy: Tensor) -> tuple[Tensor, Tensor]:
    return (xyxy[..., :2] + xyxy[..., 2:]) / 2, _sides(xyxy)


def _sides(xyxy: Tensor) -> Tensor:
    return xyxy[..., 2:] - xyxy[..., :2]


def _area(sides: Tensor) -> Tensor:
    return sides[..., 0] * sides[..., 1]


def _aspect_angle(xyxy: Tensor) -> Tensor:
    sides = _sides(xyxy)
    return torch.atan(sides[..., 0] / (sides[..., 1] + _TINY))


def _shared_and_union(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    sides = torch.minimum(first[..., 2:], second[..., 2:]) - torch.maximum(first[..., :2], second[..., :2])
    shared = _area(sides.clamp(min=0))
    return shared, _area(_sides(first)) + _area(_sides(second)) - shared + _TINY
