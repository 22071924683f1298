"""On the renderer's own depth, with its true boxes standing in for a detector."""

from functools import cache

import cv2
import numpy as np
import pytest
import sqlalchemy as sa

from farmcam.capture.spool import Spool
from farmcam.errors import FarmcamError
from farmcam.hardware.calibration import Calibration, Lens, Orientation
from farmcam.pictures import encode_jpeg
from farmcam.recognition.detections import Detections
from farmcam.sim.herd import make_herd
from farmcam.sim.rigs import lane_camera, render_lane
from farmcam.sim.scene import Conditions, Placement, Pose
from farmcam.store.schema import captures
from farmcam.worker.point_cloud import write_ply
from farmcam.worker.process import drain
from tests.worker.painted import PaintedDetector, begin, logged

SIZE = (400, 300)
HERD = make_herd(3, 4)
(FOCAL, _, CX), (_, _, CY), _ = lane_camera(SIZE).matrix.tolist()
CALIBRATION = Calibration(Lens(FOCAL, FOCAL, CX, CY), Orientation(Lens(FOCAL, FOCAL, CX, CY))).to_json()


@cache
def passage(number, y_m=0.0):
    places = [
        Placement(HERD[number], x, y_m, 0, Pose(x, 1, 0.1 + 0.12 * number)) for x in (-0.7, -0.35, 0, 0.3)
    ]
    return [render_lane([place], Conditions.of_day(3, number), SIZE) for place in places]


def record(database, models, pictures, depth=lambda picture: picture.depth_mm, **details):
    boxes = iter([truth.xyxy for truth in picture.truths] for picture in pictures)

    class Truthful(PaintedDetector):
        def detect(self, bgr):
            return Detections(next(boxes))

    models.detectors[None] = Truthful()
    settings = {"calibration": CALIBRATION, "far_edge_m": 3.6, "camera_height_m": 1.2} | details
    with begin(database.home, **settings) as writer:
        for index, picture in enumerate(pictures):
            png = depth and cv2.imencode(".png", depth(picture))[1].tobytes()
            writer.add(encode_jpeg(picture.bgr), 0.3 * index, depth_png=png)
    drain(database, models)
    return logged(database)


@pytest.mark.parametrize("number", range(len(HERD)))
def test_size_is_within_three_centimetres_though_the_mounting_height_is_set_wrong(database, models, number):
    (row,) = record(database, models, passage(number), camera_height_m=1.6)
    assert (row.height_m, row.length_m) == pytest.approx(
        (HERD[number].height_m, HERD[number].length_m), abs=0.03
    )


def test_a_floor_that_gives_no_reading_is_placed_by_the_settings(database, models):
    below_m = (np.arange(SIZE[1])[:, None] - CY) / FOCAL / 1000

    def wet(picture):
        return np.where(picture.depth_mm * below_m > 1.1, 0, picture.depth_mm).astype(np.uint16)

    (row,) = record(database, models, passage(0), wet, camera_height_m=1.3)
    assert row.height_m == pytest.approx(HERD[0].height_m + 0.1, abs=0.03)


@pytest.mark.parametrize(("far_edge_m", "sightings"), [(3.6, 0), (6.0, 1)])
def test_a_cow_beyond_the_lane_is_ignored(database, models, far_edge_m, sightings):
    assert len(record(database, models, passage(0, y_m=1.4), far_edge_m=far_edge_m)) == sightings


@pytest.mark.parametrize(
    ("details", "note"),
    [({"depth": None}, "no depth: colour only"), ({"calibration": None}, "no calibration: colour only")],
)
def test_without_depth_it_carries_on_in_colour_and_says_so(database, models, tmp_path, details, note):
    (row,) = record(database, models, passage(0), **details)
    assert (row.height_m, row.direction) == (None, "right")
    with database.read() as connection:
        assert connection.scalar(sa.select(captures.c.note)) == note
    with pytest.raises(FarmcamError, match="colour only"):
        write_ply(next(Spool(database.home).kept()), None, tmp_path / "cow.ply")


def test_a_passage_exports_as_a_coloured_cloud_of_the_lane(home, database, models, tmp_path, farmcam):
    (row,) = record(database, models, passage(1))
    farmcam("ply", row.id, tmp_path / "cow.ply", "--frame", 2, "--home", home.root)
    header, body = (tmp_path / "cow.ply").read_bytes().split(b"end_header\n", 1)
    points = np.frombuffer(body, [("xyz", "<f4", 3), ("rgb", "u1", 3)])
    picture = passage(1)[2]
    in_lane = (picture.depth_mm > 0) & (picture.depth_mm <= 3600)
    assert b"element vertex %d\n" % in_lane.sum() in header
    assert np.allclose(points["xyz"][:, 2], picture.depth_mm[in_lane] / 1000)
    assert np.abs(points["rgb"][:, ::-1] - picture.bgr[in_lane].astype(int)).mean() < 5
