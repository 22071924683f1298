"""A serial port on which every failure is a `DeviceError` and every wait has an end."""

import termios
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import serial

from farmcam.hardware.errors import DeviceError, why_not_opened

# One wait for input. Changing a port's timeout reprograms the adapter, so callers loop on this one.
_TICK_S = 0.02
_MAX_READ = 4096


class SerialLine:
    """`name` is a device path or a pyserial URL."""

    def __init__(self, name: str, baud: int = 9600, parity: str = "N") -> None:
        self.name = name
        self._options = {"baudrate": baud, "parity": parity, "timeout": _TICK_S, "write_timeout": 1}
        self._port: Any = None

    @property
    def is_open(self) -> bool:
        return self._port is not None

    def open(self) -> None:
        self.close()
        try:
            self._port = serial.serial_for_url(self.name, exclusive=True, **self._options)
        except OSError as error:
            raise why_not_opened(self.name, error, "/dev/serial/by-id", "dialout") from None
        except (ValueError, termios.error) as error:
            raise DeviceError(f"{self.name}: cannot be set up ({error}); check port and baud") from None

    def close(self) -> None:
        port, self._port = self._port, None
        if port is not None:
            with suppress(OSError, termios.error):
                port.close()

    def write(self, data: bytes) -> None:
        with self.port() as port:
            port.write(data)

    def read(self, wait: bool = True) -> bytes:
        """What has arrived; with `wait`, after a moment's wait for a first byte."""
        with self.port() as port:
            first = bytes(port.read(1)) if wait else b""
            return first + bytes(port.read(min(port.in_waiting, _MAX_READ)))

    @contextmanager
    def port(self) -> Iterator[Any]:
        """pyserial's own object."""
        if self._port is None:
            raise DeviceError(f"{self.name}: not open")
        try:
            yield self._port
        except (OSError, termios.error) as error:
            raise DeviceError(f"{self.name}: the port went away ({error}); check its cable") from None
