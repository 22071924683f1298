"""The two small networks behind a coat's vector: one finds the torso, one describes its pattern."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from farmcam.recognition.torso import LEVEL_SIZE, SQUARE_PX
from farmcam.training.nets.resnet import ResNet

VECTOR_LENGTH = 256
MASK_PX = 16


class TorsoNet(nn.Module):
    """From letterboxed crops to `Torso.numbers`."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = ResNet((1, 1, 1))
        cells = SQUARE_PX // ResNet.stride
        self.head = nn.Sequential(
            nn.Conv2d(ResNet.width, 64, 1, bias=False),
            nn.BatchNorm2d(64),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(64 * cells**2, 256),
            nn.ReLU(),
            nn.Linear(256, 8),
        )
        # Learning the mask as well teaches what a torso is far faster than eight numbers could.
        upscale = MASK_PX // cells
        self.mask = nn.Sequential(nn.Conv2d(ResNet.width, upscale**2, 1), nn.PixelShuffle(upscale))

    def forward(self, pictures: Tensor) -> Tensor:
        numbers: Tensor = self.head(self.backbone(pictures))
        return numbers


class CoatNet(nn.Module):
    """From level torsos to unit vectors. Flattened, not pooled: where a patch lies is the identity."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = ResNet((1, 1, 2))
        cells = LEVEL_SIZE[0] * LEVEL_SIZE[1] // ResNet.stride**2
        self.head = nn.Sequential(
            nn.Conv2d(ResNet.width, 128, 1, bias=False),
            nn.BatchNorm2d(128),
            nn.Flatten(),
            nn.Linear(128 * cells, VECTOR_LENGTH, bias=False),
            nn.BatchNorm1d(VECTOR_LENGTH, affine=False),
        )

    def forward(self, pictures: Tensor) -> Tensor:
        return functional.normalize(self.head(self.backbone(pictures)).to(torch.float32))
