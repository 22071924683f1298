"""A video file played as a camera."""

import time
from collections.abc import Generator
from pathlib import Path

from farmcam.errors import FarmcamError
from farmcam.hardware.contracts import Camera, DeviceError, EndOfFootage, Frame
from farmcam.hardware.video import VideoFile

# A time-lapse, or a recording made on motion only, must not look like a camera that hangs.
_MAX_GAP_S = 2.0


class FileCamera(Camera):
    """Plays at the file's own pace. It waits for a slow reader, so every run keeps the same frames."""

    def __init__(self, path: Path, loop: bool) -> None:
        self._path = path
        self._loop = loop
        self._frames: Generator[Frame] | None = None
        self._damage: tuple[tuple[int, int] | None, str] | None = None

    def open(self) -> None:
        self.close()
        # Each new try would show the cows before the damage again.
        if self._damage and self._damage[0] == self._version() and not self._loop:
            raise DeviceError(self._damage[1])
        try:
            self._frames = self._play(VideoFile(self._path))
        except FarmcamError as error:
            raise DeviceError(str(error)) from None

    def close(self) -> None:
        if self._frames:
            self._frames.close()
        self._frames = None

    def grab(self) -> Frame:
        if self._frames is None:
            raise DeviceError(f"{self._path}: not open")
        try:
            return next(self._frames)
        except StopIteration:
            raise EndOfFootage(f"{self._path}: played to its end") from None
        except FarmcamError as error:
            self._damage = self._version(), str(error)
            raise DeviceError(str(error)) from None

    def _version(self) -> tuple[int, int] | None:
        try:
            status = self._path.stat()
        except OSError:
            return None
        return status.st_size, status.st_mtime_ns

    def _play(self, video: VideoFile) -> Generator[Frame]:
        number, due = 0, 0.0
        while number == 0 or self._loop:
            previous_s = -1 / video.fps
            for frame in video.frames():
                now = time.monotonic()
                due = max(now, due + min(frame.at_s - previous_s, _MAX_GAP_S))
                time.sleep(due - now)
                previous_s, frame.at_s, frame.number = frame.at_s, due, number
                number += 1
                yield frame
