"""Starts and stops one station's process as its windows, its pause and the disk allow."""

import logging
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from farmcam.capture.health import StationPulse
from farmcam.capture.notes import WindowRun
from farmcam.capture.pause import Pause, pause, paused
from farmcam.capture.report import Fault, StationReport
from farmcam.capture.requests import requested_window
from farmcam.capture.schedule import Span, spans_between
from farmcam.capture.spool import Spool
from farmcam.clock import MOST_FORWARD, Clock, doubt
from farmcam.daemon.child import Task
from farmcam.daemon.ledger import Ledger
from farmcam.daemon.openings import Opening, opening_at
from farmcam.daemon.orders import Close, JoinRun
from farmcam.daemon.slot import Slot
from farmcam.home import Home
from farmcam.settings import RailStation, Station

log = logging.getLogger(__name__)

# These say when a station is open, not what it does, so changing them restarts nothing.
_SCHEDULE_KEYS = {"enabled", "windows", "pens", "quiet_minutes", "max_extension_minutes"}
_NOT_WORTH_RECORDING = timedelta(seconds=5)


class StationKeeper:
    def __init__(
        self, home: Home, name: str, station: Station, zone: ZoneInfo, ledger: Ledger, clock: Clock
    ) -> None:
        self.name, self.station, self.zone = name, station, zone
        self.slot = Slot(f"station {name}")
        self.opening: Opening | None = None
        self._home, self._ledger, self._clock = home, ledger, clock
        self._page = ledger.page(name)
        self._report = StationReport()
        self._started_with = station
        self._is_closing = False
        self._is_braking = False
        self._unsaved_pause: str | None = None
        self._unmended: tuple[str, ...] = ()
        # Why the station is not capturing, from when its last process ended until the next one speaks.
        self._absence: Fault | None = None
        # A move outlives the process that ordered it.
        self._may_be_moving = isinstance(station, RailStation) and self._page.open_run is not None
        self._account_for_gap(clock.now(), "the daemon was not running")

    @property
    def pulse(self) -> StationPulse:
        return StationPulse(
            window=self.opening and Span(self.opening.planned.start, self.opening.end),
            ready=self._report.ready,
            outages=tuple(self._page.outages.values()),
            unmended=self._unmended,
        )

    def account_for_step(self, now: datetime) -> None:
        """A PC that slept, or a clock that was put forward, may have passed over whole windows."""
        since = self._page.watched_until
        if since is not None and self.opening is None and timedelta(0) < now - since <= MOST_FORWARD:
            missed = self._missed_since(since, now)
            if missed is not None and missed.start < now - _NOT_WORTH_RECORDING:
                self._account_for_gap(now, "the PC was asleep, or its clock was put forward")

    def _account_for_gap(self, now: datetime, reason: str) -> None:
        """End what was open when the station was last looked after, and record any window missed since."""
        since = self._page.watched_until
        if since is None:
            return
        self._ledger.close(self.name, since)
        if timedelta(0) < now - since <= MOST_FORWARD and (missed := self._missed_since(since, now)):
            absence = Fault(cause="daemon", reason=reason)
            self._ledger.set_faults(self.name, [absence], missed.start)
            if missed.end < now:
                self._ledger.end_outages(self.name, missed.end)
            else:
                self._absence = absence
        self._page.watched_until = now

    def _missed_since(self, since: datetime, now: datetime) -> Span | None:
        spans = spans_between(self.station.windows if self.station.enabled else (), self.zone, since, now)
        if (cut := self._opening_at(since)) is not None:
            spans.append(Span(since, cut.end))
        if not spans:
            return None
        return Span(max(since, min(span.start for span in spans)), max(span.end for span in spans))

    def _opening_at(self, now: datetime) -> Opening | None:
        request = requested_window(self._home, self.name)
        return opening_at(now, self.station, self.zone, request, self._page.run, self._page.last_cow)

    def tend(self, now: datetime, disk_problem: str | None, hung_after_s: float) -> None:
        self._listen(hung_after_s)
        self.opening = self._opening_at(now)
        self._keep_run(now)
        held = self._pause()
        if held is not None:
            # Nobody chose a safety stop, so it is a fault of the rail and raises an alert.
            faults = [Fault(cause="rail" if held.for_safety else "paused", reason=held.reason)]
        elif disk_problem is not None:
            faults = [Fault(cause="disk", reason=disk_problem)]
        else:
            faults = [self._absence] if self._absence else list(self._report.faults)
        if self.opening is None:
            self._ledger.end_outages(self.name, now)
        else:
            self._ledger.set_faults(self.name, faults, now)
        self._page.watched_until = now

        is_wanted = self.opening is not None and held is None and disk_problem is None
        process = self.slot.process
        if process is None:
            self._start_next(is_wanted)
        elif held is not None or _differs(self._started_with, self.station):
            self._is_closing = True
            process.stop()
        elif not is_wanted and not self._is_closing:
            self._is_closing = True
            process.order(Close())

    def _listen(self, hung_after_s: float) -> None:
        news = self.slot.check(hung_after_s)
        for line in news.reports:
            self._report, self._absence = StationReport.model_validate_json(line), None
            self._page.last_cow = self._report.last_cow or self._page.last_cow
            for fault in self._report.faults:
                if fault.cause == "paused":
                    self._unsaved_pause = fault.reason
        if news.has_ended:
            self._report = StationReport()
            if not self._is_braking and (news.failure or not self._is_closing):
                self._absence = Fault(cause="crash", reason=f"its process {news.failure or 'was restarted'}")
            has_rail = isinstance(self._started_with, RailStation)
            self._may_be_moving = has_rail and news.failure is not None and not self._is_braking
            Spool(self._home).recover(self.name)

    def leave(self, now: datetime) -> None:
        """Stop for good: the daemon is stopping, or the station has gone from the settings."""
        self._ledger.close(self.name, now)
        self.slot.stop()

    def has_left(self) -> bool:
        self._listen(float("inf"))
        self._brake_if_need_be()
        return self.slot.process is None

    def _brake_if_need_be(self) -> None:
        if self._may_be_moving and self.slot.process is None:
            self._may_be_moving, self._is_braking, self._is_closing = False, True, True
            self.slot.start(Task("farmcam.daemon.station:brake", (self._home, self.name, self._started_with)))

    def _start_next(self, is_wanted: bool) -> None:
        self._brake_if_need_be()
        if not is_wanted:
            self._absence = None
        elif self.slot.may_start and (run := self._page.open_run):
            self._started_with, self._is_closing, self._is_braking = self.station, False, False
            arguments = (self._home, self.name, self.station, self._clock, run.id)
            self.slot.start(Task("farmcam.daemon.station:serve", arguments))
            if self.slot.process is None:
                self._absence = Fault(cause="crash", reason=self.slot.problem or "")

    def _pause(self) -> Pause | None:
        if (held := paused(self._home, self.name)) is not None:
            self._unsaved_pause = None
            return held
        if self._unsaved_pause is not None and self.slot.process is None:
            try:
                pause(self._home, self.name, self._unsaved_pause, for_safety=True)
            except OSError as error:
                log.debug("%s: cannot save its pause yet: %s", self.name, error)
        return None if self._unsaved_pause is None else Pause(reason=self._unsaved_pause, for_safety=True)

    def _keep_run(self, now: datetime) -> None:
        opening, last = self.opening, self._page.run
        if opening and last and (last.planned_start, last.manual) == (opening.planned.start, opening.manual):
            self._ledger.set_run(
                last.model_copy(update={"planned_end": opening.planned.end, "ended_at": None})
            )
            return
        if self._page.open_run:
            self._unmended = tuple(fault.reason for fault in self._report.faults)
            self._ledger.end_run(self.name, now)
            log.info("%s: window closed", self.name)
        if opening:
            self._unmended = ()
            run = WindowRun(
                station=self.name,
                kind=self.station.kind,
                pens=self.station.watched_pens,
                manual=opening.manual,
                planned_start=opening.planned.start,
                planned_end=opening.planned.end,
                started_at=now,
                clock_suspect=doubt(self._home, now) is not None,
            )
            self._ledger.set_run(run)
            log.info("%s: window open until %s", self.name, f"{opening.end.astimezone(self.zone):%H:%M}")
            if self.slot.process:
                self.slot.process.order(JoinRun(run.id))


def _differs(one: Station, other: Station) -> bool:
    return one is not other and any(
        key not in _SCHEDULE_KEYS and value != getattr(other, key, None) for key, value in one
    )
