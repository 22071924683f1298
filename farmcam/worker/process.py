"""The worker's two lives: as the daemon's child, and inside a command that empties the queue."""

import logging
import time
from collections.abc import Callable
from contextlib import closing
from typing import Protocol

from farmcam.capture.spool import Spool
from farmcam.errors import FarmcamError
from farmcam.home import Home
from farmcam.store.database import Database, open_database
from farmcam.worker.recogniser import Models
from farmcam.worker.station_notes import apply_notes
from farmcam.worker.worker import DELAYS, Worker, worker_lock

log = logging.getLogger(__name__)

_IDLE_POLL_S, _PASSAGE_POLL_S = 0.25, 0.03
_CHORES_EVERY_S, _CATCH_UP_EVERY_S = 1.0, 10.0
_RETRY_S = 2.0
# Short, so that the heartbeat goes on while another program holds the database.
_LOCK_TIMEOUT_S = 2.0


class Stop(Protocol):
    def is_set(self) -> bool: ...

    def wait(self, timeout: float, /) -> bool: ...


class _Complaints:
    """Logs a lasting trouble once."""

    def __init__(self) -> None:
        self.last = ""

    def add(self, error: Exception) -> None:
        if str(error) != self.last:
            log.warning("recognition waits: %s", error)
        self.last = str(error)


def run(home: Home, stop: Stop, beat: Callable[[], None], models: Models | None = None) -> None:
    """Work until told to stop. A `farmcam replay` that is already at work is left to finish first."""
    complaints = _Complaints()
    while not stop.is_set():
        beat()
        try:
            with worker_lock(home) as is_ours:
                if is_ours:
                    with open_database(home, lock_timeout_s=_LOCK_TIMEOUT_S) as database:
                        _serve(database, Worker(database, models, beat), stop, complaints)
        except (FarmcamError, OSError) as error:
            complaints.add(error)
        stop.wait(_RETRY_S)


def _serve(database: Database, worker: Worker, stop: Stop, complaints: _Complaints) -> None:
    chores_at_s = catch_up_at_s = 0.0
    with closing(worker):
        while not stop.is_set():
            if time.monotonic() >= chores_at_s:
                try:
                    apply_notes(database)
                    # Loading models and new photos now keeps that time out of the next cow's passage.
                    if time.monotonic() >= catch_up_at_s and not worker.is_lane_open:
                        catch_up_at_s = time.monotonic() + _CATCH_UP_EVERY_S
                        worker.recogniser.models.detector()
                        worker.recogniser.galleries().catch_up()
                except DELAYS as error:
                    complaints.add(error)
                chores_at_s = time.monotonic() + _CHORES_EVERY_S
            if not worker.step(stop.is_set):
                stop.wait(_PASSAGE_POLL_S if worker.is_lane_open else _IDLE_POLL_S)


def drain(database: Database, models: Models | None = None, beat: Callable[[], None] = lambda: None) -> None:
    """Work in this process until nothing waits. What would only delay the daemon is raised here.

    If the home has a worker already, wait for that one. `beat` is called often, as for a progress bar.
    """
    spool = Spool(database.home)
    while True:
        with worker_lock(database.home) as is_ours:
            if is_ours:
                with closing(Worker(database, models, beat)) as worker:
                    apply_notes(database)
                    while worker.step():
                        pass
                    for delay in worker.delays.values():
                        raise delay.error
                    return
        if not spool.oldest_waiting():
            return
        beat()
        time.sleep(_IDLE_POLL_S)
