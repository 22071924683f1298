from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from farmcam.sim.body import Pose, body_mesh
from farmcam.sim.camera import Camera
from farmcam.sim.coats import BODY_ROWS, SHOULDER_COLUMN, coat_of
from farmcam.sim.herd import Breed, CoatClass, make_herd
from farmcam.sim.mesh import Mesh
from farmcam.sim.raster import rasterise
from farmcam.sim.rigs import LANE_DISTANCE_M, RAIL_HEIGHT_M, render_lane, render_rail
from farmcam.sim.scene import Conditions, Person, Placement

HERD = make_herd(7, 60)
DAY = Conditions.of_day(7, 0)
SMALL = (320, 240)


def test_a_herd_follows_from_its_seed_and_has_the_papers_mix():
    large = make_herd(7, 960)
    assert large[:60] == HERD != make_herd(8, 60)
    counts = Counter(cow.coat_class for cow in large)
    assert [counts[kind] for kind in CoatClass] == pytest.approx([80, 70, 270, 230, 310], abs=35)
    assert {cow.breed for cow in HERD} == set(Breed)


def test_only_plain_coats_have_one_colour_on_the_torso():
    for cow in HERD:
        whiteness = coat_of(cow).whiteness
        rows, columns = whiteness.shape
        white = whiteness[: int(rows * BODY_ROWS), : int(columns * SHOULDER_COLUMN)] > 0
        assert (white.min() == white.max()) == cow.is_plain


def test_a_body_has_her_stated_size():
    for cow in HERD[:5]:
        mesh = body_mesh(cow, Pose())
        points = mesh.points[mesh.uv[:, 1] < BODY_ROWS]
        assert points[:, 2].max() == pytest.approx(cow.height_m, abs=0.005)
        assert np.ptp(points[:, 0]) == pytest.approx(cow.length_m, abs=0.01)


def test_the_rasteriser_keeps_the_nearer_surface_and_fills_each_pixel_once():
    square = np.array([[-1, 0, -1], [1, 0, -1], [1, 0, 1], [-1, 0, 1]])
    points = np.vstack([square + np.array([0, 4, 0]), square / 4 + np.array([0, 2, 0])])
    triangles = np.array([[0, 1, 2], [0, 2, 3], [4, 5, 6], [4, 6, 7]])
    fragments = rasterise(Mesh(points, points, points[:, ::2], triangles), Camera((0, 0, 0), (80, 80), 90))
    assert len(set(fragments.pixel)) == len(fragments.pixel) == 20 * 20
    assert Counter(np.round(1 / fragments.nearness, 3).tolist()) == {2: 10 * 10, 4: 20 * 20 - 10 * 10}


def test_both_rigs_see_the_same_body():
    cow = HERD[0]
    above = render_rail([Placement(cow, 0, 0, 90)], 0, DAY, SMALL)
    assert above.depth_mm.max() == RAIL_HEIGHT_M * 1000
    assert above.depth_mm.min() == pytest.approx((RAIL_HEIGHT_M - cow.height_m) * 1000, abs=15)
    beside = render_lane([Placement(cow, 0, 0, 0)], DAY, SMALL)
    assert 250 < LANE_DISTANCE_M * 1000 - int(beside.depth_mm[128, 160]) < 420


def test_a_picture_is_a_pure_function_and_days_differ():
    def picture(conditions):
        return render_lane([Placement(HERD[1], 0, 0, 0)], conditions, SMALL).bgr.astype(int)

    assert (picture(DAY) == picture(replace(DAY))).all()
    assert np.abs(picture(DAY) - picture(Conditions.of_day(7, 1))).mean() > 3


def test_truth_lists_only_cows_and_says_how_much_of_each_shows():
    whole, cut, hidden = HERD[:3]
    things = [
        Placement(whole, 0, 0, 0),
        Placement(cut, -2.4, 0, 0),
        Placement(hidden, 0, 0.55, 0),
        Person(1.8, 0),
    ]
    shares = {truth.cow: truth.visible_share for truth in render_lane(things, DAY, SMALL).truths}
    assert set(shares) == {whole, cut, hidden}
    assert shares[whole] > 0.9 > 0.6 > max(shares[cut], shares[hidden])
