import pytest
from gpiozero import Device
from gpiozero.pins.mock import MockFactory
from hypothesis import given
from hypothesis import strategies as st

from farmcam.hardware.beams.gpio import GpioBeams
from farmcam.hardware.beams.modbus import find_reply, request, with_crc
from farmcam.hardware.contracts import DeviceBusy, DeviceError
from farmcam.hardware.drivers import make_beams
from farmcam.hardware.settings import GpioBeamsSettings, ModbusBeamsSettings, SerialBeamsSettings
from farmcam.sim.emulators.heads import PelcoDEmulator
from farmcam.sim.emulators.modbus import ModbusEmulator
from farmcam.sim.emulators.pluggable import Fault
from tests.hardware.support import poll_for_ever, until


def test_modbus_vectors():
    assert request(1, 0, 8) == bytes.fromhex("01 02 00 00 00 08 79 CC")
    assert find_reply(bytes.fromhex("01 02 01 01 60 48"), 1, 2) == [True, False]
    assert find_reply(request(1, 0, 8) + bytes.fromhex("01 02 01 03 E1 89"), 1, 2) == [True, True]
    assert find_reply(bytes.fromhex("01 82 02 C1 61"), 1, 2) == 2
    assert find_reply(bytes.fromhex("01 02 01 03 E1 88"), 1, 2) is None
    assert find_reply(bytes.fromhex("01 02 01 03 E1"), 1, 2) is None


@given(
    st.lists(st.binary(max_size=9) | st.sampled_from([b"\x01", b"\x01\x02\x01", b"\x01\x82"])),
    st.integers(0, 3),
)
def test_modbus_garbage_is_no_reply_and_hides_none(pieces, bits):
    noise = b"".join(pieces)
    assert find_reply(noise, 1, 2) is None
    assert find_reply(noise + with_crc(bytes([1, 2, 1, bits])), 1, 2) == [bool(bits & 1), bool(bits & 2)]


@pytest.mark.parametrize("fault", [Fault.SILENT, Fault.BABBLING, "unplugged"])
def test_a_modbus_module_fails_and_comes_back(tmp_path, fault):
    beams = make_beams(ModbusBeamsSettings(port=str(tmp_path / "tty"), timeout_s=0.5))
    with ModbusEmulator(tmp_path / "tty", lambda: [True, False]) as module, beams:
        if fault == "unplugged":
            module.unplug()
        else:
            module.fault = fault
        with pytest.raises(DeviceError):
            poll_for_ever(lambda: beams.read(0.01))
        module.unplug()
        module.fault = Fault.NONE
        module.plug_in()
        beams.open()
        assert beams.read(0).broken == (True, False)


def test_inputs_that_the_module_lacks_are_refused(tmp_path):
    with ModbusEmulator(tmp_path / "tty", list), pytest.raises(DeviceError, match="check inputs"):
        make_beams(ModbusBeamsSettings(port=str(tmp_path / "tty"), inputs=(900,))).open()


def test_a_port_without_modem_lines_is_refused(tmp_path):
    with PelcoDEmulator(tmp_path / "tty"), pytest.raises(DeviceError, match="no modem lines"):
        make_beams(SerialBeamsSettings(port=str(tmp_path / "tty"))).open()


def test_each_gpio_beam_has_its_own_polarity_and_its_pin_is_freed():
    pins, settings = MockFactory(), GpioBeamsSettings(pins=(17, 27), pull_up=False, invert=(True, False))
    with GpioBeams(settings, pins) as beams:
        assert beams.read(0).broken == (True, False)
        pins.pin(17).drive_high()
        until(lambda: beams.read(1).broken == (False, False))
        with pytest.raises(DeviceBusy):
            GpioBeams(settings, pins).open()
    with GpioBeams(settings, pins) as beams:
        assert len(beams.read(0).broken) == 2


def test_a_pc_without_gpio_is_told_what_to_use(monkeypatch):
    monkeypatch.setenv("GPIOZERO_PIN_FACTORY", "none-such")
    monkeypatch.setattr(Device, "pin_factory", None)
    with pytest.raises(DeviceError, match="serial or modbus"):
        make_beams(GpioBeamsSettings(pins=(17,))).open()
