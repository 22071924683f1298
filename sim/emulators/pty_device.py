"""A serial device on a pseudo-terminal, which can be unplugged, fall silent or babble."""

import os
import random
import select
import threading
import time
import tty
from abc import abstractmethod
from contextlib import suppress
from pathlib import Path

from farmcam.sim.emulators.pluggable import Fault, Pluggable

_TICK_S = 0.02
_MAX_HEARD = 1 << 16


def open_pty() -> tuple[int, str]:
    """The device's end, and the path of the host's."""
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    path = os.ttyname(theirs)
    os.close(theirs)
    os.set_blocking(ours, False)
    return ours, path


class PtyDevice(Pluggable):
    """`port` is a link, as under /dev/serial/by-id, to a terminal that is new at each plugging in."""

    def __init__(self, port: Path) -> None:
        self.port = port
        self.fault = Fault.NONE
        self.heard = bytearray()
        self.is_connected = False
        self._lock = threading.RLock()
        self._noise = random.Random(0)
        self._end: int | None = None
        self._thread: threading.Thread | None = None
        self._unplugged = threading.Event()

    @abstractmethod
    def _receive(self, data: bytes) -> None: ...

    def _tick(self) -> None:
        """Time has passed."""

    def _opened(self) -> None:
        """The host has opened the port, which raises DTR."""

    def plug_in(self) -> None:
        self._end, path = open_pty()
        self.port.unlink(missing_ok=True)
        self.port.symlink_to(path)
        self._unplugged.clear()
        self._thread = threading.Thread(target=self._serve, args=(self._end,), daemon=True)
        self._thread.start()

    def unplug(self) -> None:
        self._unplugged.set()
        if self._thread:
            self._thread.join()
        with self._lock:
            if self._end is not None:
                self.port.unlink(missing_ok=True)
                os.close(self._end)
            self._end, self._thread, self.is_connected = None, None, False

    def send(self, data: bytes) -> None:
        if self.fault is Fault.NONE:
            self._write(data)

    def _write(self, data: bytes) -> None:
        # What a host does not read is lost, as on a wire.
        with self._lock, suppress(OSError):
            if self._end is not None and self.is_connected:
                os.write(self._end, data)

    def _serve(self, end: int) -> None:
        poller = select.poll()
        poller.register(end, select.POLLIN)
        while not self._unplugged.is_set():
            events = dict(poller.poll(_TICK_S * 1000)).get(end, 0)
            with self._lock:
                was_connected, self.is_connected = self.is_connected, not events & select.POLLHUP
                if self.is_connected and not was_connected:
                    self._opened()
                self._tick()
                if events & select.POLLIN:
                    self._read(end)
                if self.fault is Fault.BABBLING:
                    self._write(self._noise.randbytes(24))
            if not self.is_connected and not events & select.POLLIN:
                time.sleep(_TICK_S)

    def _read(self, end: int) -> None:
        try:
            data = os.read(end, 4096)
        except OSError:
            return
        self.heard += data
        del self.heard[:-_MAX_HEARD]
        self._receive(data)
