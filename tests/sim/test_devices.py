from datetime import UTC, datetime

import numpy as np
import pytest

from farmcam.hardware.contracts import RailState
from farmcam.hardware.settings import SimRailSettings
from farmcam.sim.barn.barn import EndlessBarn
from farmcam.sim.devices import SimBeams, SimCamera, SimDepthCamera, SimRail, Stage
from farmcam.sim.virtual_clock import VirtualClock

START = datetime(2026, 3, 1, 8, tzinfo=UTC)
BARN = EndlessBarn(width_px=160, pen_cows=0)


@pytest.fixture
def stage():
    return Stage(BARN, VirtualClock(START))


def test_the_camera_sees_what_the_rail_points_at(stage):
    rail = SimRail(SimRailSettings(), stage.clock)
    with rail, SimCamera(stage, "back", rail) as camera:
        rail.home()
        stage.clock.sleep(1)
        rail.move_to(4, 0.5)
        stage.clock.sleep(4)
        frame = camera.grab()
        stage.clock.sleep(60)  # The frame is drawn only now, as it was then.
        assert rail.status().state is RailState.IDLE
        assert frame.number == 150
        assert np.array_equal(frame.bgr(), BARN.rail_picture(START.timestamp() + 5, 2.0).bgr)


def test_when_both_beams_are_broken_a_cow_stands_between_them_at_the_lanes_distance(stage):
    with SimBeams(stage) as beams, SimDepthCamera(stage) as camera:
        while not all(beams.read(1).broken):
            pass
        stage.clock.sleep(0.5)
        pair = camera.trigger()
    assert 2300 < pair.depth_mm[60, 80] < 2900
    assert pair.calibration.depth.cx == 79.5


def test_changes_of_the_beams_wait_for_a_slow_reader(stage):
    with SimBeams(stage) as beams:
        last = beams.read(0)
        stage.clock.sleep(60)
        for _ in range(12):
            levels = beams.read(0)
            assert last.at_s < levels.at_s < 60 and levels.broken != last.broken
            last = levels


def test_a_quiet_scene_never_gives_the_same_jpeg_twice(stage):
    with SimCamera(stage) as camera:
        assert len({camera.grab().jpeg() for _ in range(4)}) == 4


def test_whenever_a_station_opens_cows_are_soon_there():
    now_s = START.timestamp()
    starts_s = [passage.started_s for passage in BARN.passages(now_s, now_s + 7200)]
    assert np.median(np.diff(starts_s)) < 7 and np.diff(starts_s).max() < 45
    moments_s = now_s + np.arange(0, 86400, 61)
    assert np.mean([len(BARN.feeding(at_s).between(0, 5, at_s)) >= 2 for at_s in moments_s]) > 0.99
