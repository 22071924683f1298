import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from farmcam.recognition.detections import Detections, box_iou


def test_the_empty_case_goes_through_everything():
    nothing = Detections.empty()
    assert len(nothing.without_overlaps(0.5)[nothing.score > 0]) == 0
    assert nothing.centre_xy.shape == (0, 2)
    assert box_iou(nothing.xyxy, [[0, 0, 1, 1]]).shape == (0, 1)


@pytest.mark.parametrize(
    "arguments", [([0, 0, 1, 1],), ([[2, 0, 1, 1]],), ([[0, 0, np.nan, 1]],), ([[0, 0, 1, 1]], [0.5, 0.5])]
)
def test_nonsense_is_refused(arguments):
    with pytest.raises(ValueError):
        Detections(*arguments)


def test_one_animal_keeps_one_name():
    found = Detections([[0, 0, 10, 10], [1, 0, 11, 10], [20, 0, 30, 10]], [0.6, 0.9, 0.3], [0, 1, 2])
    assert found.without_overlaps(0.5).class_id.tolist() == [1, 2]


@given(st.lists(st.tuples(*[st.integers(1, 20)] * 4, st.floats(0, 1)), min_size=1, max_size=15))
def test_suppression_leaves_no_overlap_and_drops_nothing_else(rows):
    found = Detections([(x, y, x + w, y + h) for x, y, w, h, _ in rows], [row[4] for row in rows])
    kept = found.without_overlaps(0.5)
    assert (np.triu(box_iou(kept.xyxy, kept.xyxy), 1) <= 0.5).all()
    assert (box_iou(found.xyxy, kept.xyxy).max(1) > 0.5).all()
