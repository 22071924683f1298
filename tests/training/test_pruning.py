import pytest

pytest.importorskip("torch")

import torch

from farmcam.errors import FarmcamError
from farmcam.training.architectures import ARCHITECTURES
from farmcam.training.cost import cost_of
from farmcam.training.nets.detector_net import DetectorNet
from farmcam.training.nets.layers import ConvUnit
from farmcam.training.pruning import Tap, filter_scores, prune_filters, pruned, ratios_for, savings
from farmcam.training.weights import Card, load_detector, save_detector
from tests.training.patches import tiny


@pytest.mark.parametrize(("strategy", "survivor"), [("independent", 1.0), ("greedy", 2.0)])
def test_the_strategies_keep_different_filters(strategy, survivor):
    first, second = torch.nn.Conv2d(3, 2, 1, 2, bias=False), torch.nn.Conv2d(2, 2, 1, bias=False)
    first.weight.data = torch.tensor([[0.1] * 3, [1.0] * 3]).view(2, 3, 1, 1)
    second.weight.data = torch.tensor([[5.0, 1], [1, 2]]).view(2, 2, 1, 1)
    assert filter_scores(second.weight).tolist() == [6, 3]
    prune_filters(torch.nn.Sequential(first, second, Tap(2)), torch.zeros(1, 3, 4, 4), [0], strategy)
    assert second.weight.shape == (2, 2, 1, 1)
    third = torch.nn.Conv2d(2, 3, 1)
    prune_filters(torch.nn.Sequential(first, second, third, Tap(3)), torch.zeros(1, 3, 4, 4), [0.5], strategy)
    assert (second.weight.flatten().tolist(), third.out_channels) == ([survivor], 3)


@pytest.mark.parametrize("name", ["msr-yolov5", "yolox-s-tkecb", "farmcam-s"])
def test_removing_dead_filters_changes_nothing(name, tmp_path):
    """This holds only if every shortcut, concatenation and pooling block loses the right indices."""
    net = DetectorNet.fresh(tiny(name), pretrained=False)
    for unit in net.modules():
        if isinstance(unit, ConvUnit):
            unit.conv.weight.data[::2] = 0
            unit.norm.momentum = 1
    pictures = torch.randint(256, (4, 64, 64, 3))
    with torch.no_grad():
        net.maps(pictures)
    net.eval()
    save_detector(pruned(net, [0.25] * 5, "independent"), Card(long_side=64), tmp_path / "pruned.safetensors")
    narrow, _ = load_detector(tmp_path / "pruned.safetensors")

    assert savings(cost_of(net, (64, 64)), cost_of(narrow, (64, 64)))[0] > 0.1
    torch.testing.assert_close(narrow.maps(pictures), net.maps(pictures), atol=1e-3, rtol=1e-3)
    for part in ("head", "neck_attention", "backbone_attention"):
        torch.testing.assert_close(getattr(narrow, part).state_dict(), getattr(net, part).state_dict())


def test_each_stage_has_its_own_ratio():
    narrow = pruned(DetectorNet(tiny("yolov5s")), [0, 0, 0.5, 0, 0], "greedy")
    assert [x.shape[1] for x in narrow.backbone(torch.zeros(1, 3, 64, 64))] == [8, 16, 16, 64, 128]


def test_paper_as_model_loses_the_published_shares():
    net = DetectorNet(ARCHITECTURES["msr-yolov5"], [str(tag) for tag in range(95)])
    narrow = pruned(net, ratios_for(net, (64, 64), 0.525, 0.532), "greedy")
    parameters, flops = savings(cost_of(net, (64, 64)), cost_of(narrow, (64, 64)))
    assert 0.525 <= parameters < 0.62 and 0.532 <= flops < 0.58


def test_an_unreachable_target_says_what_is_reachable():
    with pytest.raises(FarmcamError, match=r"at most \d+% of its parameters"):
        ratios_for(DetectorNet(tiny("yolox-s")), (64, 64), 0.5, 0.9)
