"""The commands as a user runs them, with the shipped models."""

import json
import shutil

import numpy as np
import sqlalchemy as sa

from farmcam.capture.spool import Spool
from farmcam.pictures import encode_jpeg, photos_in
from farmcam.sim.herd import make_herd
from farmcam.sim.rigs import render_crop
from farmcam.sim.scene import Conditions
from farmcam.store.database import open_database
from farmcam.store.gallery import pack
from farmcam.store.schema import gallery_vectors, sightings
from tests.worker.painted import logged, paint, queue


def objects(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def one_cows_folder(parent, change=lambda crop: crop):
    cow = next(cow for cow in make_herd(5, 20) if not cow.is_plain)
    (parent / "herd/0412").mkdir(parents=True)
    crop = change(render_crop(cow, "right", Conditions.of_day(5, 0), 0))
    (parent / "herd/0412/side.jpg").write_bytes(encode_jpeg(crop))
    return parent / "herd"


def test_enrolling_says_when_the_flank_is_a_guess(farmcam, home, tmp_path):
    def two_rumps(crop):
        rump = crop[:, : crop.shape[1] // 3]
        return np.hstack([rump, rump[:, ::-1]])

    folder = one_cows_folder(tmp_path, two_rumps)
    result = farmcam("enrol", folder, "--view", "side", "--crops", "--home", home.root)
    assert "0412: the flank is a guess in 1 of her photos" in result.stderr


def test_an_earlier_models_vectors_make_no_coat_plain(farmcam, home, tmp_path):
    result = farmcam("enrol", one_cows_folder(tmp_path), "--view", "side", "--crops", "--home", home.root)
    assert "guess" not in result.stderr
    with open_database(home) as database, database.write() as connection:
        short = pack(np.full(256, 0.05, np.float32))
        connection.execute(gallery_vectors.update().values(model="earlier", vector=short))
    farmcam("herd", "tidy", "--home", home.root)
    assert objects(farmcam("herd", "lookalikes", "--json", "--home", home.root)) == []
    with open_database(home) as database, database.read() as connection:
        assert len(set(connection.scalars(sa.select(gallery_vectors.c.model)))) == 2


def test_real_flanks_enrol_and_are_identified(farmcam, home, real_data, tmp_path):
    photos = photos_in(real_data / "flanks")
    for photo in photos:
        (tmp_path / "herd" / photo.stem).mkdir(parents=True)
        shutil.copy(photo, tmp_path / "herd" / photo.stem)
    common = ("--view", "side", "--json", "--home", home.root)
    assert [one["added"] for one in objects(farmcam("enrol", tmp_path / "herd", *common))] == [1] * 8

    (tmp_path / "cut.jpg").write_bytes(photos[0].read_bytes()[:5000])
    result = farmcam("identify", "cut.jpg", "./herd", "--annotate", "out", *common, cwd=tmp_path, check=False)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert result.stderr.startswith("farmcam: cut.jpg: the photo is damaged or cut short")
    for photo, answer in zip(photos, objects(result), strict=True):
        largest = max(answer["detections"], key=lambda one: one["box"][2] - one["box"][0])
        assert (answer["file"], largest["best_guess"]) == (f"./herd/{photo.stem}/{photo.name}", photo.stem)
    assert len(list((tmp_path / "out").rglob("*.jpg"))) == 8


def test_real_backs_are_named_a_folder_at_a_time(farmcam, home, real_data):
    common = ("--view", "back", "--crops", "--json", "--home", home.root)
    farmcam("enrol", real_data / "backs" / "gallery", *common)
    folders = [real_data / "backs" / "query" / tag for tag in ("003", "021")]
    answers = objects(farmcam("identify", *folders, "--together", *common))
    assert [(one["file"], [cow["best_guess"] for cow in one["detections"]]) for one in answers] == [
        (str(folder), [folder.name]) for folder in folders
    ]


def test_real_clips_replay_to_about_one_sighting_a_cow_past_bad_files(
    farmcam, home, database, real_data, tmp_path
):
    clips = sorted((real_data / "video").glob("*.mp4"))
    (tmp_path / "cut.mp4").write_bytes(clips[0].read_bytes()[:1_000_000])
    shutil.copy(clips[0], tmp_path / "copy.mp4")
    paths = [tmp_path / "cut.mp4", *clips, tmp_path / "copy.mp4", tmp_path / "absent.mp4"]
    result = farmcam("replay", *paths, "--view", "side", "--json", "--home", home.root, check=False)
    assert result.returncode == 1
    assert [line.split(": ")[1] for line in result.stderr.splitlines()] == [str(paths[0]), str(paths[-1])]
    first, second, again = objects(result)
    assert (first["frames"], again["new"]) == (27, False)
    assert 4 <= first["sightings"] <= 7
    assert 4 <= second["sightings"] <= 7
    assert len(logged(database)) == first["sightings"] + second["sightings"]

    # The two nearest cows are in both clips, in the same order. By the second, the left one has lain down.
    by_clip = {}
    with database.read() as connection:
        for row in connection.execute(sa.select(sightings).where(sightings.c.y2 > 180).order_by("x1")):
            by_clip.setdefault(row.capture_id, []).append(row.coat_id)
    before, after = by_clip.values()
    assert len(before) == len(after) == 2
    left, right = ({one, other} - {None} for one, other in zip(before, after, strict=True))
    assert (len(left), len(right), left & right) == (1, 1, set())


def test_the_queue_lists_a_capture_set_aside_and_retries_it(farmcam, home):
    spool = Spool(home)
    capture = spool.set_aside(queue(home, [paint()]), "a reason")
    (row,) = objects(farmcam("queue", "--json", "--home", home.root))
    assert (row["id"], row["state"], row["reason"]) == (capture.id, "aside", "a reason")
    farmcam("queue", "retry", capture.id[:6], "--home", home.root)
    assert (spool.aside(), spool.depth()) == ([], 1)
