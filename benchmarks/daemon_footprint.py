"""The daemon's memory with both simulated stations and the pages, and its CPU between windows."""

import argparse
import statistics
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.daemon.rig import ALWAYS, ANY_PORT, SIM_LANE, SIM_RAIL, Daemon


def cpu_s(daemon: Daemon) -> float:
    """Including that of the children that have ended."""
    return daemon.total(lambda process: sum(process.cpu_times()[:4]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--busy-s", type=float, default=60, help="600 takes in one run of retention")
    parser.add_argument("--idle-s", type=float, default=30, help="600 takes in one run of retention")
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Daemon(Path(folder) / "home", ANY_PORT + SIM_RAIL + ALWAYS + SIM_LANE + ALWAYS) as daemon,
    ):
        daemon.wait(lambda: daemon.sightings("rail") and daemon.sightings("lane"), "sightings")
        pages = daemon.wait(lambda: (file := daemon.home.state / "web-url").exists() and file.read_text())
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(pages).close()
        readings, until_s = [], time.monotonic() + arguments.busy_s
        while time.monotonic() < until_s:
            readings.append(daemon.pss_mb())
            time.sleep(0.25)
        print(f"windows open: PSS {statistics.median(readings):.0f} MB median, {max(readings):.0f} peak")
        names = {child.pid: name for name, child in daemon.pulse.processes.items()}
        for process in daemon.processes():
            print(
                f"  {names.get(process.pid, 'supervisor'):14} {process.memory_full_info().pss / 1e6:4.0f} MB"
            )

        daemon.reload(ANY_PORT + SIM_RAIL + SIM_LANE)
        daemon.wait(lambda: not (daemon.pid_of("station rail") or daemon.pid_of("station lane")), "the close")
        time.sleep(10)  # The worker and the pages start again after a reload.
        before_s = cpu_s(daemon)
        time.sleep(arguments.idle_s)
        share = (cpu_s(daemon) - before_s) / arguments.idle_s
        print(f"between windows: {share:.2%} of a core, PSS {daemon.pss_mb():.0f} MB")


if __name__ == "__main__":
    main()
