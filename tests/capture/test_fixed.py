import cv2
import numpy as np
import pytest

from farmcam.capture.devices import FixedDevices
from farmcam.capture.fixed import FixedRun
from farmcam.capture.health import latest_picture
from farmcam.hardware.contracts import EndOfFootage
from tests.capture.fakes import FakeCamera, WatchedShift, picture, station


def pacing(at_s):
    return picture(0, [np.sin(at_s)])


def watch(home, for_s, scene=pacing, prepare=lambda camera: None):
    shift = WatchedShift(home, for_s)
    camera = FakeCamera(shift.clock, scene)
    prepare(camera)
    settings = station('kind = "fixed"\nview = "back"\nsegment_s = 20\ncamera = { driver = "sim" }')
    FixedRun(shift, settings, FixedDevices(camera)).run()
    return shift, camera, shift.spool.waiting()


def test_every_nth_frame_goes_into_short_segments(home):
    shift, camera, captures = watch(home, 50)
    assert [capture.ending for capture in captures] == ["complete", "complete", "stopped"]
    assert sum(len(capture.frames()) for capture in captures) == camera.drawn == 38
    assert captures[0].manifest.view == "back" and shift.report.ready
    assert cv2.imread(str(latest_picture(home, "a"))).shape == (72, 128, 3)


def test_an_hour_without_the_camera_is_one_fault_and_few_tries_and_no_password(home):
    shift, camera, captures = watch(home, 3660, prepare=lambda camera: camera.unplugged_between(0, 3600))
    assert [causes for _, causes in shift.faults()] == [("camera",), ()]
    assert len(shift.history) == 2 and "hunter2" not in str(shift.history)
    assert np.diff(camera.opened_at_s)[:7] == pytest.approx([1, 2, 4, 8, 16, 30, 30])
    assert captures


def test_a_frozen_stream_is_a_fault_and_its_cow_is_spooled_once(home):
    def scene(at_s):
        return picture(0, [1.5], noise=False) if 10 < at_s < 200 else pacing(at_s)

    shift, _, captures = watch(home, 240, scene)
    (raised_s, _), (ended_s, _) = shift.faults()
    assert raised_s == pytest.approx(41, abs=2) and 200 < ended_s < 232
    epoch = shift.clock.at(0)
    times_s = [(c.manifest.time_of(frame) - epoch).total_seconds() for c in captures for frame in c.frames()]
    assert sum(10 < at_s < 200 for at_s in times_s) == 1


def test_pitch_black_is_passed_on_for_the_worker_to_judge(home):
    shift, _, captures = watch(home, 50, lambda _: picture() * 0)
    assert len(captures) == 3 and not shift.faults()


@pytest.mark.parametrize(("damaged_s", "causes"), [(2, []), (20, [("camera",), ()])])
def test_damaged_frames_are_skipped_and_nothing_else_is_a_fault(home, damaged_s, causes):
    def scene(at_s):
        jpeg = cv2.imencode(".jpg", pacing(at_s))[1].tobytes()
        return jpeg[:900] if 3 < at_s < 3 + damaged_s else jpeg

    shift, _, captures = watch(home, 45, scene, lambda camera: setattr(camera, "sends_jpeg", True))
    assert [found for _, found in shift.faults()] == causes
    assert all(cv2.imread(str(c.path(frame.picture))) is not None for c in captures for frame in c.frames())


def test_the_end_of_a_file_is_no_fault_and_it_is_not_played_again(home):
    def end():
        raise EndOfFootage("the end")

    shift, camera, captures = watch(home, 100, prepare=lambda camera: camera.clock.when(10, end))
    assert [capture.ending for capture in captures] == ["complete"]
    assert len(camera.opened_at_s) == 1 and not shift.faults()
