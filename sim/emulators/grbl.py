"""A GRBL 1.1h controller with one axis and a home switch.

It keeps the firmware's awkward habits: a failed homing still says `ok`, it is silent while it homes, a limit
alarm leaves it deaf until a reset, and a move runs on when the host has gone.
"""

import re
import time
from collections.abc import Mapping
from pathlib import Path

from farmcam.sim.emulators.axis import Motion
from farmcam.sim.emulators.pty_device import PtyDevice

_BOOT_S = 0.15
_BRAKING_S = 0.05
_MIN_HOMING_S = 0.1
_LINE_BYTES = 80
_WHOLE_NUMBERS = {10, 13, 20, 21, 22, 23}


class GrblEmulator(PtyDevice):
    """`settings` are `$n` values. `carriage_m` is the truth; the controller only counts steps."""

    def __init__(
        self,
        port: Path,
        length_m: float = 1,
        carriage_m: float = 0.05,
        settings: Mapping[int, float] | None = None,
        reboots_on_open: bool = True,
    ) -> None:
        super().__init__(port)
        self.settings = {10: 1.0, 13: 0, 20: 1, 21: 1, 22: 1, 23: 0, 24: 600, 25: 30_000, 27: 1, 100: 80}
        self.settings |= {110: 120_000, 120: 2000, 130: length_m * 1000 + 2, **(settings or {})}
        self.reboots_on_open = reboots_on_open
        self.has_home_switch = True
        self.work_offset_mm = 0.0
        self.pins = ""
        self.state = "Alarm" if self.settings[22] else "Idle"
        self._motion = Motion.still(0)
        self._carriage_at_zero_mm = carriage_m * 1000
        self._stalled_at_m: float | None = None
        self._line = self._waiting = b""
        self._boots_at: float | None = None
        self._homes_at = 0.0
        self._held: Motion | None = None
        self._is_deaf = self._owes_ok = self._owes_report = False
        self._reports = 0

    @property
    def carriage_m(self) -> float:
        """How far the carriage really is from where homing ends."""
        with self._lock:
            counted_mm = self._carriage_at_zero_mm + self._away * self._motion.position
            return counted_mm / 1000 if self._stalled_at_m is None else self._stalled_at_m

    @property
    def is_moving(self) -> bool:
        return self._motion.is_moving

    def stall(self) -> None:
        """The belt slips. The controller cannot tell."""
        self._stalled_at_m = self.carriage_m

    def hit_limit(self) -> None:
        with self._lock:
            self._critical_alarm(1)

    def press_reset(self) -> None:
        """Also the emergency stop, which is wired to that pin."""
        with self._lock:
            self._reset()

    def press_hold(self) -> None:
        with self._lock:
            self._hold()

    def open_door(self) -> None:
        with self._lock:
            if self.state == "Home":
                self._reset(alarm=7)
            self._motion, self.state, self.pins = self._motion.braked(_BRAKING_S), "Door", "D"

    def cut_power(self) -> None:
        """For a moment: it forgets everything, and boots."""
        with self._lock:
            self._set_machine_position(0)
            self._boots_at, self._held, self.state = time.monotonic() + _BOOT_S, None, "Idle"
            self._is_deaf = self._owes_ok = self._owes_report = False

    @property
    def _away(self) -> int:
        return 1 if int(self.settings[23]) & 1 else -1

    def _set_machine_position(self, machine_mm: float) -> None:
        self._carriage_at_zero_mm += self._away * (self._motion.position - machine_mm)
        self._motion = Motion.still(machine_mm)

    def _opened(self) -> None:
        if self.reboots_on_open:
            self.cut_power()

    def _say(self, *lines: str) -> None:
        self.send("".join(f"{line}\r\n" for line in lines).encode())

    def _tick(self) -> None:
        now = time.monotonic()
        if self._boots_at is not None and now >= self._boots_at:
            self._boots_at, self.state = None, "Alarm" if self.settings[22] else "Idle"
            self._greet()
        elif self.state in ("Jog", "Run") and not self.is_moving:
            self.state = "Idle"
        elif self.state == "Home" and now >= self._homes_at:
            self._end_homing()

    def _receive(self, data: bytes) -> None:
        if self._boots_at is not None:
            return
        for byte in (data[index : index + 1] for index in range(len(data))):
            if byte == b"\x18":
                self._reset()
            elif self._is_deaf:
                continue
            elif byte == b"?" and self.state == "Home":
                self._owes_report = True
            elif byte == b"?":
                self._report()
            elif byte == b"!":
                self._hold()
            elif byte == b"~":
                self._resume()
            elif byte == b"\x85" and self.state == "Jog":
                self._motion = self._motion.braked(_BRAKING_S)
            elif byte < b"\x80":
                self._take(byte)

    def _take(self, byte: bytes) -> None:
        if self.state in ("Home", "Hold", "Door"):
            self._waiting = (self._waiting + byte)[:128]
        elif byte in b"\r\n":
            line, self._line = self._line, b""
            error = 11 if len(line) >= _LINE_BYTES else self._run(line.decode().upper().replace(" ", ""))
            if error is not None:
                self._say(f"error:{error}" if error else "ok")
        else:
            self._line = (self._line + byte)[:_LINE_BYTES]

    def _take_waiting(self) -> None:
        waiting, self._waiting = self._waiting, b""
        self._receive(waiting)

    def _run(self, line: str) -> int | None:
        """The error, 0 for `ok`, or None if the answer comes later."""
        if not line:
            return 0
        if line.startswith("$J="):
            return self._jog(line[3:]) if self.state in ("Idle", "Jog") else 8
        if line.startswith("$"):
            return self._system(line[1:]) if self.state in ("Idle", "Alarm") else 8
        return 9 if self.state in ("Alarm", "Jog") else self._gcode(line)

    def _system(self, command: str) -> int | None:
        if command == "$":
            self._say(
                *(f"${n}={v:.{0 if n in _WHOLE_NUMBERS else 3}f}" for n, v in sorted(self.settings.items()))
            )
        elif command == "I":
            self._say("[VER:1.1h.20190830:]", "[OPT:V,15,128]")
        elif command == "X":
            if self.state == "Alarm":
                self.state = "Idle"
                self._say("[MSG:Caution: Unlocked]")
        elif command == "H":
            return self._start_homing()
        elif found := re.fullmatch(r"(\d+)=(\d+\.?\d*)", command):
            self.settings[int(found[1])] = float(found[2])
        else:
            return 3
        return 0

    def _jog(self, line: str) -> int:
        modes, words = _words(line)
        if modes - {20, 21, 53, 90, 91}:
            return 16
        if words.get("F", 0) <= 0:
            return 22
        target_mm = self._target_mm(modes, words)
        if self._is_beyond_travel(target_mm):
            return 15
        self._start("Jog", target_mm, words["F"])
        return 0

    def _gcode(self, line: str) -> int | None:
        modes, words = _words(line)
        if not modes or modes - {0, 1, 4, 21, 53, 90, 91}:
            return 20
        if "X" in words:
            feed = words.get("F", 0) if 1 in modes else self.settings[110]
            if feed <= 0:
                return 22
            target_mm = self._target_mm(modes, words)
            if self._is_beyond_travel(target_mm):
                self._owes_ok = True
                self._critical_alarm(2)
                return None
            self._start("Run", target_mm, feed)
        return 0

    def _target_mm(self, modes: set[int], words: dict[str, float]) -> float:
        if "X" not in words or 91 in modes:
            return self._motion.target + words.get("X", 0)
        return words["X"] + (0 if 53 in modes else self.work_offset_mm)

    def _is_beyond_travel(self, target_mm: float) -> bool:
        return bool(self.settings[20]) and not -self.settings[130] <= target_mm <= 0

    def _start(self, state: str, target_mm: float, feed: float) -> None:
        self.state, self._motion = state, self._motion.toward(target_mm, min(feed, self.settings[110]) / 60)

    def _start_homing(self) -> int | None:
        if not self.settings[22]:
            return 5
        self._start("Home", -self._away * self._carriage_at_zero_mm, self.settings[25])
        takes_s = abs(self._motion.target - self._motion.start) / self._motion.speed
        self._homes_at, self._owes_ok = time.monotonic() + max(takes_s, _MIN_HOMING_S), True
        return None

    def _end_homing(self) -> None:
        if not self.has_home_switch or self._stalled_at_m is not None:
            self._reset(alarm=9)
            return
        pull_off_mm = self.settings[27]
        self._set_machine_position(pull_off_mm - self.settings[130] if self._away > 0 else -pull_off_mm)
        if self._owes_report:
            self._report()
        self.state, self._owes_ok, self._owes_report = "Idle", False, False
        self._say("ok")
        self._take_waiting()

    def _hold(self) -> None:
        if self.state in ("Idle", "Run"):
            self.state, self._held = "Hold", self._motion
        if self.state in ("Hold", "Jog"):  # A jog is cancelled, and ends in Idle.
            self._motion = self._motion.braked(_BRAKING_S)

    def _resume(self) -> None:
        if self.state == "Hold" and self._held:
            self.state, self._motion = "Run", self._motion.toward(self._held.target, self._held.speed)
            self._take_waiting()

    def _critical_alarm(self, code: int) -> None:
        self._motion, self.state, self._is_deaf = self._motion.braked(), "Alarm", True
        self._say(f"ALARM:{code}", "[MSG:Reset to continue]")

    def _reset(self, alarm: int | None = None) -> None:
        alarm = alarm or (6 if self.state == "Home" else 3 if self.is_moving else None)
        self._motion = self._motion.braked()
        self.state = "Alarm" if alarm or self.state == "Alarm" else "Idle"
        if alarm:
            self._say(f"ALARM:{alarm}")
        if self._owes_ok:
            self._say("ok")
        self._is_deaf = self._owes_ok = self._owes_report = False
        self._greet()

    def _greet(self) -> None:
        self._line, self._waiting, self._reports = b"", b"", 0
        self._say("", "Grbl 1.1h ['$' for help]")
        if "X" in self.pins and self.settings[21]:
            self.state = "Alarm"
            self._say("[MSG:Check Limits]")
        if self.state == "Alarm":
            self._say("[MSG:'$H'|'$X' to unlock]")

    def _report(self) -> None:
        def axes(x_mm: float) -> str:
            return f"{x_mm / 25.4:.4f},0.0000,0.0000" if self.settings[13] else f"{x_mm:.3f},0.000,0.000"

        machine_mm, is_machine = self._motion.position, int(self.settings[10]) & 1
        fields = [
            {"Hold": f"Hold:{int(self.is_moving)}", "Door": "Door:1"}.get(self.state, self.state),
            f"MPos:{axes(machine_mm)}" if is_machine else f"WPos:{axes(machine_mm - self.work_offset_mm)}",
            f"FS:{self._motion.speed * 60 * self.is_moving:.0f},0",
            f"Pn:{self.pins}" if self.pins else "",
            {0: f"WCO:{axes(self.work_offset_mm)}", 1: "Ov:100,100,100"}.get(self._reports % 10, ""),
        ]
        self._reports += 1
        self._say(f"<{'|'.join(filter(None, fields))}>")


def _words(line: str) -> tuple[set[int], dict[str, float]]:
    """The G numbers, and the other words by letter."""
    words = [(letter, float(number)) for letter, number in re.findall(r"([A-Z])(-?\d+\.?\d*)", line)]
    return {int(number) for letter, number in words if letter == "G"}, dict(words)
