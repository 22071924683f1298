"""The supervisor's end of the line to one child. Nothing here blocks."""

import logging
import os
import pickle
import signal
import subprocess
import sys
import time
from contextlib import suppress

from farmcam.daemon import notify
from farmcam.daemon.child import ERROR_MARK, STOP_WITHIN_S, Task
from farmcam.hardware.errors import redact

# A cold start imports large libraries from a slow disk.
_START_WITHIN_S = 60.0
# A hung process gets this long to stop the rail, on a thread that may still work.
_LAST_WORDS_S = 2.0


class Process:
    def __init__(self, name: str, task: Task) -> None:
        self.name = name
        self.started_at_s = time.monotonic()
        self.was_told_to_stop = False
        self._heard_at_s: float | None = None
        self._kill_at_s = float("inf")
        self.refusal: str | None = None
        """The error that it ended with, in its own words."""
        self._error: str | None = None
        self._unread = b""
        self._reports, child_end = os.pipe()
        try:
            self._popen = subprocess.Popen(
                [sys.executable, "-P", "-m", "farmcam.daemon.child", name, str(child_end)],
                stdin=subprocess.PIPE,
                pass_fds=[child_end],
                env=_environment(),
                bufsize=0,
            )
        except OSError:
            os.close(self._reports)
            raise
        finally:
            os.close(child_end)
        os.set_blocking(self._reports, False)
        self.pid = self._popen.pid
        self.order(task)

    def order(self, order: object) -> None:
        if self._popen.stdin and not self._popen.stdin.closed:
            with suppress(BrokenPipeError):
                self._popen.stdin.write(pickle.dumps(order))

    def stop(self, within_s: float = STOP_WITHIN_S) -> None:
        """Tell it to stop. `check` kills it if it has not in time."""
        self.was_told_to_stop = True
        self._kill_at_s = min(self._kill_at_s, time.monotonic() + within_s)
        if self._popen.stdin:
            self._popen.stdin.close()

    def check(self, hung_after_s: float) -> tuple[list[bytes], bool]:
        """Its new reports, and whether it has ended. One silent for too long is ended."""
        has_ended = self._popen.poll() is not None
        reports = self._read()
        now_s = time.monotonic()
        if has_ended:
            os.close(self._reports)
            if self._popen.stdin:
                self._popen.stdin.close()
        elif now_s >= self._kill_at_s:
            self._error = self._error or "did not stop when told to, and was killed"
            self._popen.kill()
        elif not self.was_told_to_stop:
            limit_s = hung_after_s if self._heard_at_s else max(hung_after_s, _START_WITHIN_S)
            if now_s - (self._heard_at_s or self.started_at_s) > limit_s:
                self._error = f"hung for {limit_s:g} s, and was killed"
                self.stop(_LAST_WORDS_S)
        return reports, has_ended

    def has_ended(self) -> bool:
        """`check`, for a process whose reports and silence no longer matter."""
        return self.check(float("inf"))[1]

    @property
    def has_spoken(self) -> bool:
        return self._heard_at_s is not None

    @property
    def failure(self) -> str | None:
        """Once it has ended: what went wrong, if anything did."""
        status = self._popen.returncode
        if self._error or not status:
            return self._error
        return (
            f"was ended by a signal ({signal.strsignal(-status)})" if status < 0 else f"exited with {status}"
        )

    def _read(self) -> list[bytes]:
        with suppress(BlockingIOError):
            while received := os.read(self._reports, 1 << 16):
                self._unread += received
                self._heard_at_s = time.monotonic()
        *lines, self._unread = self._unread.split(b"\n")
        for line in lines:
            if line.startswith(ERROR_MARK):
                self.refusal = redact(line.removeprefix(ERROR_MARK).decode())
                self._error = f"failed: {self.refusal}"
        return [line for line in lines if line and not line.startswith(ERROR_MARK)]


def _environment() -> dict[str, str]:
    # Idle BLAS threads and a heap for each thread cost memory that no child gains from.
    thrift = {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "2"}
    inherited = {key: value for key, value in os.environ.items() if key not in notify.VARIABLES}
    level = logging.getLevelName(logging.getLogger("farmcam").getEffectiveLevel())
    return {**thrift, **inherited, "FARMCAM_LOG_LEVEL": level}
