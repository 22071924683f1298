"""Simulated passages through the real lane station, queue and worker: how many are missed or doubled?

The milking has cows who stop, walk nose to tail, queue and turn back, and people and birds. The station runs
on a virtual clock. With --queue-minutes the cows instead stand in the beams in turn, for that long in all.
"""

import argparse
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice
from pathlib import Path

from farmcam import open_farm
from farmcam.capture.devices import LaneDevices
from farmcam.capture.lane import LaneRun
from farmcam.capture.shift import Shift
from farmcam.demo.scoring import Logged, mark_lane
from farmcam.settings import load_settings
from farmcam.sim.barn.barn import StagedBarn
from farmcam.sim.barn.chance import dice
from farmcam.sim.barn.feeding import Feeding
from farmcam.sim.barn.lane import Drover, Intruder, milking
from farmcam.sim.devices import SimBeams, SimDepthCamera, Stage
from farmcam.sim.herd import make_herd
from farmcam.sim.virtual_clock import VirtualClock

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.daemon.rig import NO_PAGES, SIM_LANE, Daemon

HERD_SIZE = 60


def capture(home, barn, start):
    clock = VirtualClock(start)
    shift, stage = Shift(home, "lane", clock), Stage(barn, clock, start.timestamp())
    clock.set_alarm(barn.walks.ends_s, shift.close)
    LaneRun(
        shift, load_settings(home).station("lane"), LaneDevices(SimDepthCamera(stage), SimBeams(stage))
    ).run()
    return shift.report.faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cows", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--queue-minutes", type=float)
    options = parser.parse_args()
    herd = make_herd(options.seed, HERD_SIZE)
    order = list(islice(cycle(herd), options.cows))
    if options.queue_minutes:
        stop_s = 60 * options.queue_minutes / len(order)
        lane = Drover(dice(options.seed)).send(*order, stop_s=stop_s).lane()
    else:
        lane = milking(options.seed, order)
    barn = StagedBarn(seed=options.seed, walks=lane, meals=Feeding([], 1))
    start = datetime.now(UTC) - timedelta(seconds=lane.ends_s)

    with tempfile.TemporaryDirectory() as folder:
        daemon = Daemon(Path(folder, "home"), NO_PAGES + SIM_LANE)  # No window: it only works off the queue.
        faults = capture(daemon.home, barn, start)
        captures = daemon.spool.waiting()
        spooled_mb = sum(each.size_bytes() for each in captures) / 1e6
        with daemon:
            daemon.wait(lambda: not daemon.spool.depth(), "the worker", timeout_s=3600)
        with open_farm(daemon.home.root) as farm:
            spans = [(row.started_at - start, row.ended_at - start) for row in farm.sightings()]
    marked = mark_lane(
        lane, [Logged(first.total_seconds(), last.total_seconds(), None) for first, last in spans]
    )
    tally, intruders = marked.tally(herd), sum(isinstance(walk.who, Intruder) for walk in lane.walks)
    print(
        f"{tally.appearances} passages, and {intruders} people and birds, in {lane.ends_s / 60:.0f} minutes"
    )
    print(f"{len(captures)} captures, {spooled_mb:.0f} MB, {len(faults)} faults standing at the end")
    print(f"{len(spans)} sightings, {len(marked.phantoms)} of them of no cow")
    print(f"{tally.missed} passages missed, {tally.doubled} doubled")


if __name__ == "__main__":
    main()
