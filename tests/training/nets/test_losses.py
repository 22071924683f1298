import math

import numpy as np
import pytest

pytest.importorskip("torch")

import torch

from farmcam.recognition.detections import box_iou
from farmcam.training.nets.box_losses import box_loss, focal_weight, mean_box_loss
from farmcam.training.nets.detector_net import DetectorNet
from farmcam.training.nets.simota import assign
from farmcam.training.nets.targets import NO_BOX, Targets
from tests.training.patches import tiny

FIRST, SECOND = torch.tensor([[0.0, 0, 4, 4]]), torch.tensor([[2.0, 2, 8, 6]])
ASPECT = 4 / math.pi**2 * (math.atan(1.5) - math.atan(1)) ** 2


def targets_of(boxes, class_ids, ignored=(0, 0, 0, 0), size=(64, 64)):
    return Targets(
        torch.tensor([boxes]).float(), torch.tensor([class_ids]), torch.tensor([[ignored]]).float(), size
    )


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("iou", 8 / 9),
        ("iou-squared", 80 / 81),
        ("giou", 8 / 9 + 12 / 48),
        ("diou", 8 / 9 + 13 / 100),
        ("ciou", 8 / 9 + 13 / 100 + ASPECT**2 / (8 / 9 + ASPECT)),
        ("eiou", 1.081389),
        ("mpdiou", 1.028889),
    ],
)
def test_check_values(kind, expected):
    assert box_loss(kind, FIRST, SECOND, (10, 10)).item() == pytest.approx(expected, abs=1e-6)
    assert box_loss(kind, SECOND, SECOND, (10, 10)).item() == pytest.approx(0, abs=1e-6)


def test_focal_eiou():
    loss = focal_weight(FIRST, SECOND, 0.5) * box_loss("focal-eiou", FIRST, SECOND, (10, 10))
    assert loss.item() == pytest.approx(0.360463, abs=1e-6)
    predicted, wanted = torch.cat([FIRST, SECOND]), torch.cat([SECOND, SECOND])
    losses = box_loss("focal-eiou", predicted, wanted, (10, 10))
    mean = mean_box_loss("focal-eiou", losses, predicted, wanted, 0.5)
    assert mean.item() == pytest.approx(0.360463 / (1 / 3 + 1), abs=1e-6)


def test_focal_eiou_with_no_overlap_has_a_zero_gradient():
    apart = (FIRST + 50).requires_grad_()
    mean_box_loss(
        "focal-eiou", box_loss("focal-eiou", apart, SECOND, (99, 99)), apart, SECOND, 0.5
    ).backward()
    assert not apart.grad.any()


def test_mpdiou_stays_under_three():
    far = box_loss("mpdiou", torch.tensor([0, 0, 0.1, 0.1]), torch.tensor([9.9, 9.9, 10, 10]), (10, 10))
    assert 2.9 < far < 3


def simota_by_the_book(xyxy, scores, cell_xy, stride, boxes, class_ids):
    owners = np.full(len(xyxy), NO_BOX)
    if not len(boxes):
        return owners
    near = (np.abs(cell_xy - (boxes[:, None, :2] + boxes[:, None, 2:]) / 2) < 1.5 * stride).all(-1)
    cells = np.flatnonzero(near.any(0))
    overlap, belief = box_iou(boxes, xyxy[cells]).astype(float), np.sqrt(scores[cells])
    one_hot = np.eye(scores.shape[1])[class_ids][:, None]
    cost = -(one_hot * np.log(belief) + (1 - one_hot) * np.log(1 - belief)).sum(-1)
    cost += -3 * np.log(overlap + 1e-8) + 1e6 * ~near[:, cells]
    claims = np.zeros(cost.shape, bool)
    for box in range(len(boxes)):
        claims[box, cost[box].argsort()[: max(1, int(np.sort(overlap[box])[-10:].sum()))]] = True
    for cell in np.flatnonzero(claims.any(0)):
        owners[cells[cell]] = (
            cost[:, cell].argmin() if claims[:, cell].sum() > 1 else claims[:, cell].argmax()
        )
    return owners


def test_batched_simota_agrees_with_one_picture_and_box_at_a_time():
    rng = np.random.default_rng(0)
    cells = np.array(
        [((x + 0.5) * s, (y + 0.5) * s, s) for s in (8, 16, 32) for y, x in np.ndindex(96 // s, 96 // s)]
    )
    cell_xy, stride = cells[:, :2], cells[:, 2:]
    reach = rng.uniform(8, 25, (40, len(cells), 4)) * (-1, -1, 1, 1)
    xyxy, scores = np.tile(cell_xy, 2) + reach, rng.uniform(0.01, 0.99, (40, len(cells), 3))
    boxes = np.tile(rng.uniform(20, 76, (40, 5, 2)), 2) + rng.uniform(6, 20, (40, 5, 4)) * (-1, -1, 1, 1)
    counts = np.arange(40) % 6
    class_ids = np.where(np.arange(5) < counts[:, None], rng.integers(3, size=(40, 5)), NO_BOX)

    targets = Targets(torch.tensor(boxes).float(), torch.tensor(class_ids), torch.zeros(40, 1, 4), (96, 96))
    owners = assign(*(torch.tensor(array).float() for array in (xyxy, scores, cell_xy, stride)), targets)
    for index, count in enumerate(counts):
        labels = boxes[index, :count], class_ids[index, :count]
        assert (
            owners[index].tolist()
            == simota_by_the_book(xyxy[index], scores[index], cell_xy, stride, *labels).tolist()
        )
    assert (owners != NO_BOX).sum() > 2 * counts.sum()


def blank_maps(channels, side=64):
    return [
        torch.zeros(1, channels, side // stride, side // stride, requires_grad=True) for stride in (8, 16, 32)
    ]


def test_yolox_decoding():
    head, maps = DetectorNet(tiny("yolox-s")).head, blank_maps(6, 640)
    maps[1].data[0, :4, 2, 3] = torch.tensor([0.5, 0.25, math.log(2), 0])
    boxes, scores = head.decode(maps)
    assert scores.shape == (1, 8400, 1)
    assert boxes[0, 6400 + 2 * 40 + 3].tolist() == pytest.approx([56 - 16, 36 - 8, 56 + 16, 36 + 8])
    assert head.levels[0].object_output.bias.item() == pytest.approx(-math.log(99))


def test_yolox_loss_on_one_positive():
    # The cell at column 2, row 2 of stride 8 predicts (12, 12, 20, 20), which has IoU 0.8 with this box.
    head, targets = DetectorNet(tiny("yolox-s")).head, targets_of([[12, 12, 22, 20]], [0])
    terms = {name: term.item() for name, term in head.loss(blank_maps(6), targets, closing=True).items()}
    expected = {
        "box": 5 * 0.36,
        "object": 84 * math.log(2),
        "class": math.log(2),
        "l1": 1 / 8 + math.log(1.25),
    }
    assert terms == pytest.approx(expected, rel=1e-5)
    assert "l1" not in head.loss(blank_maps(6), targets)


def test_yolov5_decoding():
    maps = blank_maps(18)
    maps[0].data[0, 6:10, 1, 2] = torch.tensor([math.log(3), 0, math.log(3), 0])  # The second anchor, 16x30.
    boxes, _ = DetectorNet(tiny("yolov5s")).head.decode(maps)
    assert boxes[0, (8 + 2) * 3 + 1].tolist() == pytest.approx([24 - 18, 12 - 15, 24 + 18, 12 + 15])


@pytest.mark.parametrize(("width", "anchors"), [(39.9, {0, 1, 2}), (40, {1, 2})])
def test_yolov5_matches_anchors_within_a_factor_of_four_in_three_cells(width, anchors):
    targets = targets_of([[26 - width / 2, 20, 26 + width / 2, 40]], [0])
    _, _, cell, anchor = DetectorNet(tiny("yolov5s")).head.matches(0, 8, 8, targets)
    assert set(anchor.tolist()) == anchors
    assert sorted(cell.tolist()) == sorted([3 * 8 + 3, 3 * 8 + 2, 4 * 8 + 3] * len(anchors))


@pytest.mark.parametrize(("name", "channels"), [("yolov5s", 18), ("yolox-s", 6)])
def test_an_ignored_region_is_not_taught_as_background(name, channels):
    maps = blank_maps(channels)
    terms = DetectorNet(tiny(name)).head.loss(
        maps, targets_of([[0, 0, 0, 0]], [NO_BOX], ignored=(0, 0, 32, 64))
    )
    sum(terms.values()).backward()
    assert not maps[0].grad[0, 4, :, :4].any()
    assert (maps[0].grad[0, 4, :, 4:] > 0).all()
