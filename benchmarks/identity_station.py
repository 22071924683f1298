"""One of the papers' identity detectors as a rail station's model: from queued frames to tagged rows.

    python benchmarks/identity_station.py MODEL.onnx

MODEL is exported from a rail run of papers.py. Each pass is on another day, with the cows in a new order.
"""

import argparse
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import sqlalchemy as sa

from farmcam.capture.manifest import Manifest
from farmcam.capture.spool import Spool
from farmcam.home import Home
from farmcam.pictures import encode_jpeg
from farmcam.sim.herd import make_herd
from farmcam.sim.rigs import render_rail
from farmcam.sim.scene import Conditions, Placement, Pose
from farmcam.store.database import open_database
from farmcam.store.views import cow_sightings
from farmcam.worker.worker import Worker

STEP_M, SPACING_M = 0.17 * 40 / 30, 0.95


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("--cows", type=int, default=20)
    parser.add_argument("--days", type=int, nargs="+", default=[0, 7, 14])
    given = parser.parse_args()
    herd = make_herd(0, given.cows)
    with tempfile.TemporaryDirectory() as folder, open_database(Home(Path(folder))) as database:
        worker, model = Worker(database), str(given.model.resolve())
        for day in given.days:
            order = [herd[index] for index in np.random.default_rng(day).permutation(len(herd))]
            row = [Placement(cow, SPACING_M * at, 0, 90, Pose(head_down=0.6)) for at, cow in enumerate(order)]
            now = datetime.now(UTC)
            manifest = Manifest(station="rail", kind="rail", view="back", started_at=now, detector=model)
            with Spool(database.home).begin(manifest) as writer:
                for index, x_m in enumerate(np.arange(-0.5, SPACING_M * len(herd), STEP_M).tolist()):
                    picture = render_rail(row, x_m, Conditions.of_day(0, day), (480, 270))
                    writer.add(encode_jpeg(picture.bgr), index * 40 / 30, rail_position_m=x_m)
            while worker.step():
                pass
            logged = sa.select(cow_sightings.c.tag, cow_sightings.c.rail_position_m)
            with database.read() as connection:
                rows = connection.execute(logged.where(cow_sightings.c.capture_id == manifest.id)).all()
            right = sum(tag == order[min(round(x_m / SPACING_M), len(herd) - 1)].tag for tag, x_m in rows)
            wrong = sum(tag is not None for tag, _ in rows) - right
            print(
                f"Day {day}: {len(rows)} sightings of {len(herd)} cows; {right} named right, {wrong} wrongly"
            )


if __name__ == "__main__":
    main()
