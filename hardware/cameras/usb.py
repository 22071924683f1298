"""A UVC camera in MJPEG mode, through OpenCV's V4L2 back end. No frame is decoded."""

import errno
import fcntl
import itertools
import os
import stat
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager

import cv2
import numpy as np

from farmcam.hardware.cameras.live import LiveCamera
from farmcam.hardware.contracts import DeviceBusy, DeviceError, Frame
from farmcam.hardware.errors import why_not_opened
from farmcam.hardware.settings import UsbCameraSettings

_MJPG = int.from_bytes(b"MJPG", "little")


class UsbCamera(LiveCamera):
    """`device` may also be an MJPEG recording, or the emulator's socket: only the opening differs."""

    def __init__(
        self, settings: UsbCameraSettings, open_capture: Callable[..., cv2.VideoCapture] = cv2.VideoCapture
    ) -> None:
        super().__init__(settings.device, settings.timeout_s)
        self._settings = settings
        self._open_capture = open_capture

    def _frames(self) -> Generator[Frame | None]:
        # Failures are reported once, as errors. OpenCV would add lines of its own at every retry.
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        try:
            # The name is looked up at each opening, as a replugged camera comes back under another number.
            path = os.path.realpath(self._name)
            mode = os.stat(path).st_mode  # noqa: PTH116
            with self._v4l2(path) if stat.S_ISCHR(mode) else self._stand_in(path, mode) as capture:
                yield from self._read(capture, 1 / self._settings.fps if stat.S_ISREG(mode) else 0)
        except OSError as error:
            raise why_not_opened(self._name, error, "/dev/v4l/by-id", "video") from None

    def _read(self, capture: cv2.VideoCapture, pace_s: float) -> Generator[Frame | None]:
        previous = np.empty(0, np.uint8)
        for number in itertools.count():
            is_read, data = capture.read()
            if not is_read:
                raise DeviceError(f"{self._name}: stopped sending frames; check its cable and power")
            jpeg = np.asarray(data, np.uint8).ravel()
            # A sensor's noise makes every frame differ.
            is_frozen = np.array_equal(jpeg, previous)
            self._withheld_because = (
                "it repeats one picture, so it is frozen or covered" if is_frozen else None
            )
            previous = jpeg
            yield None if is_frozen else Frame(jpeg.data, number, time.monotonic())
            if pace_s:
                time.sleep(pace_s)

    @contextmanager
    def _v4l2(self, path: str) -> Iterator[cv2.VideoCapture]:
        # OpenCV does not say why it fails, and opens a camera that another process streams from.
        claim = os.open(path, os.O_RDWR | os.O_NONBLOCK | os.O_NOCTTY)
        try:
            try:
                fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise DeviceBusy(f"{self._name}: in use by another process") from None
            capture = self._open_capture(path, cv2.CAP_V4L2)
            try:
                self._choose_mode(capture)
                yield capture
            finally:
                capture.release()
        finally:
            os.close(claim)

    def _choose_mode(self, capture: cv2.VideoCapture) -> None:
        if not capture.isOpened():
            raise DeviceError(
                f"{self._name}: not a camera, or in use; choose the link ending in video-index0"
            )
        settings = self._settings
        # In this order: OpenCV prefers YUYV, and applies a size only once it has both sides.
        mode = {
            cv2.CAP_PROP_FOURCC: _MJPG,
            cv2.CAP_PROP_FRAME_WIDTH: settings.width,
            cv2.CAP_PROP_FRAME_HEIGHT: settings.height,
            cv2.CAP_PROP_FPS: settings.fps,
        }
        for key, value in (mode | {cv2.CAP_PROP_CONVERT_RGB: 0}).items():
            capture.set(key, value)
        # `set` succeeds at the nearest mode the camera has.
        fourcc, width, height, fps = (round(capture.get(key)) for key in mode)
        if (fourcc, width, height) != (_MJPG, settings.width, settings.height) or 0 < fps != settings.fps:
            raise DeviceError(
                f"{self._name}: has no {settings.width}x{settings.height} MJPEG mode at {settings.fps} fps "
                f"(it gave {width}x{height} at {fps}); set width, height and fps from "
                "`v4l2-ctl --list-formats-ext`"
            )

    @contextmanager
    def _stand_in(self, path: str, mode: int) -> Iterator[cv2.VideoCapture]:
        if not (stat.S_ISSOCK(mode) or stat.S_ISREG(mode)):
            raise OSError(errno.ENOTTY, "not a camera")
        timeout_ms = round(self._timeout_s * 1000)
        capture = self._open_capture(
            f"unix:{path}" if stat.S_ISSOCK(mode) else path,
            cv2.CAP_FFMPEG,
            [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, timeout_ms, cv2.CAP_PROP_READ_TIMEOUT_MSEC, timeout_ms],
        )
        try:
            if not capture.isOpened() or not capture.set(cv2.CAP_PROP_FORMAT, -1):
                raise DeviceError(f"{self._name}: sends no video")
            yield capture
        finally:
            capture.release()
