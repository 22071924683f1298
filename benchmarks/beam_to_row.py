"""From the beams clearing to the passage's rows being committed, with a simulated rail running too.

The lane is the real station over the simulator, its pictures enlarged to the size of the kit's. The time
includes the debounce.
"""

import argparse
import sys
import tempfile
import threading
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))
from farmcam.capture.devices import LaneDevices
from farmcam.capture.lane import LaneRun
from farmcam.capture.shift import Shift
from farmcam.hardware.calibration import Lens, Orientation
from farmcam.hardware.contracts import BeamLevels, DepthFrame, Frame
from farmcam.settings import parse_settings
from farmcam.sim.barn.barn import EndlessBarn
from farmcam.sim.devices import SimBeams, SimDepthCamera, Stage
from tests.daemon.rig import ALWAYS, ANY_PORT, SIM_LANE, SIM_RAIL, Daemon


class EnlargedCamera(SimDepthCamera):
    scale = 1.0

    def trigger(self) -> DepthFrame:
        pair, scale = super().trigger(), self.scale
        small, lens = pair.colour, pair.calibration.colour.lens
        large = Lens(lens.fx * scale, lens.fy * scale, (lens.cx + 0.5) * scale, (lens.cy + 0.5) * scale)
        colour = Frame(lambda: cv2.resize(small.bgr(), None, fx=scale, fy=scale), small.number, small.at_s)
        return replace(pair, colour=colour, calibration=replace(pair.calibration, colour=Orientation(large)))


class NotedBeams(SimBeams):
    def open(self) -> None:
        super().open()
        self.cleared_at_s: list[float] = []
        self._was_broken = False

    def read(self, timeout_s: float) -> BeamLevels:
        levels = super().read(timeout_s)
        if self._was_broken and not any(levels.broken):
            self.cleared_at_s.append(levels.at_s)
        self._was_broken = any(levels.broken)
        return levels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--passages", type=int, default=20, help="about 7 s each")
    parser.add_argument("--colour-width", type=int, default=2048)
    arguments = parser.parse_args()
    stage = Stage(EndlessBarn(width_px=640))
    camera, beams = EnlargedCamera(stage), NotedBeams(stage)
    camera.scale = arguments.colour_width / 640
    cv2.setNumThreads(1)
    with (
        tempfile.TemporaryDirectory() as folder,
        Daemon(Path(folder) / "home", ANY_PORT + SIM_RAIL + ALWAYS) as daemon,
    ):
        daemon.wait(lambda: daemon.sightings("rail"), "the worker")
        shift = Shift(daemon.home, "lane")
        lane = LaneRun(shift, parse_settings(SIM_LANE).stations["lane"], LaneDevices(camera, beams))
        thread = threading.Thread(target=lane.run, daemon=True)
        thread.start()
        committed_at_s: dict[str, float] = {}
        while len(committed_at_s) < arguments.passages and thread.is_alive():
            for (capture_id,) in daemon.query(
                "SELECT DISTINCT capture_id FROM sightings WHERE station = 'lane'"
            ):
                committed_at_s.setdefault(capture_id, time.monotonic())
            time.sleep(0.02)
        shift.close()
        thread.join()
        daemon.wait(lambda: not daemon.spool.waiting("lane"))
        delays_s = []
        for capture_id, at_s in committed_at_s.items():
            capture = daemon.spool.find_kept(capture_id)
            last_frame = capture.manifest.time_of(capture.frames()[-1])
            # The last frame was triggered on a level read just before it, so the clearing may precede it.
            last_frame_s = (last_frame - shift.clock.at(0)).total_seconds()
            delays_s.append(at_s - min(beams.cleared_at_s, key=lambda clear_s: abs(clear_s - last_frame_s)))
    median, high, worst = np.percentile(delays_s, [50, 95, 100])
    print(
        f"beam clear to row committed, {len(delays_s)} passages at {arguments.colour_width} px: "
        f"median {median:.2f} s, 95th percentile {high:.2f} s, worst {worst:.2f} s"
    )


if __name__ == "__main__":
    main()
