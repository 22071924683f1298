from pathlib import Path

import pytest

pytest.importorskip("pycocotools")

from farmcam.recognition.detections import Detections
from farmcam.training.datasets.labelled import Box, LabelledPicture, LabelledSet
from farmcam.training.scoring import confusion, score_boxes

LEFT, MIDDLE, RIGHT = (0, 0, 100, 100), (200, 0, 300, 100), (400, 0, 500, 100)


def one_picture(*boxes, ignored=()):
    return LabelledSet(("a", "b"), (LabelledPicture(Path("x.jpg"), 500, 100, boxes, ignored),))


def test_a_false_box_between_two_hits():
    scores = score_boxes(
        one_picture(Box("a", LEFT), Box("a", RIGHT)), [Detections([LEFT, MIDDLE, RIGHT], [0.9, 0.8, 0.7])]
    )
    average = (51 + 50 * 2 / 3) / 101
    assert scores.figures(0.5) == pytest.approx(
        {"ap50": average, "ap50_95": average, "precision": 2 / 3, "recall": 1}
    )
    assert (scores.figures(0.85)["precision"], scores.figures(0.85)["recall"]) == (1, 0.5)
    assert scores.best_threshold < 0.7


def test_a_loose_box_counts_at_the_lower_ious_only():
    figures = score_boxes(one_picture(Box("a", LEFT)), [Detections([(0, 0, 72, 100)])]).figures(0.5)
    assert (figures["ap50"], figures["ap50_95"]) == pytest.approx((1, 0.5))


def test_finding_nothing_scores_zero():
    assert set(score_boxes(one_picture(Box("a", LEFT)), [Detections.empty()]).figures(0.5).values()) == {0}


def test_an_ignored_region_excuses_any_class():
    labelled = one_picture(Box("b", LEFT), ignored=(MIDDLE,))
    found = [Detections([MIDDLE, LEFT], [0.9, 0.8], [1, 1])]
    assert score_boxes(labelled, found).figures(0.5) == pytest.approx(
        dict.fromkeys(["ap50", "ap50_95", "precision", "recall"], 1)
    )
    assert confusion(labelled, found).sum() == 1


def test_a_wrong_name_is_one_confusion():
    labelled = one_picture(Box("a", LEFT), Box("b", RIGHT))
    found = [Detections([LEFT, MIDDLE], [0.9, 0.8], [1, 0])]
    assert confusion(labelled, found).tolist() == [[0, 1, 0], [0, 0, 1], [1, 0, 0]]
    assert score_boxes(labelled, found).figures(0.5)["ap50"] == 0
