"""The child's end of the line to the supervisor. Run as `python -m farmcam.daemon.child NAME FD`.

Orders come pickled on stdin, the first being the `Task`. The end of stdin means stop, so a child never
outlives a supervisor that was killed. Reports go out on FD, one a line; an empty line is a heartbeat.
"""

import logging
import os
import pickle
import pkgutil
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from farmcam.daemon.logs import start_logging
from farmcam.errors import FarmcamError

log = logging.getLogger("farmcam.daemon")

STOP_WITHIN_S = 15.0
ERROR_MARK = b"!"
_BEAT_EVERY_S = 0.5


class Task(NamedTuple):
    """Calls `target`, written `module:function`, with a `Line` and then the arguments."""

    target: str
    arguments: tuple[Any, ...] = ()
    niceness: int = 0


class Line:
    def __init__(self, reports: int) -> None:
        self.stop = threading.Event()
        self._reports = reports
        self._beat_at_s = float("-inf")
        self._sending = threading.Lock()
        self._orders = os.fdopen(0, "rb", closefd=False)

    def beat(self) -> None:
        """Say that this process is making progress. Cheap enough for any loop."""
        if time.monotonic() - self._beat_at_s >= _BEAT_EVERY_S:
            self._beat_at_s = time.monotonic()
            self.send(b"")

    def send(self, report: bytes) -> None:
        with self._sending, suppress(BrokenPipeError):
            os.write(self._reports, report + b"\n")

    def receive(self) -> Any:
        """The next order, or None once there will be no more."""
        try:
            return pickle.load(self._orders)
        except (EOFError, pickle.UnpicklingError):
            return None

    def listen(self, obey: Callable[[Any], None] = lambda _: None) -> None:
        """Take orders on a thread, and set `stop` after the last."""

        def take_orders() -> None:
            while (order := self.receive()) is not None:
                obey(order)
            self.stop.set()
            time.sleep(STOP_WITHIN_S)
            os._exit(1)

        threading.Thread(target=take_orders, name="orders", daemon=True).start()


def main() -> int:
    name, reports = sys.argv[1:]
    line = Line(int(reports))
    os.set_inheritable(int(reports), False)
    for number in (signal.SIGTERM, signal.SIGINT):
        # On a thread, since the handler may have interrupted a wait that holds the event's own lock.
        signal.signal(number, lambda *_: threading.Thread(target=line.stop.set).start())
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    start_logging(name, os.environ.get("FARMCAM_LOG_LEVEL", "info"))
    task = line.receive()
    if task is None:
        return 0
    os.nice(task.niceness)
    try:
        pkgutil.resolve_name(task.target)(line, *task.arguments)
    except Exception as error:
        if not isinstance(error, FarmcamError | OSError):
            log.exception("failed")
        line.send(ERROR_MARK + (str(error) or repr(error)).partition("\n")[0][:1000].encode(errors="replace"))
        return 1
    return 0


if __name__ == "__main__":
    status = main()
    sys.stderr.flush()
    # A driver's thread that will not end must not keep the process, and so its devices, held.
    os._exit(status)
