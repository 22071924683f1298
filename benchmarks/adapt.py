"""What `farmcam adapt` gains: on a simulated barn's later days, and on the real backs.

The real photos have no dates. Each cow's `spare` ones stand for four days of confirmed sightings, in the
order of their names. The result is then judged on `gallery` and `query`, which adapting never saw.
"""

import argparse
import os
import tempfile
import time
from datetime import date
from pathlib import Path

from farmcam.cli.progress import progress
from farmcam.pictures import photos_in, read_photo
from farmcam.recognition.detector import Detector
from farmcam.recognition.embedder import Embedder
from farmcam.sim.herd import make_herd
from farmcam.sim.rigs import render_crop
from farmcam.sim.scene import Conditions
from farmcam.training.adapt.coats import CoatPhoto, adapt_embedder, naming
from farmcam.training.adapt.finding import FarmFrame, adapt_detector
from farmcam.training.datasets.folders import write_drawn
from farmcam.training.datasets.labelled import LabelledSet
from farmcam.training.datasets.simulated import simulated_pictures
from farmcam.training.evaluation import evaluate

SEEN_DAYS, LATER_DAYS = range(4), range(4, 6)


def real_backs(folder: Path) -> list[CoatPhoto]:
    photos = []
    for cow in sorted(folder.iterdir()):
        paths = photos_in(cow)
        for index, path in enumerate(paths):
            day = date(2025, 1, 1 + len(SEEN_DAYS) * index // len(paths))
            photos.append(CoatPhoto(int(cow.name), "back", day, read_photo(path).bgr))
    return photos


def try_embedder(
    title: str, confirmed: list[CoatPhoto], enrolled: list[CoatPhoto], asked: list[CoatPhoto], steps: int
) -> None:
    with tempfile.TemporaryDirectory() as folder:
        started = time.monotonic()
        trial = adapt_embedder(confirmed, Embedder(), Path(folder), steps, 0, progress)
        print(f"Embedder, {title}, {time.monotonic() - started:.0f} s: {trial}")
        for name, path in (("shipped", None), ("adapted", Path(folder))):
            print(f"  unseen photos, {name}:", naming(Embedder(path), enrolled, asked))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cows", type=int, default=30)
    parser.add_argument("--frames", type=int, default=400)
    parser.add_argument("--photos", type=int, default=3, help="of each cow, each day")
    parser.add_argument("--steps", type=int, default=600)
    parser.add_argument("--data", type=Path, default=os.environ.get("FARMCAM_TEST_DATA", "../shared/data"))
    options = parser.parse_args()
    herd = make_herd(0, options.cows)

    def frames(days: range, count: int, folder: Path) -> LabelledSet:
        return write_drawn(simulated_pictures(herd, "rail", days, count, 480, seed=0), folder, "coco")

    def photos(days: range) -> list[CoatPhoto]:
        return [
            CoatPhoto(
                index,
                "back",
                date(2025, 1, 1 + day),
                render_crop(cow, "back", Conditions.of_day(0, day), seed),
            )
            for day in reversed(days)
            for index, cow in enumerate(herd)
            for seed in range(0 if cow.is_plain else options.photos)
        ]

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        seen = frames(SEEN_DAYS, options.frames, folder / "seen").pictures
        unlabelled = [FarmFrame(date.fromisoformat(str(picture.day)), picture.path) for picture in seen]
        started = time.monotonic()
        trial = adapt_detector(unlabelled, Detector(), folder / "detector.onnx", options.steps, 0, progress)
        print(f"Detector, {time.monotonic() - started:.0f} s: {trial}")
        later = frames(LATER_DAYS, options.frames // 3, folder / "later")
        for name, path in (("shipped", None), ("adapted", folder / "detector.onnx")):
            figures = evaluate(Detector(path), later).summary()
            keys = ("ap50", "ap50_95", "model_precision", "model_recall")
            print(f"  later days, {name}:", {key: round(figures[key], 3) for key in keys})

    confirmed = photos(SEEN_DAYS)
    try_embedder("simulated", confirmed, confirmed, photos(LATER_DAYS), options.steps)
    real = [real_backs(options.data / "backs" / part) for part in ("spare", "gallery", "query")]
    try_embedder("real", *real, options.steps)


if __name__ == "__main__":
    main()
