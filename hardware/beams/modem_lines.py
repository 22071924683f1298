"""Beams on a serial port's modem inputs. Each beam's relay joins RTS or DTR, held on, to its input."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from farmcam.hardware.beams.wired import Sample, WiredBeams
from farmcam.hardware.contracts import DeviceError
from farmcam.hardware.serial_line import SerialLine
from farmcam.hardware.settings import SerialBeamsSettings

_PERIOD_S = 0.003


class SerialBeams(WiredBeams):
    def __init__(self, settings: SerialBeamsSettings) -> None:
        super().__init__(settings.port, settings, _PERIOD_S)
        self._lines = settings.lines
        self.line = SerialLine(settings.port)

    @contextmanager
    def _connected(self) -> Iterator[Sample]:
        self.line.open()  # pyserial turns RTS and DTR on.
        with closing(self.line):
            try:
                self._sample()
            except DeviceError:
                raise DeviceError(f"{self._name}: has no modem lines; use a full RS-232 adapter") from None
            yield self._sample

    def _sample(self) -> list[bool]:
        with self.line.port() as port:
            return [bool(getattr(port, line)) for line in self._lines]
