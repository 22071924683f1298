import re
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from farmcam.hardware.contracts import DeviceBusy, DeviceError, RailState, SafetyStop
from farmcam.hardware.grbl import GrblRail
from farmcam.hardware.grbl_replies import Alarm, Answer, Banner, ReplyParser, Report, Setting, parse
from farmcam.hardware.settings import GrblSettings
from farmcam.sim.emulators.grbl import GrblEmulator
from farmcam.sim.emulators.pluggable import Fault
from tests.hardware.support import homed, poll_for_ever, settled, until


@pytest.fixture
def controller(tmp_path):
    with GrblEmulator(tmp_path / "ttyACM0", reboots_on_open=False) as emulator:
        yield emulator


def driver(controller, **changes):
    quick = {"length_m": 1, "poll_s": 0.02, "boot_s": 0.03}
    return GrblRail(GrblSettings(port=str(controller.port), **quick | changes))


@pytest.fixture
def moving(controller):
    with driver(controller) as rail:
        homed(rail).move_to(1, 0.01)
        yield rail


def sent_no_recovery(controller):
    return not re.search(rb"\x18|~|\$X", controller.heard)


@pytest.mark.parametrize(
    ("line", "reply"),
    [
        ("ok", Answer(0)),
        ("error:15", Answer(15)),
        ("ALARM:9", Alarm(9)),
        ("$130=30000.000", Setting(130, 30000)),
        ("Grbl 1.1h ['$' for help]", Banner("1.1h")),
        ("<Alarm|MPos:0.000,0.000,0.000|FS:0,0|WCO:0.000,0.000,0.000>", Report("Alarm", 0, None, 0)),
        ("<Jog|MPos:-3.996,0.000,0.000|Bf:15,128|FS:1200,0>", Report("Jog", -3.996)),
        ("<Hold:1|WPos:2.500,0.000,0.000|FS:0,0|Pn:XD>", Report("Hold", None, 2.5, None, "XD")),
        ("[MSG:'$H'|'$X' to unlock]", None),
        ("<Idle|MPos:nan,0.000,0.000>", None),
        ("<Idle,MPos:0.000,0.000,0.000,WPos:0.000,0.000,0.000>", None),
        ("<Idle|MPos:-1.0", None),
        ("error:0", None),
    ],
)
def test_replies(line, reply):
    assert parse(line) == reply


PIECES = [
    b"<",
    b">",
    b"|",
    b"Idle",
    b"MPos:",
    b"-1.5",
    b",",
    b"\n",
    b"\r\n",
    b"ok",
    b"$1=",
    b"ALARM:",
    b"9" * 300,
]


@given(st.lists(st.binary(max_size=30) | st.sampled_from(PIECES)))
def test_garbage_costs_no_later_reply_however_it_is_split(pieces):
    pieces = [*pieces, b"\r\n<Idle|MP", b"os:-7.000,0.000,0.000>\r\n"]
    parser = ReplyParser()
    replies = [reply for piece in pieces for reply in parser.feed(piece)]
    assert replies == ReplyParser().feed(b"".join(pieces))
    assert replies[-1] == Report("Idle", -7)


def test_it_sends_only_bounded_absolute_jogs_and_polls_at_most_five_times_a_second(tmp_path):
    with GrblEmulator(tmp_path / "tty", settings={130: 1000}) as controller:
        began = time.monotonic()
        with GrblRail(GrblSettings(port=str(controller.port), length_m=1)) as rail:
            homed(rail).move_to(1, 2)
            assert settled(rail).position_m == pytest.approx(0.998)
        assert controller.heard.count(b"?") <= 5 * (time.monotonic() - began) + 1
        assert controller.heard.translate(None, b"?\x85") == b"$$\n$H\n$J=G53 G21 X-999.000 F120000\n"


def test_a_failed_homing_is_not_taken_for_success(controller):
    controller.has_home_switch = False
    with driver(controller) as rail:
        with pytest.raises(SafetyStop, match="did not find the home switch"):
            homed(rail)
        for move in (rail.home, lambda: rail.move_to(0.1, 1)):
            with pytest.raises(SafetyStop):
                move()
    assert controller.heard.count(b"$H") == 1 and b"$J" not in controller.heard


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        ("hit_limit", "limit switch"),
        ("press_reset", "emergency-stopped"),
        ("press_hold", "Hold"),
        ("open_door", "door"),
    ],
)
def test_no_recovery_from_a_safety_stop(controller, moving, event, cause):
    getattr(controller, event)()
    with pytest.raises(SafetyStop, match=cause):
        poll_for_ever(moving.status)
    with pytest.raises(SafetyStop):
        moving.home()
    moving.close()
    until(lambda: not controller.is_moving)
    assert sent_no_recovery(controller)


def test_an_emergency_stop_between_two_moves_is_not_taken_for_a_power_cut(controller):
    with driver(controller) as rail:
        homed(rail)
        controller.press_reset()
        with pytest.raises(SafetyStop, match="emergency-stopped"):
            poll_for_ever(rail.status)
    assert sent_no_recovery(controller)


@pytest.mark.parametrize("pins", ["X", "R", "D", "H"])
def test_it_will_not_open_while_a_safety_input_is_active(controller, pins):
    controller.pins = pins
    with pytest.raises(SafetyStop):
        driver(controller).open()
    assert b"$" not in controller.heard and sent_no_recovery(controller)


def test_a_controller_left_deaf_by_a_limit_is_not_reset(controller):
    controller.hit_limit()
    with pytest.raises(DeviceError, match="no status"):
        driver(controller, timeout_s=0.2).open()
    assert sent_no_recovery(controller)


def test_closing_stops_a_move(controller, moving):
    moving.close()
    assert not controller.is_moving and controller.carriage_m < 0.9


def test_stopping_while_homing_leaves_it_unhomed_and_able_to_home(controller):
    controller.settings[25] = 60
    with driver(controller) as rail:
        rail.home()
        until(lambda: controller.is_moving)
        assert rail.status().state is RailState.HOMING
        rail.stop()
        assert not controller.is_moving and rail.status().state is RailState.UNHOMED
        controller.settings[25] = 30_000
        assert homed(rail).status().position_m == 0


def test_a_move_that_outlived_its_host_is_cancelled_at_the_next_opening(controller, moving):
    controller.unplug()
    with pytest.raises(DeviceError, match="went away"):
        poll_for_ever(moving.status)
    moving.close()
    with pytest.raises(DeviceError, match="not there"):
        moving.open()
    assert controller.is_moving
    controller.plug_in()
    moving.open()
    assert not controller.is_moving and moving.status().state is RailState.UNHOMED


@pytest.mark.parametrize("fault", [Fault.SILENT, Fault.BABBLING])
def test_a_controller_that_stops_making_sense_is_still_told_to_stop(controller, fault):
    with driver(controller, timeout_s=0.4) as rail:
        homed(rail).move_to(1, 0.01)
        controller.fault = fault
        with pytest.raises(DeviceError, match="no status"):
            poll_for_ever(rail.status)
    until(lambda: not controller.is_moving, timeout_s=10)


def test_an_overdue_move_or_homing_is_stopped(controller, monkeypatch):
    monkeypatch.setattr("farmcam.hardware.grbl._OVERDUE_S", 0.2)
    controller.settings |= {24: 6000, 25: 120_000}
    with driver(controller) as rail:
        homed(rail)
        controller.settings[110] = 600
        rail.move_to(0.3, 2)
        with pytest.raises(DeviceError, match="overdue"):
            poll_for_ever(rail.status)
        assert not controller.is_moving
        controller.settings[110] = 1
        with pytest.raises(DeviceError, match="homing never ended"):
            homed(rail)
        assert not controller.is_moving


def test_a_restart_means_homing_again(controller, moving):
    controller.cut_power()
    with pytest.raises(DeviceError) as caught:
        poll_for_ever(moving.status)
    assert "restarted" in str(caught.value) and not isinstance(caught.value, SafetyStop)
    with pytest.raises(DeviceError, match="unhomed"):
        moving.move_to(0.5, 1)


@pytest.mark.parametrize(("settings", "fix"), [({22: 0}, r"\$22=1"), ({130: 200}, r"\$130=200")])
def test_a_controller_set_up_wrongly_is_refused_and_not_rewritten(controller, settings, fix):
    controller.settings |= settings
    with pytest.raises(DeviceError, match=fix):
        driver(controller).open()
    assert b"=" not in controller.heard


def test_the_port_has_one_user(controller):
    with driver(controller), pytest.raises(DeviceBusy):
        driver(controller).open()
