"""Every figure on real cattle, through the `farmcam` command with its default settings.

python benchmarks/real_cows.py DATA
"""

import csv
import json
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from farmcam.pictures import read_photo
from farmcam.recognition.detections import box_area
from farmcam.recognition.detector import Detector
from farmcam.training.datasets.folders import read_sound_set
from farmcam.training.scoring import LOWEST_SCORE, score_boxes


def farmcam(home, *arguments):
    command = [sys.executable, "-m", "farmcam", "--home", home, *map(str, arguments), "--json"]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return [json.loads(line) for line in output.splitlines()]


def boxes_by_file(home, folder, view):
    rows = farmcam(home, "identify", folder, "--view", view)
    return {Path(row["file"]).name: [found["box"] for found in row["detections"]] for row in rows}


def backs(home, folder, asked):
    trial = Path(home, asked)
    trial.mkdir()
    for name, part in (("gallery", "gallery"), ("query", asked)):
        (trial / name).symlink_to((folder / part).resolve())
    return farmcam(home, "evaluate", "herd", trial, "--view", "back", "--crops")


def stalls(home, folder):
    """Cows are counted right of 15% of the width and below 15% of the height, as the labels were."""
    found, exact = boxes_by_file(home, folder, "back"), 0
    rows = list(csv.DictReader((folder / "counts.csv").read_text().splitlines()))
    for row in rows:
        photo = read_photo(folder / row["file"])
        centres = np.reshape(found[row["file"]], (-1, 2, 2)).mean(1) / (photo.width, photo.height)
        exact += (centres > 0.15).all(1).sum() == int(row["cows"])
    return f"exact count in {exact} of {len(rows)} frames"


def chute(home, folder):
    found = boxes_by_file(home, folder / "images", "back")
    pictures = read_sound_set(folder).pictures
    occupied = {picture.path.name for picture in pictures if picture.boxes}
    hits, false = (sum(bool(found[name]) for name in names) for names in (occupied, set(found) - occupied))
    empty = len(found) - len(occupied)
    return f"a cow in {hits} of {len(occupied)} occupied frames, and in {false} of {empty} empty ones"


def flanks(home, folder):
    """The main cow is the only one whose box can take up a sixth of a photo."""
    found, whole = boxes_by_file(home, folder, "side"), 0
    for name, boxes in found.items():
        photo = read_photo(folder / name)
        whole += (box_area(np.reshape(boxes, (-1, 4))) > photo.width * photo.height / 6).sum() == 1
    return f"the main cow in one box in {whole} of {len(found)} photos"


def coco(folder):
    """Cows under a tenth of the long side count neither way."""
    labelled, detector = read_sound_set(folder).as_one_class(), Detector()
    pictures, found = [], []
    for picture in labelled.pictures:
        bgr = read_photo(picture.path).bgr
        least_px = max(bgr.shape) / 10
        is_large = (picture.xyxy[:, 2:] - picture.xyxy[:, :2]).max(1) >= least_px
        large = tuple(box for box, keep in zip(picture.boxes, is_large, strict=True) if keep)
        small = tuple(map(tuple, picture.xyxy[~is_large].tolist()))
        pictures.append(replace(picture, boxes=large, ignored=small))
        found.append(detector.detect(bgr, LOWEST_SCORE))
    ap50 = score_boxes(labelled.holding(pictures), found).figures(0.5)["ap50"]
    return f"AP50 {ap50:.3f} on {sum(len(picture.boxes) for picture in pictures)} cows"


def main(data):
    with tempfile.TemporaryDirectory() as home:
        for asked in ("query", "spare"):
            for row in backs(home, data / "backs", asked):
                print(f"backs/{asked}:", row)
        print("stalls:", stalls(home, data / "stalls"))
        print("chute:", chute(home, data / "chute"))
        print("flanks:", flanks(home, data / "flanks"))
        print("coco-cows/valid:", coco(data / "coco-cows/valid"))
        for row in farmcam(home, "replay", data / "video", "--view", "side"):
            print(f"video: {Path(row['file']).name} gives {row['sightings']} sightings")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
