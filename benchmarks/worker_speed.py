"""Frames a second from the queue to committed rows: simulated rail passes, with 150 cows enrolled.

The time includes reading and decoding each JPEG, and writing rows and photos. Rendering is not timed.
"""

import argparse
import statistics
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import sqlalchemy as sa

from farmcam.capture.manifest import Manifest
from farmcam.capture.spool import Spool
from farmcam.home import Home
from farmcam.pictures import encode_jpeg
from farmcam.sim.herd import make_herd
from farmcam.sim.rigs import render_crop, render_rail
from farmcam.sim.scene import Conditions, Placement, Pose
from farmcam.store.database import open_database
from farmcam.store.schema import sightings
from farmcam.worker.enrol import enrol_crops
from farmcam.worker.recogniser import Models
from farmcam.worker.worker import Worker

STEP_M = 0.17 * 40 / 30
SPACING_M = 1.15


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cows", type=int, default=150)
    parser.add_argument("--frames", type=int, default=132, help="in a pass; 132 cover a 30 m rail")
    parser.add_argument("--width", type=int, default=640, help="of a frame, in pixels")
    parser.add_argument("--passes", type=int, default=7)
    arguments = parser.parse_args()

    herd, size = make_herd(11, arguments.cows), (arguments.width, arguments.width * 9 // 16)
    feeding = [Placement(cow, SPACING_M * i - 2, 0, 90, Pose(head_down=0.6)) for i, cow in enumerate(herd)]
    jpegs, cows_a_frame = [], []
    for index in range(arguments.frames):
        picture = render_rail(feeding, STEP_M * index, Conditions.of_day(11, 1), size)
        jpegs.append(encode_jpeg(picture.bgr))
        cows_a_frame.append(sum(truth.visible_share > 0.2 for truth in picture.truths))

    with tempfile.TemporaryDirectory() as folder, open_database(Home(Path(folder))) as database:
        models, spool, rates = Models(database.home), Spool(database.home), []
        for cow in herd:
            crops = [render_crop(cow, "back", Conditions.of_day(11, 0), seed) for seed in range(5)]
            enrol_crops(database, models.embedder(), cow.tag, crops, "back")
        worker = Worker(database, models)
        for _ in range(arguments.passes + 1):
            manifest = Manifest(station="rail", kind="rail", view="back", started_at=datetime.now(UTC))
            with spool.begin(manifest) as writer:
                for index, jpeg in enumerate(jpegs):
                    writer.add(jpeg, index * 40 / 30, rail_position_m=STEP_M * index)
            start_s = time.perf_counter()
            while worker.step():
                pass
            rates.append(len(jpegs) / (time.perf_counter() - start_s))
        with database.read() as connection:
            sure = connection.scalars(
                sa.select(sightings.c.guess_sure).where(sightings.c.capture_id == manifest.id)
            ).all()

    rates = rates[1:]  # The first pass loads the models.
    print(f"{size[0]}x{size[1]}, {np.mean(cows_a_frame):.1f} cows a frame, {len(herd)} enrolled")
    print(f"{len(sure)} sightings a pass, {sum(sure)} named")
    print(f"{statistics.median(rates):.0f} frames a second (median; {min(rates):.0f} to {max(rates):.0f})")


if __name__ == "__main__":
    main()
