import json
import subprocess
import sys
from datetime import UTC, datetime

import cv2
import numpy as np
import pytest

from farmcam.capture.manifest import Manifest
from farmcam.capture.spool import Spool
from farmcam.home import Home
from farmcam.pictures import encode_jpeg
from farmcam.recognition.detections import Detections
from farmcam.store.corrections import confirm
from farmcam.store.cows import ensure_cow
from farmcam.store.database import open_database
from farmcam.store.gallery import ensure_coat
from farmcam.store.journal import Author
from farmcam.store.results import CaptureResult, SightingResult, record_capture
from farmcam.training.datasets.folders import read_sound_set
from farmcam.training.datasets.labelled import Box
from farmcam.training.datasets.sightings import confirmed_frames, labelled_frames
from tests.training.patches import patch_picture, write_patches

NOON = datetime(2025, 3, 1, 12, tzinfo=UTC)


def test_frames_drops_blur_and_repeats_and_carries_on_past_a_bad_video(farmcam, tmp_path):
    first, second = (cv2.resize(patch_picture(index)[1], (320, 240), interpolation=0) for index in (0, 1))
    writer = cv2.VideoWriter(str(tmp_path / "pen.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 25, (320, 240))
    for bgr in (first, first + 3, cv2.GaussianBlur(second, (0, 0), 6), second):
        writer.write(bgr)
        writer.write(np.zeros_like(bgr))
    writer.release()
    (tmp_path / "bad.mp4").write_text("not a video")

    arguments = ["bad.mp4", "pen.avi", "--out", "out", "--every-nth-frame", 2, "--json"]
    result = farmcam("dataset", "frames", *arguments, check=False, cwd=tmp_path)
    assert json.loads(result.stdout) == {"video": "pen.avi", "kept": 2, "blurred": 1, "duplicate": 1}
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["pen_000000.jpg", "pen_000006.jpg"]
    assert (result.returncode, result.stderr.count("\n"), "bad.mp4" in result.stderr) == (1, 1, True)


def test_split_writes_the_good_pictures_and_names_the_bad_line(farmcam, tmp_path):
    write_patches(tmp_path / "set", 8)
    (tmp_path / "set/labels/2025-01-01_000.txt").write_text("\n0 1 1")
    result = farmcam("dataset", "split", "set", "out", "--to", "voc", check=False, cwd=tmp_path)
    assert result.returncode == 1 and "2025-01-01_000.txt, line 2" in result.stderr
    assert [len(read_sound_set(tmp_path / "out" / part).pictures) for part in ("train", "valid")] == [5, 2]


@pytest.mark.parametrize("station", ["rail", "lane"])
def test_the_simulator_labels_each_cow_with_her_coat(farmcam, tmp_path, station):
    farmcam(
        "dataset",
        "simulate",
        tmp_path,
        "--station",
        station,
        "--cows",
        2,
        "--pictures",
        5,
        "--days",
        2,
        "--long-side",
        96,
    )
    labelled = read_sound_set(tmp_path)
    assert (len(labelled.pictures), len({picture.day for picture in labelled.pictures})) == (5, 2)
    assert set(labelled.coats) == set(labelled.class_names) == {"0101", "0102"}


def test_confirmed_sightings_become_labels_and_other_cows_are_ignored(farmcam, tmp_path):
    home, (picture, bgr) = Home(tmp_path / "home"), patch_picture(0)
    with open_database(home) as database:
        with Spool(home).begin(
            Manifest(id="one", station="rail", kind="rail", view="back", started_at=NOON)
        ) as writer:
            writer.add(encode_jpeg(bgr), 0)
        Spool(home).finish(Spool(home).waiting()[0])
        with database.write() as connection:
            cows = [ensure_cow(connection, box.name, NOON.date(), "enrolled") for box in picture.boxes]
            coats = [ensure_coat(connection, cow, "back") for cow in cows]
        times = {"started_at": NOON, "ended_at": NOON, "view": "back"}
        seen = [
            SightingResult(**times, guess_coat_id=coat, guess_sure=True, frame=0, xyxy=box.xyxy)
            for coat, box in zip(coats, picture.boxes, strict=True)
        ]
        for name in ("one", "deleted"):
            record_capture(
                database,
                CaptureResult(id=name, station="rail", kind="rail", model="m", sightings=seen, **times),
            )
        with database.write() as connection:
            confirm(database, connection, 1, Author())
        frames, gone = confirmed_frames(database)

    ((made, _),) = labelled_frames(frames, lambda _: Detections(picture.xyxy / 2), 64, [])
    assert made.boxes == (Box(picture.boxes[0].name, tuple(picture.xyxy[0] / 2)),)
    assert (made.ignored, gone) == ((tuple(picture.xyxy[1] / 2),), 0)
    result = farmcam(
        "dataset", "sightings", tmp_path / "set", "--home", home.root, "--include-guesses", "--to", "coco"
    )
    assert read_sound_set(tmp_path / "set").pictures[0].boxes == picture.boxes
    assert "2 sightings are left out" in result.stderr


def test_a_missing_train_extra_is_one_line():
    script = "import sys; sys.modules['torch'] = None; from farmcam.cli.main import main; main()"
    result = subprocess.run(
        [sys.executable, "-c", script, "train", "set", "--out", "run"], capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (
        1,
        "farmcam: this command needs torch: pip install 'farmcam[train]'\n",
    )
