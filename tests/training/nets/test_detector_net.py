from typing import get_args

import cv2
import numpy as np
import pytest

pytest.importorskip("torch")

import torch

from farmcam.errors import FarmcamError
from farmcam.training.architectures import ARCHITECTURES, Architecture, BoxLoss, architecture_named
from farmcam.training.cost import cost_of
from farmcam.training.nets.detector_net import DetectorNet
from farmcam.training.nets.layers import PyramidPooling
from farmcam.training.nets.mobilenet import PRETRAINED, MobileNet
from farmcam.training.nets.pretrained import published_weights
from farmcam.training.nets.targets import Targets
from tests.training.patches import tiny


def built(name, classes):
    return DetectorNet(ARCHITECTURES[name], [str(index) for index in range(classes)])


@pytest.mark.parametrize(
    ("classes", "yolov5s", "yolox_s"),
    [
        (1, 7_022_326, 8_937_682),
        (80, 7_235_389, 8_968_255),
        (95, 7_275_844, 8_974_060),
        (150, 7_424_179, 8_995_345),
    ],
)
def test_exact_parameter_counts(classes, yolov5s, yolox_s):
    nets = built("yolov5s", classes), built("yolox-s", classes)
    assert [sum(parameter.numel() for parameter in net.parameters()) for net in nets] == [yolov5s, yolox_s]


@pytest.mark.parametrize(
    ("name", "millions", "gflops"), [("yolov5n", 1.9, 4.5), ("yolov5s", 7.2, 16.5), ("yolox-s", 9.0, 26.8)]
)
def test_published_sizes(name, millions, gflops):
    cost = cost_of(built(name, 80), (64, 64))  # A hundredth of 640x640.
    assert (round(cost.parameters / 1e6, 1), round(100 * cost.gflops, 1)) == (millions, gflops)


def test_yolov5s_has_sixty_convolutions_and_folds_to_the_published_count():
    modules = list(built("yolov5s", 80).modules())
    assert sum(isinstance(module, torch.nn.Conv2d) for module in modules) == 60
    folded = sum(module.num_features for module in modules if isinstance(module, torch.nn.BatchNorm2d))
    assert 7_235_389 - folded == 7_225_885


def test_chained_pooling_is_spp():
    block, x = PyramidPooling(8).eval(), torch.randn(1, 8, 20, 20)
    pooled = [torch.max_pool2d(block.reduce(x), kernel, 1, kernel // 2) for kernel in (1, 5, 9, 13)]
    assert torch.equal(block(x), block.merge(torch.cat(pooled, 1)))


@torch.no_grad()
def loss_with(name, switches):
    """Two nets that have the same tensors get the same values in them."""
    net = DetectorNet.fresh(tiny(name, **switches), ("a", "b"))
    generator = torch.Generator().manual_seed(0)
    pictures = torch.randint(256, (2, 64, 64, 3), generator=generator)
    boxes = torch.tensor([[[9.0, 7, 30, 41]], [[20, 18, 60, 47]]])
    targets = Targets(boxes, torch.tensor([[0], [1]]), torch.zeros(2, 1, 4), (64, 64))
    return sum(net.head.loss(net.maps(pictures), targets).values()).item()


SWITCHES = [
    ("yolov5s", {}, {"width": 0.25}),
    ("yolov5s", {}, {"depth": 0.67}),
    ("yolov5s", {}, {"mca": True}),
    ("yolov5s", {}, {"simam": True}),
    ("yolov5s", {"simam": True}, {"residual": True}),
    ("yolov5s", {"simam": True}, {"attention_levels": "last"}),
    ("yolov5s", {"simam": True}, {"simam_lambda": 0.1}),
    ("yolov5s", {}, {"box_loss": "mpdiou"}),
    ("yolox-s", {}, {"cbam": True}),
    ("yolox-s", {}, {"bifpn": True}),
    ("yolox-s", {"bifpn": True}, {"bifpn_width": 16}),
    ("yolox-s", {"bifpn": True}, {"bifpn_repeats": 2}),
    ("yolox-s", {"box_loss": "focal-eiou"}, {"focal_gamma": 2}),
]


@pytest.mark.parametrize(
    ("name", "base", "switch"),
    SWITCHES,
    ids=lambda value: "+".join(value) if isinstance(value, dict) else value,
)
def test_each_switch_changes_the_loss(name, base, switch):
    assert loss_with(name, base | switch) != pytest.approx(loss_with(name, base), rel=1e-5)


def test_no_switch_goes_untested():
    # The size priors come from a labelled set, so test_runs.py has that switch.
    assert set(Architecture.model_fields) == {"family", "kmeans_priors"}.union(*(row[2] for row in SWITCHES))
    assert loss_with("yolov5s", {}) == loss_with("yolov5s", {})


def test_every_box_loss_differs():
    assert len({loss_with("yolox-s", {"box_loss": kind}) for kind in get_args(BoxLoss)}) == 8


@pytest.mark.parametrize("name", ["farmcam-s", "msr-yolov5", "yolox-s-tkecb"])
def test_bfloat16_gives_every_weight_a_finite_gradient(name):
    net = DetectorNet.fresh(tiny(name), ("a", "b"), pretrained=False)
    boxes = torch.tensor([[[9.0, 7, 30, 41], [2, 2, 62, 62]]] * 2)
    with torch.autocast("cpu", torch.bfloat16):
        maps = net.maps(torch.randint(256, (2, 64, 64, 3)))
    targets = Targets(boxes, torch.tensor([[0, 1]] * 2), torch.zeros(2, 1, 4), (64, 64))
    sum(net.head.loss(maps, targets).values()).backward()
    assert all(parameter.grad.isfinite().all() for parameter in net.parameters())


@pytest.mark.parametrize(
    ("name", "switches", "message"),
    [
        ("yolov9", {}, "choose from farmcam-s"),
        ("yolov5s", {"wings": 2}, "no switch is named 'wings'"),
        ("yolov5s", {"width": "nan"}, "yolov5s width"),
        ("yolov5s", {"residual": True}, "does nothing without mca or simam"),
        ("farmcam-s", {"bifpn": False}, "no neck but BiFPN"),
    ],
)
def test_bad_switches_are_refused(name, switches, message):
    with pytest.raises(FarmcamError, match=message):
        architecture_named(name, switches)


@torch.no_grad()
def test_the_imagenet_classifier_on_our_backbone_sees_cattle(real_data):
    try:
        weights = published_weights(PRETRAINED)
    except FarmcamError as error:
        pytest.skip(str(error))

    def unit(x, conv, norm):
        statistics = [weights[f"{norm}.{name}"] for name in ("running_mean", "running_var", "weight", "bias")]
        return torch.nn.functional.batch_norm(torch.conv2d(x, weights[f"{conv}.weight"]), *statistics).relu()

    paths = sorted((real_data / "coco-cows/valid/images").iterdir())[:16]
    pictures = torch.tensor(np.stack([cv2.resize(cv2.imread(str(path)), (224, 224)) for path in paths]))
    x = MobileNet().load_pretrained().eval()(pictures.float().permute(0, 3, 1, 2))[-1]
    x = unit(
        unit(x, "blocks.4.0.conv", "blocks.4.0.bn1").mean((2, 3), keepdim=True), "conv_head", "norm_head"
    )
    classes = (x.flatten(1) @ weights["classifier.weight"].T + weights["classifier.bias"]).argmax(1)
    assert classes.mode().values == 345  # ImageNet's ox
