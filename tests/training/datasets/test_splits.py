from pathlib import Path

import pytest

from farmcam.errors import FarmcamError
from farmcam.training.datasets.labelled import Box, LabelledPicture, LabelledSet
from farmcam.training.datasets.origins import day_in, sequences_of, with_origins
from farmcam.training.datasets.splits import split_set

ROOT = Path("set")


def split(names, by="auto", seed=0):
    box = (Box("cow", (0, 0, 1, 1)),)
    pictures = tuple(LabelledPicture(ROOT / name, 9, 9, () if "empty" in name else box) for name in names)
    return split_set(with_origins(LabelledSet(("cow",), pictures), ROOT), ROOT, by, 0.2, seed)


def held(result):
    return [str(picture.path.relative_to(ROOT)) for picture in result.valid.pictures]


@pytest.mark.parametrize(
    ("name", "day"),
    [
        ("2024-01-12-09-30-04.jpg", "2024-01-12"),
        ("IMG_20240112_093004.jpg", "2024-01-12"),
        ("ch1_20240112093004_000040.jpg", "2024-01-12"),
        ("2024_01_12/7.jpg", "2024-01-12"),
        ("000020240112.jpg", None),
        ("12-01-2024.jpg", None),
    ],
)
def test_days_in_names(name, day):
    assert day_in(Path(name)) == day


def test_a_long_gap_or_another_name_starts_a_sequence():
    names = ["f_3", "f_6", "f_9", "f_15_jpg.rf.9a1", "f_900", "f_903", "g_6", "other/f_6"]
    sequences = sequences_of([Path(f"{name}.jpg") for name in names])
    assert [sequences.index(sequence) for sequence in sequences] == [0, 0, 0, 0, 4, 4, 6, 7]


def test_the_default_holds_out_the_latest_days():
    result = split([f"2025-01-{day:02d}_{index}.jpg" for day in range(1, 11) for index in range(3)])
    assert (result.by, {picture.day for picture in result.valid.pictures}) == (
        "day",
        {"2025-01-09", "2025-01-10"},
    )


@pytest.mark.parametrize("seed", range(5))
def test_without_days_whole_sequences_are_held_out(seed):
    names = [f"{video}_{index}.jpg" for video in [*"abcdefghij", "empty"] for index in range(4)]
    result = split(names, seed=seed)
    train, valid = ({picture.sequence for picture in part.pictures} for part in result[:2])
    assert (result.by, result.valid.box_count, train & valid) == ("sequence", 8, set())


def test_a_lone_sequence_gives_its_end():
    assert held(split([f"a_{index}.jpg" for index in range(10)])) == ["a_8.jpg", "a_9.jpg"]


def test_random_is_seeded():
    names = [f"a_{index}.jpg" for index in range(50)]
    assert (
        held(split(names, "random")) == held(split(names, "random")) != held(split(names, "random", seed=1))
    )
    assert len(held(split(names, "random"))) == 10


def test_given_folders_are_kept_and_the_test_folder_is_untouched():
    result = split(["train2017/a.jpg", "images/val/b.jpg", "test/c.jpg"])
    assert (len(result.train.pictures), held(result)) == (1, ["images/val/b.jpg"])


@pytest.mark.parametrize(("names", "by"), [(["a.jpg"], "auto"), (["a.jpg", "b.jpg"], "day")])
def test_an_impossible_split_is_refused(names, by):
    with pytest.raises(FarmcamError, match=r"^set: "):
        split(names, by)
