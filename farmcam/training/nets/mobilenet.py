"""MobileNetV4-conv-small (Qin et al., arXiv 2404.10518), without its classifier."""

import re
from typing import Self

from torch import Tensor, nn

from farmcam.training.nets.layers import Activation, ConvUnit
from farmcam.training.nets.pretrained import ImageNetInput, published_weights

PRETRAINED = "timm/mobilenetv4_conv_small.e2400_r224_in1k"  # ImageNet-1k, Apache-2.0

# The kernel before the expansion, the kernel after it (0 for none), and the expansion.
_STRIDE_16_BLOCKS = ((5, 5, 3), (0, 3, 2), (0, 3, 2), (0, 3, 2), (0, 3, 2), (3, 0, 4))
_STRIDE_32_BLOCKS = ((3, 3, 6), (5, 5, 4), (0, 5, 4), (0, 5, 3), (0, 3, 4), (0, 3, 4))


def _unit(
    inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1, activation: Activation = nn.ReLU
) -> ConvUnit:
    return ConvUnit(inputs, outputs, kernel, stride, groups=groups, activation=activation, epsilon=1e-5)


class InvertedBottleneck(nn.Module):
    """The paper's universal inverted bottleneck. Its parts are named as in the published weights."""

    def __init__(self, inputs: int, outputs: int, stride: int, start: int, middle: int, expansion: int):
        super().__init__()
        wide = inputs * expansion
        self.dw_start = _unit(inputs, inputs, start, 1, inputs, nn.Identity) if start else nn.Identity()
        self.pw_exp = _unit(inputs, wide, 1)
        self.dw_mid = _unit(wide, wide, middle, stride, wide) if middle else nn.Identity()
        self.pw_proj = _unit(wide, outputs, 1, activation=nn.Identity)
        self.shortcut = stride == 1

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.pw_proj(self.dw_mid(self.pw_exp(self.dw_start(x))))
        return x + y if self.shortcut else y


def _stage(inputs: int, outputs: int, blocks: tuple[tuple[int, int, int], ...]) -> nn.Sequential:
    first = InvertedBottleneck(inputs, outputs, 2, *blocks[0])
    return nn.Sequential(first, *(InvertedBottleneck(outputs, outputs, 1, *block) for block in blocks[1:]))


class MobileNet(nn.Module):
    """From (batch, 3, height, width) BGR in 0-255 to the maps of its five stages, at strides 2 to 32."""

    widths = (32, 32, 64, 96, 128)

    def __init__(self) -> None:
        super().__init__()
        self.standardise = ImageNetInput()
        self.stages = nn.ModuleList(
            [
                _unit(3, 32, 3, 2),
                nn.Sequential(_unit(32, 32, 3, 2), _unit(32, 32, 1)),
                nn.Sequential(_unit(32, 96, 3, 2), _unit(96, 64, 1)),
                _stage(64, 96, _STRIDE_16_BLOCKS),
                _stage(96, 128, _STRIDE_32_BLOCKS),
            ]
        )

    def forward(self, bgr: Tensor) -> list[Tensor]:
        maps = [self.standardise(bgr)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[1:]

    def load_pretrained(self) -> Self:
        """Take the ImageNet weights, downloading them on first use."""
        weights = {_our_name(name): tensor for name, tensor in published_weights(PRETRAINED).items()}
        weights["stages.0.conv.weight"] = weights["stages.0.conv.weight"].flip(1)  # They were trained on RGB.
        self.load_state_dict({name: weights[name] for name in self.state_dict()})
        return self


def _our_name(name: str) -> str:
    name = re.sub(r"^conv_stem\.", "stages.0.conv.", name)
    name = re.sub(r"^bn1\.", "stages.0.norm.", name)
    name = re.sub(r"^blocks\.(\d)\.", lambda block: f"stages.{int(block[1]) + 1}.", name)
    return re.sub(r"\.bn1?\.", ".norm.", name)
