"""farmcam's side of against_peers.py."""

import sys
import tempfile
import time
from pathlib import Path

from turns import answer, take_turns


def boxes(photos):
    from farmcam.pictures import photos_in, read_photo
    from farmcam.recognition.detector import Detector

    frames, detector = [read_photo(path).bgr for path in photos_in(Path(photos))], Detector()
    take_turns(lambda: [detector.detect(frame) for frame in frames], len(frames))


def identify(photos, herd):
    """What the command does once it has started."""
    from farmcam.home import Home
    from farmcam.pictures import photos_in
    from farmcam.store.database import open_database
    from farmcam.worker.enrol import enrol_folder
    from farmcam.worker.identify import Identifier
    from farmcam.worker.recogniser import Models, half_the_cores

    files = list(map(str, photos_in(Path(photos))))
    with tempfile.TemporaryDirectory() as folder, open_database(Home(Path(folder))) as database:
        list(enrol_folder(database, Path(herd), "back", crops=True))
        identifier = Identifier(database, Models(database.home, half_the_cores()), "back", crops=False)
        take_turns(lambda: list(identifier.each(files)), len(files))


def train(dataset, architecture, side, batch):
    """Each turn is an epoch of square pictures, as the peer's is, with the architecture's augmentations."""
    from farmcam.training.augment import AugmentedSamples
    from farmcam.training.datasets.folders import read_sound_set
    from farmcam.training.detector_training import train_detector
    from farmcam.training.loop import Schedule
    from farmcam.training.nets.detector_net import DetectorNet
    from farmcam.training.recipe import Recipe
    from farmcam.training.weights import Card

    recipe = Recipe.of(dataset=dataset, architecture=architecture, switches={"width": 0.25})
    labelled, side, batch = read_sound_set(recipe.dataset).as_one_class(), int(side), int(batch)
    samples = AugmentedSamples(labelled, side, (side, side), recipe.augmentations(names_cows=False))
    steps, loading_s = len(labelled.pictures) // batch, []

    def source(index, seed):
        started = time.perf_counter()
        sample = samples(index, seed)
        loading_s.append(time.perf_counter() - started)
        return sample

    def epochs(remaining):
        for first in remaining[::steps]:
            started = time.perf_counter()
            yield from range(first, first + steps)
            took_s = time.perf_counter() - started
            answer({"ms": 1000 * took_s / len(loading_s), "loading_share": sum(loading_s) / took_s})
            loading_s.clear()
            if not sys.stdin.readline():
                raise SystemExit

    with tempfile.TemporaryDirectory() as folder:
        net, schedule = DetectorNet.fresh(recipe.built()), Schedule(steps=100 * steps)
        train_detector(
            net, source, schedule, Path(folder), Card(long_side=side), batch=batch, progress=epochs
        )


if __name__ == "__main__":
    {"boxes": boxes, "identify": identify, "train": train}[sys.argv[1]](*sys.argv[2:])
