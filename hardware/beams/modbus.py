"""Beams on the discrete inputs of a Modbus RTU module."""

import struct
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial

from farmcam.hardware.beams.wired import Sample, WiredBeams
from farmcam.hardware.contracts import DeviceError
from farmcam.hardware.serial_line import SerialLine
from farmcam.hardware.settings import ModbusBeamsSettings

_READ_INPUTS, _REFUSED = 0x02, 0x82
_ATTEMPTS = 3  # A long cable beside a milk pump loses the odd frame.
_MAX_HELD = 600  # Two of the longest frames.


def with_crc(body: bytes) -> bytes:
    crc = 0xFFFF
    for byte in body:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ 0xA001 if crc & 1 else crc >> 1
    return body + crc.to_bytes(2, "little")


def request(address: int, first: int, count: int) -> bytes:
    return with_crc(struct.pack(">BBHH", address, _READ_INPUTS, first, count))


def find_reply(heard: bytes, address: int, count: int) -> list[bool] | int | None:
    """The inputs, or the code of a refusal, from among echo and noise. None if neither is there yet."""
    size = (count + 7) // 8
    start = heard.find(address)
    while start >= 0:
        reply, refusal = heard[start : start + size + 5], heard[start : start + 5]
        if (
            reply == with_crc(bytes([address, _READ_INPUTS, size]) + reply[3 : 3 + size])
            and reply[size + 4 :]
        ):
            bits = int.from_bytes(reply[3:-2], "little")
            return [bool(bits >> index & 1) for index in range(count)]
        if len(refusal) == 5 and refusal == with_crc(bytes([address, _REFUSED, refusal[2]])):
            return refusal[2]
        start = heard.find(address, start + 1)
    return None


class ModbusBeams(WiredBeams):
    def __init__(self, settings: ModbusBeamsSettings) -> None:
        # Frames are told apart by a silence of three and a half characters.
        super().__init__(settings.port, settings, period_s=max(0.002, 3.5 * 11 / settings.baud))
        self._settings = settings
        self._first_input = min(settings.inputs)
        self._count = max(settings.inputs) - self._first_input + 1
        self._request = request(settings.address, self._first_input, self._count)

    @contextmanager
    def _connected(self) -> Iterator[Sample]:
        line = SerialLine(self._settings.port, self._settings.baud, self._settings.parity)
        line.open()
        with closing(line):
            yield partial(self._sample, line)

    def _sample(self, line: SerialLine) -> list[bool]:
        for _ in range(_ATTEMPTS):
            reply = self._ask(line)
            if isinstance(reply, int):
                raise DeviceError(f"{self._name}: the module refused with Modbus code {reply}; check inputs")
            if reply is not None:
                return [reply[wire - self._first_input] for wire in self._settings.inputs]
        raise DeviceError(
            f"{self._name}: no valid answer; check the module's power, address, baud and parity"
        )

    def _ask(self, line: SerialLine) -> list[bool] | int | None:
        line.read(wait=False)  # A late answer to an earlier request.
        line.write(self._request)
        heard, deadline = b"", time.monotonic() + self._settings.timeout_s
        while time.monotonic() < deadline:
            heard = (heard + line.read())[-_MAX_HELD:]
            if (reply := find_reply(heard, self._settings.address, self._count)) is not None:
                return reply
        return None
