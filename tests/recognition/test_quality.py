import cv2
import numpy as np
import pytest

from farmcam.pictures import photos_in, read_photo
from farmcam.recognition.camera_faults import SAMPLE_LONG_SIDE_PX, sight_of
from farmcam.recognition.quality import Flaw, covered_shares, is_cut, picture_flaw, small_grey


@pytest.mark.parametrize(
    ("xyxy", "view", "expected"),
    [
        ((100, 100, 400, 280), "side", False),
        ((0, 100, 170, 280), "side", True),
        ((8, 100, 170, 280), "side", True),  # A detector's box often stops just short of the edge.
        ((0, 100, 300, 280), "side", False),
        ((100, 180, 400, 360), "side", False),
        ((100, 260, 400, 360), "side", True),
        ((0, 0, 640, 360), "side", False),
        ((300, 0, 380, 230), "back", False),
        ((300, 0, 380, 120), "back", True),
        ((600, 50, 640, 300), "back", True),
    ],
)
def test_a_cow_at_the_edge_is_cut_only_if_she_has_lost_her_shape(xyxy, view, expected):
    assert is_cut(np.float32(xyxy), (640, 360), view) is expected


def test_from_the_side_only_the_cow_behind_is_covered():
    boxes = np.float32([(0, 100, 200, 300), (100, 100, 300, 200)])
    assert covered_shares(boxes, "side").tolist() == [0, 0.5]
    assert covered_shares(boxes, "back").tolist() == [0.25, 0.5]


def test_real_coats_pass_until_they_are_blurred_or_blank(real_data):
    crops = [read_photo(path).bgr for path in sorted(real_data.glob("backs/gallery/*/000.jpg"))]
    assert {picture_flaw(crop)[0] for crop in crops} == {None}
    assert {picture_flaw(crop // 4)[0] for crop in crops} <= {None, Flaw.EMPTY}
    assert {picture_flaw(cv2.GaussianBlur(crop, (0, 0), max(crop.shape) / 25))[0] for crop in crops} == {
        Flaw.BLURRED
    }
    assert picture_flaw(np.full_like(crops[0], 90))[0] is Flaw.EMPTY


def test_a_real_barn_from_near_dark_to_blown_out_is_no_camera_fault(real_data):
    photos = [read_photo(path, 400).bgr for path in photos_in(real_data / "stalls")]
    assert {sight_of([small_grey(photo, SAMPLE_LONG_SIDE_PX)]).fault for photo in photos} == {None}
