import errno
import threading
from itertools import pairwise

import numpy as np
import pytest

from farmcam.capture.devices import RailDevices
from farmcam.capture.pause import paused
from farmcam.capture.rail import RailRun, aim_for
from farmcam.hardware.contracts import Aim, DeviceError, RailState, SafetyStop
from farmcam.sim.devices import SimHead, SimRail
from tests.capture.fakes import FakeCamera, WatchedShift, picture, station

RAIL = """
kind = "rail"
camera = { driver = "sim" }
rail = { driver = "sim", length_m = 6, speed_m_s = 0.17 }
head = { driver = "sim", pan_deg = 10, tilt_deg = 80 }
"""


class LoggedRail(SimRail):
    def __init__(self, settings, clock):
        super().__init__(settings, clock)
        self.log, self.error = [], None

    def home(self):
        self.log.append("home")
        super().home()

    def move_to(self, position_m, speed_m_s):
        self.log.append(position_m)
        super().move_to(position_m, speed_m_s)

    def stop(self):
        self.log.append("stop")
        super().stop()

    def status(self):
        if error := self.error:
            self.error = None
            raise error
        return super().status()


class Rig:
    def __init__(self, home, for_s, extra=""):
        self.shift, self.station = WatchedShift(home, for_s), station(RAIL + extra)
        self.clock = self.shift.clock
        self.rail, self.head = LoggedRail(self.station.rail, self.clock), SimHead(self.clock)
        self.camera = FakeCamera(self.clock, lambda at_s: picture(self.rail.position_at(at_s)))

    def run(self):
        RailRun(self.shift, self.station, RailDevices(self.camera, self.rail, self.head)).run()
        return self.shift.spool.waiting()

    @property
    def resting_m(self):
        return self.rail.position_at(self.clock.seconds + 1000)


def test_it_homes_then_passes_to_and_fro_then_parks(home):
    rig = Rig(home, for_s=85)
    captures = rig.run()
    assert rig.rail.log == ["home", 6, 0, 6, "stop", 0, "stop"]
    assert [capture.ending for capture in captures] == ["complete", "complete", "stopped"]
    assert rig.resting_m == 0 and not rig.camera.is_open and not rig.shift.faults()
    assert {(c.manifest.kind, c.manifest.view, c.manifest.window_run_id) for c in captures} == {
        ("rail", "back", "run")
    }


def test_every_fortieth_frame_is_kept_with_where_it_was_taken_and_no_other_is_touched(home):
    rig = Rig(home, for_s=70)
    out, back = (capture.frames() for capture in rig.run())
    assert np.diff([frame.offset_s for frame in out]) == pytest.approx(40 / 30)
    assert np.diff([frame.rail_position_m for frame in out]) == pytest.approx(0.17 * 40 / 30)
    assert np.diff([frame.rail_position_m for frame in back]) == pytest.approx(-0.17 * 40 / 30)
    assert rig.camera.drawn <= len(out) + len(back) + 4


def test_each_stretch_is_a_capture_with_its_own_pen_and_aim(home):
    stretches = """stretches = [
        { pen = "fresh", from_m = 0, to_m = 1, pan_deg = -40 }, { pen = "dry", from_m = 3, to_m = 4 },
    ]"""
    rig = Rig(home, for_s=46, extra=stretches)
    aims = []
    for at_s in (4, 22):
        rig.clock.when(at_s, lambda: aims.append(rig.head.position()))
    captures = rig.run()
    assert aims == [Aim(-40, 80), Aim(10, 80)]
    assert [capture.manifest.pen for capture in captures] == ["fresh", "dry", "dry", "fresh"]
    assert all(3 <= frame.rail_position_m <= 4 for frame in captures[1].frames())


def test_a_preset_gives_way_only_to_a_stretch_that_has_angles():
    stretches = (
        "stretches = [{from_m=0, to_m=1}, {from_m=1, to_m=2, tilt_deg=5}, {from_m=2, to_m=3, preset=4}]"
    )
    rail = station(RAIL.replace("pan_deg = 10", "preset = 2") + stretches)
    assert [aim_for(rail, stretch) for stretch in rail.route] == [2, Aim(0, 5), 4]


def test_a_stall_stops_the_rail_for_good_and_spools_no_wrong_position(home):
    rig = Rig(home, for_s=30)
    rig.camera.scene = lambda at_s: picture(min(rig.rail.position_at(at_s), 2), [np.sin(at_s)])
    (capture,) = rig.run()
    assert rig.rail.log == ["home", 6, "stop"]
    assert 2.6 <= rig.resting_m < 3
    assert max(frame.rail_position_m for frame in capture.frames()) < 2.25
    assert paused(home, "a").for_safety and "stalled" in paused(home, "a").reason


@pytest.mark.parametrize("extra", ["", "every_nth_frame = 1"])
def test_neither_darkness_nor_a_small_step_is_a_stall(home, extra):
    rig = Rig(home, for_s=6, extra=extra)
    if not extra:
        rig.camera.scene = lambda _: picture() * 0
    assert rig.run()[0].frames() and paused(home, "a") is None


def test_a_real_camera_that_a_simulated_rail_cannot_move_is_no_stall(home):
    rig = Rig(home, for_s=10)
    rig.station = station(
        RAIL.replace('camera = { driver = "sim" }', 'camera = { driver = "usb", device = "a" }')
    )
    rig.camera.scene = lambda _: picture()
    assert len(rig.run()[0].frames()) >= 7 and paused(home, "a") is None


def test_a_safety_stop_is_never_recovered_from(home):
    rig = Rig(home, for_s=600)
    rig.clock.when(10, lambda: setattr(rig.rail, "error", SafetyStop("a hard limit was hit")))
    (capture,) = rig.run()
    assert rig.rail.log == ["home", 6, "stop"] and capture.ending == "fault"
    assert "hard limit" in paused(home, "a").reason and "farmcam resume a" in paused(home, "a").reason


def test_a_lost_controller_is_homed_again_before_it_moves(home):
    rig = Rig(home, for_s=20)
    rig.clock.when(10, lambda: setattr(rig.rail, "error", DeviceError("unplugged")))
    rig.run()
    assert rig.rail.log[:5] == ["home", 6, "stop", "home", 6]
    assert [causes for _, causes in rig.shift.faults()] == [("rail",), ()]


def test_nothing_moves_without_pictures(home):
    rig = Rig(home, for_s=200)
    rig.camera.unplugged_between(10, 100)
    positions = []
    for at_s in (10.5, 99):
        rig.clock.when(at_s, lambda at_s=at_s: positions.append(rig.rail.position_at(at_s)))
    captures = rig.run()
    assert positions[0] == positions[1] > 1
    assert captures[0].ending == "fault" and captures[1].ending == "complete"


def test_a_halt_stops_it_where_it_is_and_publishes_the_pass(home):
    rig = Rig(home, for_s=600)
    rig.clock.when(10, rig.shift.halt)
    (capture,) = rig.run()
    assert rig.rail.log == ["home", 6, "stop"] and capture.ending == "stopped"
    assert rig.resting_m == pytest.approx(1.6, abs=0.1)


def test_a_halt_reaches_the_rail_while_the_camera_hangs(home):
    rig = Rig(home, for_s=600)
    states = []

    def hang():
        halting = threading.Thread(target=rig.shift.halt)
        halting.start()
        halting.join()
        states.append(rig.rail.status().state)

    rig.clock.when(10, hang)
    rig.run()
    assert states == [RailState.IDLE]


@pytest.mark.parametrize("error", [RuntimeError("a bug"), KeyboardInterrupt()])
def test_any_other_way_out_stops_it_too(home, error):
    rig = Rig(home, for_s=600)
    rig.clock.when(10, lambda: setattr(rig.rail, "error", error))
    with pytest.raises(type(error)):
        rig.run()
    assert rig.rail.log[-1] == "stop" and rig.shift.spool.depth() == 1


def test_a_failing_disk_stops_it_and_is_tried_ever_less_often(home):
    rig = Rig(home, for_s=200)

    def refuse(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    rig.shift.spool.begin = refuse
    rig.run()
    assert [causes for _, causes in rig.shift.faults()] == [("disk",)]
    assert all(then == "stop" for move, then in pairwise(rig.rail.log) if move == 6)
    assert len(rig.camera.opened_at_s) < 12
