"""What a station has while its window is open: the queue, a clock, and a line to the supervisor."""

import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any

from farmcam.capture.health import latest_picture
from farmcam.capture.manifest import Manifest
from farmcam.capture.notes import Cause
from farmcam.capture.report import Fault, StationReport
from farmcam.capture.spool import CaptureWriter, Spool
from farmcam.clock import Clock, doubt
from farmcam.files import write_atomically
from farmcam.hardware.errors import redact
from farmcam.home import Home
from farmcam.settings import Station

_SHOW_EVERY_S = 5.0
_COW_NEWS_EVERY = timedelta(seconds=1)
_NAP_S = 0.2


class Shift:
    """One station's turn of duty. `close` and `halt` may be called from any thread."""

    def __init__(
        self,
        home: Home,
        name: str,
        clock: Clock | None = None,
        *,
        window_run_id: str | None = None,
        beat: Callable[[], None] = lambda: None,
        tell: Callable[[StationReport], None] = lambda _: None,
    ) -> None:
        self.home, self.name, self.clock = home, name, clock or Clock()
        self.window_run_id = window_run_id
        self.beat = beat
        self.report = StationReport()
        self.spool = Spool(home)
        self.is_over = False
        self.is_halted = False
        self.on_halt: Callable[[], None] = lambda: None
        self._tell = tell
        self._telling = threading.RLock()
        self._shown_at_s = float("-inf")

    def close(self) -> None:
        """The window has ended: publish what is open, and park."""
        self.is_over = True

    def halt(self) -> None:
        """Stop now, and move nothing more."""
        self.is_halted = self.is_over = True
        self.on_halt()

    def rest(self, seconds: float) -> None:
        """Wait, as a healthy process does, unless the shift ends first."""
        until_s = self.clock.monotonic() + seconds
        while not self.is_over and (left_s := until_s - self.clock.monotonic()) > 0:
            self.beat()
            self.clock.sleep(min(left_s, _NAP_S))

    def begin(self, station: Station, at_s: float, **particulars: Any) -> CaptureWriter:
        """Open a capture whose first frame was taken at `at_s`."""
        started_at = self.clock.at(at_s)
        manifest = Manifest(
            station=self.name,
            started_at=started_at,
            clock_suspect=doubt(self.home, started_at) is not None,
            window_run_id=self.window_run_id,
            # A setting with the name of a manifest field travels with the capture.
            **{key: value for key, value in station if key in Manifest.model_fields},
            **particulars,
        )
        return self.spool.begin(manifest)

    def show(self, jpeg: bytes) -> None:
        """Keep a recent picture for the status pages."""
        if self.clock.monotonic() - self._shown_at_s >= _SHOW_EVERY_S:
            self._shown_at_s = self.clock.monotonic()
            with suppress(OSError):  # A full disk is reported by whatever spools the frames.
                write_atomically(latest_picture(self.home, self.name), jpeg)

    def working(self, *still_faulty: Cause) -> None:
        """Pictures are coming, which ends every fault but those named."""
        with self._telling:
            self._update(ready=True, faults=tuple(f for f in self.report.faults if f.cause in still_faulty))

    def failed(self, cause: Cause, reason: str) -> None:
        """The station has stopped capturing, and will try again."""
        self._update(ready=False, faults=(Fault(cause=cause, reason=redact(reason)),))

    def set_fault(self, cause: Cause, reason: str | None, *, blind: bool = False) -> None:
        """Raise, or with no reason end, a fault that the station works on through."""
        with self._telling:
            faults = {fault.cause: fault for fault in self.report.faults}
            if reason is None:
                faults.pop(cause, None)
            else:
                faults[cause] = Fault(cause=cause, reason=redact(reason), blind=blind)
            self._update(faults=tuple(faults.values()))

    def saw_cow(self) -> None:
        now, last = self.clock.now(), self.report.last_cow
        if last is None or abs(now - last) >= _COW_NEWS_EVERY:
            self._update(last_cow=now)

    def _update(self, **changes: object) -> None:
        with self._telling:
            report = self.report.model_copy(update=changes)
            if report != self.report:
                self.report = report
                self._tell(report)
