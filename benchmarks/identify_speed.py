"""`farmcam identify` on the real overhead photos, from file to name, with the real backs enrolled.

Start-up is timed apart, on one photo, and again with the gallery padded to a large herd.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from farmcam.home import Home
from farmcam.pictures import photos_in, read_photo
from farmcam.store.cows import add_cow
from farmcam.store.database import Database, open_database
from farmcam.store.gallery import add_photo, ensure_coat
from farmcam.store.schema import PhotoSource
from farmcam.worker.enrol import enrol_folder
from farmcam.worker.identify import Identifier
from farmcam.worker.recogniser import Models

DATA = Path(os.environ.get("FARMCAM_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


def command_s(home: Home, path: Path, repeats: int) -> float:
    command = [
        sys.executable,
        "-m",
        "farmcam",
        "identify",
        path,
        "--view",
        "back",
        "--json",
        "--home",
        home.root,
    ]
    times_s = []
    for _ in range(repeats):
        start_s = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        times_s.append(time.perf_counter() - start_s)
    return statistics.median(times_s)


def pad_herd(database: Database, models: Models, cows: int, like: Path) -> None:
    """Five random vectors a cow: loading and searching them costs what real ones do."""
    embedder, rng = models.embedder(), np.random.default_rng(0)
    length = len(embedder.embed([read_photo(like).bgr], "back")[0].vector)
    with database.write() as connection:
        for number in range(cows):
            coat_id = ensure_coat(connection, add_cow(connection, "enrol", f"pad-{number}"), "back")
            for vector in rng.normal(0, length**-0.5, (5, length)).astype(np.float32):
                add_photo(
                    connection,
                    coat_id,
                    rng.bytes(6000),
                    PhotoSource.ENROLLED,
                    model=embedder.version,
                    vector=vector,
                )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--large-herd", type=int, default=5000)
    arguments = parser.parse_args()
    photos = photos_in(DATA / "stalls")

    with tempfile.TemporaryDirectory() as folder, open_database(Home(Path(folder))) as database:
        home, models = database.home, Models(database.home)
        enrolled = len(
            list(enrol_folder(database, DATA / "backs" / "gallery", "back", crops=True, models=models))
        )
        identifier, times_ms = Identifier(database, models, "back", crops=False), []
        for _ in range(arguments.repeats + 1):
            start_s = time.perf_counter()
            answers = list(identifier.each(map(str, photos)))
            times_ms.append(1000 * (time.perf_counter() - start_s) / len(photos))
        times_ms = times_ms[1:]
        cows = sum(len(answer.row["detections"]) for answer in answers)
        print(f"{len(photos)} photos, {cows} cows found, {enrolled} enrolled")
        print(f"{statistics.median(times_ms):.1f} ms a photo ({min(times_ms):.1f} to {max(times_ms):.1f})")
        print(f"whole command, all photos: {command_s(home, DATA / 'stalls', arguments.repeats):.2f} s")
        print(f"whole command, one photo: {command_s(home, photos[0], arguments.repeats):.2f} s")
        pad_herd(database, models, arguments.large_herd, photos[0])
        print(f"{arguments.large_herd} more cows: {command_s(home, photos[0], arguments.repeats):.2f} s")


if __name__ == "__main__":
    main()
