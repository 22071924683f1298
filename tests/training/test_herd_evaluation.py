import csv
import json

import cv2

from farmcam.sim.herd import make_herd
from farmcam.sim.rigs import render_crop
from farmcam.sim.scene import Conditions
from farmcam.training.datasets.albums import read_album


def trials(result):
    return {row["trial"]: row for row in map(json.loads, result.stdout.splitlines())}


def test_real_backs_are_named_and_strangers_are_not(farmcam, real_data, tmp_path):
    backs = real_data / "backs"
    found = trials(
        farmcam("evaluate", "herd", backs, "--view", "back", "--crops", "--json", "--home", tmp_path)
    )
    one = found["one photo"]
    assert one["asked"] == one["strangers"] == len(list(backs.glob("query/*/*.jpg")))
    assert one["rank_1"] >= 0.93 * one["asked"]
    assert one["named"] >= 0.65 * one["asked"]
    assert one["wrong"] <= 0.005 * one["asked"]
    assert all(row["strangers_named"] <= 0.01 * row["strangers"] for row in found.values())


def test_dated_photos_enrol_on_the_first_day_and_ask_on_later_ones(farmcam, tmp_path):
    for cow in [cow for cow in make_herd(3, 8) if not cow.is_plain][:4]:
        (tmp_path / "set" / cow.tag).mkdir(parents=True)
        for day, shot in ((0, 0), (0, 1), (1, 0), (2, 0), (2, 1)):
            crop = render_crop(cow, "left", Conditions.of_day(3, day), shot)
            cv2.imwrite(str(tmp_path / "set" / cow.tag / f"2026-03-0{day + 1}_{shot}.jpg"), crop)
    (tmp_path / "set" / cow.tag / "broken.jpg").write_text("no picture")
    options = ("--view", "side", "--crops", "--json", "--curve", tmp_path / "curve.csv", "--home", tmp_path)
    result = farmcam("evaluate", "herd", tmp_path / "set", *options, check=False)
    assert result.returncode == 1
    assert "broken.jpg" in result.stderr
    assert "4 cows split by date" in result.stderr
    one = trials(result)["one photo"]
    assert (one["asked"], one["rank_1"], one["strangers"]) == (12, 12, 12)
    last = list(csv.DictReader((tmp_path / "curve.csv").read_text(encoding="utf-8-sig").splitlines()))[-1]
    assert (last["named"], last["strangers_named"]) == ("12", "12")


def test_near_copies_of_enrolled_photos_are_not_asked_about(tmp_path):
    crop = render_crop(make_herd(3, 1)[0], "left", Conditions(), 0)
    (tmp_path / "7").mkdir()
    for name, picture in {"a": crop, "b": crop // 2, "c": 255 - crop}.items():
        cv2.imwrite(str(tmp_path / "7" / f"{name}.png"), picture)
    album = read_album(tmp_path, "7", "side", None, enrolled=1)
    assert album.split_by == "likeness"
    assert [(picture == 255 - crop).all() for picture in album.asked] == [True]
