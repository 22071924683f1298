"""A labelled set from the simulator: one herd, at one of the papers' stations, over some days."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import count, islice
from pathlib import Path
from typing import Literal

import numpy as np

from farmcam.pictures import Bgr
from farmcam.sim.herd import SimCow
from farmcam.sim.rigs import render_lane, render_rail
from farmcam.sim.scene import Conditions, Picture, Placement, Pose
from farmcam.training.datasets.labelled import Box, LabelledPicture

Station = Literal["rail", "lane"]

DAY_ZERO = date(2025, 1, 1)
# Both papers dropped overlapped and cut views by hand. Here they are regions to ignore.
_LEAST_VISIBLE_SHARE = 0.6
_RAIL_STEP_M = 0.17 * 40 / 30  # Every 40th frame at the rail's speed.
_FRAMES_A_PASSAGE = 4


def simulated_pictures(
    herd: Sequence[SimCow], station: Station, days: range, pictures: int, long_side: int, seed: int
) -> Iterator[tuple[LabelledPicture, Bgr]]:
    """`pictures` in all, shared between the days. Each rail pass or lane passage is one sequence."""
    for index, day in enumerate(days):
        rng, conditions = np.random.default_rng((seed, day, 40)), Conditions.of_day(seed, day)
        frames = (_rail_frames if station == "rail" else _lane_frames)(herd, conditions, long_side, rng)
        named_day = str(DAY_ZERO + timedelta(day))
        for number, (sequence, picture) in enumerate(islice(frames, len(range(index, pictures, len(days))))):
            clear = [truth for truth in picture.truths if truth.visible_share >= _LEAST_VISIBLE_SHARE]
            height, width = picture.bgr.shape[:2]
            labelled = LabelledPicture(
                Path(f"{named_day}_{station}_{number:06d}.jpg"),
                width,
                height,
                tuple(Box(truth.cow.tag, truth.xyxy) for truth in clear),
                tuple(truth.xyxy for truth in picture.truths if truth not in clear),
                named_day,
                f"{named_day}/{sequence}",
            )
            yield labelled, picture.bgr


def _pose(rng: np.random.Generator, walking: bool) -> Pose:
    head_down = rng.uniform(0.05, 0.45) if walking else rng.uniform(0.1, 0.9)
    return Pose(rng.random(), float(walking), head_down, rng.normal(0, 0.15), rng.normal(0, 0.25))


def _rail_frames(
    herd: Sequence[SimCow], conditions: Conditions, long_side: int, rng: np.random.Generator
) -> Iterator[tuple[int, Picture]]:
    """The cows stand in a new order at each pass, so that a cow cannot be known by her neighbours."""
    for rail_pass in count():
        places_m = np.cumsum(rng.uniform(0.8, 1.05, len(herd)))
        row = [
            Placement(herd[index], float(x_m), rng.normal(0, 0.06), rng.normal(90, 5), _pose(rng, False))
            for index, x_m in zip(rng.permutation(len(herd)), places_m, strict=True)
        ]
        for position_m in np.arange(places_m[0] - rng.uniform(0.2, 0.5), places_m[-1] + 0.5, _RAIL_STEP_M):
            yield rail_pass, render_rail(row, float(position_m), conditions, (long_side, long_side * 9 // 16))


def _lane_frames(
    herd: Sequence[SimCow], conditions: Conditions, long_side: int, rng: np.random.Generator
) -> Iterator[tuple[int, Picture]]:
    """Every cow leaves the parlour the same way, so the camera sees one flank."""
    queue = (herd[index] for _ in count() for index in rng.permutation(len(herd)))
    for passage, cow in enumerate(queue):
        y_m, heading_deg = rng.normal(0, 0.08), rng.normal(0, 3)
        for x_m in np.sort(rng.uniform(-1.0, 0.7, _FRAMES_A_PASSAGE)):
            walker = Placement(cow, float(x_m), y_m, heading_deg, _pose(rng, True))
            yield passage, render_lane([walker], conditions, (long_side, long_side * 3 // 4))
