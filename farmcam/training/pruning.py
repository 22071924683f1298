"""L1 filter pruning (Li et al., Pruning Filters for Efficient ConvNets, arXiv 1608.08710)."""

import copy
from collections.abc import Sequence
from typing import Any, Literal

import torch
import torch_pruning
from torch import Tensor, nn

from farmcam.errors import FarmcamError
from farmcam.training.cost import Cost, cost_of
from farmcam.training.nets.detector_net import DetectorNet
from farmcam.training.nets.necks import Fusion

Strategy = Literal["greedy", "independent"]

# How hard each stage is pruned, relative to the others. The first two have few filters, and are sensitive.
STAGE_WEIGHTS = (0.5, 0.75, 1.0, 1.0, 1.0)
_LARGEST_RATIO = 0.9
_SEARCH_ROUNDS = 7
_TRACE_SIDE = 64


def filter_scores(kernels: Tensor) -> Tensor:
    return kernels.detach().abs().flatten(1).sum(1)


def prune_filters(net: nn.Module, example: Tensor, ratios: Sequence[float], strategy: Strategy) -> None:
    """Remove, in place, `ratios[i]` of the filters of each convolution whose output has stride 2**(i + 1).

    Channels that reach a `Tap` stay. Where tensors are added, the first convolution chooses for them all.
    """
    stages: dict[nn.Conv2d, int] = {}

    def note_stage(conv: Any, _: Any, output: Tensor) -> None:
        stages[conv] = (example.shape[2] // output.shape[2]).bit_length() - 2

    hooks = [conv.register_forward_hook(note_stage) for conv in net.modules() if isinstance(conv, nn.Conv2d)]
    scalars = [module.edge_weights for module in net.modules() if isinstance(module, Fusion)]
    with torch.enable_grad():
        graph = torch_pruning.DependencyGraph().build_dependency(
            net, example, ignored_params=scalars, verbose=False
        )
    for hook in hooks:
        hook.remove()

    unpruned = {conv: filter_scores(conv.weight) for conv in stages}
    settled = set()
    for conv, stage in stages.items():  # In the order they ran, which greedy scoring relies on.
        if conv in settled or conv.groups > 1:
            continue
        scores = filter_scores(conv.weight) if strategy == "greedy" else unpruned[conv]
        weakest = scores.argsort(stable=True)[: len(scores) - _kept(len(scores), ratios[stage])].tolist()
        group = graph.get_pruning_group(conv, torch_pruning.prune_conv_out_channels, weakest or [0])
        settled |= {link.target.module for link, _ in group if graph.is_out_channel_pruning_fn(link.handler)}
        if weakest and not any(isinstance(link.target.module, Tap) for link, _ in group):
            group.prune()


class Tap(nn.Conv2d):
    """Stands in for attention and heads while channels are traced: what it reads must keep its channels."""

    def __init__(self, width: int):
        super().__init__(width, 2, 1)


class _Trunk(nn.Module):
    def __init__(self, net: DetectorNet):
        super().__init__()
        self.backbone, self.neck, self.levels = net.backbone, net.neck, len(net.strides)
        attended = net.backbone.widths[-self.levels :] if net.architecture.cbam else ()
        self.backbone_taps = nn.ModuleList(map(Tap, attended))
        self.neck_taps = nn.ModuleList(map(Tap, net.neck.widths))

    def forward(self, bgr: Tensor) -> list[Tensor]:
        maps = self.backbone(bgr)[-self.levels :]
        tapped = [
            *zip(self.backbone_taps, maps, strict=False),
            *zip(self.neck_taps, self.neck(maps), strict=True),
        ]
        return [tap(x) for tap, x in tapped]


def pruned(net: DetectorNet, ratios: Sequence[float], strategy: Strategy) -> DetectorNet:
    """A narrower copy. Attention blocks and heads keep every weight."""
    net = copy.deepcopy(net).cpu().eval().requires_grad_(True)
    prune_filters(_Trunk(net), torch.zeros(1, 3, _TRACE_SIDE, _TRACE_SIDE), ratios, strategy)
    return net


def ratios_for(
    net: DetectorNet, input_wh: tuple[int, int], fewer_parameters: float, fewer_flops: float
) -> tuple[float, ...]:
    """The mildest ratio for each stage that removes both shares."""
    before = cost_of(net, input_wh)

    def ratios(strength: float) -> tuple[float, ...]:
        return tuple(round(strength * weight, 4) for weight in STAGE_WEIGHTS)

    def removed(strength: float) -> tuple[float, float]:
        return savings(before, cost_of(pruned(net, ratios(strength), "independent"), input_wh))

    def is_enough(shares: tuple[float, float]) -> bool:
        return shares[0] >= fewer_parameters and shares[1] >= fewer_flops

    low, high = 0.0, _LARGEST_RATIO
    if not is_enough(most := removed(high)):
        raise FarmcamError(
            f"with its attention and heads spared, this model can lose at most {most[0]:.0%} of its "
            f"parameters and {most[1]:.0%} of its FLOPs; ask for less with --parameters and --flops"
        )
    for _ in range(_SEARCH_ROUNDS):
        middle = (low + high) / 2
        low, high = (low, middle) if is_enough(removed(middle)) else (middle, high)
    return ratios(high)


def savings(before: Cost, after: Cost) -> tuple[float, float]:
    """The shares of parameters and of FLOPs that went."""
    return 1 - after.parameters / before.parameters, 1 - after.gflops / before.gflops


def _kept(filters: int, ratio: float) -> int:
    """Wide layers keep a multiple of eight, as vector units work on eight channels at a time."""
    multiple = 8 if filters >= 128 else 4 if filters >= 48 else 1
    return min(filters, max(1, round(filters * (1 - ratio) / multiple)) * multiple) if ratio else filters
