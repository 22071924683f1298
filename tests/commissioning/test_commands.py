"""doctor, aim, jog and beams, on the settings that `farmcam sim serve` prints."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import pytest

from farmcam.capture.locks import station_lock
from farmcam.capture.pause import pause, paused
from farmcam.commissioning.by_hand import aim_head, jog_rail, watch_beams
from farmcam.commissioning.doctor import examine
from farmcam.errors import FarmcamError
from farmcam.hardware.contracts import Aim, SafetyStop
from farmcam.home import Home
from farmcam.sim.emulators.grbl import GrblEmulator
from farmcam.sim.emulators.heads import PelcoDEmulator, ViscaEmulator
from tests.hardware.support import until

COMMAND = [sys.executable, "-m", "farmcam"]


def rows(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture
def home(tmp_path):
    """A rail station whose devices are not plugged in, and a simulated lane."""
    (tmp_path / "farmcam.toml").write_text(f"""
        [stations.rail]
        kind = "rail"
        camera = {{ driver = "usb", device = "{tmp_path}/video0" }}
        rail = {{ driver = "grbl", port = "{tmp_path}/rail", length_m = 1, poll_s = 0.02, boot_s = 0.5 }}
        head = {{ driver = "visca", port = "{tmp_path}/head" }}
        [stations.lane]
        kind = "lane"
        camera = {{ driver = "sim" }}
        beams = {{ driver = "sim" }}
    """)
    return Home(tmp_path)


def test_a_rehearsal(farmcam, tmp_path):
    with subprocess.Popen([*COMMAND, "sim", "serve"], stdout=subprocess.PIPE, text=True) as server:
        try:
            settings = ""
            while "beams" not in settings:
                settings += (line := server.stdout.readline())
                assert line
            (tmp_path / "farmcam.toml").write_text(settings)
            findings = rows(farmcam("doctor", "--json", "--home", tmp_path))
            [levels] = rows(farmcam("beams", "parlour-lane", "--seconds", 0, "--json", "--home", tmp_path))
            aimed = farmcam("aim", "feed-rail", "--pan", -5, "--tilt", 85, "--json", "--home", tmp_path)
        finally:
            server.terminate()
    assert server.returncode == 0
    devices = {
        "feed-rail camera",
        "feed-rail rail",
        "feed-rail head",
        "parlour-lane camera",
        "parlour-lane beams",
    }
    assert {row["check"] for row in findings if row["ok"]} >= devices | {"clock", "disk", "models"}
    assert [cv2.imread(row["picture"]).shape[1] for row in findings if row["picture"]] == [480, 480]
    assert len(levels["broken"]) == 2
    assert rows(aimed) == [{"station": "feed-rail", "pan_deg": -5, "tilt_deg": 85}]


def test_doctor_gives_a_fix_for_each_failure_and_its_bundle_holds_no_secret(farmcam, home):
    (home.root / "broken.onnx").write_text("not a model")
    with home.settings_file.open("a") as settings:
        settings.write("""
            [stations.yard]
            kind = "fixed"
            enabled = false
            camera = { driver = "rtsp", url = "rtsp://admin:s3cret@127.0.0.1/s3cret-path?password=s3cret" }
            [stations.door]
            kind = "fixed"
            detector = "broken.onnx"
            camera = { driver = "file", path = "gone.mp4" }
        """)
    result = farmcam("doctor", "--json", "--bundle", "--home", home.root, check=False, cwd=home.root)
    failed = {row["check"]: row for row in rows(result) if not row["ok"]}
    assert result.returncode == 1
    assert set(failed) == {"models", "rail camera", "rail rail", "rail head", "door camera"}
    assert all(row["fix"] for row in failed.values()) and "/dev/serial/by-id" in failed["rail rail"]["fix"]
    assert [Path(row["picture"]).name for row in rows(result) if row["picture"]] == [
        "lane.jpg",
        "lane.depth.jpg",
    ]
    [bundle] = home.root.glob("farmcam-support-*.json")
    assert "s3cret" not in bundle.read_text()
    assert json.loads(bundle.read_text())["settings"]["stations.rail.rail.length_m"] == 1


def test_a_bundle_is_written_when_the_settings_are_refused(farmcam, tmp_path):
    (tmp_path / "farmcam.toml").write_text('timezone = "s3cret"\npassword = "s3cret"\n')
    result = farmcam("doctor", "--bundle", tmp_path / "help.json", "--home", tmp_path, check=False)
    assert result.returncode == 1
    bundle = (tmp_path / "help.json").read_text()
    assert "unknown key" in bundle and "s3cret" not in bundle


def test_each_says_to_pause_a_station_that_the_daemon_holds(home):
    with station_lock(home, "rail"), station_lock(home, "lane"):
        for attempt in (
            lambda: aim_head(home, "rail", 0, 90, None, None),
            lambda: next(jog_rail(home, "rail", [0.5], None)),
            lambda: next(watch_beams(home, "lane", 1)),
        ):
            with pytest.raises(FarmcamError, match="farmcam pause"):
                attempt()
        assert "farmcam pause rail" in list(examine(home, home.root, ["rail"]))[-1].fix


def test_aim_moves_the_head_alone_and_stores_presets(home):
    with (
        ViscaEmulator(home.root / "head", speed_deg_s=2000) as head,
        GrblEmulator(home.root / "rail") as rail,
    ):
        assert aim_head(home, "rail", -30, None, None, 4) == Aim(-30, 90)
        assert aim_head(home, "rail", 10, 45, None, None) == Aim(10, 45)
        assert aim_head(home, "rail", None, None, 4, None) == Aim(-30, 90)
        assert head.angles == (-30, 90) and not rail.heard


@pytest.mark.parametrize(
    ("attempt", "said"),
    [
        (lambda home: aim_head(home, "rail", 361, 0, None, None), "--pan"),
        (lambda home: aim_head(home, "rail", 0, float("nan"), None, None), "--tilt"),
        (lambda home: aim_head(home, "rail", 0, 0, 1, None), "not both"),
        (lambda home: aim_head(home, "rail", 0, 0, None, 33), "presets"),
        (lambda home: aim_head(home, "lane", 0, 0, None, None), "no pan-tilt head"),
        (lambda home: next(jog_rail(home, "rail", [0.5, 1.1], None)), "--to"),
        (lambda home: next(jog_rail(home, "rail", [0.5], 17)), "--speed"),
        (lambda home: next(watch_beams(home, "yard", 1)), "no station"),
    ],
)
def test_bad_requests_are_refused_before_any_device_is_opened(home, attempt, said):
    with pytest.raises(FarmcamError, match=said):
        attempt(home)


def test_jog_homes_first_and_stops_when_its_terminal_hangs_up(home):
    command = [*COMMAND, "jog", "rail", "--to", "0.002", "--to", "1", "--speed", "0.01", "--home", home.root]
    with GrblEmulator(home.root / "rail") as rail, subprocess.Popen(command, stdout=subprocess.PIPE) as jog:
        assert [jog.stdout.readline() for _ in range(2)] == [b"rail is at 0.000 m\n", b"rail is at 0.002 m\n"]
        until(lambda: rail.is_moving)
        jog.send_signal(signal.SIGHUP)
        assert jog.wait(30) != 0
        assert not rail.is_moving


def test_a_pause_stops_a_jog_and_a_safety_stop_pauses_the_station(home):
    with GrblEmulator(home.root / "rail") as rail:
        moves = jog_rail(home, "rail", [1], 0.01)
        next(moves)
        pause(home, "rail")
        with pytest.raises(FarmcamError, match="paused"):
            next(moves)
        assert not rail.is_moving
        rail.has_home_switch = False
        with pytest.raises(SafetyStop):
            next(jog_rail(home, "rail", [], None))
    assert paused(home, "rail").for_safety


def test_pausing_again_stops_the_jog_of_a_paused_station_and_keeps_the_reason(farmcam, home):
    pause(home, "rail", "it hit a limit", for_safety=True)
    command = [*COMMAND, "jog", "rail", "--to", "1", "--speed", "0.005", "--home", home.root]
    with GrblEmulator(home.root / "rail") as rail, subprocess.Popen(command, stdout=subprocess.PIPE) as jog:
        try:
            until(lambda: rail.state == "Jog")
            farmcam("pause", "rail", "--home", home.root)
            assert not rail.is_moving and jog.wait(30) == 1
        finally:
            jog.terminate()
    assert (paused(home, "rail").reason, paused(home, "rail").for_safety) == ("it hit a limit", True)


def test_aim_gives_its_angles_to_a_head_that_never_answers(farmcam, tmp_path):
    with PelcoDEmulator(tmp_path / "head", answers=False) as head:
        (tmp_path / "farmcam.toml").write_text(f"""
            [stations.rail]
            kind = "rail"
            camera = {{ driver = "sim" }}
            rail = {{ driver = "sim" }}
            head = {{ driver = "pelco-d", port = "{head.port}", pan_deg = 270, settle_s = 0 }}
        """)
        farmcam("aim", "rail", "--pan", 299.99, "--tilt", -10, "--home", tmp_path)
        until(lambda: bytes.fromhex("FF 01 00 4B 75 2F F0 FF 01 00 4D 88 B8 8E") in head.heard)
