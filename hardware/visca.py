"""A pan-tilt head that speaks VISCA."""

import time
from collections.abc import Callable

from farmcam.hardware.serial_head import SerialHead, wrapped
from farmcam.hardware.settings import ViscaSettings

STOP = bytes.fromhex("01 06 01 01 01 03 03")
ABSOLUTE = bytes.fromhex("01 06 02")
STORE_PRESET = bytes.fromhex("01 04 3F 01")
GO_TO_PRESET = bytes.fromhex("01 04 3F 02")
ASK_POSITION = bytes.fromhex("09 06 12")
POWERED_ON, ACCEPTED, COMPLETED, FAILED = 0x38, 0x40, 0x50, 0x60
CANCELLED = 0x04
TILT_NIBBLES = 4

_END = b"\xff"
_MAX_MESSAGE = 16
_FAILURES = {
    0x02: "it does not know the command, or the angle is out of range; check pan_nibbles and tilt_speed",
    0x03: "it is busy with other commands",
    0x41: "it cannot do that now; is it on standby?",
}


def to_nibbles(count: int, nibbles: int) -> bytes:
    """Two's complement, a nibble a byte, high first."""
    return bytes((count >> shift) & 0xF for shift in range(4 * nibbles - 4, -1, -4))


def from_nibbles(data: bytes) -> int:
    count = sum(nibble << 4 * place for place, nibble in enumerate(reversed(data)))
    return count - (1 << 4 * len(data)) if data[0] & 0x8 else count


class MessageParser:
    """Finds the messages that begin with `header`. It holds at most one message's worth, whatever comes."""

    def __init__(self, header: int) -> None:
        self._header = bytes([header])
        self._partial = b""

    def feed(self, data: bytes) -> list[bytes]:
        """Each message that `data` completes, less its header and end."""
        *whole, rest = (self._partial + data).split(_END)
        self._partial = rest[-_MAX_MESSAGE:]
        parts = (message[-_MAX_MESSAGE:].rpartition(self._header) for message in whole)
        return [body for _, header, body in parts if header and body]


class ViscaHead(SerialHead):
    def __init__(self, settings: ViscaSettings) -> None:
        super().__init__(settings)
        self._settings = settings
        self._parser = MessageParser((settings.address + 8) << 4)
        self._accepted_on: int | None = None
        self._moving_on: int | None = None
        self._is_move = self._has_completed = False
        self._angles: tuple[float, float] | None = None

    def _send_aim(self, pan_deg: float, tilt_deg: float) -> None:
        settings = self._settings
        self._move(
            ABSOLUTE
            + bytes([settings.pan_speed, settings.tilt_speed])
            + self._counts(pan_deg, settings.pan_nibbles)
            + self._counts(tilt_deg, TILT_NIBBLES)
        )

    def _send_preset(self, preset: int, store: bool) -> None:
        if store:
            self._command(STORE_PRESET + bytes([preset]))
        else:
            self._move(GO_TO_PRESET + bytes([preset]))

    def _send_stop(self) -> None:
        self._moving_on = None
        self._command(STOP)

    def _said_it_arrived(self) -> bool:
        return self._has_completed

    def _ask_position(self) -> tuple[float, float] | None:
        self._send(ASK_POSITION)
        self._wait(lambda: self._angles is not None)
        return self._angles

    def _counts(self, degrees: float, nibbles: int) -> bytes:
        data = to_nibbles(count := round(wrapped(degrees) * self._settings.counts_per_deg), nibbles)
        if from_nibbles(data) != count:
            self._fail(f"{degrees:g} degrees is more than the head can count; check counts_per_deg")
        return data

    def _move(self, body: bytes) -> None:
        if self._moving_on is not None:  # It has two sockets, and a move holds one until it ends.
            self._send_stop()
        self._command(body, is_move=True)

    def _command(self, body: bytes, is_move: bool = False) -> None:
        self._send(body)
        self._is_move = is_move
        if is_move:
            self._has_completed = False
        if self._answers and not self._wait(lambda: self._accepted_on is not None):
            self._fail("the head did not accept a command; check its power and cable")

    def _send(self, body: bytes) -> None:
        if self._answers:
            self._listen(wait=False)
        self._accepted_on, self._angles, self._is_move = None, None, False
        self._line.write(bytes([0x80 + self._settings.address]) + body + _END)

    def _wait(self, is_done: Callable[[], bool]) -> bool:
        deadline = time.monotonic() + self._settings.timeout_s
        while not is_done() and time.monotonic() < deadline:
            self._listen(wait=True)
        return is_done()

    def _listen(self, wait: bool) -> None:
        """Completions come between other replies, so they are matched by socket."""
        pan_nibbles = self._settings.pan_nibbles
        for message in self._parser.feed(self._hear(wait)):
            kind, socket, data = message[0] & 0xF0, message[0] & 0x0F, message[1:]
            if message[0] == POWERED_ON and self._answers:
                self._fail("the head restarted and lost its aim; check its power")
            elif kind == ACCEPTED and not data:
                self._accepted_on = socket
                self._moving_on = socket if self._is_move else self._moving_on
            elif kind == COMPLETED and not data and socket == self._moving_on:
                self._moving_on, self._has_completed = None, True
            elif message[0] == COMPLETED and len(data) == pan_nibbles + TILT_NIBBLES and max(data) <= 0xF:
                pan, tilt = from_nibbles(data[:pan_nibbles]), from_nibbles(data[pan_nibbles:])
                self._angles = (pan / self._settings.counts_per_deg, tilt / self._settings.counts_per_deg)
            elif message[0] == COMPLETED and len(data) in (8, 9) and max(data) <= 0xF:
                self._fail(
                    f"the head gives pan in {len(data) - TILT_NIBBLES} nibbles; set pan_nibbles to that"
                )
            elif kind == FAILED and len(data) == 1 and data[0] in _FAILURES and self._answers:
                self._fail(f"the head refused: {_FAILURES[data[0]]}")
            elif kind == FAILED and data == bytes([CANCELLED]) and socket == self._moving_on:
                self._moving_on = None
                self._fail("the head cancelled its move; is something else steering it?")
