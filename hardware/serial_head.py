"""What pan-tilt heads on a serial line share: angles, deadlines, and doing without answers."""

import time
from abc import abstractmethod
from contextlib import suppress
from typing import NoReturn

from farmcam.hardware.contracts import Aim, DeviceError, Head
from farmcam.hardware.serial_line import SerialLine
from farmcam.hardware.settings import MAX_PRESET, SerialHeadSettings

# With no target to compare with, a head has arrived when it has held still this long.
_STILL_S = 1.0
# More than the echoes and acknowledgements that one exchange can bring.
_BABBLE_BYTES = 100
_ASKINGS = 2


def wrapped(degrees: float) -> float:
    """The same angle, above -180 and up to 180."""
    return 180 - (180 - degrees) % 360


class SerialHead(Head):
    """Subclasses speak the protocol, in the head's own degrees."""

    def __init__(self, settings: SerialHeadSettings) -> None:
        self._mount = settings
        self._line = SerialLine(settings.port, settings.baud)
        # None until it first answers. Kept across reopening: a head that has fallen silent is faulty.
        self._must_answer = settings.answers
        self._answers = False
        self._bytes_heard = 0
        self._target: Aim | None = None
        self._started_at: float | None = None
        self._last_seen: tuple[Aim, float] | None = None

    @abstractmethod
    def _send_aim(self, pan_deg: float, tilt_deg: float) -> None: ...

    @abstractmethod
    def _send_preset(self, preset: int, store: bool) -> None: ...

    @abstractmethod
    def _send_stop(self) -> None: ...

    @abstractmethod
    def _ask_position(self) -> tuple[float, float] | None:
        """None if no answer comes in time."""

    def _said_it_arrived(self) -> bool:
        return False

    def open(self) -> None:
        self.close()
        self._line.open()
        try:
            self.stop()  # A drive command from before would run on.
            if self._mount.answers is not False:
                self._answers = self._ask() is not None
            self._must_answer = self._must_answer or self._answers
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._answers = False
        if self._line.is_open:
            with suppress(DeviceError):
                self.stop()
            self._line.close()

    def aim(self, aim: Aim) -> None:
        mount = self._mount
        if not aim.is_in_range:
            self._fail("pan must be from -180 to 360 degrees, and tilt from -90 to 180")
        self._send_aim(
            mount.pan_zero_deg + mount.pan_sign * aim.pan_deg,
            mount.tilt_zero_deg + mount.tilt_sign * aim.tilt_deg,
        )
        self._started(aim)

    def go_to_preset(self, preset: int) -> None:
        self._send_preset(self._checked(preset), store=False)
        self._started(None)

    def store_preset(self, preset: int) -> None:
        self._send_preset(self._checked(preset), store=True)

    def stop(self) -> None:
        self._started_at = None
        self._send_stop()

    def position(self) -> Aim | None:
        angles = self._ask() if self._answers else None
        if angles is None:
            self._hear(wait=False)  # At least the port must still be there.
            return None
        mount = self._mount
        return Aim(
            round(wrapped(mount.pan_sign * (angles[0] - mount.pan_zero_deg)), 2),
            round(wrapped(mount.tilt_sign * (angles[1] - mount.tilt_zero_deg)), 2),
        )

    def arrived(self) -> bool:
        position, now = self.position(), time.monotonic()
        if self._started_at is None:
            return True
        if position is None:
            has_arrived = now - self._started_at >= self._mount.settle_s
        elif self._target:
            has_arrived = _apart_deg(position, self._target) <= self._mount.tolerance_deg
        else:
            if self._last_seen is None or self._last_seen[0] != position:
                self._last_seen = (position, now)
            has_arrived = self._said_it_arrived() or now - self._last_seen[1] >= _STILL_S
        if has_arrived:
            self._started_at = None
        elif position and now - self._started_at > self._mount.move_timeout_s:
            self.stop()
            self._fail(
                f"the head did not arrive: it is at pan {position.pan_deg:g}, tilt {position.tilt_deg:g}; "
                "check that nothing blocks it, and its range, zeros and signs"
            )
        return has_arrived

    def _started(self, target: Aim | None) -> None:
        self._target, self._started_at, self._last_seen = target, time.monotonic(), None

    def _ask(self) -> tuple[float, float] | None:
        self._bytes_heard = 0
        for _ in range(_ASKINGS):
            if (angles := self._ask_position()) is not None:
                return angles
        if self._bytes_heard > _BABBLE_BYTES:
            self._fail("the line carries noise and no answer; check baud and the wiring")
        if self._must_answer:
            self._fail("the head does not answer; check its power, address and baud")
        return None

    def _hear(self, wait: bool) -> bytes:
        data = self._line.read(wait)
        self._bytes_heard += len(data)
        return data

    def _checked(self, preset: int) -> int:
        if not 1 <= preset <= MAX_PRESET:
            self._fail(f"presets run from 1 to {MAX_PRESET}")
        return preset

    def _fail(self, cause: str) -> NoReturn:
        raise DeviceError(f"{self._line.name}: {cause}")


def _apart_deg(one: Aim, other: Aim) -> float:
    return max(abs(wrapped(one.pan_deg - other.pan_deg)), abs(wrapped(one.tilt_deg - other.tilt_deg)))
