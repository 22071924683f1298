"""The first three stages of ResNet-18 (He et al., arXiv 1512.03385), with fewer blocks if asked."""

import re

import torch
from torch import Tensor, nn

from farmcam.training.nets.layers import ConvUnit
from farmcam.training.nets.pretrained import ImageNetInput, published_weights

PRETRAINED = "timm/resnet18.a1_in1k"  # ImageNet-1k, Apache-2.0


class BasicBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int):
        super().__init__()
        self.first = ConvUnit(inputs, outputs, 3, stride, activation=nn.ReLU, epsilon=1e-5)
        self.second = ConvUnit(outputs, outputs, 3, activation=nn.Identity, epsilon=1e-5)
        self.shortcut = (
            ConvUnit(inputs, outputs, 1, stride, activation=nn.Identity, epsilon=1e-5)
            if stride > 1
            else nn.Identity()
        )

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.second(self.first(x)) + self.shortcut(x))


class ResNet(nn.Module):
    """From (batch, height, width, 3) BGR pictures to one map."""

    stride = 16
    width = 256

    def __init__(self, blocks: tuple[int, int, int]):
        super().__init__()
        self.input = ImageNetInput()
        self.stem = ConvUnit(3, 64, 7, 2, activation=nn.ReLU, epsilon=1e-5)
        self.stages = nn.Sequential(
            *(
                nn.Sequential(
                    BasicBlock(inputs, outputs, outputs // inputs),
                    *(BasicBlock(outputs, outputs, 1) for _ in range(count - 1)),
                )
                for inputs, outputs, count in zip((64, 64, 128), (64, 128, 256), blocks, strict=True)
            )
        )

    def forward(self, pictures: Tensor) -> Tensor:
        stem = self.stem(self.input(pictures.float().permute(0, 3, 1, 2)))
        last: Tensor = self.stages(nn.functional.max_pool2d(stem, 3, 2, 1))
        return last

    def load_pretrained(self) -> None:
        weights = {_our_name(name): tensor for name, tensor in published_weights(PRETRAINED).items()}
        weights["stem.conv.weight"] = weights["stem.conv.weight"].flip(1)  # They were trained on RGB.
        self.load_state_dict({name: weights[name] for name in self.state_dict()})


def _our_name(name: str) -> str:
    name = re.sub(r"^layer(\d)\.", lambda layer: f"stages.{int(layer[1]) - 1}.", name)
    first = "first" if name.startswith("stages") else "stem"
    for theirs, ours in {
        "conv1": f"{first}.conv",
        "bn1": f"{first}.norm",
        "conv2": "second.conv",
        "bn2": "second.norm",
        "downsample.0": "shortcut.conv",
        "downsample.1": "shortcut.norm",
    }.items():
        name = name.replace(theirs, ours)
    return name
