import cv2
import numpy as np
import pytest

from farmcam.capture.devices import LaneDevices
from farmcam.capture.lane import LaneRun
from tests.capture.fakes import FakeBeams, FakeDepthCamera, WatchedShift, picture, station

LANE = 'kind = "lane"\ncamera = { driver = "sim" }\nbeams = { driver = "sim" }\n'
FOR_EVER = 1e9


def walking(*times_s):
    """Cows who pass the middle at these times, at 1 m/s."""
    return lambda at_s: picture(0, [at_s - time_s for time_s in times_s])


def breaks(*times_s):
    return [[(at_s - 1.2, at_s + 0.8) for at_s in times_s], [(at_s - 0.8, at_s + 1.2) for at_s in times_s]]


class Rig:
    def __init__(self, home, for_s, scene, beams, extra=""):
        self.shift, self.station = WatchedShift(home, for_s), station(LANE + extra)
        self.camera, self.beams = FakeDepthCamera(self.shift.clock, scene), FakeBeams(self.shift.clock, beams)

    def run(self):
        LaneRun(self.shift, self.station, LaneDevices(self.camera, self.beams)).run()
        assert not self.camera.is_open and not self.beams.is_open
        return self.shift.spool.waiting()

    def causes(self):
        return [causes for _, causes in self.shift.faults()]


def test_either_beam_starts_a_burst_of_colour_and_depth_at_once(home):
    rig = Rig(home, 30, walking(5, 15), [[(4, 6)], [(14, 16)]], 'direction = "right-to-left"\nfar_edge_m = 3')
    first, second = rig.run()
    assert {4, 14} <= set(rig.camera.triggered_at_s)
    assert [capture.frames()[0].beams for capture in (first, second)] == [(True, False), (False, True)]
    assert np.diff([frame.offset_s for frame in first.frames()]) == pytest.approx(1 / 6)
    assert len(first.frames()) >= 12 and first.ending == "complete"
    depth = cv2.imread(str(first.path(first.frames()[3].depth)), cv2.IMREAD_UNCHANGED)
    assert depth.dtype == np.uint16 and (depth == 2800).all()
    assert (first.manifest.direction, first.manifest.far_edge_m) == ("right-to-left", 3)


def test_a_gap_between_legs_does_not_split_a_passage_and_a_glitch_makes_none(home):
    rig = Rig(home, 20, walking(5), [[(4, 4.9), (5.05, 6), (12, 12.01), (13, 13.02), (13.1, 13.11)], []])
    assert len(rig.run()) == 1


def test_no_passage_is_missed_or_doubled(home):
    times_s = [5 + 2.7 * number for number in range(40)]

    def scene(at_s):
        return picture(0, [at_s - min(times_s, key=lambda time_s: abs(at_s - time_s))])

    spells = [[(at_s - 0.2, at_s + 0.1) for at_s in times_s], []]
    assert len(Rig(home, 115, scene, spells).run()) == 40


def test_twenty_minutes_of_queue_is_no_fault_and_is_thinned_into_bounded_captures(home):
    def queue(at_s):
        """Each cow stands for ten minutes, then steps on."""
        number, into_s = divmod(at_s - 20, 600)
        ahead_m = 2.1 * max(0.0, into_s - 598) / 2
        return picture(0, [ahead_m, ahead_m - 2.1] if 0 <= number < 2 else [])

    rig = Rig(home, 1230, queue, [[(20, 1220)], [(20, 1220)]], "frames_per_s = 2")
    captures = rig.run()
    assert rig.causes() == []
    assert sum(len(capture.frames()) for capture in captures) < 160
    assert max(capture.frames()[-1].offset_s for capture in captures) <= 120
    assert [capture.manifest.follows for capture in captures] == [None, *(c.id for c in captures[:-1])]
    assert [capture.ending for capture in captures] == ["bounded"] * (len(captures) - 1) + ["complete"]


def test_one_stuck_beam_is_a_fault_and_the_other_carries_on(home):
    beams = breaks(100, 110, 140)
    beams[0] = [(10, 130), beams[0][-1]]
    rig = Rig(home, 150, walking(100, 110, 140), beams, "stuck_minutes = 1\nframes_per_s = 3")
    captures = rig.run()
    (raised_s, _), (ended_s, _) = rig.shift.faults()
    assert raised_s == pytest.approx(70, abs=5) and ended_s == pytest.approx(130, abs=1)
    fault = next(report.faults[0] for _, report in rig.shift.history if report.faults)
    assert "beam 1 stuck" in fault.reason and not fault.blind
    assert [capture.manifest.started_at.second for capture in captures[-3:]] == [39, 49, 18]


def test_beams_stuck_from_the_start_are_a_fault_and_only_movement_is_kept(home):
    rig = Rig(home, 400, walking(300), [[(0, FOR_EVER)]] * 2, "stuck_minutes = 1\nframes_per_s = 2")
    captures = rig.run()
    assert rig.causes() == [("beams",)] and rig.shift.report.faults[0].blind
    assert sum(len(capture.frames()) for capture in captures) < 40
    assert len(captures[-1].frames()) >= 10 and captures[-1].manifest.started_at.minute == 4


def test_lost_depth_is_reported_and_colour_goes_on(home):
    rig = Rig(home, 30, walking(5, 15, 25), breaks(5, 15, 25))
    rig.shift.clock.when(10, lambda: setattr(rig.camera, "problem", "the depth camera is gone"))
    rig.shift.clock.when(20, lambda: setattr(rig.camera, "problem", None))
    has_depth = [{frame.depth is not None for frame in capture.frames()} for capture in rig.run()]
    assert has_depth == [{True}, {False}, {True}]
    assert rig.causes() == [("depth",), ()]
    assert not any(fault.blind for _, report in rig.shift.history for fault in report.faults)


@pytest.mark.parametrize("device", ["camera", "beams"])
def test_an_unplugged_device_costs_only_the_time_it_is_away(home, device):
    rig = Rig(home, 120, walking(5, 30, 110), breaks(5, 30, 110))
    getattr(rig, device).unplugged_between(5, 60)
    assert [capture.ending for capture in rig.run()] == ["fault", "complete"]
    assert rig.causes() == [(device,), ()]


def test_a_camera_that_dies_between_cows_is_noticed(home):
    rig = Rig(home, 60, walking(), [[], []])
    rig.camera.unplugged_between(1, FOR_EVER)
    rig.run()
    assert rig.shift.faults()[0] == (pytest.approx(15, abs=2), ("camera",))


@pytest.mark.parametrize("noise", [False, True], ids=["exact", "encoded anew"])
def test_a_cow_in_a_frozen_picture_is_not_seen_again_and_again(home, noise):
    def scene(at_s):
        return picture(0, [at_s - 5]) if at_s < 5 else picture(0, [0], False) + np.uint8(noise * at_s * 6 % 2)

    rig = Rig(home, 100, scene, breaks(5, 20, 30, 50, 70))
    assert len(rig.run()) == 1
    assert noise or rig.causes() == [("camera",)]
