"""Assembles a detector from its architecture."""

from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor, nn

from farmcam.recognition.detector import ANY_COW
from farmcam.training.architectures import Architecture
from farmcam.training.nets.anchored_head import AnchoredHead
from farmcam.training.nets.attention import Cbam, MsrAtt
from farmcam.training.nets.darknet import Darknet, scaled_depth
from farmcam.training.nets.decoupled_head import DecoupledHead
from farmcam.training.nets.mobilenet import MobileNet
from farmcam.training.nets.necks import BiFpn, PathAggregation


class DetectorNet(nn.Module):
    """From (batch, height, width, 3) BGR, with sides in multiples of 32, to boxes and class scores."""

    def __init__(self, architecture: Architecture, class_names: Sequence[str] = (ANY_COW,)):
        super().__init__()
        self.architecture = spec = architecture
        self.class_names = tuple(class_names)
        self.backbone = (
            MobileNet() if spec.family == "farmcam" else Darknet(spec.family, spec.width, spec.depth)
        )
        self.strides = (16, 32) if spec.family == "farmcam" else (8, 16, 32)
        widths = self.backbone.widths[-len(self.strides) :]
        self.backbone_attention = nn.ModuleList(
            Cbam(width) if spec.cbam else nn.Identity() for width in widths
        )

        activation = nn.ReLU if spec.family == "farmcam" else nn.SiLU
        self.neck = (
            BiFpn(widths, spec.bifpn_width, spec.bifpn_repeats, activation)
            if spec.bifpn
            else PathAggregation(widths, scaled_depth(3, spec.depth))
        )
        first_attended = len(widths) - 1 if spec.attention_levels == "last" else 0
        self.neck_attention = nn.ModuleList(
            MsrAtt(width, spec.mca, spec.simam, spec.residual, spec.simam_lambda)
            if (spec.mca or spec.simam) and level >= first_attended
            else nn.Identity()
            for level, width in enumerate(self.neck.widths)
        )

        head_width = spec.bifpn_width if spec.family == "farmcam" else widths[0]
        self.head = (
            AnchoredHead(spec, self.neck.widths, self.strides, len(class_names))
            if spec.family == "yolov5"
            else DecoupledHead(spec, self.neck.widths, self.strides, head_width, len(class_names))
        )

    @classmethod
    def fresh(
        cls,
        architecture: Architecture,
        class_names: Sequence[str] = (ANY_COW,),
        seed: int = 0,
        *,
        pretrained: bool = True,
    ) -> Self:
        """A net to train: seeded, and with the ImageNet backbone if it has one."""
        torch.manual_seed(seed)
        net = cls(architecture, class_names)
        if pretrained and isinstance(net.backbone, MobileNet):
            net.backbone.load_pretrained()
        return net

    def freeze(self, stages: int) -> None:
        """Leave the first of the backbone's five stages as they are, which spares their backward pass."""
        self.backbone.stages[:stages].requires_grad_(False)

    def maps(self, pictures: Tensor) -> list[Tensor]:
        """The head's raw outputs, finest level first."""
        maps = self.backbone(pictures.float().permute(0, 3, 1, 2))[-len(self.strides) :]
        maps = self.neck([attend(x) for attend, x in zip(self.backbone_attention, maps, strict=True)])
        raw: list[Tensor] = self.head(
            [attend(x) for attend, x in zip(self.neck_attention, maps, strict=True)]
        )
        return raw

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        return self.head.decode(self.maps(pictures))
