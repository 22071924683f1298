import itertools
import os
import time
import traceback

import av
import cv2
import numpy as np
import pytest

from farmcam.hardware.cameras.rtsp import StreamClock
from farmcam.hardware.cameras.usb import UsbCamera
from farmcam.hardware.contracts import DeviceBusy, DeviceError, EndOfFootage
from farmcam.hardware.drivers import make_camera
from farmcam.hardware.settings import FileCameraSettings, RtspCameraSettings, UsbCameraSettings
from farmcam.sim.emulators.mjpeg import MjpegEmulator
from farmcam.sim.emulators.pluggable import Fault
from tests.hardware.rtsp_server import PASSWORD
from tests.hardware.support import jpeg_of, number_in, numbered_picture, poll_for_ever, write_video


def test_a_file_plays_every_frame_at_its_own_pace_and_ends_or_loops(tmp_path):
    write_video(tmp_path / "short.mp4", 6, fps=50)
    with make_camera(FileCameraSettings(path="short.mp4"), tmp_path) as camera:
        frames = [camera.grab() for _ in range(6)]
        with pytest.raises(EndOfFootage):
            camera.grab()
    assert [number_in(frame.bgr()) for frame in frames] == list(range(6))
    assert frames[-1].at_s - frames[0].at_s >= 0.099
    with make_camera(FileCameraSettings(path="short.mp4", loop=True), tmp_path) as camera:
        last = [camera.grab() for _ in range(8)][-1]
    assert (last.number, number_in(last.bgr())) == (7, 1)


def test_a_truncated_file_is_not_played_again_until_it_is_replaced(tmp_path):
    path = write_video(tmp_path / "cut.avi", 30, "mjpeg", fps=500)
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) * 2 // 3])
    with make_camera(FileCameraSettings(path=path), tmp_path) as camera:
        for attempt in (lambda: poll_for_ever(camera.grab), camera.open):
            with pytest.raises(DeviceError, match="truncated"):
                attempt()
        path.write_bytes(whole)
        camera.open()
        assert camera.grab().number == 0


@pytest.mark.parametrize(
    "settings", [FileCameraSettings(path="/gone.mp4"), UsbCameraSettings(device="/gone.mp4")]
)
def test_an_absent_camera_is_named(settings, tmp_path):
    with pytest.raises(DeviceError, match=r"^/gone\.mp4: "):
        make_camera(settings, tmp_path).open()


def test_a_usb_frame_is_the_cameras_own_jpeg(mjpeg_file):
    with UsbCamera(UsbCameraSettings(device=str(mjpeg_file))) as camera:
        frame = camera.grab()
    with av.open(str(mjpeg_file)) as container:
        assert frame.jpeg() == bytes(next(itertools.islice(container.demux(video=0), frame.number, None)))


@pytest.mark.parametrize(
    ("fail", "cause"),
    [
        (lambda emulator: setattr(emulator, "is_frozen", True), "frozen"),
        (lambda emulator: setattr(emulator, "fault", Fault.SILENT), "cable"),
        (MjpegEmulator.unplug, "cable"),
    ],
    ids=["frozen", "silent", "unplugged"],
)
def test_a_usb_camera_fails_and_comes_back_under_another_number(tmp_path, fail, cause):
    link = tmp_path / "by-id"
    camera = UsbCamera(UsbCameraSettings(device=str(link), timeout_s=0.6))
    with MjpegEmulator(tmp_path / "video0", lambda: jpeg_of(numbered_picture(0)), fps=100) as first:
        link.symlink_to(first.device)
        with camera, pytest.raises(DeviceError, match=cause):
            fail(first)
            poll_for_ever(camera.grab)
    with MjpegEmulator(tmp_path / "video2", lambda: jpeg_of(numbered_picture(2)), fps=100) as second:
        link.unlink()
        link.symlink_to(second.device)
        with camera:
            assert number_in(camera.grab().bgr()) == 2


class V4l2Capture:
    """OpenCV's V4L2 back end, with a camera whose largest mode is 1920x1080."""

    def __init__(self, path, backend):
        assert backend == cv2.CAP_V4L2
        self.values, self.count = {}, itertools.count()

    def isOpened(self):
        return True

    def set(self, key, value):
        assert self.values or key == cv2.CAP_PROP_FOURCC
        largest = {cv2.CAP_PROP_FRAME_WIDTH: 1920, cv2.CAP_PROP_FRAME_HEIGHT: 1080}
        self.values[key] = float(min(value, largest.get(key, value)))
        return True

    def get(self, key):
        return self.values[key]

    def read(self):
        assert self.values[cv2.CAP_PROP_CONVERT_RGB] == 0
        time.sleep(0.01)
        return True, np.frombuffer(jpeg_of(numbered_picture(next(self.count))), np.uint8)[None]

    def release(self):
        pass


def test_a_v4l2_mode_is_read_back_and_the_device_has_one_user():
    ours, node = os.openpty()  # A character device of our own.
    device = os.ttyname(node)
    with pytest.raises(DeviceError, match=r"no 3840x2160 MJPEG mode.*1920x1080"):
        UsbCamera(UsbCameraSettings(device=device), V4l2Capture).open()
    settings = UsbCameraSettings(device=device, width=1920, height=1080)
    with UsbCamera(settings, V4l2Capture) as camera:
        frame = camera.grab()
        assert number_in(frame.bgr()) == frame.number
        with pytest.raises(DeviceBusy):
            UsbCamera(settings, V4l2Capture).open()
    with pytest.raises(DeviceError, match="not a camera"):
        UsbCamera(settings).open()
    os.close(ours)
    os.close(node)


def refusal(call):
    with pytest.raises(DeviceError) as caught:
        poll_for_ever(call)
    assert PASSWORD not in "".join(traceback.format_exception(caught.value))
    return str(caught.value)


def test_rtsp_survives_a_server_that_is_frozen_stopped_and_restarted(rtsp_server, tmp_path, capfd):
    camera = make_camera(RtspCameraSettings(url=rtsp_server.url(), timeout_s=1), tmp_path)
    with camera:
        rtsp_server.freeze()
        assert "127.0.0.1" in refusal(camera.grab)
    refusal(camera.open)
    rtsp_server.stop()
    assert "refused" in refusal(camera.open)
    rtsp_server.start()
    with make_camera(RtspCameraSettings(url=rtsp_server.url()), tmp_path) as camera:
        first, second = camera.grab(), camera.grab()
        assert number_in(second.bgr()) - number_in(first.bgr()) == second.number - first.number
    assert PASSWORD not in capfd.readouterr().err


@pytest.mark.parametrize(
    ("path", "password", "fix"), [("h264", PASSWORD + "x", "password"), ("no", PASSWORD, "path")]
)
def test_rtsp_says_what_is_wrong_with_a_url(rtsp_server, tmp_path, path, password, fix):
    assert fix in refusal(make_camera(RtspCameraSettings(url=rtsp_server.url(path, password)), tmp_path).open)


@pytest.mark.parametrize(
    ("stream_and_arrival_s", "last_age_s"),
    [
        ([(0, 100.3), (1, 101), (2, 102)], 0),
        ([(0, 100), (0.1, 104), (0.2, 104)], 3.8),
        ([(second, 100 + 1.01 * second) for second in range(1000)], 0),
        ([(50, 100), (0, 101)], 0),
        ([(0, 100), (900, 101)], 0),
        ([(0, 100), (None, 109)], 0),
    ],
    ids=["on time", "a burst after a stall", "a slow clock", "time jumps back", "time jumps on", "no time"],
)
def test_frames_that_were_held_up_show_their_age(stream_and_arrival_s, last_age_s):
    clock = StreamClock()
    ages_s = [arrived_s - clock.taken_at(stream_s, arrived_s) for stream_s, arrived_s in stream_and_arrival_s]
    assert ages_s[-1] == pytest.approx(last_age_s, abs=0.02)
