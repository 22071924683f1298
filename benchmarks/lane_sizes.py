"""Height and length from depth, against the simulator's truth, through the worker and the shipped models."""

import argparse
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import cv2
import numpy as np
import sqlalchemy as sa

from farmcam.capture.manifest import Manifest
from farmcam.capture.spool import Spool
from farmcam.hardware.calibration import Calibration, Lens, Orientation
from farmcam.home import Home
from farmcam.pictures import encode_jpeg
from farmcam.sim.herd import make_herd
from farmcam.sim.rigs import lane_camera, render_lane
from farmcam.sim.scene import Conditions, Placement, Pose
from farmcam.store.database import open_database
from farmcam.store.schema import sightings
from farmcam.worker.process import drain

SIZE = (640, 480)
DEPTH_NOISE_MM = 4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cows", type=int, default=60)
    herd, rng = make_herd(12, parser.parse_args().cows), np.random.default_rng(12)
    (fx, _, cx), (_, fy, cy), _ = lane_camera(SIZE).matrix.tolist()
    calibration = Calibration(Lens(fx, fy, cx, cy), Orientation(Lens(fx, fy, cx, cy))).to_json()

    with tempfile.TemporaryDirectory() as folder, open_database(Home(Path(folder))) as database:
        spool, start = Spool(database.home), datetime.now(UTC)
        for number, cow in enumerate(herd):
            way, y_m, head_down = rng.choice([1, -1]), rng.normal(0, 0.08), rng.uniform(0.1, 0.45)
            turn, bend = rng.normal(0, (0.15, 0.08))
            lane = {
                "station": "lane",
                "kind": "lane",
                "view": "side",
                "far_edge_m": 3.6,
                "calibration": calibration,
            }
            with spool.begin(
                Manifest(id=cow.tag, started_at=start + timedelta(minutes=number), **lane)
            ) as writer:
                for index, x_m in enumerate(np.arange(-1.4, 0.8, 0.2)):
                    pose = Pose(x_m / 1.4 % 1, 1, head_down + 0.05 * np.sin(index), turn, bend)
                    place = Placement(cow, way * x_m, y_m, 90 - 90 * way, pose)
                    picture = render_lane([place], Conditions.of_day(12, number), SIZE)
                    noise_mm = rng.normal(0, DEPTH_NOISE_MM, picture.depth_mm.shape) * (picture.depth_mm > 0)
                    png = cv2.imencode(".png", np.rint(picture.depth_mm + noise_mm).astype(np.uint16))[1]
                    writer.add(encode_jpeg(picture.bgr), index / 6, depth_png=png.tobytes())
        drain(database)
        with database.read() as connection:
            rows = connection.execute(sa.select(sightings)).all()

    truth = {cow.tag: cow for cow in herd}
    print(f"{len(herd)} passages, {len(rows)} sightings")
    for measure in ("height_m", "length_m"):
        pairs = [(getattr(row, measure), getattr(truth[row.capture_id], measure)) for row in rows]
        errors_cm = np.array([100 * abs(found - true) for found, true in pairs if found is not None])
        print(
            f"{measure[:-2]}: {len(errors_cm)} measured, {(errors_cm <= 3).sum()} within 3 cm; "
            f"mean error {errors_cm.mean():.1f} cm, worst {errors_cm.max():.1f} cm"
        )


if __name__ == "__main__":
    main()
