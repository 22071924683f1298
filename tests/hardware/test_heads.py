from contextlib import contextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st

from farmcam.hardware import pelco_d, visca
from farmcam.hardware.contracts import Aim, DeviceError
from farmcam.hardware.drivers import make_head
from farmcam.hardware.pelco_d import Command
from farmcam.hardware.settings import PelcoDSettings, ViscaSettings
from farmcam.sim.emulators.heads import PelcoDEmulator, ViscaEmulator
from farmcam.sim.emulators.pluggable import Fault
from tests.hardware.support import poll_for_ever, until

both = pytest.mark.parametrize("emulator", [PelcoDEmulator, ViscaEmulator])


@pytest.fixture
def connect(tmp_path):
    @contextmanager
    def connected(emulator, speed_deg_s=1000, is_mute=False, **changes):
        with emulator(tmp_path / "ttyUSB0", speed_deg_s=speed_deg_s, answers=not is_mute) as device:
            settings = {"port": str(device.port), "baud": 115200, "timeout_s": 0.3} | changes
            is_visca = emulator is ViscaEmulator
            head = make_head(ViscaSettings(**settings) if is_visca else PelcoDSettings(gap_s=0, **settings))
            with head:
                yield device, head

    return connected


def hears(device, *messages):
    until(lambda: all(bytes.fromhex(message) in device.heard for message in messages), timeout_s=10)


@pytest.mark.parametrize(
    ("command", "value", "frame"),
    [
        (Command.STOP, 0, "FF 01 00 00 00 00 01"),
        (Command.STORE_PRESET, 1, "FF 01 00 03 00 01 05"),
        (Command.GO_TO_PRESET, 1, "FF 01 00 07 00 01 09"),
        (Command.PAN_TO, pelco_d.hundredths(90), "FF 01 00 4B 23 28 97"),
        (Command.PAN_TO, pelco_d.hundredths(123.45), "FF 01 00 4B 30 39 B5"),
        (Command.PAN_TO, pelco_d.hundredths(1.79), "FF 01 00 4B 00 B3 FF"),
        (Command.TILT_TO, pelco_d.hundredths(45), "FF 01 00 4D 11 94 F3"),
        (Command.TILT_TO, pelco_d.hundredths(-10), "FF 01 00 4D 88 B8 8E"),
        (Command.ASK_PAN, 0, "FF 01 00 51 00 00 52"),
        (Command.PAN_IS, 29999, "FF 01 00 59 75 2F FE"),
        (Command.ASK_TILT, 0, "FF 01 00 53 00 00 54"),
        (Command.TILT_IS, 4500, "FF 01 00 5B 11 94 01"),
    ],
)
def test_pelco_d_vectors(command, value, frame):
    assert pelco_d.encode(1, command, value) == bytes.fromhex(frame)
    after_a_short_answer = bytes.fromhex("FF 01 00 09" + frame)
    assert pelco_d.FrameParser().feed(after_a_short_answer) == [(1, command, value)]


def test_pelco_d_on_the_wire(connect):
    with connect(PelcoDEmulator) as (device, head):
        head.aim(Aim(123.45, -10))
        hears(device, "FF 01 00 00 00 00 01", "FF 01 00 4B 30 39 B5", "FF 01 00 4D 88 B8 8E")


def test_visca_vectors(connect):
    with connect(ViscaEmulator) as (device, head):
        head.aim(Aim(45, 30))
        head.go_to_preset(2)
        hears(
            device,
            "81 01 06 01 01 01 03 03 FF",
            "81 09 06 12 FF",
            "81 01 06 02 18 14 00 02 08 08 0F 0E 05 00 FF",
            "81 01 04 3F 02 02 FF",
        )
    [reply] = visca.MessageParser(0x90).feed(bytes.fromhex("90 50 0F 0A 0F 00 00 01 0B 00 FF"))
    assert (visca.from_nibbles(reply[1:5]), visca.from_nibbles(reply[5:])) == (-90 * 14.4, 30 * 14.4)


garbage = st.lists(st.binary(max_size=20) | st.sampled_from([b"\xff", b"\xff\x01\x00", b"\x90", b"\x90\x50"]))


@given(garbage, st.integers(0, 35999))
def test_pelco_d_finds_its_frame_after_garbage(pieces, value):
    frame, parser = pelco_d.encode(1, Command.PAN_IS, value), pelco_d.FrameParser()
    found = [each for piece in (*pieces, frame, frame[:3], frame[3:]) for each in parser.feed(piece)]
    assert found[-1] == (1, Command.PAN_IS, value)


@given(garbage, st.integers(-32768, 32767))
def test_visca_finds_its_message_after_garbage(pieces, count):
    parser = visca.MessageParser(0x90)
    pieces = (*pieces, b"\x90\x50", visca.to_nibbles(count, 4), b"\xff")
    found = [each for piece in pieces for each in parser.feed(piece)]
    assert visca.from_nibbles(found[-1][1:]) == count


@both
def test_zero_and_sign_suit_the_mounting(connect, emulator):
    with connect(emulator, pan_zero_deg=170, pan_sign=-1) as (device, head):
        head.aim(Aim(-40, 60))
        until(head.arrived)
        until(lambda: not device.is_moving)
        assert device.angles == pytest.approx((-150, 60))
        assert head.position() == Aim(-40, 60)


@both
def test_a_head_that_never_answers_is_given_time(connect, emulator):
    with connect(emulator, is_mute=True, settle_s=0.3, timeout_s=0.05) as (device, head):
        head.aim(Aim(10, 80))
        assert head.position() is None
        until(head.arrived)
        until(lambda: device.angles == pytest.approx((10, 80)))


@both
@pytest.mark.parametrize("fault", [Fault.SILENT, Fault.BABBLING])
def test_a_head_that_has_answered_must_go_on_answering(connect, emulator, fault):
    with connect(emulator, timeout_s=0.5) as (device, head):
        device.fault = fault
        with pytest.raises(DeviceError):
            head.position()
        with pytest.raises(DeviceError):
            head.open()
        device.fault = Fault.NONE
        head.open()
        assert head.position() == Aim(0, 0)


@both
def test_a_blocked_head_is_stopped_and_reported(connect, emulator):
    with connect(emulator, speed_deg_s=0.1, move_timeout_s=0.1) as (device, head):
        head.aim(Aim(90, 90))
        with pytest.raises(DeviceError, match="did not arrive"):
            poll_for_ever(head.arrived)
        until(lambda: not device.is_moving)


@both
def test_closing_stops_it_and_unplugging_is_reported(connect, emulator):
    with connect(emulator, speed_deg_s=0.1) as (device, head):
        head.aim(Aim(90, 90))
        until(lambda: device.is_moving)
        head.close()
        until(lambda: not device.is_moving)
        head.open()
        device.unplug()
        with pytest.raises(DeviceError, match="went away"):
            head.position()


def test_visca_keeps_a_socket_free_and_reports_refusals_and_restarts(connect):
    with connect(ViscaEmulator, speed_deg_s=1) as (device, head):
        for pan_deg in (40, 50, 60):
            head.aim(Aim(pan_deg, 0))
        device.cut_power()
        with pytest.raises(DeviceError, match="restarted"):
            poll_for_ever(head.arrived)
        device.is_on_standby = True
        with pytest.raises(DeviceError, match="standby"):
            head.aim(Aim(0, 0))


def test_visca_with_five_pan_nibbles(connect, monkeypatch):
    monkeypatch.setattr(ViscaEmulator, "pan_nibbles", 5)
    with pytest.raises(DeviceError, match="pan_nibbles"), connect(ViscaEmulator):
        pass
    with connect(ViscaEmulator, pan_nibbles=5) as (_, head):
        head.aim(Aim(-45, 10))
        until(lambda: head.position() == Aim(-45, 10))
