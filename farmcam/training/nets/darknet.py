"""CSPDarknet, in the layouts of YOLOv5 (v6.0) and YOLOX."""

import math
from typing import Literal

from torch import Tensor, nn

from farmcam.training.nets.layers import ConvUnit, CrossStage, PyramidPooling


def scaled_depth(blocks: int, depth: float) -> int:
    return max(1, round(blocks * depth))


class Darknet(nn.Module):
    """From (batch, 3, height, width) BGR in 0-255 to the maps of its five stages, at strides 2 to 32."""

    def __init__(self, layout: Literal["yolov5", "yolox"], width: float, depth: float):
        super().__init__()
        self.widths = tuple(8 * math.ceil(full * width / 8) for full in (64, 128, 256, 512, 1024))
        first, last = self.widths[0], self.widths[-1]
        self.pixel_scale = 1 / 255 if layout == "yolov5" else 1.0
        stages: list[nn.Module]
        if layout == "yolov5":
            stages, blocks = [ConvUnit(3, first, 6, 2)], (3, 6, 9)
            closing = [CrossStage(last, last, scaled_depth(3, depth), True), PyramidPooling(last)]
        else:
            stages, blocks = [nn.Sequential(nn.PixelUnshuffle(2), ConvUnit(12, first, 3))], (3, 9, 9)
            closing = [PyramidPooling(last), CrossStage(last, last, scaled_depth(3, depth), False)]
        for inputs, outputs, count in zip(self.widths[:3], self.widths[1:4], blocks, strict=True):
            block = CrossStage(outputs, outputs, scaled_depth(count, depth), True)
            stages.append(nn.Sequential(ConvUnit(inputs, outputs, 3, 2), block))
        stages.append(nn.Sequential(ConvUnit(self.widths[3], last, 3, 2), *closing))
        self.stages = nn.ModuleList(stages)

    def forward(self, bgr: Tensor) -> list[Tensor]:
        maps = [bgr * self.pixel_scale]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[1:]
