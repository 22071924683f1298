"""A place for one child, which spaces out its restarts."""

import logging
import time
from typing import NamedTuple

from farmcam.capture.backoff import Backoff
from farmcam.capture.health import ProcessPulse
from farmcam.daemon.child import Task
from farmcam.daemon.process import Process

log = logging.getLogger(__name__)


class News(NamedTuple):
    reports: list[bytes]
    has_ended: bool = False
    failure: str | None = None


class Slot:
    def __init__(self, name: str) -> None:
        self.name = name
        self.process: Process | None = None
        self._backoff = Backoff(first_s=0.5, healthy_after_s=20)
        self._not_before_s = 0.0
        self._restarts = 0
        self._last_failure: str | None = None

    @property
    def may_start(self) -> bool:
        return self.process is None and time.monotonic() >= self._not_before_s

    @property
    def problem(self) -> str | None:
        """Its last failure, until its successor has run for a good while."""
        if self.process and time.monotonic() - self.process.started_at_s >= self._backoff.healthy_after_s:
            self._last_failure = None
        return self._last_failure and f"{self.name} {self._last_failure}"

    @property
    def pulse(self) -> ProcessPulse:
        return ProcessPulse(pid=self.process.pid if self.process else None, restarts=self._restarts)

    def start(self, task: Task) -> None:
        try:
            self.process = Process(self.name, task)
        except OSError as error:
            self._failed(f"cannot be started: {error.strerror}", ran_for_s=0)

    def stop(self) -> None:
        if self.process:
            self.process.stop()

    def check(self, hung_after_s: float) -> News:
        if self.process is None:
            return News([])
        reports, has_ended = self.process.check(hung_after_s)
        if not has_ended:
            return News(reports)
        process, self.process = self.process, None
        if process.failure:
            self._failed(process.failure, time.monotonic() - process.started_at_s)
        elif not process.was_told_to_stop:
            self._not_before_s = time.monotonic() + self._backoff.first_s
        return News(reports, True, process.failure)

    def _failed(self, failure: str, ran_for_s: float) -> None:
        log.log(
            logging.DEBUG if failure == self._last_failure else logging.ERROR, "%s %s", self.name, failure
        )
        self._last_failure = failure
        self._restarts += 1
        self._not_before_s = time.monotonic() + self._backoff.after_failure(ran_for_s)
