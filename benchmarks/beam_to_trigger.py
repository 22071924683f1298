"""From a beam breaking to the camera's trigger command, in a real `farmcam run` whose worker is kept busy.

The beams are a pymodbus server on a pseudo-terminal, which has no line delay, and the cameras are Aravis's
fake ones. A beam breaks briefly, over and over, and each break must give exactly one capture.
"""

import argparse
import itertools
import os
import random
import sys
import tempfile
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import psutil

from farmcam.capture.manifest import Manifest
from farmcam.sim.barn.barn import EndlessBarn
from farmcam.sim.emulators import genicam, namespace
from farmcam.sim.emulators.gige import GigeEmulator, abcy16, bayer_rg8
from farmcam.sim.emulators.modbus import ModbusEmulator

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.daemon.rig import ALWAYS, NO_PAGES, Daemon

BARN = EndlessBarn(width_px=640)
BROKEN_S, CLEAR_S = 0.15, (0.3, 0.4)
BACKLOG_CAPTURES, BACKLOG_FRAMES = 4, 150
_frame_numbers = itertools.count()


@cache
def passage_pictures():
    """Drawn beforehand, so that the fake cameras leave the CPU to farmcam."""
    passage = BARN.passages(0, 60)[0]
    return [BARN.lane_picture(at_s) for at_s in np.linspace(passage.started_s, passage.ended_s, 7)]


@cache
def payloads(colour_size):
    if colour_size is None:
        return [abcy16(picture.depth_mm, BARN.calibration.depth) for picture in passage_pictures()]
    return [bayer_rg8(cv2.resize(picture.bgr, colour_size)) for picture in passage_pictures()]


@dataclass(frozen=True)
class Payload:
    colour_size: tuple[int, int] | None = None

    def __call__(self):
        """The last bytes count the frames, as a live sensor never sends one frame twice."""
        frames, number = payloads(self.colour_size), next(_frame_numbers)
        return frames[number % len(frames)][:-2] + (number % 65536).to_bytes(2)


def keep_worker_busy(daemon, jpeg):
    if len(daemon.spool.waiting("backlog")) < BACKLOG_CAPTURES:
        manifest = Manifest(station="backlog", kind="fixed", view="back", started_at=datetime.now(UTC))
        with daemon.spool.begin(manifest) as capture:
            for number in range(BACKLOG_FRAMES):
                capture.add(jpeg, number)


def measure(folder, breaks, colour_size):
    levels, draw = [False, False], random.Random(0)
    feed_fence = cv2.imencode(".jpg", EndlessBarn(width_px=1280).rail_picture(40_000, 4).bgr)[1].tobytes()
    addresses = f'depth_address = "{namespace.DEPTH_ADDRESS}", colour_address = "{namespace.COLOUR_ADDRESS}"'
    settings = f"""{NO_PAGES}[stations.lane]
        kind = "lane"
        {ALWAYS}
        debounce_s = 0.1
        camera = {{ driver = "helios", {addresses}, packet_size = 9000 }}
        beams = {{ driver = "modbus", port = "{folder}/beams" }}
    """
    with (
        GigeEmulator(namespace.DEPTH_ADDRESS, genicam.helios(BARN.lane_size), Payload()),
        GigeEmulator(namespace.COLOUR_ADDRESS, genicam.triton(colour_size), Payload(colour_size)),
        ModbusEmulator(folder / "beams", lambda: levels),
        Daemon(folder / "home", settings) as daemon,
    ):
        daemon.wait(
            lambda: (pulse := daemon.pulse) and "lane" in pulse.stations and pulse.stations["lane"].ready
        )
        for _ in range(BACKLOG_CAPTURES):
            keep_worker_busy(daemon, feed_fence)
        daemon.wait(lambda: daemon.sightings("backlog"), "the worker to start")
        worker = psutil.Process(daemon.pid_of("worker"))
        worker.cpu_percent()
        broken_at = []
        for number in range(breaks):
            broken_at.append(time.time())
            levels[number % 2] = True
            time.sleep(BROKEN_S)
            levels[number % 2] = False
            time.sleep(draw.uniform(*CLEAR_S))
            keep_worker_busy(daemon, feed_fence)
        worker_load = worker.cpu_percent()
    captures = [
        capture.manifest for capture in (*daemon.spool.waiting(), *daemon.spool.kept(), *daemon.spool.aside())
    ]
    # A capture starts at its first trigger command.
    return (
        broken_at,
        [each.started_at.timestamp() for each in captures if each.station == "lane"],
        worker_load,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--breaks", type=int, default=300)
    parser.add_argument("--colour-width", type=int, default=2048, help="the kit's Triton is 2048")
    options = parser.parse_args()
    if not namespace.is_ours():
        command = namespace.isolated([sys.executable, *sys.argv])
        os.execvp(command[0], command)
    colour_size = (options.colour_width, options.colour_width * 3 // 4)
    with tempfile.TemporaryDirectory() as folder:
        broken_at, triggered_at, worker_load = measure(Path(folder), options.breaks, colour_size)
    triggered_at = np.sort(triggered_at)
    belongs_to = np.searchsorted(broken_at, triggered_at, side="right") - 1
    caught, firsts, counts = np.unique(belongs_to, return_index=True, return_counts=True)
    delays_ms = 1000 * (triggered_at[firsts] - np.array(broken_at)[caught])
    print(f"{options.breaks} breaks: {options.breaks - len(caught)} missed, {(counts > 1).sum()} doubled")
    median, p95, p99, worst = np.percentile(delays_ms, (50, 95, 99, 100))
    print(f"beam to trigger command: median {median:.1f} ms, p95 {p95:.1f}, p99 {p99:.1f}, worst {worst:.1f}")
    print(f"the worker used {worker_load:.0f}% of a core; colour {colour_size}, depth {BARN.lane_size}")


if __name__ == "__main__":
    main()
