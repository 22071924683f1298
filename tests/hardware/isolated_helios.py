"""The Helios driver against Aravis's fake cameras. test_helios runs this in a network namespace."""

import time

import numpy as np
import pytest

from farmcam.hardware.contracts import DeviceBusy, DeviceError
from farmcam.hardware.drivers import make_depth_camera
from farmcam.hardware.gige import GigeCamera
from farmcam.hardware.settings import HeliosSettings
from farmcam.sim.emulators import genicam
from farmcam.sim.emulators.gige import GigeEmulator
from farmcam.sim.emulators.namespace import COLOUR_ADDRESS, DEPTH_ADDRESS
from tests.hardware.contracts import check_depth_camera
from tests.hardware.gige_scene import BARN, colour_payload, depth_payload, picture
from tests.hardware.support import poll_for_ever, until


@pytest.fixture(scope="module")
def helios():
    with GigeEmulator(DEPTH_ADDRESS, genicam.helios(BARN.lane_size), depth_payload) as camera:
        yield camera


@pytest.fixture(scope="module")
def triton():
    with GigeEmulator(COLOUR_ADDRESS, genicam.triton(BARN.lane_size), colour_payload) as camera:
        yield camera


@pytest.fixture
def kit(helios, triton, tmp_path):
    BARN.calibration.colour.write(tmp_path / "orientation.yml")

    def made(**changes):
        settings = {"depth_address": helios.address, "colour_address": triton.address, "packet_size": 8000}
        return make_depth_camera(
            HeliosSettings(**settings | {"calibration": "orientation.yml"} | changes), tmp_path
        )

    return made


def with_depth(camera):
    return until(lambda: (pair := camera.trigger()).depth_mm is not None and pair, timeout_s=60)


def test_the_contract(kit):
    check_depth_camera(kit())


def test_the_simulators_pixels_arrive(kit):
    with kit(depth_nodes={"Scan3dConfidenceThresholdEnable": False}) as camera:
        pair = with_depth(camera)
    assert np.array_equal(pair.depth_mm, picture().depth_mm)
    for row, column, channel in [(2, 2, 2), (2, 3, 1), (3, 3, 0)]:  # Where the sensor samples each colour.
        sampled = np.s_[row:-2:2, column:-2:2, channel]
        assert np.array_equal(pair.colour.bgr()[sampled], picture().bgr[sampled])
    assert pair.calibration.points_mm(pair.depth_mm) == pytest.approx(
        BARN.calibration.points_mm(pair.depth_mm), abs=2
    )


@pytest.mark.parametrize(("calibration", "said"), [(None, "no calibration"), ("gone.yml", "gone.yml")])
def test_without_a_calibration_it_carries_on_and_says_so(kit, calibration, said):
    with kit(calibration=calibration) as camera:
        pair = with_depth(camera)
    assert pair.calibration is None and said in pair.problem


def test_swapped_addresses_are_refused(kit):
    with pytest.raises(DeviceError, match="PixelFormat"):
        kit(depth_address=COLOUR_ADDRESS, colour_address=DEPTH_ADDRESS).open()


def test_a_camera_has_one_controller(kit):
    with kit(), pytest.raises(DeviceBusy):
        GigeCamera(COLOUR_ADDRESS, timeout_s=1)


def test_an_incomplete_buffer_is_never_passed_on(kit, helios, triton):
    with kit(packet_size=576, timeout_s=0.4) as camera:
        with_depth(camera)
        helios.lose_packets(0.1)
        pair = camera.trigger()
        helios.lose_packets(0)
        assert pair.depth_mm is None and "incomplete" in pair.problem
        assert np.array_equal(with_depth(camera).depth_mm, picture().depth_mm)
        triton.lose_packets(0.3)
        with pytest.raises(DeviceError):
            camera.trigger()
        triton.lose_packets(0)


def test_colour_goes_on_while_depth_is_lost_and_depth_comes_back(kit, helios):
    with kit(timeout_s=0.5) as camera:
        with_depth(camera)
        helios.unplug()
        began = time.monotonic()
        pairs = [camera.trigger() for _ in range(4)]
        assert time.monotonic() - began < 5  # Asking the dead camera each time would take ten.
        assert all(pair.depth_mm is None and pair.problem.startswith("no depth") for pair in pairs)
        helios.plug_in()
        assert with_depth(camera).problem is None


def test_lost_control_of_the_colour_camera_is_an_error_and_reopening_mends_it(kit, triton):
    with kit(timeout_s=0.5) as camera:
        triton.unplug()
        triton.plug_in()
        with pytest.raises(DeviceError, match=COLOUR_ADDRESS):
            poll_for_ever(camera.trigger)
    with camera:
        assert with_depth(camera).problem is None
