"""A batch's labels, and the grid of cells that they are matched to."""

from dataclasses import dataclass

import torch
from torch import Tensor

NO_BOX = -1


@dataclass(frozen=True)
class Targets:
    """Padded to the picture with most boxes, so that matching needs no loop over pictures."""

    xyxy: Tensor  # (batch, boxes, 4)
    class_id: Tensor  # (batch, boxes), NO_BOX where padded
    ignored_xyxy: Tensor  # (batch, regions, 4), all zero where padded
    picture_wh: tuple[int, int]

    def ignores(self, points_xy: Tensor) -> Tensor:
        """Which of n points lie in an ignored region, as (batch, n)."""
        regions = self.ignored_xyxy[:, :, None]
        return ((points_xy > regions[..., :2]) & (points_xy < regions[..., 2:])).all(-1).any(1)


def cell_grid(level_map: Tensor) -> Tensor:
    """The column and row of each cell of a (batch, channels, height, width) map, row by row."""
    height, width = level_map.shape[2:]
    rows = torch.arange(height, device=level_map.device).view(-1, 1).expand(height, width)
    columns = torch.arange(width, device=level_map.device).view(1, -1).expand(height, width)
    return torch.stack([columns, rows], -1).view(-1, 2).float()
