"""Times the commands whose work grows with the herd, on one herd and on one ten times its size.

    python benchmarks/herd_growth.py [--cows 150]

Each is a whole process, start-up included. Coats are random vectors, but for `enrol`, which gets photos.
"""

import argparse
import subprocess
import sys
import time
from datetime import UTC

import numpy as np
from crop_farm import FIRST_DAY, Seen, crop_farm, embedder, lane_visits

from farmcam.pictures import encode_jpeg
from farmcam.recognition.embedder import CoatPrint
from farmcam.recognition.gallery import Gallery
from farmcam.sim.barn import lane, rfid
from farmcam.sim.barn.habits import Routine
from farmcam.sim.herd import make_herd

VECTOR_LENGTH = 256
PHOTOS_A_COW = 2


def random_unit(rng, *shape):
    vectors = rng.normal(size=shape).astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def random_photo(rng):
    return encode_jpeg(rng.integers(0, 256, (6, 10, 3), np.uint8).repeat(16, 0).repeat(16, 1))


def match_ms(rng, cows):
    """Three photos of a back, against five of each cow."""
    length = len(embedder().embed([np.zeros((48, 96, 3), np.uint8)], "back")[0].vector)
    gallery, times_ms = Gallery(), []
    for coat_id in range(cows):
        gallery.add(coat_id, random_unit(rng, 5, length))
    for _ in range(200):
        prints = [CoatPrint(vector, "back") for vector in random_unit(rng, 3, length)]
        started = time.perf_counter()
        gallery.match(prints)
        times_ms.append(1000 * (time.perf_counter() - started))
    return np.median(times_ms)


def measure(cows):
    rng, herd, seconds = np.random.default_rng(0), make_herd(5, cows), {}
    coats = dict(zip(herd, random_unit(rng, cows, VECTOR_LENGTH), strict=True))
    # One milking a day, since a large herd's takes many hours.
    days = [lane_visits(Routine(5, herd), day, milkings=1) for day in range(3)]
    passages: list[lane.Passage] = [one for _, of_day in days for one in of_day]

    def seen(visit):
        vector = 0.97 * coats[visit.cow] + 0.24 * random_unit(rng, VECTOR_LENGTH)
        return Seen(visit, [CoatPrint(vector, visit.view)], [random_photo(rng)])

    with crop_farm() as farm:
        home = farm.database.home.root

        def timed(name, *arguments):
            command = [sys.executable, "-m", "farmcam", "--home", home, *name.split(), *arguments]
            started = time.perf_counter()
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            seconds[name] = time.perf_counter() - started

        everything = [seen(visit) for visits, _ in days for visit in visits]
        started = time.perf_counter()
        farm.record(everything)
        seconds["(the worker groups 3 milkings)"] = time.perf_counter() - started
        timed("herd tidy")
        timed("herd lookalikes")
        (home / "herd.csv").write_text("tag,pen\n" + "".join(f"{cow.tag},1\n" for cow in herd))
        timed("herd import", home / "herd.csv")
        reads = rfid.reads(5, passages, rfid.Reader(90))
        rfid.write_log(home / "log.csv", [(FIRST_DAY.timestamp() + at_s, tag) for at_s, tag in reads], UTC)
        timed("herd link", home / "log.csv")
        for cow in herd:
            (folder := home / "herd" / cow.tag).mkdir(parents=True)
            for number in range(PHOTOS_A_COW):
                (folder / f"{number}.jpg").write_bytes(random_photo(rng))
        timed("enrol", home / "herd", "--view", "back", "--crops")
        timed("report", "--all", "--day", str(FIRST_DAY.date()))
        timed("sightings", "--out", home / "sightings.xlsx")
        timed("backup", home / "share")
        for name in ("herd list", "cows", "status", "database check"):
            timed(name)
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cows", type=int, default=150)
    cows = parser.parse_args().cows
    print(f"A sighting against 5,000 cows: {match_ms(np.random.default_rng(0), 5000):.1f} ms")
    small, large = measure(cows), measure(10 * cows)
    print(f"{'Cows':<32}{cows:8,}  {10 * cows:9,}")
    for name in small:
        print(f"{name:<32}{small[name]:8.2f} s{large[name]:9.2f} s{large[name] / small[name]:7.1f}x")


if __name__ == "__main__":
    main()
