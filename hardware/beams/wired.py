"""What all beam inputs share: a thread samples them, and each change is stamped and queued."""

import threading
import time
from abc import abstractmethod
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager

from farmcam.hardware.contracts import BeamLevels, Beams, DeviceError
from farmcam.hardware.reader import Reader
from farmcam.hardware.settings import WiredBeamsSettings

# A minute of a beam chattering as fast as it is sampled.
_MAX_CHANGES = 20_000
# Levels that have not been confirmed for this long are not live.
_SILENT_S = 3.0

Sample = Callable[[], Sequence[bool]]


class WiredBeams(Beams):
    def __init__(self, name: str, settings: WiredBeamsSettings, period_s: float) -> None:
        self._name = name
        self._inverted = settings.inverted
        self._period_s = period_s
        self._reader: Reader[BeamLevels] | None = None
        self._lock = threading.Lock()
        self._latest: BeamLevels | None = None
        self._first: BeamLevels | None = None

    @abstractmethod
    def _connected(self) -> AbstractContextManager[Sample]:
        """Holds the device, and gives a function that says which inputs are active."""

    def open(self) -> None:
        self.close()
        self._latest = None
        with self._lock:
            self._reader = Reader(self._name, self._sample_for_ever, _MAX_CHANGES)
        try:
            self._first = self._reader.take(2 * _SILENT_S)
            if self._first is None:
                raise DeviceError(f"{self._name}: does not answer; check its cable and power")
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        reader, self._reader = self._reader, None
        if reader:
            reader.stop(_SILENT_S)

    def read(self, timeout_s: float) -> BeamLevels:
        if self._reader is None:
            raise DeviceError(f"{self._name}: not open")
        first, self._first = self._first, None
        if change := first or self._reader.take(timeout_s):
            return change
        with self._lock:  # So that no change is stamped before, but read after, the levels given here.
            change, latest, now = self._reader.take(0), self._latest, time.monotonic()
        if change:
            return change
        if latest is None or now - latest.at_s > _SILENT_S:
            raise DeviceError(f"{self._name}: stopped answering; check its cable and power")
        return BeamLevels(latest.broken, now)

    def _sample_for_ever(self) -> Generator[None]:
        with self._connected() as sample:
            while True:
                self._note(sample())
                yield None
                self._rest()

    def _rest(self) -> None:
        time.sleep(self._period_s)

    def _note(self, active: Sequence[bool]) -> None:
        broken = tuple(is_active != invert for is_active, invert in zip(active, self._inverted, strict=True))
        with self._lock:
            previous, self._latest = self._latest, BeamLevels(broken, time.monotonic())
            if self._reader and (previous is None or previous.broken != broken):
                self._reader.put(self._latest)
