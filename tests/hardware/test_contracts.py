"""Each contract on the simple simulated device and on every driver. The Helios kit's is in test_helios."""

from datetime import UTC, datetime

import pytest
from gpiozero.pins.mock import MockFactory

from farmcam.hardware import drivers
from farmcam.hardware import settings as kinds
from farmcam.hardware.beams.gpio import GpioBeams
from farmcam.hardware.contracts import DeviceError
from farmcam.sim import devices as simulated
from farmcam.sim.barn.barn import StagedBarn
from farmcam.sim.barn.chance import dice
from farmcam.sim.barn.feeding import Feeding
from farmcam.sim.barn.lane import Drover
from farmcam.sim.emulators.grbl import GrblEmulator
from farmcam.sim.emulators.heads import PelcoDEmulator, ViscaEmulator
from farmcam.sim.emulators.mjpeg import MjpegEmulator
from farmcam.sim.emulators.modbus import ModbusEmulator
from farmcam.sim.herd import make_herd
from farmcam.sim.virtual_clock import VirtualClock
from tests.hardware.contracts import check_beams, check_camera, check_depth_camera, check_head, check_rail
from tests.hardware.pigpiod import Pigpiod
from tests.hardware.support import jpeg_of, numbered_picture, poll_for_ever, until


def test_simulated_camera():
    check_camera(simulated.make_camera(kinds.SimCameraSettings()))


@pytest.mark.parametrize("video", ["h264_file", "mjpeg_file"])
def test_file_camera(video, request):
    path = request.getfixturevalue(video)
    check_camera(drivers.make_camera(kinds.FileCameraSettings(path=path.name), path.parent))


def test_usb_camera(tmp_path):
    with MjpegEmulator(tmp_path / "video0", lambda: jpeg_of(numbered_picture(7))) as emulator:
        check_camera(drivers.make_camera(kinds.UsbCameraSettings(device=str(emulator.device)), tmp_path))


@pytest.mark.parametrize(("path", "transport"), [("h264", "tcp"), ("mjpeg", "udp")])
def test_rtsp_camera(rtsp_server, tmp_path, path, transport):
    settings = kinds.RtspCameraSettings(url=rtsp_server.url(path), transport=transport)
    check_camera(drivers.make_camera(settings, tmp_path))


def test_simulated_depth_camera():
    check_depth_camera(simulated.make_depth_camera(kinds.SimCameraSettings()))


def test_plain_camera_in_a_lane(mjpeg_file, tmp_path):
    settings = kinds.UsbCameraSettings(device=str(mjpeg_file))
    check_depth_camera(drivers.make_depth_camera(settings, tmp_path), has_depth=False)


def test_simulated_rail():
    check_rail(simulated.make_rail(kinds.SimRailSettings(length_m=1)), length_m=1)


@pytest.mark.parametrize(
    "controller", [{}, {23: 1}, {10: 0, 13: 1}], ids=["stock", "homing reversed", "work position in inches"]
)
def test_grbl_rail(tmp_path, controller):
    with GrblEmulator(tmp_path / "ttyACM0", settings=controller) as emulator:
        emulator.work_offset_mm = -254
        settings = kinds.GrblSettings(port=str(emulator.port), length_m=1, poll_s=0.02, boot_s=0.5)
        check_rail(drivers.make_rail(settings), length_m=1)
        assert emulator.carriage_m == pytest.approx(0, abs=1e-6)


def test_simulated_head():
    check_head(simulated.make_head(kinds.SimHeadSettings()))


@pytest.mark.parametrize(
    ("emulator", "settings"),
    [(PelcoDEmulator, kinds.PelcoDSettings), (ViscaEmulator, kinds.ViscaSettings)],
    ids=["pelco-d", "visca"],
)
def test_serial_head_behind_an_echoing_adapter(tmp_path, emulator, settings):
    with emulator(tmp_path / "ttyUSB0", address=2, speed_deg_s=600, echoes=True) as head:
        check_head(drivers.make_head(settings(port=str(head.port), address=2, baud=38400)))


def test_simulated_beams():
    lane = Drover(dice(1)).wait(1).send(make_herd(0, 1)[0]).lane()
    barn, clock = StagedBarn(walks=lane, meals=Feeding([], 1)), VirtualClock(datetime.now(UTC))
    beams = simulated.SimBeams(simulated.Stage(barn, clock, origin_s := clock.now().timestamp()))

    def play(levels):
        while barn.beams(clock.now().timestamp() - origin_s) != levels:
            clock.sleep(0.01)

    check_beams(beams, play)


def taken_in(beams, levels):
    until(lambda: beams._latest.broken == levels)


def test_gpio_beams():
    pins = MockFactory()
    beams = GpioBeams(kinds.GpioBeamsSettings(pins=(17, 27)), pins)

    def play(levels):
        for pin, is_broken in zip((17, 27), levels, strict=True):
            pins.pin(pin).drive_low() if is_broken else pins.pin(pin).drive_high()
        taken_in(beams, levels)

    check_beams(beams, play)


def test_gpio_beams_on_a_remote_pi():
    pytest.importorskip("pigpio", reason="no pigpio: pip install farmcam[pi]")
    with Pigpiod() as pi:
        beams = drivers.make_beams(
            kinds.GpioBeamsSettings(pins=(17, 27), host="127.0.0.1", host_port=pi.port)
        )

        def play(levels):
            pi.low = {pin for pin, is_broken in zip((17, 27), levels, strict=True) if is_broken}
            taken_in(beams, levels)

        check_beams(beams, play)
        with beams, pytest.raises(DeviceError):
            pi.is_answering = False
            poll_for_ever(lambda: beams.read(0.05))
        with pytest.raises(DeviceError):
            beams.open()


def test_serial_beams():
    beams = drivers.make_beams(kinds.SerialBeamsSettings(port="loop://", invert=True))

    def play(levels):
        with beams.line.port() as port:
            port.rts, port.dtr = (not is_broken for is_broken in levels)
        taken_in(beams, levels)

    check_beams(beams, play)


def test_modbus_beams(tmp_path):
    inputs = [False] * 11 + [True]
    settings = kinds.ModbusBeamsSettings(port=str(tmp_path / "tty"), inputs=(2, 11), invert=(False, True))
    beams = drivers.make_beams(settings)

    def play(levels):
        inputs[2], inputs[11] = levels[0], not levels[1]
        taken_in(beams, levels)

    with ModbusEmulator(tmp_path / "tty", lambda: inputs):
        check_beams(beams, play)
