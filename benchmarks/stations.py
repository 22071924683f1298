"""How many stations this PC carries, worked out from what one of each costs at its busiest.

The lane has a cow in the beams all the time, in the kit's picture sizes. The rail never rests, and keeps 4K
frames. Both are simulated and enlarged. Receiving the devices' streams is not counted.
"""

import os
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

import cv2
import numpy as np
from beam_to_row import EnlargedCamera

from farmcam.capture.devices import LaneDevices
from farmcam.capture.lane import LaneRun
from farmcam.capture.manifest import Manifest
from farmcam.capture.shift import Shift
from farmcam.capture.spool import Spool
from farmcam.home import Home
from farmcam.pictures import encode_jpeg
from farmcam.settings import parse_settings
from farmcam.sim.barn.barn import StagedBarn
from farmcam.sim.barn.chance import dice
from farmcam.sim.barn.feeding import Feeding
from farmcam.sim.barn.lane import Drover
from farmcam.sim.devices import SimBeams, Stage
from farmcam.sim.herd import make_herd
from farmcam.sim.rigs import render_rail
from farmcam.sim.scene import Conditions, Placement, Pose
from farmcam.sim.virtual_clock import VirtualClock
from farmcam.store.database import open_database
from farmcam.worker.worker import Worker

LANE = parse_settings('[stations.lane]\nkind = "lane"\ncamera.driver = "sim"\nbeams.driver = "sim"')
HERD = make_herd(3, 12)
RAIL_FRAMES, RAIL_FRAMES_PER_S, RAIL_STEP_M = 40, 30 / 40, 0.17 * 40 / 30
# The rest is for the pages, housekeeping and bursts.
USABLE_SHARE = 0.6


class EncodingCamera(EnlargedCamera):
    """Times what a station does with each pair, apart from the simulator's drawing."""

    scale, encoding_s, pairs = 2048 / 640, 0.0, 0

    def trigger(self):
        pair = super().trigger()
        bgr, depth_mm = pair.colour.bgr(), cv2.resize(pair.depth_mm, (640, 480))
        started_s = time.process_time()
        encode_jpeg(bgr), cv2.imencode(".png", depth_mm)
        self.encoding_s, self.pairs = self.encoding_s + time.process_time() - started_s, self.pairs + 1
        return pair


def queue_lane(home):
    """Returns the station's CPU seconds a frame."""
    walks, start = Drover(dice(0)).send(*HERD[:6]).lane(), datetime.now(UTC)
    clock, barn = VirtualClock(start), StagedBarn(seed=3, walks=walks, meals=Feeding([], 1), width_px=640)
    shift, stage = Shift(home, "lane", clock), Stage(barn, clock, start.timestamp())
    clock.set_alarm(walks.ends_s, shift.close)
    camera = EncodingCamera(stage)
    LaneRun(shift, LANE.stations["lane"], LaneDevices(camera, SimBeams(stage))).run()
    return camera.encoding_s / camera.pairs


def queue_rail(home):
    """The camera's own JPEGs are kept as they are."""
    row = [Placement(cow, 0.95 * at - 1, 0, 90, Pose(head_down=0.6)) for at, cow in enumerate(HERD)]
    grain = np.random.default_rng(0).integers(0, 8, (2160, 3840, 3), np.uint8)
    manifest = Manifest(station="rail", kind="rail", view="back", started_at=datetime.now(UTC))
    with Spool(home).begin(manifest) as writer:
        for index in range(RAIL_FRAMES):
            picture = render_rail(row, RAIL_STEP_M * index, Conditions.of_day(3, 0), (640, 360))
            jpeg = encode_jpeg(cv2.add(cv2.resize(picture.bgr, (3840, 2160)), grain))
            writer.add(jpeg, index / RAIL_FRAMES_PER_S, rail_position_m=RAIL_STEP_M * index)
    return 0.0


def main():
    cores = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as folder, open_database(Home(Path(folder))) as database:
        worker = Worker(database)
        worker.recogniser.models.detector(), worker.recogniser.galleries()
        for name, queue, frames_per_s in (
            ("lane", queue_lane, LANE.stations["lane"].frames_per_s),
            ("rail", queue_rail, RAIL_FRAMES_PER_S),
        ):
            station_share = queue(database.home) * frames_per_s
            watched_s = sum(len(one.frames()) for one in Spool(database.home).waiting()) / frames_per_s
            wall_s, cpu_s = time.perf_counter(), time.process_time()
            while worker.step():
                pass
            busy, cpu = (time.perf_counter() - wall_s) / watched_s, (time.process_time() - cpu_s) / watched_s
            most = USABLE_SHARE * min(cores / (cpu + station_share), 1 / busy)
            print(
                f"{name}: the worker takes {cpu:.1%} of a core and is busy {busy:.1%} of the time; encoding "
                f"takes {station_share:.1%}. {int(most)} would use {USABLE_SHARE:.0%} of {cores} cores"
            )


if __name__ == "__main__":
    main()
