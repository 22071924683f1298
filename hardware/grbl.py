"""A rail on a GRBL 1.1 controller's X axis.

The controller has no watchdog, so a move runs on if this process dies: only bounded absolute jogs are sent.
Nothing here unlocks (`$X`), resumes (`~`) or writes a setting, and a reset is sent only to stop homing.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from farmcam.hardware.contracts import DeviceError, Rail, RailState, RailStatus, SafetyStop
from farmcam.hardware.grbl_replies import ALARMS, ERRORS, Alarm, Answer, Banner, ReplyParser, Report, Setting
from farmcam.hardware.serial_line import SerialLine
from farmcam.hardware.settings import GrblSettings

_STATUS, _RESET, _JOG_CANCEL, _FEED_HOLD = b"?", b"\x18", b"\x85", b"!"
_REPORTS_PER_OFFSET = 31  # The work offset comes in at least one report in thirty.
_OVERDUE_S = 5.0

_INCHES, _SOFT_LIMITS, _HARD_LIMITS, _HOMING, _HOMING_MASK = 13, 20, 21, 22, 23
_HOMING_FEED, _HOMING_SEEK, _PULL_OFF, _TOP_SPEED, _ACCELERATION, _TRAVEL = 24, 25, 27, 110, 120, 130
_MUST_BE_POSITIVE = (_HOMING_FEED, _HOMING_SEEK, _TOP_SPEED, _ACCELERATION, _TRAVEL)
# What is taken for a value that a controller does not list: slow, so that no deadline is too short.
_ASSUMED = {_HOMING: 1.0, _HOMING_FEED: 25.0, _HOMING_SEEK: 500.0, _PULL_OFF: 1.0, _ACCELERATION: 10.0}

_HALTED_STATES = {
    "Hold": "it is in Hold",
    "Door": "its door input is or was open",
    "Sleep": "it was put to sleep",
    "Check": "it is in check mode",
    "Run": "it was running a move that farmcam did not send",
}
_HALTING_PINS = {
    "D": "its door input is open",
    "R": "its reset or emergency stop is pressed",
    "H": "its hold button is pressed",
}


class GrblRail(Rail):
    def __init__(self, settings: GrblSettings) -> None:
        self._settings = settings
        self._line = SerialLine(settings.port, settings.baud)
        self.last_position_m = 0.0
        """What `status` last said. Any thread may read it, and nothing is sent."""
        self._forget()

    def _forget(self) -> None:
        self._parser = ReplyParser()
        self._state = RailState.UNHOMED
        self._halted: SafetyStop | None = None
        self._is_connected = self._has_banner = self._expects_reset = False
        self._listed: dict[int, float] = {}
        self._answer: Answer | None = None
        self._report: Report | None = None
        self._work_offset: float | None = None
        self._reported_at = self._asked_at = self._deadline = 0.0
        self._origin_mm = self._target_mm = self._speed_mm_s = 0.0

    def open(self) -> None:
        self.close()
        self._line.open()
        try:
            # Opening the port reboots most boards. One that stays up sends no banner.
            self._wait(lambda: self._has_banner, self._settings.boot_s)
            self._poll()
            if self._reported_state() == "Jog":  # A move that outlived the process that sent it.
                self._cancel_jog()
            self._read_settings()
            self._is_connected = True
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        if self._line.is_open:
            with suppress(DeviceError):
                self.stop()
            with suppress(DeviceError):
                self._line.write(_JOG_CANCEL)  # Also when it no longer answers; harmless when it is still.
            self._line.close()
        self._forget()

    def advice(self) -> list[tuple[str, str]]:
        """The controller's safeguards that are off, each with its fix."""
        guards = {_SOFT_LIMITS: "soft limits", _HARD_LIMITS: "hard limits"}
        return [
            (f"{name} are off", f"set ${key}=1") for key, name in guards.items() if not self._setting(key)
        ]

    def home(self) -> None:
        self._require(RailState.UNHOMED, RailState.IDLE)
        self._answer, self._state = None, RailState.HOMING
        # GRBL searches one and a half times its travel, then finds the switch again slowly.
        search_min = (
            1.5 * self._setting(_TRAVEL) / min(self._setting(_HOMING_SEEK), self._setting(_TOP_SPEED))
        )
        locate_min = 10 * self._setting(_PULL_OFF) / self._setting(_HOMING_FEED)
        self._deadline = time.monotonic() + 60 * (search_min + locate_min) + _OVERDUE_S
        self._line.write(b"$H\n")

    def move_to(self, position_m: float, speed_m_s: float) -> None:
        if not 0 <= position_m <= self._settings.length_m:
            self._fail(
                f"{position_m:g} m is off the rail, which runs from 0 to {self._settings.length_m:g} m"
            )
        if not 0 < speed_m_s < float("inf"):
            self._fail(f"cannot move at {speed_m_s:g} m/s")
        self._require(RailState.IDLE)
        # A rail as long as the whole travel keeps the pull-off from the far switch too.
        reach_mm = min(position_m * 1000, self._setting(_TRAVEL) - 2 * self._setting(_PULL_OFF))
        self._target_mm = self._origin_mm + self._direction * reach_mm
        feed = max(1, round(min(speed_m_s * 60_000, self._setting(_TOP_SPEED))))
        self._speed_mm_s = feed / 60
        takes_s = abs(self._target_mm - self._machine_mm()) / self._speed_mm_s + self._braking_s
        self._deadline = time.monotonic() + 1.25 * takes_s + _OVERDUE_S
        try:
            self._command(f"$J=G53 G21 X{self._target_mm:.3f} F{feed}")
        except DeviceError:
            self._line.write(_JOG_CANCEL)  # Only the answer may have been lost.
            raise
        self._state = RailState.MOVING

    def status(self) -> RailStatus:
        self._listen(wait=False)
        if self._state is RailState.HOMING:
            self._follow_homing()
        elif time.monotonic() - self._asked_at >= self._settings.poll_s:
            self._poll()
            if self._state is RailState.MOVING:
                self._follow_move()
        if self._state in (RailState.UNHOMED, RailState.HOMING):
            return RailStatus(self._state, None, time.monotonic())
        self.last_position_m = self._direction * (self._machine_mm() - self._origin_mm) / 1000 + 0.0
        return RailStatus(self._state, self.last_position_m, self._reported_at)

    def stop(self) -> None:
        if self._state is RailState.HOMING:
            # Only a reset stops homing.
            self._state, self._has_banner, self._expects_reset = RailState.UNHOMED, False, True
            self._line.write(_RESET)
            try:
                if not self._wait(lambda: self._has_banner, self._settings.timeout_s):
                    self._fail("did not confirm that homing has stopped; check the rail")
            finally:
                self._expects_reset = False
        elif self._state is RailState.MOVING:
            self._cancel_jog()
            self._state = RailState.IDLE

    def _follow_homing(self) -> None:
        """The controller is silent until it ends, and says `ok` after a failure too, but an alarm first."""
        if self._answer is None:
            if time.monotonic() > self._deadline:
                with suppress(DeviceError):
                    self.stop()
                self._fail("homing never ended; check the controller and its cable")
            return
        self._state = RailState.UNHOMED
        self._check(self._answer, "$H")
        self._poll()
        if self._reported_state() != "Idle":
            self._halt("it is not idle after homing")
        reached_mm = self._machine_mm()
        self._origin_mm = reached_mm if self._settings.origin_mm is None else self._settings.origin_mm
        self._state = RailState.IDLE

    def _follow_move(self) -> None:
        if self._reported_state() == "Idle":
            short_mm = abs(self._machine_mm() - self._target_mm)
            if short_mm > self._settings.tolerance_mm:
                # The hold button cancels a jog and leaves no other trace.
                self._halt(f"it stopped {short_mm:.0f} mm short, as it does when Hold is pressed")
            self._state = RailState.IDLE
        elif time.monotonic() > self._deadline:
            self.stop()
            self._fail("a move was overdue and has been cancelled; check $110 and $120")

    def _cancel_jog(self) -> None:
        deadline = time.monotonic() + self._braking_s + self._settings.timeout_s
        while True:
            self._line.write(_JOG_CANCEL)
            self._poll()
            if self._reported_state() != "Jog":
                return
            if time.monotonic() > deadline:
                self._halt("it did not stop when told to")

    def _read_settings(self) -> None:
        self._command("$$")
        if not self._setting(_HOMING):
            self._fail("homing is off; fit a home switch and set $22=1")
        for key in _MUST_BE_POSITIVE:
            if self._setting(key) <= 0:
                self._fail(f"${key} must be above 0; set it in the controller")
        if self._settings.length_m * 1000 > self._setting(_TRAVEL) + 0.001:
            self._fail(
                f"length_m is more than the travel, $130={self._setting(_TRAVEL):g} mm; mend one of them"
            )

    def _setting(self, key: int) -> float:
        ours = {_TRAVEL: self._settings.length_m * 1000, _TOP_SPEED: self._settings.speed_m_s * 60_000}
        return (_ASSUMED | ours | self._listed).get(key, 0.0)

    @property
    def _direction(self) -> int:
        return self._settings.direction or (1 if int(self._setting(_HOMING_MASK)) & 1 else -1)

    @property
    def _braking_s(self) -> float:
        return (self._speed_mm_s or self._settings.speed_m_s * 1000) / self._setting(_ACCELERATION)

    def _reported_state(self) -> str:
        return self._report.state if self._report else ""

    def _machine_mm(self) -> float:
        unit_mm = 25.4 if self._setting(_INCHES) else 1.0
        for _ in range(_REPORTS_PER_OFFSET):
            report = self._report
            if report and report.machine_x is not None:
                return report.machine_x * unit_mm
            if report and report.work_x is not None and self._work_offset is not None:
                return (report.work_x + self._work_offset) * unit_mm
            self._poll()
        raise DeviceError(f"{self._line.name}: reports no machine position; set $10=1")

    def _require(self, *states: RailState) -> None:
        self._listen(wait=False)
        if self._state not in states:
            self._fail(f"will not move while the rail is {self._state}")
        self._poll()

    def _poll(self) -> None:
        time.sleep(max(0.0, self._asked_at + self._settings.poll_s - time.monotonic()))
        self._listen(wait=False)  # A report that is already here is not the answer.
        self._asked_at = time.monotonic()
        self._line.write(_STATUS)
        if not self._wait(lambda: self._reported_at > self._asked_at, self._settings.timeout_s):
            self._fail(
                "no status from a GRBL 1.1 controller; check power and baud, or reset it after an alarm"
            )

    def _command(self, line: str) -> None:
        self._answer = None
        self._line.write(line.encode() + b"\n")  # CR LF would earn two answers.
        self._wait(lambda: self._answer is not None, self._settings.timeout_s)
        self._check(self._answer, line)

    def _check(self, answer: Answer | None, line: str) -> None:
        if answer is None:
            self._fail(f"no answer to {line}; check the cable")
        if answer.error:
            self._fail(f"refused {line} (error {answer.error}): {ERRORS.get(answer.error, 'see its manual')}")

    def _wait(self, is_done: Callable[[], bool], timeout_s: float) -> bool:
        deadline = time.monotonic() + timeout_s
        while not is_done() and time.monotonic() < deadline:
            self._listen(wait=True)
        return is_done()

    def _listen(self, wait: bool) -> None:
        if self._halted:
            raise self._halted
        for reply in self._parser.feed(self._line.read(wait)):
            match reply:
                case Answer():
                    self._answer = reply
                case Setting(number, value):
                    self._listed[number] = value
                case Report():
                    self._note(reply)
                case Alarm(code) if not (self._expects_reset and code in (3, 6)):
                    self._halt(f"alarm {code}, {ALARMS.get(code, 'see its manual')}")
                case Banner():
                    self._has_banner, self._work_offset = True, None
                    if self._is_connected and not self._expects_reset:
                        self._restarted()

    def _restarted(self) -> NoReturn:
        """A reset at rest raises no alarm. It leaves the controller idle, where a power cut locks it."""
        was_homed, self._state = self._state in (RailState.IDLE, RailState.MOVING), RailState.UNHOMED
        if was_homed:
            self._poll()
            if self._reported_state() == "Idle":
                self._halt("it was reset or emergency-stopped while at rest")
        self._fail("the controller restarted and lost its position; check its power")

    def _note(self, report: Report) -> None:
        self._report, self._reported_at = report, time.monotonic()
        if report.work_offset_x is not None:
            self._work_offset = report.work_offset_x
        if report.state == "Run":
            self._line.write(_FEED_HOLD)
        if report.state in _HALTED_STATES:
            self._halt(_HALTED_STATES[report.state])
        for pin in _HALTING_PINS.keys() & set(report.pins):
            self._halt(_HALTING_PINS[pin])
        # Homing pulls clear of the switch, so only the report left over from homing may show it.
        if "X" in report.pins and report.state != "Home":
            self._halt("a limit switch is pressed, or its cable is cut")
        if report.state == "Alarm" and self._state in (RailState.IDLE, RailState.MOVING):
            self._halt("it is in Alarm")

    def _halt(self, cause: str) -> NoReturn:
        self._state = RailState.UNHOMED
        self._halted = SafetyStop(
            f"{self._line.name}: the rail stopped: {cause}; inspect it, and reset its controller"
        )
        with suppress(DeviceError):
            self._line.write(_JOG_CANCEL)
        raise self._halted

    def _fail(self, cause: str) -> NoReturn:
        raise DeviceError(f"{self._line.name}: {cause}")
