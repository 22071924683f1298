"""A real `farmcam run`, and ways to wait on what it does. The benchmarks use it too."""

import itertools
import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

import cv2
import psutil

from farmcam.capture.health import read_pulse
from farmcam.capture.spool import Spool
from farmcam.home import Home

ALWAYS = 'windows = ["00:00-24:00"]'
NO_PAGES = 'timezone = "UTC"\n[web]\nenabled = false\n'
ANY_PORT = 'timezone = "UTC"\n[web]\nport = 0\n'
SIM_RAIL = """
[stations.rail]
kind = "rail"
camera = { driver = "sim" }
rail = { driver = "sim", length_m = 3 }
head = { driver = "sim" }
every_nth_frame = 20
"""
SIM_LANE = """
[stations.lane]
kind = "lane"
camera = { driver = "sim" }
beams = { driver = "sim" }
"""


def usb_station(name, device, windows=ALWAYS):
    """A fixed station that publishes a capture a second."""
    camera = f'camera = {{ driver = "usb", device = "{device}", timeout_s = 2 }}'
    pace = "every_nth_frame = 3\nsegment_s = 1"
    return f'\n[stations.{name}]\nkind = "fixed"\nview = "back"\n{pace}\n{windows}\n{camera}\n'


@cache
def _feeding_cows():
    from farmcam.sim.barn.barn import EndlessBarn

    return EndlessBarn().rail_picture(40_000, 4).bgr


def cow_camera(device):
    """A USB camera, not yet plugged in, that sways a little over some feeding cows."""
    from farmcam.sim.emulators.mjpeg import MjpegEmulator

    jpegs = [cv2.imencode(".jpg", _feeding_cows()[:, left : left + 472])[1].tobytes() for left in range(7)]
    return MjpegEmulator(device, itertools.cycle(jpegs).__next__, fps=10)


class Daemon:
    def __init__(self, root, settings=None, *, prefix=(), command=None, **options):
        self.home = Home(Path(root))
        self.home.root.mkdir(parents=True, exist_ok=True)
        if settings is not None:
            self.home.settings_file.write_text(settings)
        self.spool = Spool(self.home)
        self.log_file = self.home.root.with_suffix(".log")
        self._command = [*prefix, *(command or [sys.executable, "-m", "farmcam", "run", "--home", root])]
        self._options = options
        self._groups = []
        self.process = None

    def start(self):
        with self.log_file.open("a") as log:
            self.process = subprocess.Popen(
                self._command, stdout=log, stderr=log, start_new_session=True, **self._options
            )
        self._groups.append(self.process.pid)
        return self

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log

    def kill(self):
        """The supervisor alone. Its children must find out for themselves."""
        self.process.kill()
        self.process.wait()

    def reload(self, settings):
        self.home.settings_file.write_text(settings)
        self.process.send_signal(signal.SIGHUP)

    def __enter__(self):
        return self.start()

    def __exit__(self, failure, *_):
        try:
            if failure is None and self.process.poll() is None:
                self.stop()
        finally:
            for group in self._groups:
                with suppress(ProcessLookupError):
                    os.killpg(group, signal.SIGKILL)
            self.process.wait()
        assert failure or "Traceback" not in self.log, self.log

    @property
    def log(self):
        return self.log_file.read_text()

    def wait(self, condition, what="the condition", timeout_s=90):
        deadline_s = time.monotonic() + timeout_s
        while not (result := condition()):
            assert self.process.poll() != 1, f"the daemon failed\n{self.log[-4000:]}"
            assert time.monotonic() < deadline_s, f"gave up waiting for {what}\n{self.log[-4000:]}"
            time.sleep(0.05)
        return result

    @property
    def pulse(self):
        pulse = read_pulse(self.home)
        return pulse if pulse and pulse.pid == self.process.pid else None

    def pid_of(self, name):
        child = (pulse := self.pulse) and pulse.processes.get(name)
        return child and child.pid

    def is_capturing(self, station):
        own = (pulse := self.pulse) and pulse.stations.get(station)
        return bool(own and own.ready and not own.outages)

    def faults(self, station):
        own = (pulse := self.pulse) and pulse.stations.get(station)
        return {outage.cause: outage.reason for outage in own.outages} if own else {}

    def query(self, sql, *parameters):
        """No rows until the daemon has made its tables."""
        try:
            with closing(sqlite3.connect(f"file:{self.home.database_file}?mode=rw", uri=True)) as database:
                return database.execute(sql, parameters).fetchall()
        except sqlite3.OperationalError as error:
            if not any(words in str(error) for words in ("no such table", "unable to open", "locked")):
                raise
            return []

    def sightings(self, station):
        return len(self.query("SELECT id FROM cow_sightings WHERE station = ?", station))

    def outages(self, station):
        """The cause of each recorded outage, and whether it has ended."""
        sql = "SELECT cause, ended_at IS NOT NULL FROM outages WHERE station = ? ORDER BY started_at"
        return self.query(sql, station)

    def wait_for_new_sighting(self, station):
        """One from a capture that had not begun when this was called."""
        captures = [*self.spool.in_progress(), *self.spool.waiting(), *self.spool.kept()]
        earlier = {capture.id for capture in captures}
        sql = "SELECT capture_id FROM sightings WHERE station = ?"
        self.wait(lambda: {row[0] for row in self.query(sql, station)} - earlier, f"a sighting at {station}")

    def processes(self):
        supervisor = psutil.Process(self.process.pid)
        return [supervisor, *supervisor.children(recursive=True)]

    def total(self, measure):
        """A measure summed over the daemon's processes."""
        total = 0
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                total += measure(process)
        return total

    def pss_mb(self):
        return self.total(lambda process: process.memory_full_info().pss) / 1e6
