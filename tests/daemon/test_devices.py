import numpy as np
import pytest

from farmcam.daemon.devices import devices_for
from farmcam.hardware.contracts import DeviceError
from farmcam.home import Home
from farmcam.sim.emulators.grbl import GrblEmulator
from tests.capture.fakes import station
from tests.hardware.support import homed, poll_for_ever, settled


def test_a_simulated_camera_follows_a_real_rail_and_leaves_its_faults_to_the_station(tmp_path):
    settings = station(f"""
        kind = "rail"
        camera = {{ driver = "sim" }}
        rail = {{ driver = "grbl", port = "{tmp_path}/rail", length_m = 2, poll_s = 0.01, boot_s = 0.03 }}
    """)
    devices = devices_for(settings, Home(tmp_path))
    controller = GrblEmulator(tmp_path / "rail", length_m=2, reboots_on_open=False)
    with controller, devices.camera as camera, devices.rail as rail:
        homed(rail)
        at_home = camera.grab().bgr().astype(int)
        still = np.abs(camera.grab().bgr() - at_home).mean()
        rail.move_to(1.1, 2)
        settled(rail)
        assert np.abs(camera.grab().bgr() - at_home).mean() > 2 * still

        controller.settings[22] = 0
        rail.home()
        for _ in range(10):
            camera.grab()
        with pytest.raises(DeviceError, match="homing is off"):
            poll_for_ever(rail.status)
