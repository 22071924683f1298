"""Faults that have hit the users of similar daemons, met by the real processes."""

import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from farmcam.sim.emulators.pluggable import Fault
from tests.daemon.crashes import crash_repeatedly
from tests.daemon.rig import ALWAYS, NO_PAGES, Daemon, cow_camera, usb_station

QUICK_TO_JUDGE = "[daemon]\nhung_after_s = 6\n"


def test_a_camera_may_be_late_silent_frozen_or_replugged_and_sightings_resume(folder, farmcam):
    settings = NO_PAGES + usb_station("flaky", folder / "by-id") + usb_station("steady", folder / "other")
    flaky, replugged = cow_camera(folder / "video0"), cow_camera(folder / "video2")
    with socket.socket() as nobody, cow_camera(folder / "other"):
        nobody.bind(("127.0.0.1", 0))
        url = f"rtsp://admin:hunter2@127.0.0.1:{nobody.getsockname()[1]}/live"
        settings += (
            f'[stations.cctv]\nkind = "fixed"\n{ALWAYS}\ncamera = {{ driver = "rtsp", url = "{url}" }}'
        )
        with Daemon(folder / "home", settings) as daemon:
            daemon.wait(lambda: "camera" in daemon.faults("flaky") and "camera" in daemon.faults("cctv"))
            (folder / "by-id").symlink_to("video0")
            with flaky:
                status = farmcam("status", "--home", daemon.home.root, check=False).stdout
                assert "127.0.0.1" in status, "it reports the camera that is still away"
                daemon.wait_for_new_sighting("flaky")
                flaky.fault = Fault.SILENT
                daemon.wait(lambda: daemon.faults("flaky"), "silence to be noticed", timeout_s=20)
            (folder / "by-id").unlink()
            (folder / "by-id").symlink_to("video2")
            with replugged:
                daemon.wait_for_new_sighting("flaky")
                replugged.is_frozen = True
                assert "frozen" in daemon.wait(lambda: daemon.faults("flaky"))["camera"]
                daemon.wait(lambda: len(daemon.outages("flaky")) == 3)
                assert daemon.outages("flaky") == [("camera", True), ("camera", True), ("camera", False)]
                assert daemon.outages("steady") == [] and daemon.sightings("steady")
                assert {child.restarts for child in daemon.pulse.processes.values()} == {0}
    assert sum("cctv" in line for line in daemon.log.splitlines()) <= 4, (
        "failing at once is not logged each time"
    )
    kept = [path for path in daemon.home.root.rglob("*") if path.is_file() and path.suffix != ".toml"]
    assert "hunter2" not in daemon.log + status and not any(b"hunter2" in path.read_bytes() for path in kept)


def test_a_process_that_blocks_for_ever_is_killed_and_replaced(folder):
    settings = NO_PAGES + QUICK_TO_JUDGE + usb_station("pen", folder / "camera")
    with cow_camera(folder / "camera"), Daemon(folder / "home", settings) as daemon:
        daemon.wait_for_new_sighting("pen")
        hung = [daemon.pid_of(name) for name in ("station pen", "worker", "web")]
        for pid in hung:
            os.kill(pid, signal.SIGSTOP)
        daemon.wait(lambda: not any(map(psutil.pid_exists, hung)), "the hung processes to be killed")
        daemon.wait_for_new_sighting("pen")
        daemon.wait(lambda: ("crash", True) in daemon.outages("pen"))
    assert "station pen hung for 6 s, and was killed" in daemon.log


def test_a_broken_model_and_a_locked_database_delay_recognition_and_cost_no_capture(folder):
    from farmcam.recognition.model_file import SHIPPED_WEIGHTS

    settings = NO_PAGES + usb_station("pen", folder / "camera") + 'detector = "own.onnx"'
    daemon = Daemon(folder / "home", settings)
    model = daemon.home.root / "own.onnx"
    model.write_bytes((SHIPPED_WEIGHTS / "detector.onnx").read_bytes()[:5000])

    def recorded():
        return {row[0] for row in daemon.query("SELECT id FROM captures")}

    with cow_camera(folder / "camera"), daemon:
        daemon.wait(lambda: "own.onnx" in daemon.log and daemon.spool.depth() >= 2)
        assert not recorded()
        with closing(sqlite3.connect(daemon.home.database_file, timeout=60, isolation_level=None)) as other:
            other.execute("BEGIN IMMEDIATE")
            shutil.copy(SHIPPED_WEIGHTS / "detector.onnx", model)
            before = daemon.spool.depth()
            daemon.wait(lambda: daemon.spool.depth() >= before + 2, "capture to go on")
            delayed = {capture.id for capture in daemon.spool.waiting()}
        daemon.wait(lambda: delayed <= recorded(), "the queue to be worked off")
    assert daemon.spool.aside() == [] and daemon.sightings("pen") and daemon.outages("pen") == []


def test_killing_processes_at_random_loses_and_doubles_nothing(folder):
    tally = crash_repeatedly(folder / "home", kills=5, seed=1)
    assert tally["frames"] > 0 and tally["sightings"] > 0 and tally["cut short"] > 0


def test_a_full_disk_pauses_capture_with_an_alert_and_it_resumes_by_itself(folder):
    (folder / "home").mkdir()
    mount = f'mount -t tmpfs -o size=16m tmpfs {folder / "home"} && exec "$@"'
    on_a_small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    if not shutil.which("unshare") or subprocess.run([*on_a_small_disk, "true"], check=False).returncode:
        pytest.skip("cannot mount a tmpfs in a namespace: needs unshare and user namespaces")
    scenario = [sys.executable, "-m", "tests.daemon.full_disk", folder]
    subprocess.run([*on_a_small_disk, *scenario], cwd=Path(__file__).parents[2], check=True)
