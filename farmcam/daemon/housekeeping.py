"""When each chore is due. That follows from its last run, so one missed while the PC was off is caught up."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from apscheduler.triggers.cron import CronTrigger
from pydantic import AwareDatetime, TypeAdapter, ValidationError

from farmcam.daemon.child import Task
from farmcam.daemon.process import Process
from farmcam.files import write_atomically
from farmcam.home import Home
from farmcam.settings import Settings

log = logging.getLogger(__name__)

# A start is the busiest moment, and often one of many while someone edits the settings.
_SETTLE = timedelta(seconds=60)
_RETRY = timedelta(minutes=15)
_MAKE_ROOM_EVERY_S = 10.0
_LAST_RUNS = TypeAdapter(dict[str, AwareDatetime])


class Chore(NamedTuple):
    name: str
    """Its function in `chores`."""
    cron: Callable[[Settings], dict[str, int | str]]
    hung_after_s: float


RETENTION = Chore("retention", lambda _: {"minute": "*/10"}, 1800)
CHORES = (
    RETENTION,
    Chore("backup", lambda _: {"hour": 3, "minute": 15}, 4 * 3600),
    Chore("herd_upkeep", lambda _: {"hour": "1,13", "minute": 5}, 3600),
)


def due_at(chore: Chore, settings: Settings, last_run: datetime | None, now: datetime) -> datetime:
    if last_run is None or last_run > now:
        return now
    trigger = CronTrigger(**chore.cron(settings), timezone=settings.zone)
    due: datetime = trigger.get_next_fire_time(None, last_run + timedelta(seconds=1))
    return due


class Housekeeping:
    """Chores take turns, but retention waits for none of them: a slow backup must not let the disk fill."""

    def __init__(self, home: Home, settings: Settings, now: datetime) -> None:
        self._home, self._file = home, home.state / "chores.json"
        self.running: dict[Chore, Process] = {}
        self.failures: dict[str, str] = {}
        self._made_room_at_s = float("-inf")
        try:
            self._last_runs = _LAST_RUNS.validate_json(self._file.read_bytes())
        except (FileNotFoundError, ValidationError):
            # A new farm has missed nothing.
            self._last_runs = {chore.name: now for chore in CHORES}
            self._save()
        self.plan(settings, now + _SETTLE)

    def plan(self, settings: Settings, earliest: datetime) -> None:
        """Work out the due times afresh, as after a change of settings or a step of the clock."""
        self._settings = settings
        self._due = {
            chore: max(earliest, due_at(chore, settings, self._last_runs.get(chore.name), earliest))
            for chore in CHORES
        }

    @property
    def next_due(self) -> datetime | None:
        return min((due for chore, due in self._due.items() if chore not in self.running), default=None)

    def tend(self, now: datetime, *, disk_is_full: bool) -> None:
        for chore, process in list(self.running.items()):
            if process.check(chore.hung_after_s)[1]:
                del self.running[chore]
                self._ended(chore, process.failure, now)
        if disk_is_full and time.monotonic() - self._made_room_at_s >= _MAKE_ROOM_EVERY_S:
            self._made_room_at_s, self._due[RETENTION] = time.monotonic(), now
        for chore, due in self._due.items():
            may_start = RETENTION not in self.running if chore is RETENTION else not self.running
            if due <= now and may_start:
                task = Task(f"farmcam.daemon.chores:{chore.name}", (self._home, self._settings), niceness=10)
                try:
                    self.running[chore] = Process(chore.name.replace("_", " "), task)
                except OSError as error:
                    self._ended(chore, f"cannot be started: {error.strerror}", now)

    def _ended(self, chore: Chore, failure: str | None, now: datetime) -> None:
        if failure is not None:
            problem = f"{chore.name.replace('_', ' ')} {failure}"
            if self.failures.get(chore.name) != problem:
                log.error("%s", problem)
            self.failures[chore.name], self._due[chore] = problem, now + _RETRY
            return
        self.failures.pop(chore.name, None)
        self._last_runs[chore.name] = now
        self._due[chore] = due_at(chore, self._settings, now, now)
        self._save()

    def _save(self) -> None:
        with suppress(OSError):  # At worst the chore is done again after a restart.
            write_atomically(self._file, _LAST_RUNS.dump_json(self._last_runs))
