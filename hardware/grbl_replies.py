"""Turns what a GRBL 1.1 controller sends into values."""

import re
from dataclasses import dataclass

_MAX_LINE = 256
_NUMBER = r"-?\d{1,9}(?:\.\d{1,9})?"
_STATES = "Idle|Run|Hold|Jog|Alarm|Door|Check|Home|Sleep"

ALARMS = {
    1: "it hit a limit switch",
    2: "a move lay beyond its travel",
    3: "it was reset or emergency-stopped while moving",
    6: "it was reset or emergency-stopped while homing",
    7: "the door input opened while it was homing",
    8: "it could not pull off the home switch: check the switch and $27",
    9: "it did not find the home switch: check the switch, and that the firmware homes X alone",
}
ERRORS = {
    3: "an unknown command",
    5: "homing is off: set $22=1",
    8: "it is not idle",
    9: "it is locked by an alarm or a jog",
    15: "the move lies beyond its travel: check length_m, direction and $130",
}


@dataclass(frozen=True)
class Report:
    """A status report. Lengths are the X axis's, in the controller's reporting unit."""

    state: str
    machine_x: float | None = None
    work_x: float | None = None
    work_offset_x: float | None = None
    pins: str = ""


@dataclass(frozen=True)
class Answer:
    """`ok`, which has error 0, or `error:n`."""

    error: int


@dataclass(frozen=True)
class Alarm:
    code: int


@dataclass(frozen=True)
class Setting:
    number: int
    value: float


@dataclass(frozen=True)
class Banner:
    version: str


Reply = Report | Answer | Alarm | Setting | Banner


def parse(line: str) -> Reply | None:
    """None for a message meant for people, and for noise."""
    if line == "ok":
        return Answer(0)
    if found := re.fullmatch(r"error:([1-9]\d{0,2})", line):
        return Answer(int(found[1]))
    if found := re.fullmatch(r"ALARM:(\d{1,3})", line):
        return Alarm(int(found[1]))
    if found := re.fullmatch(rf"\$(\d{{1,3}})=({_NUMBER})", line):
        return Setting(int(found[1]), float(found[2]))
    # A board that reboots can spill a few bytes before its banner.
    if found := re.search(r"Grbl\w* (\d+\.\d+\w?) \[", line):
        return Banner(found[1])
    if found := re.fullmatch(rf"<({_STATES})(?::\d)?((?:\|\w+:[^|<>]*)+)>", line):
        return _report(found[1], dict(field.split(":", 1) for field in found[2][1:].split("|")))
    return None


def _report(state: str, fields: dict[str, str]) -> Report | None:
    def x_of(name: str) -> float | None:
        found = re.fullmatch(rf"({_NUMBER})(?:,{_NUMBER})*", fields.get(name, ""))
        return float(found[1]) if found else None

    report = Report(state, x_of("MPos"), x_of("WPos"), x_of("WCO"), fields.get("Pn", ""))
    return None if report.machine_x is None and report.work_x is None else report


class ReplyParser:
    """Gathers bytes into lines. It holds at most one line's worth, whatever comes."""

    def __init__(self) -> None:
        self._partial = b""

    def feed(self, data: bytes) -> list[Reply]:
        *lines, rest = (self._partial + data).split(b"\n")
        self._partial = rest[-_MAX_LINE:]
        replies = (parse(line[-_MAX_LINE:].decode("ascii", "replace").strip()) for line in lines)
        return [reply for reply in replies if reply]
