"""The daemon's main process. It loads no model and opens no device or database, so none can hold it up."""

import logging
import os
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import datetime

from farmcam.capture import notes
from farmcam.capture.health import ProcessPulse, Pulse, write_pulse
from farmcam.capture.schedule import next_span
from farmcam.capture.spool import Spool
from farmcam.clock import Clock
from farmcam.daemon import logs
from farmcam.daemon.alarm import Alarm
from farmcam.daemon.child import STOP_WITHIN_S, Task
from farmcam.daemon.clock_watch import ClockWatch
from farmcam.daemon.disk_guard import DiskGuard
from farmcam.daemon.housekeeping import Housekeeping
from farmcam.daemon.ledger import Ledger
from farmcam.daemon.notify import Notifier
from farmcam.daemon.process import Process
from farmcam.daemon.slot import Slot
from farmcam.daemon.station_keeper import StationKeeper
from farmcam.errors import FarmcamError
from farmcam.home import Home
from farmcam.settings import Settings, SettingsError, load_settings

log = logging.getLogger(__name__)

_BUSY_TICK_S = 0.25
_IDLE_TICK_S = 1.0
# A long migration goes on behind the stations, so that it costs no capture.
_WAIT_FOR_DATABASE_S = 15.0
_RECOVER_EVERY_S = 20.0
_LAST_NOTES_S = 3.0
# The worker and the web server lose nothing by being killed.
_SERVICES_STOP_S = 7.0
# Recognition gives way to the stations, whose timing matters to the millisecond.
_NICENESS = {"worker": 3, "web": 0}


class Supervisor:
    """The caller holds the daemon's lock. With `only`, it runs just those stations, and the worker."""

    def __init__(
        self, home: Home, settings: Settings, clock: Clock | None = None, only: Collection[str] | None = None
    ) -> None:
        self.home, self.settings = home, settings
        self.keepers: dict[str, StationKeeper] = {}
        self._clock, self._only = clock or Clock(), only
        self._started_at = self._clock.now()
        self._ledger, self._disk, self._notifier = Ledger(home), DiskGuard(home), Notifier()
        self._clock_watch = ClockWatch(home, self._clock)
        self._housekeeping = Housekeeping(home, settings, self._started_at)
        self._services = {name: Slot(name) for name in (["worker"] if only else ["worker", "web"])}
        self._alarm = Alarm()
        self._preparation: Process | None = None
        self._leaving: list[StationKeeper] = []
        self._pulse: Pulse | None = None
        self._settings_problem: str | None = None
        self._recovered_at_s = float("-inf")
        self._should_stop = self._should_reload = False

    def stop(self) -> None:
        """Safe in a signal handler, as is `reload`."""
        self._should_stop = True
        self._alarm.ring()

    def reload(self) -> None:
        self._should_reload = True
        self._alarm.ring()

    def start(self) -> None:
        """Bring the database up to date, and account for the time since the last run."""
        self._prepare_database()
        self._adopt_stations()
        for name, page in self._ledger.pages.items():
            if name not in self.settings.stations and page.watched_until is not None:
                self._ledger.close(name, page.watched_until)

    def run(self, until: Callable[[], bool] = lambda: False) -> None:
        self._notifier.send("READY=1")
        log.info("watching %s from %s", ", ".join(self.keepers) or "no station yet", self.home.root)
        while not self._should_stop:
            self._tick()
            if until():
                break
            is_busy = any(keeper.slot.process or keeper.opening for keeper in self.keepers.values())
            tick_s = _BUSY_TICK_S if is_busy or self._housekeeping.running else _IDLE_TICK_S
            self._alarm.sleep(min(tick_s, self._notifier.feed_every_s))

    def _prepare_database(self) -> None:
        self._preparation = Process("database", Task("farmcam.daemon.chores:prepare_database", (self.home,)))
        deadline_s = time.monotonic() + _WAIT_FOR_DATABASE_S
        while self._preparation and not self._should_stop and time.monotonic() < deadline_s:
            self._alarm.sleep(0.05)
            self._check_preparation()

    def _check_preparation(self) -> None:
        if self._preparation and self._preparation.has_ended():
            refusal, self._preparation = self._preparation.refusal, None
            if refusal is not None:
                raise FarmcamError(refusal)

    def _adopt_stations(self) -> None:
        stations = {
            name: station
            for name, station in self.settings.stations.items()
            if self._only is None or name in self._only
        }
        for name in self.keepers.keys() - stations.keys():
            self._leaving.append(keeper := self.keepers.pop(name))
            keeper.leave(self._clock.now())
        for name, station in stations.items():
            if name in self.keepers:
                self.keepers[name].station, self.keepers[name].zone = station, self.settings.zone
            else:
                keeper = StationKeeper(
                    self.home, name, station, self.settings.zone, self._ledger, self._clock
                )
                self.keepers[name] = keeper

    def _tick(self) -> None:
        if self._should_reload:
            self._should_reload = False
            self._reload_settings()
        self._check_preparation()
        now, stepped = self._clock_watch.read()
        if stepped:
            self._housekeeping.plan(self.settings, now)
            for keeper in self.keepers.values():
                keeper.account_for_step(now)
        hung_after_s = self.settings.daemon.hung_after_s
        disk_problem = self._disk.check(self.settings.daemon.min_free_mb)
        self._leaving = [keeper for keeper in self._leaving if not keeper.has_left()]
        for keeper in self.keepers.values():
            keeper.tend(now, disk_problem, hung_after_s)
        self._ledger.save(now)
        for name, slot in self._services.items():
            slot.check(hung_after_s)
            if slot.may_start and self._preparation is None:
                slot.start(Task(f"farmcam.daemon.services:{name}", (self.home,), _NICENESS[name]))
        if self._only is None:
            self._housekeeping.tend(now, disk_is_full=disk_problem is not None)
        self._recover_orphans()
        self._publish_pulse()
        self._set_alarm(now)
        self._notifier.feed_watchdog(time.monotonic())

    def _recover_orphans(self) -> None:
        """The stations of a supervisor that was killed can outlive it by some seconds."""
        if time.monotonic() - self._recovered_at_s >= _RECOVER_EVERY_S:
            self._recovered_at_s = time.monotonic()
            for capture in Spool(self.home).recover():
                log.info("recovered the capture %s, which was cut short", capture.id)

    def _set_alarm(self, now: datetime) -> None:
        moments = [self._housekeeping.next_due]
        for keeper in self.keepers.values():
            coming = next_span(keeper.station.windows, keeper.zone, now)
            moments += [keeper.opening and keeper.opening.end, coming and coming.start]
        if ahead := [moment for moment in moments if moment is not None and moment > now]:
            self._alarm.set(min(ahead), now)

    def _reload_settings(self) -> None:
        self._notifier.send("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")
        try:
            if not self.home.settings_file.exists():
                raise SettingsError(f"{self.home.settings_file}: no such file")
            settings = load_settings(self.home)
        except SettingsError as error:
            self._settings_problem = f"the old settings are still in use: {error}"
            log.error("%s", self._settings_problem)
        else:
            self._settings_problem = None
            if settings != self.settings:
                self.settings = settings
                logs.set_level(settings.daemon.log_level)
                self._adopt_stations()
                self._housekeeping.plan(settings, self._clock.now())
                for slot in self._services.values():
                    slot.stop()
            log.info("settings reloaded")
        self._notifier.send("READY=1")

    def _publish_pulse(self) -> None:
        slots = [*self._services.values(), *(keeper.slot for keeper in self.keepers.values())]
        chores = self._housekeeping.running.values()
        problems = [
            self._settings_problem,
            self._disk.problem,
            *(slot.problem for slot in self._services.values()),
            *self._housekeeping.failures.values(),
        ]
        pulse = Pulse(
            pid=os.getpid(),
            started_at=self._started_at,
            stations={name: keeper.pulse for name, keeper in self.keepers.items()},
            processes={slot.name: slot.pulse for slot in slots}
            | {chore.name: ProcessPulse(pid=chore.pid) for chore in chores},
            problems=tuple(filter(None, problems)),
        )
        if pulse != self._pulse:
            with suppress(OSError):
                write_pulse(self.home, pulse)
                self._pulse = pulse
        faults = [f"{name}: {o.reason}" for name, station in pulse.stations.items() for o in station.outages]
        watching = ", ".join(name for name, station in pulse.stations.items() if station.window)
        usual = f"watching {watching}" if watching else "between windows"
        self._notifier.show(next(iter([*pulse.problems, *faults]), usual))

    def shut_down(self) -> None:
        self._notifier.send("STOPPING=1")
        now, keepers = self._clock.now(), [*self.keepers.values(), *self._leaving]
        for keeper in keepers:
            keeper.leave(now)
        self._ledger.save(now, force=True)
        # A station that has to be killed is followed by a process that stops its rail.
        self._wait_for([keeper.has_left for keeper in keepers], STOP_WITHIN_S + 10)
        if (worker := self._services["worker"].process) and worker.has_spoken:
            self._wait_for([lambda: not notes.any_pending(self.home)], _LAST_NOTES_S)
        others = [self._preparation, *self._housekeeping.running.values()]
        processes = list(filter(None, [*others, *(slot.process for slot in self._services.values())]))
        for process in processes:
            process.stop(_SERVICES_STOP_S)
        self._wait_for([process.has_ended for process in processes], _SERVICES_STOP_S + 1)
        self._alarm.close()

    def _wait_for(self, conditions: list[Callable[[], bool]], timeout_s: float) -> None:
        deadline_s = time.monotonic() + timeout_s
        while (
            conditions := [is_met for is_met in conditions if not is_met()]
        ) and time.monotonic() < deadline_s:
            self._alarm.sleep(0.02)
