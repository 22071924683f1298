"""A USB camera's MJPEG stream on a Unix socket. A V4L2 device cannot be made without a kernel module."""

import itertools
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from farmcam.sim.emulators.pluggable import Fault, Pluggable

_TICK_S = 0.05


class MjpegEmulator(Pluggable):
    """`picture` gives the JPEG of the moment. With `is_frozen`, one frame is sent over and over."""

    def __init__(self, device: Path, picture: Callable[[], bytes], fps: float = 30) -> None:
        self.device = device
        self.fault = Fault.NONE
        self.is_frozen = False
        self._picture = picture
        self._fps = fps
        self._unplugged = threading.Event()
        self._thread: threading.Thread | None = None

    def plug_in(self) -> None:
        self.device.unlink(missing_ok=True)
        listener = socket.create_server(str(self.device), family=socket.AF_UNIX)
        listener.settimeout(_TICK_S)
        self._unplugged.clear()
        self._thread = threading.Thread(target=self._serve, args=(listener,), daemon=True)
        self._thread.start()

    def unplug(self) -> None:
        self._unplugged.set()
        if self._thread:
            self._thread.join()
        self.device.unlink(missing_ok=True)

    def _serve(self, listener: socket.socket) -> None:
        with listener:
            while not self._unplugged.is_set():
                with suppress(OSError), listener.accept()[0] as host:
                    host.settimeout(5)
                    self._stream(host)

    def _stream(self, host: socket.socket) -> None:
        frame, due = b"", time.monotonic()
        for number in itertools.count():
            due = max(due + 1 / self._fps, time.monotonic())
            if self._unplugged.wait(due - time.monotonic()):
                return
            if not (self.is_frozen and frame):
                frame = _numbered(self._picture(), number)
            if self.fault is not Fault.SILENT:
                body = frame if self.fault is Fault.NONE else frame[::-1]
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(body)}\r\n\r\n"
                host.sendall(head.encode() + body + b"\r\n")


def _numbered(jpeg: bytes, number: int) -> bytes:
    """A comment stands in for the sensor noise that makes every live frame differ."""
    return jpeg[:2] + b"\xff\xfe\x00\x0a" + number.to_bytes(8) + jpeg[2:]
