"""Pan-tilt heads that speak Pelco-D and VISCA."""

from pathlib import Path

from farmcam.hardware import pelco_d, visca
from farmcam.hardware.pelco_d import Command
from farmcam.hardware.serial_head import wrapped
from farmcam.sim.emulators.axis import Motion
from farmcam.sim.emulators.pty_device import PtyDevice


class HeadEmulator(PtyDevice):
    """Angles are the mechanism's: pan positive to the right, tilt positive downward.

    Without `answers` it obeys and says nothing. With `echoes` the adapter returns all that the host sends.
    """

    def __init__(
        self,
        port: Path,
        address: int = 1,
        speed_deg_s: float = 120,
        answers: bool = True,
        echoes: bool = False,
        angles: tuple[float, float] = (0, 0),
    ) -> None:
        super().__init__(port)
        self.address = address
        self.speed_deg_s = speed_deg_s
        self.answers = answers
        self.echoes = echoes
        self.presets: dict[int, tuple[float, float]] = {}
        self._pan, self._tilt = map(Motion.still, angles)

    @property
    def angles(self) -> tuple[float, float]:
        return self._pan.position, self._tilt.position

    @property
    def is_moving(self) -> bool:
        return self._pan.is_moving or self._tilt.is_moving

    def _turn(self, pan_deg: float | None = None, tilt_deg: float | None = None) -> None:
        if pan_deg is not None:
            self._pan = self._pan.toward(wrapped(pan_deg), self.speed_deg_s)
        if tilt_deg is not None:
            self._tilt = self._tilt.toward(wrapped(tilt_deg), self.speed_deg_s)

    def _brake(self) -> None:
        self._pan, self._tilt = self._pan.braked(), self._tilt.braked()

    def _answer(self, data: bytes) -> None:
        if self.answers:
            self.send(data)

    def _receive(self, data: bytes) -> None:
        if self.echoes:
            self.send(data)
        self._obey(data)

    def _obey(self, data: bytes) -> None:
        raise NotImplementedError


class PelcoDEmulator(HeadEmulator):
    """Like Pelco's own receivers, it answers a command with four bytes that begin as a position does."""

    def plug_in(self) -> None:
        self._parser = pelco_d.FrameParser()
        super().plug_in()

    def _obey(self, data: bytes) -> None:
        for address, command, value in self._parser.feed(data):
            if address == self.address:
                self._answer(self._carry_out(command, value))

    def _carry_out(self, command: int, value: int) -> bytes:
        match command:
            case Command.ASK_PAN:
                return pelco_d.encode(self.address, Command.PAN_IS, pelco_d.hundredths(self.angles[0]))
            case Command.ASK_TILT:
                return pelco_d.encode(self.address, Command.TILT_IS, pelco_d.hundredths(self.angles[1]))
            case Command.STOP:
                self._brake()
            case Command.PAN_TO:
                self._turn(pan_deg=value / 100)
            case Command.TILT_TO:
                self._turn(tilt_deg=value / 100)
            case Command.STORE_PRESET:
                self.presets[value] = self.angles
            case Command.GO_TO_PRESET if value in self.presets:
                self._turn(*self.presets[value])
        return bytes([0xFF, self.address, 0, pelco_d.encode(self.address, command, value)[-1]])


class ViscaEmulator(HeadEmulator):
    """A move holds one of its two sockets until it arrives."""

    counts_per_deg = 14.4
    pan_nibbles = 4
    is_on_standby = False

    def plug_in(self) -> None:
        self._parser = visca.MessageParser(0x80 + self.address)
        self._moving_on: list[int] = []
        super().plug_in()

    def cut_power(self) -> None:
        """For a moment."""
        with self._lock:
            self._pan = self._tilt = Motion.still(0)
            self._moving_on = []
            self._reply(visca.POWERED_ON)

    def _reply(self, *body: int) -> None:
        self._answer(bytes([(self.address + 8) << 4, *body, 0xFF]))

    def _tick(self) -> None:
        while self._moving_on and not self.is_moving:
            self._reply(visca.COMPLETED | self._moving_on.pop())

    def _obey(self, data: bytes) -> None:
        for body in self._parser.feed(data):
            free = [socket for socket in (1, 2) if socket not in self._moving_on]
            if body == visca.ASK_POSITION:
                pan, tilt = (round(angle * self.counts_per_deg) for angle in self.angles)
                nibbles = visca.to_nibbles(pan, self.pan_nibbles) + visca.to_nibbles(
                    -tilt, visca.TILT_NIBBLES
                )
                self._reply(visca.COMPLETED, *nibbles)
            elif not free:
                self._reply(visca.FAILED, 0x03)
            elif self.is_on_standby:
                self._reply(visca.FAILED | free[0], 0x41)
            else:
                self._carry_out(body, free[0])

    def _carry_out(self, body: bytes, socket: int) -> None:
        target = None
        if body == visca.STOP:
            self._brake()
            while self._moving_on:
                self._reply(visca.FAILED | self._moving_on.pop(), visca.CANCELLED)
        elif body.startswith(visca.ABSOLUTE) and len(body) == 5 + self.pan_nibbles + visca.TILT_NIBBLES:
            pan, tilt = visca.from_nibbles(body[5:-4]), visca.from_nibbles(body[-4:])
            target = pan / self.counts_per_deg, -tilt / self.counts_per_deg
        elif body[:-1] == visca.STORE_PRESET:
            self.presets[body[-1]] = self.angles
        elif body[:-1] == visca.GO_TO_PRESET:
            target = self.presets.get(body[-1], self.angles)
        else:
            self._reply(visca.FAILED, 0x02)
            return
        self._reply(visca.ACCEPTED | socket)
        if target:
            self._turn(*target)
            self._moving_on.append(socket)
        else:
            self._reply(visca.COMPLETED | socket)
