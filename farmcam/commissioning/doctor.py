"""Checks the machine, the models and every station. One failure never hides the next."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import numpy as np

from farmcam.capture.health import read_health
from farmcam.capture.locks import station_lock
from farmcam.clock import doubt
from farmcam.commissioning.device_checks import check_devices
from farmcam.commissioning.findings import Finding
from farmcam.daemon.disk_guard import DiskGuard
from farmcam.errors import FarmcamError
from farmcam.hardware.gige import SOCKET_BUFFER_BYTES
from farmcam.hardware.settings import HeliosSettings
from farmcam.home import Home
from farmcam.recognition.detector import Detector
from farmcam.recognition.embedder import Embedder
from farmcam.recognition.farm_models import models_in_use
from farmcam.settings import Settings, load_settings
from farmcam.store.database import open_database

_RECEIVE_BUFFER_CEILING = Path("/proc/sys/net/core/rmem_max")
# About one day of a rail station's frames.
_ROOMY_BYTES = 20e9


def examine(home: Home, pictures: Path, only: Sequence[str] = ()) -> Iterator[Finding]:
    """`only` names the stations to check; with none, all that are switched on."""
    if not home.root.is_dir():
        yield Finding("home", "failed", f"{home.root} does not exist", "pass --home, or run `farmcam init`")
        return
    try:
        settings = load_settings(home)
    except FarmcamError as error:
        settings, only = Settings(), ()
        yield Finding.failure("settings", error, "mend that key")
    else:
        for name in only:
            settings.station(name)
        yield _settings(home, settings)
    names = list(only) or [name for name, station in settings.stations.items() if station.enabled]
    checks: list[tuple[str, Callable[[], Iterator[Finding]], str]] = [
        ("clock", partial(_clock, home, settings), "set the clock"),
        ("disk", partial(_disk, home, settings), "make the home writable by this user"),
        ("database", partial(_database, home), "check that this user can write to it"),
        ("models", partial(_models, home, settings, names), "install farmcam again"),
        ("network", partial(_network, settings, names), "check net.core.rmem_max by hand"),
        ("daemon", partial(_daemon, home, settings), "check that this user can read the home"),
        *(
            (
                name,
                partial(_station, home, settings, name, pictures),
                "check that this user can write the home",
            )
            for name in names
        ),
    ]
    for check, run, fix in checks:
        try:
            yield from run()
        except (FarmcamError, OSError) as error:
            yield Finding.failure(check, error, fix)


def _settings(home: Home, settings: Settings) -> Finding:
    if names := [name for name, station in settings.stations.items() if station.enabled]:
        return Finding("settings", "ok", f"stations: {', '.join(names)}")
    return Finding("settings", "warning", "no station is switched on", f"add one to {home.settings_file}")


def _clock(home: Home, settings: Settings) -> Iterator[Finding]:
    now = datetime.now(UTC)
    if reason := doubt(home, now):
        yield Finding.failure("clock", reason, "set it, or if it is right run `farmcam clock accept`")
    else:
        yield Finding("clock", "ok", f"{now.astimezone(settings.zone):%Y-%m-%d %H:%M} in {settings.timezone}")


def _disk(home: Home, settings: Settings) -> Iterator[Finding]:
    with tempfile.TemporaryFile(dir=home.root):
        free = shutil.disk_usage(home.root).free
    detail = f"{free / 1e9:.1f} GB free at {home.root}"
    if home.queue.is_dir() and DiskGuard(home).check(settings.daemon.min_free_mb):
        yield Finding("disk", "failed", detail, "free some space: capture is paused until then")
    elif free < _ROOMY_BYTES:
        yield Finding(
            "disk", "warning", detail, "frames will be deleted early: free space, or fit a larger disk"
        )
    else:
        yield Finding("disk", "ok", detail)


def _database(home: Home) -> Iterator[Finding]:
    database = open_database(home, create=False)
    database.close()
    yield Finding("database", "ok", f"{database.name} opens")


def _models(home: Home, settings: Settings, names: Sequence[str]) -> Iterator[Finding]:
    blank = np.zeros((96, 160, 3), np.uint8)
    in_use = models_in_use(home)
    own = {home.root / file for name in names if (file := settings.stations[name].detector)}
    for path in (in_use.detector, *sorted(own)):
        try:
            Detector(path).detect(blank)
            yield Finding("models", "ok", f"{path or 'the shipped detector'} runs")
        except FarmcamError as error:
            yield Finding.failure("models", error, "put the file back" if path else "install farmcam again")
    Embedder(in_use.embedder).embed([blank], "back")
    yield Finding("models", "ok", f"{in_use.embedder or 'the shipped coat model'} runs")


def _network(settings: Settings, names: Sequence[str]) -> Iterator[Finding]:
    has_gige = any(isinstance(settings.stations[name].camera, HeliosSettings) for name in names)
    if not (has_gige and _RECEIVE_BUFFER_CEILING.exists()):  # A network namespace may hide it.
        return
    ceiling = int(_RECEIVE_BUFFER_CEILING.read_text())
    detail = f"receive buffers may be {ceiling // 1024} KiB"
    if ceiling < SOCKET_BUFFER_BYTES:
        fix = "GigE frames need more: run `farmcam service install`, which raises net.core.rmem_max"
        yield Finding("network", "warning", detail, fix)
    else:
        yield Finding("network", "ok", detail)


def _daemon(home: Home, settings: Settings) -> Iterator[Finding]:
    health = read_health(home, settings)
    state = "running" if health.daemon_is_up else "not running"
    yield Finding("daemon", "ok", f"{state}; {health.captures_waiting} captures wait")
    for problem in health.problems:
        if not (health.clock_doubt and problem.startswith(health.clock_doubt)):
            yield Finding.failure("daemon", problem, "see `journalctl -u farmcam`")
    if health.captures_aside:
        yield Finding(
            "daemon", "warning", f"{health.captures_aside} captures are set aside", "see `farmcam queue`"
        )


def _station(home: Home, settings: Settings, name: str, pictures: Path) -> Iterator[Finding]:
    health = next(each for each in read_health(home, settings).stations if each.name == name)
    if health.pause:
        fix = f"once it is safe, run `farmcam resume {name}`"
        yield Finding(name, "warning", f"paused: {health.pause.reason.removesuffix(f'; {fix}')}", fix)
    if health.window:
        yield Finding(name, "ok", f"window open until {health.window.end.astimezone(settings.zone):%a %H:%M}")
    elif health.next_window:
        yield Finding(
            name, "ok", f"next window {health.next_window.start.astimezone(settings.zone):%a %H:%M}"
        )
    else:
        yield Finding(name, "warning", "has no window", f"give it windows, or run `farmcam capture {name}`")
    with ExitStack() as held:
        try:
            held.enter_context(station_lock(home, name))
        except FarmcamError:
            fix = f"to check its devices, run `farmcam pause {name}` first"
            yield Finding(
                name, "warning", "its devices are in use, so they were not checked", fix, health.picture
            )
            for fault in health.faults:
                yield Finding.failure(name, fault, fix)
            return
        yield from check_devices(home, name, settings.stations[name], pictures)
