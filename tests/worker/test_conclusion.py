from datetime import date, timedelta

import cv2
import numpy as np
import pytest
import sqlalchemy as sa

from farmcam.pictures import read_photo
from farmcam.recognition.detections import Detections
from farmcam.store.schema import cows, gallery_photos
from farmcam.worker import reading
from farmcam.worker.process import drain
from tests.worker.painted import (
    FLANK,
    MORNING,
    PaintedDetector,
    enrol,
    in_lane,
    logged,
    paint,
    queue,
    rail_pass,
    tags,
    walk,
)

SMALL = (70, 42)


def lane(*places):
    """Each place is {cow: x}."""
    return [paint(*(in_lane(number, x) for number, x in place.items())) for place in places]


@pytest.mark.parametrize(
    ("pictures", "expected"),
    [
        pytest.param(walk(1), ["1"], id="walks through"),
        pytest.param(walk(1, 20, 160) + lane(*[{1: 160}] * 30) + walk(1, 160, 300), ["1"], id="stops"),
        pytest.param(lane(*({1: x, 2: x - 196} for x in range(20, 500, 28))), ["1", "2"], id="nose to tail"),
        pytest.param(lane(*({1: x, 2: x - 240} for x in range(20, 290, 28))), ["1"], id="next one waits"),
        pytest.param(walk(1, 20, 150) + [paint()] * 2 + walk(1, 216, 300), ["1"], id="missed twice"),
        pytest.param([paint((9, x, 120, (40, 130))) for x in range(100, 220, 20)], [], id="person"),
        pytest.param(
            [paint((9, 130, 120, (150, 150))), paint((9, 180, 120, (110, 150)))],
            [],
            id="person with a shadow",
        ),
        pytest.param([paint((9, x, 60, (30, 14))) for x in range(100, 220, 20)], [], id="bird"),
        pytest.param(
            [paint((2, 160, 30, (80, 48)), in_lane(1, x)) for x in range(20, 300, 28)], ["1"], id="pen"
        ),
    ],
)
def test_a_lane_logs_each_cow_who_passes_once(home, database, models, pictures, expected):
    enrol(database, models, 1, 2, 3)
    queue(home, pictures)
    drain(database, models)
    assert tags(database) == expected


def test_a_sighting_has_her_direction_flank_and_photo(home, database, models):
    enrol(database, models, 1)
    enrol(database, models, 2, view="left")
    queue(home, walk(1))
    queue(home, walk(2)[::-1], started_at=MORNING + timedelta(minutes=1))
    drain(database, models)
    rows = logged(database)
    assert [(row.tag, row.direction, row.view) for row in rows] == [
        ("1", "right", "right"),
        ("2", "left", "left"),
    ]
    assert rows[0].ended_at - rows[0].started_at == timedelta(seconds=1.8)
    assert read_photo(home.photos / rows[0].photo).bgr.shape[1::-1] == pytest.approx(FLANK, abs=3)


def test_only_her_best_views_are_embedded(home, database, models):
    queue(home, walk(1, step=8))
    drain(database, models)
    assert len(logged(database)) == 1
    assert models.in_use.embedded == 3


@pytest.mark.parametrize("step_m", [0.23, -0.23, 0.55])
def test_a_rail_pass_places_and_names_cows_standing_shoulder_to_shoulder(home, database, models, step_m):
    enrol(database, models, 1, 2, 3, 4, 5, view="back")
    pictures, positions_m = rail_pass([1, 2, 3, 77, 4, 5], step_m)
    queue(home, pictures, "rail", positions_m=positions_m)
    drain(database, models)
    rows = sorted(logged(database), key=lambda row: row.rail_position_m)
    assert [row.tag for row in rows] == ["1", "2", "3", None, "4", "5"]
    assert [row.rail_position_m for row in rows] == pytest.approx(2.5 + 0.8 * np.arange(6), abs=0.03)


def test_crops_dropped_to_save_memory_are_cut_again(home, database, models, monkeypatch):
    monkeypatch.setattr(reading, "_CROP_BUDGET_BYTES", -1)
    enrol(database, models, 1)
    queue(home, walk(1))
    drain(database, models)
    assert tags(database) == ["1"]


@pytest.mark.parametrize(
    ("pictures", "expected"),
    [
        pytest.param(lane(*[{1: 160}] * 6, *[{2: 160}] * 6), ["1", "2"], id="slides onto a neighbour"),
        pytest.param(lane(*[{1: 160}] * 6, *[{77: 160}] * 6), ["1", None], id="slides onto a stranger"),
        pytest.param(lane(*[{77: 160}] * 4, *[{}] * 9, *[{77: 170}] * 4), [None], id="hidden for a while"),
        pytest.param(walk(1, 100, 420, 60) + [paint()] * 3 + walk(1, 100, 300, 60), ["1"], id="comes back"),
        pytest.param(
            walk(77, 100, 420, 60) + [paint()] * 3 + walk(77, 100, 300, 60), [None], id="stranger returns"
        ),
        pytest.param(
            [paint((1, x, 60, SMALL), (2, 320 - x, 110, SMALL)) for x in range(40, 290, 40)],
            ["1", "2"],
            id="pass each other",
        ),
        pytest.param([paint((1, 70, 60, SMALL), (1, 230, 160, SMALL))] * 4, ["1", None], id="twins"),
    ],
)
def test_a_fixed_camera_logs_each_cow_once(home, database, models, pictures, expected):
    enrol(database, models, 1, 2, 3)
    queue(home, pictures, "replay")
    drain(database, models)
    assert sorted(tags(database), key=str) == expected


@pytest.mark.parametrize(
    "picture",
    [
        pytest.param(cv2.GaussianBlur(paint(in_lane(1, 160)), (0, 0), 7), id="blurred"),
        pytest.param(paint(in_lane(1, 40)), id="cut"),
    ],
)
def test_a_cow_seen_only_badly_is_logged_but_neither_named_nor_learnt(home, database, models, picture):
    enrol(database, models, 1)
    queue(home, [picture] * 4, "replay")
    drain(database, models)
    assert [row.cow_id for row in logged(database)] == [None]
    with database.read() as connection:
        assert connection.scalar(sa.select(sa.func.count()).select_from(gallery_photos)) == 1


def test_a_cow_who_has_left_is_matched_only_in_footage_from_before(home, database, models):
    (cow,) = enrol(database, models, 1)
    with database.write() as connection:
        connection.execute(cows.update().values(left_on=date(2026, 3, 2)))
    queue(home, walk(1))
    queue(home, walk(1), started_at=MORNING + timedelta(days=1))
    drain(database, models)
    assert [row.cow_id == cow.cow_id for row in logged(database)] == [True, False]


@pytest.mark.parametrize("frames_a_capture", [5, 13])
def test_queueing_cows_get_one_sighting_each_however_the_captures_are_cut(
    home, database, models, frames_a_capture
):
    enrol(database, models, 1, 2, 4)
    shuffles = [x for x in range(20, 900, 28) for _ in range(8 if x % 196 == 160 else 1)]
    pictures = lane(*({number: x - 196 * (number - 1) for number in (1, 2, 3, 4)} for x in shuffles))
    follows = None
    for start in range(0, len(pictures), frames_a_capture):
        at = MORNING + timedelta(seconds=0.2 * start)
        follows = queue(
            home, pictures[start : start + frames_a_capture], started_at=at, follows=follows, ending="bounded"
        ).id
    drain(database, models)
    rows = logged(database)
    assert [(row.tag, row.direction) for row in rows] == [(tag, "right") for tag in ("1", "2", None, "4")]
    assert min(row.ended_at - row.started_at for row in rows) > timedelta(seconds=2)


def test_a_cow_standing_in_the_beams_through_a_restart_is_one_sighting(home, database, models):
    enrol(database, models, 1)
    queue(home, walk(1, 20, 170), ending="recovered")
    queue(home, walk(1, 160, 300), started_at=MORNING + timedelta(seconds=8))
    drain(database, models)
    assert tags(database) == ["1"]


class IdentityDetector(PaintedDetector):
    """Calls the cow in the upper half 0412, and the other 0007."""

    class_names, names_cows = ("0007", "0412"), True

    def detect(self, bgr):
        found = super().detect(bgr)
        return Detections(found.xyxy, found.score, found.centre_xy[:, 1] < 100)


def test_an_identity_detector_logs_its_classes_as_cows(home, database, models):
    models.detectors["own.onnx"] = IdentityDetector()
    pictures = [paint((1, x, 60, SMALL), (2, x, 160, SMALL)) for x in (100, 120, 140)]
    queue(home, pictures, "fixed", detector="own.onnx")
    queue(home, pictures, "fixed", detector="own.onnx")
    drain(database, models)
    assert tags(database) == ["0412", "0007"] * 2
    assert len({row.cow_id for row in logged(database)}) == 2
