"""The emulator against what GRBL 1.1h was recorded to do."""

import re

import pytest
import serial

from farmcam.sim.emulators.grbl import GrblEmulator
from tests.hardware.support import until

BANNER = "Grbl 1.1h ['$' for help]"
UNLOCK = "[MSG:'$H'|'$X' to unlock]"


class Terminal:
    def __init__(self, controller):
        self.controller = controller
        self.port = serial.Serial(str(controller.port), timeout=20)

    def ask(self, sent, count=1):
        self.port.write(sent)
        return [self.port.readline().decode().removesuffix("\r\n") for _ in range(count)]

    def state(self):
        return re.match(r"<([\w:]+)", self.ask(b"?")[0])[1]


@pytest.fixture
def grbl(tmp_path):
    with GrblEmulator(tmp_path / "tty", length_m=0.2) as controller:
        terminal = Terminal(controller)
        with terminal.port:
            assert terminal.ask(b"", 3) == ["", BANNER, UNLOCK]
            yield terminal


def test_it_is_locked_at_power_up(grbl):
    assert grbl.ask(b"?") == ["<Alarm|MPos:0.000,0.000,0.000|FS:0,0|WCO:0.000,0.000,0.000>"]
    assert grbl.ask(b"$J=G53 G21 X-1 F100\nG0 X-1\n", 2) == ["error:8", "error:9"]
    assert grbl.ask(b"$X\r\n", 3) == ["[MSG:Caution: Unlocked]", "ok", "ok"]
    assert grbl.ask(b"$22=0\n$H\n", 2) == ["ok", "error:5"]


def test_it_is_silent_while_homing(grbl):
    grbl.ask(b"?")
    assert grbl.ask(b"$H\n??", 2) == ["<Home|MPos:-1.000,0.000,0.000|FS:0,0|Ov:100,100,100>", "ok"]


def test_a_failed_or_reset_homing_still_says_ok(grbl):
    assert grbl.ask(b"$H\n\x18", 5) == ["ALARM:6", "ok", "", BANNER, UNLOCK]
    grbl.controller.has_home_switch = False
    assert grbl.ask(b"$H\n", 5) == ["ALARM:9", "ok", "", BANNER, UNLOCK]


def test_jogs(grbl):
    assert grbl.ask(b"$H\n") == ["ok"]
    refused = b"$J=G53 X-500 F100\n$J=G53 X-5\n$J=G1 X-5 F100\n"
    assert grbl.ask(refused, 3) == ["error:15", "error:22", "error:16"]
    assert grbl.ask(b"$J=G53 G21 X-100 F60\nG4 P0.01\n$H\n", 3) == ["ok", "error:9", "error:8"]
    assert grbl.state() == "Jog"
    grbl.ask(b"\x85", 0)
    until(lambda: grbl.state() == "Idle")
    assert grbl.ask(b"\x18", 2) == ["", BANNER] and grbl.state() == "Idle"
    assert grbl.ask(b"$J=G53 G21 X-100 F60\n\x18", 5) == ["ok", "ALARM:3", "", BANNER, UNLOCK]


def test_hold_leaves_lines_unanswered_and_a_soft_limit_leaves_it_deaf(grbl):
    assert grbl.ask(b"$H\n") == ["ok"]
    assert grbl.ask(b"G53 G1 X-2 F600\n!$I\n") == ["ok"]
    until(lambda: grbl.state() == "Hold:0")
    assert grbl.ask(b"~") == ["error:8"]
    until(lambda: grbl.state() == "Idle")
    assert grbl.ask(b"G53 G0 X-500\n?", 2) == ["ALARM:2", "[MSG:Reset to continue]"]
    assert grbl.ask(b"\x18", 4) == ["ok", "", BANNER, UNLOCK]


def test_a_move_outlives_the_host(grbl):
    assert grbl.ask(b"$H\n") == grbl.ask(b"$J=G53 G21 X-101 F24000\n") == ["ok"]
    grbl.port.close()
    until(lambda: grbl.controller.carriage_m == pytest.approx(0.1))
