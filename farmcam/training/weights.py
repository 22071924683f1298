"""A detector's weights as one safetensors file, which also says what to build around them."""

from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from pydantic import BaseModel, Field
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from farmcam.errors import FarmcamError
from farmcam.files import write_durably
from farmcam.recognition.model_file import METADATA_KEY
from farmcam.training.architectures import Architecture
from farmcam.training.nets.detector_net import DetectorNet

BEST = "best.safetensors"


class Card(BaseModel):
    """What travels with the weights into the exported model: how to use them, and where they came from."""

    long_side: int = Field(ge=32)
    input_wh: tuple[int, int] | None = None  # The padded size it was trained at, at which FLOPs are counted.
    score_threshold: float = Field(0.4, gt=0, lt=1)
    iou_threshold: float = Field(0.65, gt=0, le=1)
    provenance: dict[str, Any] = {}


class _Header(BaseModel):
    architecture: Architecture
    class_names: tuple[str, ...]
    card: Card


def save_detector(net: DetectorNet, card: Card, path: Path) -> None:
    header = _Header(architecture=net.architecture, class_names=net.class_names, card=card)
    tensors = {name: tensor.cpu().contiguous() for name, tensor in net.state_dict().items()}
    write_durably(path, safetensors.torch.save(tensors, {METADATA_KEY: header.model_dump_json()}))


def weights_path(path: Path) -> Path:
    """A run folder stands for its best weights."""
    return path / BEST if path.is_dir() else path


def load_detector(path: Path) -> tuple[DetectorNet, Card]:
    """From a weights file or a run folder, pruned or not. No code is unpickled."""
    path = weights_path(path)
    content = path.read_bytes()
    try:
        with safe_open(path, "pt") as file:
            header = _Header.model_validate_json((file.metadata() or {})[METADATA_KEY])
        tensors = safetensors.torch.load(content)
        net = DetectorNet(header.architecture, header.class_names)
        _narrow_to(net, tensors)
        net.load_state_dict(tensors)
    except (SafetensorError, KeyError, ValueError, RuntimeError):
        raise FarmcamError(f"{path}: damaged, or not weights that `farmcam train` wrote") from None
    return net.eval(), header.card


def transfer(source: DetectorNet, net: DetectorNet) -> list[str]:
    """Copy what fits from `source`, which must share the backbone, and return the copied tensors' names."""
    own = net.state_dict()
    # Outputs mean nothing apart from the classes and the size priors that they were learnt with.
    unfit = ["class_output"] * (source.class_names != net.class_names)
    unfit += ["box_output"] * (source.head.priors.tolist() != net.head.priors.tolist())
    fitting = {
        name: tensor
        for name, tensor in source.state_dict().items()
        if name in own and own[name].shape == tensor.shape and not any(part in name for part in unfit)
    }
    if any(name.startswith("backbone.") and name not in fitting for name in own):
        raise FarmcamError("their backbone differs from this model's in family, width, depth or pruning")
    fitting.pop("head.priors", None)  # They belong to the data, and to the switch that clusters them.
    net.load_state_dict(fitting, strict=False)
    return list(fitting)


def _narrow_to(net: nn.Module, tensors: dict[str, Tensor]) -> None:
    """Give each layer the width that pruning left it with."""
    for prefix, module in net.named_modules():
        if isinstance(module, nn.Conv2d):
            outputs, inputs = tensors[f"{prefix}.weight"].shape[:2]
            module.groups = outputs if module.groups > 1 else 1
            module.out_channels, module.in_channels = outputs, inputs * module.groups
        elif isinstance(module, nn.BatchNorm2d):
            module.num_features = len(tensors[f"{prefix}.weight"])
        else:
            continue
        for name, tensor in module.state_dict(keep_vars=True).items():
            tensor.data = torch.empty(tensors[f"{prefix}.{name}"].shape, dtype=tensor.dtype)
