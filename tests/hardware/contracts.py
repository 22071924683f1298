"""What each kind of device promises. Each check takes a device that is not open yet."""

import time

import cv2
import numpy as np
import pytest

from farmcam.hardware.contracts import Aim, DeviceError, RailState
from tests.hardware.support import homed, settled, until


def refuses_when_closed(device, call):
    device.close()
    with pytest.raises(DeviceError):
        call()


def check_camera(camera):
    refuses_when_closed(camera, camera.grab)
    with camera:
        frames = [camera.grab() for _ in range(4)]
        assert [frame.number for frame in frames] == sorted({frame.number for frame in frames})
        time.sleep(0.3)
        asked_at = time.monotonic()
        assert asked_at - 0.25 < camera.grab().at_s <= time.monotonic() + 0.01
    picture = frames[0].bgr()
    assert picture.dtype == np.uint8 and picture.shape[2] == 3
    stored = cv2.imdecode(np.frombuffer(frames[0].jpeg(), np.uint8), cv2.IMREAD_COLOR)
    assert cv2.absdiff(stored, picture).mean() < 5
    refuses_when_closed(camera, camera.grab)
    with camera:
        assert camera.grab().at_s > frames[-1].at_s


def check_depth_camera(camera, has_depth=True):
    refuses_when_closed(camera, camera.trigger)
    for _ in range(2):
        with camera:
            first, second = camera.trigger(), camera.trigger()
        assert first.colour.number < second.colour.number
        assert first.colour.at_s < second.colour.at_s
        assert second.problem is None
        height, width, _ = second.colour.bgr().shape
        if has_depth:
            assert second.depth_mm.dtype == np.uint16
            points, _ = second.calibration.register(second.depth_mm, (width, height))
            assert len(points) > second.depth_mm.size / 3
        else:
            assert second.depth_mm is None and second.calibration is None
    refuses_when_closed(camera, camera.trigger)


def check_rail(rail, length_m):
    refuses_when_closed(rail, rail.status)
    with rail:
        assert (rail.status().state, rail.status().position_m) == (RailState.UNHOMED, None)
        with pytest.raises(DeviceError):
            rail.move_to(0.1, 1)
        rail.home()
        assert settled(rail).position_m == pytest.approx(0)
        for position_m, speed_m_s in [(-0.01, 1), (length_m + 0.01, 1), (float("nan"), 1), (0.1, 0)]:
            with pytest.raises(DeviceError):
                rail.move_to(position_m, speed_m_s)
        rail.move_to(0.2, 2)
        assert settled(rail).position_m == pytest.approx(0.2, abs=0.001)

        rail.move_to(length_m, 0.02)
        assert rail.status().state is RailState.MOVING
        with pytest.raises(DeviceError):
            rail.move_to(0, 1)
        until(lambda: rail.status().position_m > 0.201)
        rail.stop()
        stopped = rail.status()
        assert stopped.state is RailState.IDLE and stopped.position_m < length_m
        assert (
            until(lambda: (now := rail.status()).at_s > stopped.at_s and now).position_m == stopped.position_m
        )
    with rail:
        assert rail.status().state is RailState.UNHOMED
        assert homed(rail).status().position_m == pytest.approx(0)


def check_head(head):
    def points_at(pan_deg, tilt_deg):
        until(head.arrived)
        position = head.position()
        return (position.pan_deg, position.tilt_deg) == pytest.approx((pan_deg, tilt_deg), abs=1)

    refuses_when_closed(head, lambda: head.aim(Aim(0, 90)))
    with head:
        head.aim(Aim(-20, 75))
        assert points_at(-20, 75)
        head.store_preset(3)
        head.aim(Aim(15, 90))
        assert points_at(15, 90)
        head.go_to_preset(3)
        assert points_at(-20, 75)
        for preset in (0, 33):
            with pytest.raises(DeviceError):
                head.go_to_preset(preset)
        head.aim(Aim(170, 75))
        head.stop()
        assert head.arrived()
        assert head.position() == head.position()
    with head:
        assert head.position() is not None


def check_beams(beams, play):
    """`play(levels)` makes the beams so, or lets them become so, and returns once they are."""
    refuses_when_closed(beams, lambda: beams.read(0))
    with beams:
        assert beams.read(60).broken == (False, False)
        passage = [(True, False), (True, True), (False, True), (False, False)]
        for levels in passage:
            play(levels)
        changes = [beams.read(30) for _ in passage]
        assert [change.broken for change in changes] == passage
        quiet = beams.read(0.02)
        assert quiet.broken == (False, False)
        times = [levels.at_s for levels in (*changes, quiet)]
        assert times == sorted(set(times))
    refuses_when_closed(beams, lambda: beams.read(0))
