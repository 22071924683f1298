"""A pan-tilt head that speaks Pelco-D."""

import time
from enum import IntEnum

from farmcam.hardware.serial_head import SerialHead
from farmcam.hardware.settings import PelcoDSettings

_FRAME_BYTES = 7
_FULL_TURN = 36_000


class Command(IntEnum):
    STOP = 0x00
    STORE_PRESET = 0x03
    GO_TO_PRESET = 0x07
    PAN_TO = 0x4B
    TILT_TO = 0x4D
    ASK_PAN = 0x51
    ASK_TILT = 0x53
    PAN_IS = 0x59
    TILT_IS = 0x5B


def encode(address: int, command: int, value: int = 0) -> bytes:
    body = bytes([address, 0, command]) + value.to_bytes(2)
    return b"\xff" + body + bytes([sum(body) % 256])


def hundredths(degrees: float) -> int:
    return round(degrees * 100) % _FULL_TURN


class FrameParser:
    """Finds frames by length and checksum, since FF also occurs inside them."""

    def __init__(self) -> None:
        self._held = b""

    def feed(self, data: bytes) -> list[tuple[int, int, int]]:
        """The address, command and value of each frame that `data` completes."""
        held, start, frames = self._held + data, 0, []
        while start + _FRAME_BYTES <= len(held):
            address, command = held[start + 1], held[start + 3]
            value = int.from_bytes(held[start + 4 : start + 6])
            if held[start : start + _FRAME_BYTES] == encode(address, command, value):
                frames.append((address, command, value))
                start += _FRAME_BYTES
            else:
                start += 1
        self._held = held[start:]
        return frames


class PelcoDHead(SerialHead):
    def __init__(self, settings: PelcoDSettings) -> None:
        super().__init__(settings)
        self._settings = settings

    def _send_aim(self, pan_deg: float, tilt_deg: float) -> None:
        self._tell(Command.PAN_TO, hundredths(pan_deg))
        self._tell(Command.TILT_TO, hundredths(tilt_deg))

    def _send_preset(self, preset: int, store: bool) -> None:
        self._tell(Command.STORE_PRESET if store else Command.GO_TO_PRESET, preset)

    def _send_stop(self) -> None:
        self._tell(Command.STOP)

    def _ask_position(self) -> tuple[float, float] | None:
        pan = self._ask_angle(Command.ASK_PAN, Command.PAN_IS)
        tilt = None if pan is None else self._ask_angle(Command.ASK_TILT, Command.TILT_IS)
        return None if pan is None or tilt is None else (pan, tilt)

    def _tell(self, command: Command, value: int = 0) -> None:
        self._line.write(encode(self._settings.address, command, value))
        # The bus is half duplex: leave it clear for our frame, and for the four bytes some heads answer with.
        time.sleep((_FRAME_BYTES + 4) * 10 / self._settings.baud + self._settings.gap_s)

    def _ask_angle(self, question: Command, answer: Command) -> float | None:
        self._hear(wait=False)  # A late answer to an earlier question.
        self._line.write(encode(self._settings.address, question))
        parser, deadline = FrameParser(), time.monotonic() + self._settings.timeout_s
        while time.monotonic() < deadline:
            for address, command, value in parser.feed(self._hear(wait=True)):
                if (address, command) == (self._settings.address, answer) and value < _FULL_TURN:
                    return value / 100
        return None
