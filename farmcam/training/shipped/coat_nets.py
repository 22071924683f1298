"""The two small networks behind a coat's vector: one finds the torso, one describes its pattern."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from farmcam.recognition.torso import LEVEL_SIZE, SQUARE_PX
from farmcam.training.nets.resnet import ResNet

VECTOR_LENGTH = 256
MASK_PX = 16
COHORT_SIZE = 3600
# A pattern's commonness is its likeness to this many of the cohort. Patterned coats measure about 0.57,
# plain ones 0.77; the two constants below were chosen on real backs.
_NEIGHBOURS = 10
_TYPICAL_COMMONNESS = 0.65
_SHORTENING = 0.45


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


class PatternNet(nn.Module):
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


class CoatNet(nn.Module):
    """From level torsos to vectors whose length says how rare the pattern is in a synthetic cohort.

    A close likeness means little when many cows would show it. With rarity in the length, one dot product
    weighs both, and a gallery of three cows is as hard to fool as one that holds the lookalikes.
    """

    def __init__(self, pattern: PatternNet | None = None) -> None:
        super().__init__()
        self.pattern = pattern or PatternNet()
        self.cohort = nn.Linear(VECTOR_LENGTH, COHORT_SIZE, bias=False).requires_grad_(False)

    def forward(self, pictures: Tensor) -> Tensor:
        direction: Tensor = self.pattern(pictures)
        commonness: Tensor = self.cohort(direction).topk(_NEIGHBOURS).values.mean(1, keepdim=True)
        return direction * (1 - _SHORTENING * (commonness - _TYPICAL_COMMONNESS))
