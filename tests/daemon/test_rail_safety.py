"""The rail's safety rules, through the real processes and the real driver."""

import os
import signal

import cv2
import pytest

from farmcam.capture.locks import station_is_busy
from farmcam.capture.pause import paused
from farmcam.sim.emulators.grbl import GrblEmulator
from farmcam.sim.emulators.mjpeg import MjpegEmulator
from tests.capture.fakes import picture
from tests.daemon.rig import ALWAYS, NO_PAGES, Daemon

# So long that a move which was not stopped would outlast the test.
LENGTH_M = 60


@pytest.fixture
def rig(folder):
    settings = f"""{NO_PAGES}
    [stations.rail]
    kind = "rail"
    {ALWAYS}
    every_nth_frame = 2
    stall_m = 0.3
    camera = {{ driver = "usb", device = "{folder / "camera"}" }}
    [stations.rail.rail]
    driver = "grbl"
    port = "{folder / "grbl"}"
    length_m = {LENGTH_M}
    speed_m_s = 0.4
    boot_s = 0.2
    """
    # Opening the port would stop a board that reboots, whether or not the daemon meant to.
    grbl = GrblEmulator(folder / "grbl", LENGTH_M, settings={25: 300_000}, reboots_on_open=False)

    def view():
        return cv2.imencode(".jpg", cv2.resize(picture(abs(grbl.carriage_m) % 40), None, fx=4, fy=4))[
            1
        ].tobytes()

    with grbl, MjpegEmulator(folder / "camera", view, fps=10), Daemon(folder / "home", settings) as daemon:
        yield daemon, grbl


def wait_for_a_pass(daemon, grbl):
    daemon.wait(lambda: daemon.is_capturing("rail") and grbl.state == "Jog", "a pass")


def test_every_way_of_ending_stops_the_rail(rig, farmcam):
    daemon, grbl = rig
    wait_for_a_pass(daemon, grbl)
    farmcam("pause", "rail", "--home", daemon.home.root)
    assert not grbl.is_moving and not station_is_busy(daemon.home, "rail")
    farmcam("resume", "rail", "--home", daemon.home.root)

    wait_for_a_pass(daemon, grbl)
    station = daemon.pid_of("station rail")
    # With its camera gone no successor opens the rail, so only the brake can stop it.
    (daemon.home.root.parent / "camera").rename(daemon.home.root.parent / "away")
    os.kill(station, signal.SIGKILL)
    daemon.wait(lambda: not grbl.is_moving, "the brake", timeout_s=30)
    (daemon.home.root.parent / "away").rename(daemon.home.root.parent / "camera")

    wait_for_a_pass(daemon, grbl)
    daemon.kill()
    daemon.wait(lambda: not grbl.is_moving, "the orphan to stop the rail", timeout_s=10)

    daemon.start()
    wait_for_a_pass(daemon, grbl)
    daemon.stop()
    assert not grbl.is_moving and daemon.spool.in_progress() == []


def test_after_a_stall_or_a_limit_nothing_moves_until_a_person_says_so(rig, farmcam):
    daemon, grbl = rig
    wait_for_a_pass(daemon, grbl)
    grbl.hit_limit()
    daemon.wait(lambda: daemon.query("SELECT id FROM alerts WHERE message LIKE '%limit%'"), "the alert")
    daemon.wait(lambda: not daemon.pid_of("station rail"))
    grbl.heard.clear()
    daemon.stop()
    daemon.start()
    daemon.wait(lambda: "rail" in daemon.faults("rail") and daemon.pid_of("worker"))
    assert "farmcam resume rail" in farmcam("capture", "rail", "--home", daemon.home.root, check=False).stderr
    assert not grbl.heard and not daemon.pid_of("station rail")

    grbl.cut_power()
    farmcam("resume", "rail", "--home", daemon.home.root)
    wait_for_a_pass(daemon, grbl)
    assert grbl.heard.index(b"$H") < grbl.heard.index(b"$J=")
    grbl.stall()
    assert "stalled" in daemon.wait(lambda: paused(daemon.home, "rail")).reason
    assert not grbl.is_moving
