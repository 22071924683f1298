"""Takes captures off the queue and records each exactly once."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from farmcam.capture.spool import Capture, Spool, SpoolError
from farmcam.errors import FarmcamError
from farmcam.files import LockHeld, locked
from farmcam.herd.keeper import after_capture
from farmcam.home import Home
from farmcam.recognition.model_file import ModelError
from farmcam.store.alerts import raise_alert, resolve_alert
from farmcam.store.database import Database
from farmcam.store.errors import DatabaseUnavailable
from farmcam.store.results import is_recorded, record_capture
from farmcam.worker.camera_watch import CameraWatch
from farmcam.worker.conclusion import conclude
from farmcam.worker.reading import Reading
from farmcam.worker.recogniser import Models, Recogniser
from farmcam.worker.station_notes import apply_notes

log = logging.getLogger(__name__)

# Each start counts one, so that a capture which kills the worker ends up aside, yet a few power cuts do not
# put a good one there. An error counts for more: the third sets it aside.
MOST_ATTEMPTS = 9
_ERROR_ATTEMPTS = 3
# Other stations are looked at this often while one capture is being read.
_TURN_S = 0.05
_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.5, 10.0
_URGENCY = {"lane": 0, "rail": 1, "fixed": 1, "replay": 2}
# These are no fault of the capture's. An `OSError` here is a full, failing or read-only disk.
DELAYS = (ModelError, DatabaseUnavailable, OSError)


@dataclass(frozen=True)
class Delay:
    """Why a station's captures wait, and until when on the monotonic clock."""

    error: Exception
    wait_s: float
    until_s: float


@contextmanager
def worker_lock(home: Home) -> Iterator[bool]:
    """Whether this process got to be the home's one worker."""
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(home.state / "worker.lock"))
        except LockHeld:
            is_ours = False
        else:
            is_ours = True
        yield is_ours


class Worker:
    """Hold `worker_lock`, call `step` while it returns true, and `close` at the end."""

    def __init__(
        self, database: Database, models: Models | None = None, beat: Callable[[], None] = lambda: None
    ) -> None:
        self.recogniser = Recogniser(database, models or Models(database.home), beat)
        self.delays: dict[str, Delay] = {}
        """By station folder."""
        self.is_lane_open = False
        self._database, self._beat = database, beat
        self._spool = Spool(database.home)
        self._known: dict[str, Capture] = {}
        self._readings: dict[str, Reading] = {}
        self._counted: set[str] = set()
        """The captures whose attempt in hand is on their record, in case the worker dies."""
        self._has_recorded: set[str] = set()

    def step(self, stop: Callable[[], bool] = lambda: False) -> bool:
        """Work on the most urgent capture until it is done or must yield. False if there is none."""
        self._beat()
        for capture in self._candidates():
            station = capture.folder.parent.name
            if (delay := self.delays.get(station)) is not None and time.monotonic() < delay.until_s:
                continue
            try:
                if self._attempt(capture, stop):
                    return True
            except DELAYS as error:
                self._delay(capture, station, error)
        return False

    def frames_read(self, capture_id: str) -> int:
        return len(self._readings[capture_id].frames) if capture_id in self._readings else 0

    def close(self) -> None:
        """Stopping on purpose is not held against the captures in hand."""
        for reading in self._readings.values():
            self._forgive(reading.capture)
        self._readings.clear()

    def _candidates(self) -> list[Capture]:
        """The next capture of each station, most urgent first. A lane's may still be open."""
        # Open ones are listed first, or one published between the two looks would be in neither.
        still_open = {capture.folder.parent.name: capture for capture in self._spool.in_progress()}
        waiting = {capture.folder.parent.name: capture for capture in self._spool.oldest_waiting()}
        self._known = {one.id: self._as_known(one) for one in (*still_open.values(), *waiting.values())}
        self._readings = {key: one for key, one in self._readings.items() if key in self._known}
        lanes = {name: one for name, one in still_open.items() if self._kind(one) == "lane"}
        self.is_lane_open = bool(lanes)
        return sorted((self._known[one.id] for one in (lanes | waiting).values()), key=self._rank)

    def _as_known(self, capture: Capture) -> Capture:
        """The same object as at the last look, which has its manifest parsed."""
        known = self._known.get(capture.id, capture)
        known.folder = capture.folder
        return known

    def _kind(self, capture: Capture) -> str | None:
        try:
            return self._known[capture.id].manifest.kind
        except (SpoolError, OSError):
            return None

    def _rank(self, capture: Capture) -> tuple[int, bool, float]:
        if (kind := self._kind(capture)) is None:
            return 0, False, 0.0
        return _URGENCY[kind], capture.id not in self._readings, capture.manifest.started_at.timestamp()

    def _attempt(self, capture: Capture, stop: Callable[[], bool]) -> bool:
        try:
            return self._work_on(capture, stop)
        except DELAYS:
            raise
        except Exception as error:
            self._readings.pop(capture.id, None)
            self._forgive(capture)
            is_known = isinstance(error, FarmcamError)
            reason = str(error) if is_known else f"{type(error).__name__}: {error}"
            log.error("capture %s failed: %s", capture.id, reason, exc_info=not is_known)
            self._count_attempts(capture, _ERROR_ATTEMPTS)
            if _is_published(capture) and (
                isinstance(error, SpoolError) or capture.attempts >= MOST_ATTEMPTS
            ):
                self._set_aside(capture, " ".join(reason.split()))
            return _is_published(capture)

    def _work_on(self, capture: Capture, stop: Callable[[], bool]) -> bool:
        is_published = _is_published(capture)
        if (reading := self._readings.get(capture.id)) is None:
            if not is_published and capture.attempts >= _ERROR_ATTEMPTS:
                return False
            if is_published and is_recorded(self._database, capture.id):
                self._finish(capture)
                return True
            if capture.attempts >= MOST_ATTEMPTS:
                self._set_aside(capture, f"the worker died or hung on it {capture.attempts} times")
                return True
            reading = Reading(capture, self.recogniser.models.detector(capture.manifest.detector))
            self._readings[capture.id] = reading
        if capture.id not in self._counted:
            self._counted.add(capture.id)
            self._count_attempts(capture, +1)
        turn_ends_s = time.monotonic() + _TURN_S

        def must_yield() -> bool:
            nonlocal turn_ends_s
            self._beat()
            if time.monotonic() < turn_ends_s:
                return False
            turn_ends_s = time.monotonic() + _TURN_S
            return stop() or self._has_more_urgent(capture)

        has_read = not reading.is_complete and reading.advance(must_yield)
        if not (reading.is_complete and is_published):
            return has_read
        self._record(reading)
        self._finish(capture)
        return True

    def _has_more_urgent(self, capture: Capture) -> bool:
        urgency = self._rank(capture)[0]
        return any(self._rank(other)[0] < urgency and self._has_work(other) for other in self._candidates())

    def _has_work(self, capture: Capture) -> bool:
        delay = self.delays.get(capture.folder.parent.name)
        if delay is not None and time.monotonic() < delay.until_s:
            return False
        reading = self._readings.get(capture.id)
        return reading is None or _is_published(capture) or reading.has_unread_frames()

    def _record(self, reading: Reading) -> None:
        manifest = reading.manifest
        conclusion = conclude(reading, self.recogniser)
        if manifest.kind == "replay":
            watch, result = None, conclusion.result
        else:
            watch = CameraWatch(self._database, conclusion, reading.checksums, manifest.follows is not None)
            result = watch.result
        record_capture(self._database, result)
        named = sum(sighting.guess_sure for sighting in result.sightings)
        remark = f" ({result.note})" if result.note else ""
        log.info("%s: %d sightings, %d named%s", manifest.station, len(result.sightings), named, remark)
        # The rows are safe by now, so a failure past here only loses what could have been learnt from them.
        with _logged(f"{manifest.station}: could not judge the camera"):
            if watch is not None:
                apply_notes(self._database)
                watch.remember()
        with _logged(f"{manifest.station}: could not update the herd"):
            if result.sightings and not reading.detector.names_cows:
                after_capture(self._database, result.id, result.model, self.recogniser.galleries().by_view)

    def _finish(self, capture: Capture) -> None:
        station = capture.folder.parent.name
        if station in self.delays or station not in self._has_recorded:
            with self._database.write() as connection:
                resolve_alert(connection, self._delay_key(station))
            self._has_recorded.add(station)
        if self.delays.pop(station, None) is not None:
            log.info("%s: recognition has resumed", station)
        self._readings.pop(capture.id, None)
        self._forgive(capture)
        self._spool.finish(capture)

    def _delay(self, capture: Capture, station: str, error: Exception) -> None:
        earlier = self.delays.get(station)
        wait_s = _FIRST_WAIT_S if earlier is None else min(2 * earlier.wait_s, _LONGEST_WAIT_S)
        self.delays[station] = Delay(error, wait_s, time.monotonic() + wait_s)
        self._forgive(capture)
        if earlier is None or str(earlier.error) != str(error):
            message = f"{station}: captures are kept, but recognition waits: {error}"
            log.warning("%s", message)
            if not isinstance(error, DatabaseUnavailable):
                self._alert(self._delay_key(station), "recognition", message, station)

    def _delay_key(self, station: str) -> str:
        return f"recognition:{self._database.node}:{station}"

    def _set_aside(self, capture: Capture, reason: str) -> None:
        station = capture.folder.parent.name
        self._spool.set_aside(capture, reason)
        message = f"{station}: capture {capture.id} was set aside ({reason}); see `farmcam queue`"
        log.error("%s", message)
        self._alert(aside_alert_key(self._database), "queue", message, station)

    def _alert(self, key: str, kind: str, message: str, station: str) -> None:
        with suppress(DatabaseUnavailable), self._database.write() as connection:
            raise_alert(connection, key, message, kind=kind, station=station, node=self._database.node)

    def _forgive(self, capture: Capture) -> None:
        if capture.id in self._counted:
            self._counted.remove(capture.id)
            self._count_attempts(capture, -1)

    def _count_attempts(self, capture: Capture, change: int) -> None:
        with suppress(OSError):  # An open capture can be published, or dropped, at any moment.
            self._spool.set_attempts(capture, max(0, capture.attempts + change))


def aside_alert_key(database: Database) -> str:
    return f"aside:{database.node}"


def _is_published(capture: Capture) -> bool:
    return capture.folder.parent.parent.name == "ready"


@contextmanager
def _logged(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        log.error("%s: %s", what, error, exc_info=not isinstance(error, FarmcamError | OSError))
