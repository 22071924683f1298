"""The supervisor's record of window runs and outages. It survives a crash, so that the crash is in it too."""

import logging
from collections.abc import Iterable
from datetime import datetime, timedelta

from pydantic import AwareDatetime, BaseModel, Field, TypeAdapter, ValidationError

from farmcam.capture.notes import Cause, Note, Outage, WindowRun, post
from farmcam.capture.report import Fault
from farmcam.files import write_durably
from farmcam.home import Home

log = logging.getLogger(__name__)

# After a crash, this is how much earlier than the truth the outage may be said to start.
_SAVE_EVERY_WHILE_OPEN = timedelta(seconds=10)
_SAVE_EVERY_WHILE_IDLE = timedelta(minutes=10)
_MOST_UNPOSTED = 10_000


class Page(BaseModel):
    """What is remembered of one station."""

    watched_until: AwareDatetime | None = None
    run: WindowRun | None = None
    """The open run, or else the last."""
    last_cow: AwareDatetime | None = None
    outages: dict[Cause, Outage] = Field(default_factory=dict)

    @property
    def open_run(self) -> WindowRun | None:
        return self.run if self.run and self.run.ended_at is None else None


_PAGES = TypeAdapter(dict[str, Page])


class Ledger:
    """Changes are made in memory. `save` puts them on disk, or keeps them until the disk has room."""

    def __init__(self, home: Home) -> None:
        self._home, self._file = home, home.state / "ledger.json"
        self._unposted: dict[str, Note] = {}
        self._saved_at: datetime | None = None
        try:
            self.pages = _PAGES.validate_json(self._file.read_bytes())
        except (FileNotFoundError, ValidationError):
            self.pages = {}

    def page(self, station: str) -> Page:
        return self.pages.get(station) or self.pages.setdefault(station, Page())

    def set_run(self, run: WindowRun) -> None:
        page = self.page(run.station)
        if run != page.run:
            page.run = run
            self._note(run)

    def end_run(self, station: str, at: datetime) -> None:
        if run := self.page(station).open_run:
            self.set_run(run.model_copy(update={"ended_at": max(at, run.started_at)}))

    def set_faults(self, station: str, faults: Iterable[Fault], at: datetime) -> None:
        """Make these the station's open outages. One that only changes its words stays the same outage."""
        outages = self.page(station).outages
        wanted = {fault.cause: fault for fault in faults}
        for cause, outage in list(outages.items()):
            if cause not in wanted or wanted[cause].blind != outage.blind:
                self._end(outages.pop(cause), at)
                log.info("%s: the %s outage has ended", station, cause)
        for cause, fault in wanted.items():
            if cause not in outages:
                outages[cause] = Outage(station=station, started_at=at, **fault.model_dump())
                self._note(outages[cause])
                log.warning("%s: %s: %s", station, cause, fault.reason)

    def end_outages(self, station: str, at: datetime) -> None:
        """Nothing was mended, but there is nothing more to miss."""
        outages = self.page(station).outages
        while outages:
            self._end(outages.popitem()[1], at)

    def _end(self, outage: Outage, at: datetime) -> None:
        self._note(outage.model_copy(update={"ended_at": max(at, outage.started_at)}))

    def close(self, station: str, at: datetime) -> None:
        """End the station's run and outages: nobody looks after it from now on."""
        self.end_run(station, at)
        self.end_outages(station, at)
        self.page(station).watched_until = at

    def _note(self, note: Note) -> None:
        if note.id in self._unposted or len(self._unposted) < _MOST_UNPOSTED:
            self._unposted[note.id] = note

    def save(self, now: datetime, *, force: bool = False) -> None:
        is_open = any(page.open_run for page in self.pages.values())
        every = _SAVE_EVERY_WHILE_OPEN if is_open else _SAVE_EVERY_WHILE_IDLE
        if not (force or self._unposted or self._saved_at is None or abs(now - self._saved_at) >= every):
            return
        try:
            # Whatever a crash interrupts, nothing may stay open in the database that this file has
            # forgotten: ends are posted before it is written, and beginnings after.
            self._post(note for note in self._unposted.values() if note.ended_at is not None)
            write_durably(self._file, _PAGES.dump_json(self.pages))
            self._post(self._unposted.values())
            self._saved_at = now
        except OSError as error:
            log.debug("cannot save the ledger yet: %s", error)

    def _post(self, notes: Iterable[Note]) -> None:
        for note in list(notes):
            post(self._home, note)
            del self._unposted[note.id]
