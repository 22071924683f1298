"""`farmcam run`, from start to stop."""

import json
import os
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
import pytest

from farmcam.clock import trust
from farmcam.sim.emulators import namespace
from tests.daemon.rig import ALWAYS, ANY_PORT, NO_PAGES, SIM_LANE, SIM_RAIL, Daemon, cow_camera, usb_station


def packets_attempted(pid):
    """What the kernel sent, or found no route for, in that process's network namespace."""
    names, values = (line.split() for line in Path(f"/proc/{pid}/net/snmp").read_text().splitlines()[:2])
    counts = dict(zip(names, values, strict=True))
    with suppress(FileNotFoundError):
        counts |= dict(line.split() for line in Path(f"/proc/{pid}/net/snmp6").read_text().splitlines())
    return sum(int(counts.get(key, 0)) for key in ("OutRequests", "OutNoRoutes", "Ip6OutNoRoutes"))


def test_both_simulated_stations_log_sightings_in_real_time_as_a_good_service(folder, farmcam):
    if reason := namespace.why_unavailable():
        pytest.skip(reason)
    settings = ANY_PORT + SIM_RAIL + ALWAYS + SIM_LANE + ALWAYS
    environment = {**os.environ, "NOTIFY_SOCKET": str(folder / "notify"), "WATCHDOG_USEC": "4000000"}
    daemon = Daemon(folder / "home", settings, prefix=namespace.isolated([]), env=environment)
    heard = []

    def hear():
        with suppress(BlockingIOError):
            while True:
                heard.append(systemd.recv(4096).decode())

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as systemd:
        systemd.bind(environment["NOTIFY_SOCKET"])
        with daemon:
            daemon.wait(
                lambda: hear() or (daemon.sightings("rail") and daemon.sightings("lane")), "sightings"
            )
            pages = daemon.wait(lambda: (file := daemon.home.state / "web-url").exists() and file.read_text())
            assert daemon.pss_mb() < 1000
            for name in ("station rail", "station lane", "web"):
                loaded = Path(f"/proc/{daemon.pid_of(name)}/maps").read_text()
                assert "openvino" not in loaded and "/scipy/" not in loaded, name
            assert "/numpy/" not in Path(f"/proc/{daemon.process.pid}/maps").read_text()

            assert packets_attempted(daemon.process.pid) == 0
            visit = f"import socket; socket.create_connection(('127.0.0.1', {pages.rpartition(':')[2]}))"
            subprocess.run([*namespace.entering(daemon.process.pid), sys.executable, "-c", visit], check=True)
            assert packets_attempted(daemon.process.pid) > 0, "the counters would have shown a connection"

            second = farmcam("run", "--home", daemon.home.root, check=False)
            assert second.returncode == 1 and "already running" in second.stderr
            children = daemon.processes()[1:]
            hear()
        hear()

    assert heard[0] == "READY=1" and "STOPPING=1" in heard and heard.count("WATCHDOG=1") >= 2
    assert "STATUS=watching rail, lane" in heard
    assert not any(psutil.pid_exists(child.pid) for child in children)
    assert daemon.spool.in_progress() == [] and daemon.query("SELECT cause FROM outages") == []
    lines = farmcam("sightings", "--json", "--home", daemon.home.root).stdout.splitlines()
    ages = [datetime.now(UTC) - datetime.fromisoformat(json.loads(line)["started_at"]) for line in lines]
    assert ages and all(timedelta(0) < age < timedelta(minutes=3) for age in ages)


def test_a_window_over_midnight_survives_a_restart_and_settings_reload(folder):
    now = datetime.now(UTC)
    # It opened an hour ago and closes two hours before it opens again, so it mostly runs over midnight.
    window = f'windows = ["{now - timedelta(hours=1):%H:%M}-{now - timedelta(hours=3):%H:%M}"]'
    old, new = (NO_PAGES + usb_station(name, folder / "camera", window) for name in ("old", "new"))
    with cow_camera(folder / "camera"), Daemon(folder / "home", old) as daemon:
        daemon.wait(lambda: daemon.is_capturing("old"))
        daemon.kill()
        daemon.start()
        daemon.wait(lambda: daemon.outages("old") == [("daemon", True)] and daemon.is_capturing("old"))
        assert daemon.query("SELECT station, ended_at FROM window_runs") == [("old", None)]

        station = daemon.pid_of("station old")
        daemon.reload(old.replace("segment_s", "segmnt_s"))
        (problem,) = daemon.wait(lambda: daemon.pulse.problems)
        assert "stations.old.segmnt_s: unknown key" in problem
        daemon.wait_for_new_sighting("old")
        assert daemon.pid_of("station old") == station

        daemon.reload(new)
        daemon.wait_for_new_sighting("new")
        assert list(daemon.pulse.stations) == ["new"] and not daemon.pulse.problems
        assert daemon.sightings("old"), "a renamed station keeps its history"
    assert daemon.query("SELECT station FROM window_runs WHERE ended_at IS NULL") == []


def test_capture_opens_a_window_now_and_a_wrong_clock_flags_its_rows(folder, farmcam):
    daemon = Daemon(folder / "home", NO_PAGES + usb_station("pen", folder / "camera", windows=""))
    trust(daemon.home, datetime.now(UTC) + timedelta(days=2000))
    with cow_camera(folder / "camera"), daemon:
        daemon.wait(lambda: daemon.pid_of("worker"))
        assert daemon.pid_of("station pen") is None
        farmcam("capture", "pen", "--minutes", 5, "--home", daemon.home.root)
        daemon.wait_for_new_sighting("pen")
        farmcam("capture", "pen", "--minutes", 0.001, "--home", daemon.home.root)
        daemon.wait(lambda: daemon.pid_of("station pen") is None, "the station to close")
        if not Path("/run/systemd/timesync/synchronized").exists():
            assert daemon.query("SELECT DISTINCT clock_suspect FROM captures") == [(1,)]
            assert "the clock jumped" in farmcam("status", "--home", daemon.home.root, check=False).stdout
    assert daemon.outages("pen") == []


def test_capture_with_no_daemon_runs_the_station_itself_and_no_other(folder, farmcam):
    farm = Daemon(folder / "home", NO_PAGES + SIM_RAIL + ALWAYS + usb_station("pen", folder / "camera", ""))
    with cow_camera(folder / "camera"):
        farmcam("capture", "pen", "--minutes", 0.08, "--home", farm.home.root)
    assert farm.sightings("pen") and farm.spool.depth() == 0
    assert farm.query("SELECT station, ended_at IS NOT NULL FROM window_runs") == [("pen", 1)]


def test_init_switches_nothing_on_and_overwrites_nothing(folder, farmcam):
    home = folder / "home"
    assert "not a time zone" in farmcam("init", "--home", home, "--timezone", "Mars", check=False).stderr
    assert not home.exists()
    farmcam("init", "--home", home, "--timezone", "Europe/Dublin")
    values = json.loads(farmcam("settings", "--json", "--home", home).stdout)
    assert values["timezone"] == "Europe/Dublin" and not any(key.startswith("stations") for key in values)
    (home / "farmcam.toml").write_text("# mine")
    farmcam("init", "--home", home)
    assert (home / "farmcam.toml").read_text() == "# mine"

    with closing(sqlite3.connect(home / "farmcam.db")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    refused = farmcam("run", "--home", home, check=False, timeout=90)
    assert refused.returncode == 1 and "newer farmcam" in refused.stderr


@pytest.mark.parametrize(
    ("arguments", "settings", "words"),
    [
        (["run"], None, "farmcam.toml: no such file; pass --home, or run `farmcam init`"),
        (["run"], 'timezone = "Mars"', "timezone: 'Mars' is not a time zone"),
        (["pause", "rial"], SIM_RAIL, "no station 'rial'; the stations are rail"),
        (["capture", "rail", "--minutes", "nan"], SIM_RAIL, "--minutes must be above 0"),
    ],
)
def test_a_mistake_gets_one_line(folder, farmcam, arguments, settings, words):
    Daemon(folder, settings)
    result = farmcam(*arguments, "--home", folder, check=False, timeout=60)
    assert result.returncode == 1 and words in result.stderr and result.stderr.count("\n") == 1
