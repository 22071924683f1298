"""ImageNet backbones: their published weights, and the input they expect."""

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from farmcam.errors import FarmcamError


class ImageNetInput(nn.Module):
    """Standardises (batch, 3, height, width) BGR in 0-255."""

    mean: Tensor
    deviation: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor([103.53, 116.28, 123.675]).view(1, 3, 1, 1), False)
        self.register_buffer("deviation", torch.tensor([57.375, 57.12, 58.395]).view(1, 3, 1, 1), False)

    def forward(self, bgr: Tensor) -> Tensor:
        return (bgr - self.mean) / self.deviation


def published_weights(repository: str) -> dict[str, Tensor]:
    """Downloaded from Hugging Face on first use."""
    from huggingface_hub import constants, hf_hub_download

    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        return load_file(hf_hub_download(repository, "model.safetensors"))
    except OSError as error:
        raise FarmcamError(f"cannot download {repository}: {' '.join(str(error).split())}") from None
