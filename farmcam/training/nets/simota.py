"""SimOTA (Ge et al., YOLOX, arXiv 2107.08430), by the rule of January 2023, for a whole batch at once."""

import torch
from torch import Tensor

from farmcam.training.nets.box_losses import centre_and_size, iou
from farmcam.training.nets.targets import NO_BOX, Targets

NEAR_STRIDES = 1.5
_IOU_COST = 3.0
_FAR_COST = 1e6
_COUNTED_IOUS = 10


@torch.no_grad()
def assign(xyxy: Tensor, class_scores: Tensor, cell_xy: Tensor, stride: Tensor, targets: Targets) -> Tensor:
    """For each cell, the index of the box that it must predict, or NO_BOX: (batch, cells).

    `xyxy` is (batch, cells, 4) and `class_scores`, class probability times objectness, is (batch, cells,
    classes). `cell_xy` (cells, 2) holds the cells' centres in pixels, and `stride` is (cells, 1).
    """
    real = (targets.class_id != NO_BOX)[..., None]
    centre, _ = centre_and_size(targets.xyxy)
    near = ((cell_xy - centre[:, :, None]).abs() < NEAR_STRIDES * stride).all(-1) & real

    # Few cells are near any box, so costs are worked out for those alone.
    is_candidate = near.any(1)
    most = max(1, int(is_candidate.sum(1).max()))
    cells = is_candidate.byte().argsort(dim=1, descending=True, stable=True)[:, :most]
    pictures = torch.arange(len(cells), device=cells.device)[:, None]
    allowed = is_candidate[pictures, cells][:, None] & real
    near = near.gather(2, cells[:, None].expand_as(allowed))

    overlap = iou(targets.xyxy[:, :, None], xyxy[pictures, cells][:, None]) * allowed
    cost = _class_cost(class_scores[pictures, cells], targets.class_id) - _IOU_COST * (overlap + 1e-8).log()
    cost = (cost.double() + _FAR_COST * ~near).masked_fill(~allowed, torch.inf)

    counted = min(_COUNTED_IOUS, most)
    wanted = overlap.topk(counted).values.sum(-1, keepdim=True).floor().clamp(min=1)
    taken = torch.arange(counted, device=cells.device) < wanted
    claims = torch.zeros_like(allowed).scatter(2, cost.topk(counted, largest=False).indices, taken) & allowed

    claimants = claims.sum(1)
    owner = torch.where(claimants > 1, cost.argmin(1), claims.byte().argmax(1))
    owner = owner.masked_fill(claimants == 0, NO_BOX)
    return torch.full_like(is_candidate, NO_BOX, dtype=torch.long).scatter(1, cells, owner)


def _class_cost(class_scores: Tensor, class_id: Tensor) -> Tensor:
    """Cross-entropy against each box's one-hot class: that of all zeros, corrected at the one class."""
    belief = class_scores.sqrt().clamp(1e-7, 1 - 1e-7).transpose(1, 2)
    own = belief.gather(1, class_id.clamp(min=0)[..., None].expand(-1, -1, belief.shape[2]))
    return -(-belief).log1p().sum(1, keepdim=True) - own.logit()
