"""A month of the real daemon in minutes, with a fault injected each day.

Every process runs under libfaketime (Debian: `apt install libfaketime`). Each day has one window with a rail,
a lane and a USB camera, all simulated; it runs for some real seconds, and the clock is then put forward to
its end, to the night's housekeeping and to the next window. It fails if memory, file handles, threads or
kept frames grow, or if the USB station's record has a gap that no outage explains.
"""

import argparse
import itertools
import json
import os
import signal
import sqlite3
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parents[1]))
from farmcam.capture.notes import any_pending
from farmcam.capture.pause import pause, resume
from farmcam.sim.emulators.pluggable import Fault
from tests.daemon.rig import ANY_PORT, SIM_LANE, SIM_RAIL, Daemon, cow_camera, usb_station

WINDOW = 'windows = ["06:00-06:05"]\n'
OPENS, CLOSES, NIGHT = timedelta(hours=6), timedelta(hours=6, minutes=5), timedelta(hours=27, minutes=30)
FRAMES_DAYS = 3
SETTINGS = (
    f"{ANY_PORT}[daemon]\nhung_after_s = 8\n[retention]\nframes_days = {FRAMES_DAYS}\nkeep_free_gb = 0\n"
)
STATIONS = ("rail", "lane", "pen")
LASTING = ("supervisor", "worker", "web")
# A silent camera is known to be so only after its timeout of 2 s, and a hung station after `hung_after_s`.
NOTICED_WITHIN, LONGEST_GAP = timedelta(seconds=12), timedelta(seconds=3)
# libfaketime 0.9.10 breaks the call that Python sleeps with, unless it may fake the monotonic clock too.
SLEEP_BY_SELECT = (
    "import select, time\ntime.sleep = lambda seconds: select.select([], [], [], seconds) and None\n"
)


class Reading(NamedTuple):
    memory_mb: float
    handles: int
    threads: int
    frames_mb: float
    home_mb: float


class Soak:
    def __init__(self, folder: Path) -> None:
        library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
        if library is None:
            sys.exit("the soak needs libfaketime: apt install libfaketime")
        self._offset_file, self._offset_s = folder / "faketime", 0
        (folder / "sitecustomize.py").write_text(SLEEP_BY_SELECT)
        environment = os.environ | {
            "LD_PRELOAD": str(library),
            "FAKETIME_TIMESTAMP_FILE": str(self._offset_file),
            "FAKETIME_CACHE_DURATION": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "NO_FAKE_STAT": "1",
            "PYTHONPATH": str(folder),
        }
        stations = SIM_RAIL + WINDOW + SIM_LANE + WINDOW + "max_extension_minutes = 0\n"
        stations += usb_station("pen", folder / "camera", WINDOW)
        self.camera = cow_camera(folder / "camera")
        self.daemon = Daemon(folder / "home", SETTINGS + stations, env=environment)
        self.watched: list[tuple[datetime, datetime]] = []
        """The parts of the windows that were lived through, and not jumped over."""

    def now(self) -> datetime:
        return datetime.now(UTC) + timedelta(seconds=self._offset_s)

    def jump_to(self, moment: datetime) -> None:
        self._offset_s = int((moment - datetime.now(UTC)).total_seconds()) + 1
        self._offset_file.with_suffix(".new").write_text(f"{self._offset_s:+}")
        self._offset_file.with_suffix(".new").replace(self._offset_file)

    def all_capturing(self) -> None:
        self.daemon.wait(lambda: all(map(self.daemon.is_capturing, STATIONS)), "the stations")

    def day(self, midnight: datetime, fault: Callable[[], None], window_s: float) -> Reading:
        daemon = self.daemon
        self.jump_to(midnight + OPENS)
        self.all_capturing()
        began = self.now()
        fault()
        self.all_capturing()
        time.sleep(window_s)
        self.watched.append((began, self.now()))
        self.jump_to(midnight + CLOSES)
        daemon.wait(lambda: not any(daemon.pid_of(f"station {name}") for name in STATIONS), "the close")
        daemon.wait(lambda: not daemon.spool.depth() and not any_pending(daemon.home), "the worker")
        self.jump_to(midnight + NIGHT)
        chores = daemon.home.state / "chores.json"

        def chores_are_done() -> bool:
            done = json.loads(chores.read_text()).values() if chores.exists() else ()
            return len(done) >= 3 and min(map(datetime.fromisoformat, done)) > midnight + timedelta(days=1)

        daemon.wait(lambda: chores_are_done() and len(daemon.processes()) == len(LASTING), "the housekeeping")
        return Reading(
            # Not PSS, which moves with whatever else on the machine shares the libraries.
            daemon.total(lambda process: process.memory_info().rss) / 1e6,
            daemon.total(lambda process: process.num_fds()),
            daemon.total(lambda process: process.num_threads()),
            megabytes_in(daemon.home.queue),
            megabytes_in(daemon.home.root),
        )

    def no_fault(self) -> None:
        pass

    def unplugged_camera(self) -> None:
        self.camera.unplug()
        time.sleep(4)
        self.camera.plug_in()

    def silent_camera(self) -> None:
        self.camera.fault = Fault.SILENT
        self.daemon.wait(lambda: self.daemon.faults("pen"))
        self.camera.fault = Fault.NONE

    def killed_stations(self) -> None:
        self._signal(signal.SIGKILL, *(f"station {name}" for name in STATIONS))

    def hung_station(self) -> None:
        self._signal(signal.SIGSTOP, "station pen")

    def locked_database(self) -> None:
        with closing(sqlite3.connect(self.daemon.home.database_file, 60, isolation_level=None)) as database:
            database.execute("BEGIN IMMEDIATE")
            time.sleep(3)

    def paused_station(self) -> None:
        pause(self.daemon.home, "pen")
        time.sleep(4)
        resume(self.daemon.home, "pen")

    def killed_worker(self) -> None:
        self._signal(signal.SIGKILL, "worker", "web")

    def power_cut(self) -> None:
        os.killpg(self.daemon.process.pid, signal.SIGKILL)
        self.daemon.kill()
        time.sleep(3)
        self.daemon.start()

    def _signal(self, number: int, *names: str) -> None:
        pids = {name: self.daemon.pid_of(name) for name in names}
        for pid in pids.values():
            os.kill(pid, number)
        self.daemon.wait(lambda: all(self.daemon.pid_of(name) != pid for name, pid in pids.items()))

    def gaps(self) -> tuple[int, list[tuple[datetime, datetime]]]:
        """How many gaps the USB station's record has, and those that no outage explains."""

        def spans(table: str) -> list[tuple[datetime, ...]]:
            rows = self.daemon.query(f"SELECT started_at, ended_at FROM {table} WHERE station = 'pen'")
            return sorted(tuple(datetime.fromisoformat(at).replace(tzinfo=UTC) for at in row) for row in rows)

        captures, outages, gaps = spans("captures"), spans("outages"), []
        for began, ended in self.watched:
            inside = [span for span in captures if began < span[1] and span[0] < ended]
            edges = itertools.pairwise([(began, began), *inside, (ended, ended)])
            gaps += [(one[1], other[0]) for one, other in edges if other[0] - one[1] > LONGEST_GAP]

        def is_explained(start: datetime, end: datetime) -> bool:
            during = [outage for outage in outages if outage[0] < end and start < outage[1]]
            return (
                bool(during) and during[0][0] - start < NOTICED_WITHIN and end - during[-1][1] < LONGEST_GAP
            )

        return len(gaps), [gap for gap in gaps if not is_explained(*gap)]


def megabytes_in(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def growth(readings: list[Reading]) -> list[str]:
    """The last third of the days against the middle third, by when the caches have filled."""
    third = len(readings) // 3
    earlier, later = (
        Reading(*map(statistics.median, zip(*part, strict=True)))
        for part in (readings[-2 * third : -third], readings[-third:])
    )
    allowed = {"memory_mb": 1.03 * earlier.memory_mb, "handles": earlier.handles, "threads": earlier.threads}
    for name in (*allowed, "frames_mb"):
        print(f"{name}: {getattr(earlier, name):.1f} in the middle third, then {getattr(later, name):.1f}")
    return [f"{name} grew" for name, most in allowed.items() if getattr(later, name) > most]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=30, help="3 or more")
    parser.add_argument("--window-s", type=float, default=3, help="real seconds of capture after each fault")
    arguments = parser.parse_args()
    first = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=1)
    with tempfile.TemporaryDirectory() as folder:
        soak = Soak(Path(folder))
        # A restart would hide a leak, so the lasting processes are killed only in the first days.
        daily = [soak.unplugged_camera, soak.killed_stations, soak.locked_database, soak.silent_camera]
        daily += [soak.paused_station, soak.no_fault, soak.hung_station]
        faults = itertools.chain([soak.power_cut, soak.killed_worker], itertools.cycle(daily))
        readings, failures = [], []
        soak.jump_to(first + OPENS)
        with soak.camera, soak.daemon as daemon:
            print("day fault             RSS MB handles threads frames MB home MB")
            for day, fault in zip(range(arguments.days), faults, strict=False):
                readings.append(now := soak.day(first + timedelta(days=day), fault, arguments.window_s))
                print(f"{day + 1:3} {fault.__name__:17}", "{:6.0f} {:7} {:7} {:9.1f} {:7.1f}".format(*now))
                sys.stdout.flush()
                if len({capture.folder.parent for capture in daemon.spool.kept()}) > FRAMES_DAYS + 1:
                    failures.append(f"day {day + 1}: frames were kept for more than {FRAMES_DAYS} days")
            failures += [*daemon.pulse.problems, *(capture.reason for capture in daemon.spool.aside())]
        count, unexplained = soak.gaps()
        failures += [*growth(readings), *(f"no outage explains {a} to {b}" for a, b in unexplained)]
        for table in ("window_runs", "captures", "sightings", "outages"):
            print(f"{table}: {daemon.query(f'SELECT count(*) FROM {table}')[0][0]}")
        print(f"gaps in the record: {count}, of which {len(unexplained)} unexplained")
        if daemon.query("PRAGMA integrity_check") != [("ok",)]:
            failures.append("the database is damaged")
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
