"""Holds pictures out for validation. Neighbouring frames are near copies, so they usually stay together."""

import hashlib
import json
from collections import defaultdict
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from farmcam.errors import FarmcamError
from farmcam.training.datasets.labelled import LabelledPicture, LabelledSet

SplitBy = Literal["auto", "day", "sequence", "random"]
_PART_NAMES = {"train": "train", "valid": "valid", "val": "valid", "validation": "valid", "test": "test"}


class Split(NamedTuple):
    train: LabelledSet
    valid: LabelledSet
    by: str

    def file_names(self, folder: Path) -> dict[str, list[str]]:
        return {
            name: [str(picture.path.relative_to(folder)) for picture in part.pictures]
            for name, part in {"train": self.train, "valid": self.valid}.items()
        }

    def labels_hash(self, folder: Path) -> str:
        labels = [(picture.boxes, picture.ignored) for picture in self.train.pictures + self.valid.pictures]
        return hashlib.sha256(json.dumps([self.file_names(folder), labels]).encode()).hexdigest()[:12]


def split_set(labelled: LabelledSet, folder: Path, by: SplitBy, valid_share: float, seed: int) -> Split:
    """`auto` keeps a split that the folders already make, or else goes by day, or else by sequence."""
    if not 0 < valid_share < 1:
        raise FarmcamError("--valid-share: must be above 0 and below 1")
    pictures = list(labelled.pictures)
    given = given_split(labelled, folder)
    if by == "auto" and given:
        return given
    days = {picture.day for picture in pictures}
    has_days = None not in days and len(days) > 1
    if by == "auto":
        by = "day" if has_days else "sequence"
    rng = np.random.default_rng(seed)
    if by == "day":
        if not has_days:
            raise FarmcamError(f"{folder}: a split by day needs two days, and a date in every picture's name")
        held = _latest_days(pictures, valid_share)
    elif by == "sequence":
        held = _some_sequences(pictures, valid_share, rng)
    else:
        held = [pictures[index] for index in rng.permutation(len(pictures))[: _count(pictures, valid_share)]]
    held_paths = {picture.path for picture in held}
    train = labelled.holding(picture for picture in pictures if picture.path not in held_paths)
    valid = labelled.holding(picture for picture in pictures if picture.path in held_paths)
    if not train.box_count or not valid.box_count:
        raise FarmcamError(f"{folder}: too few labelled pictures for a {by} split with boxes on both sides")
    return Split(train, valid, by)


def parts_by_folder(labelled: LabelledSet, folder: Path) -> dict[str, LabelledSet]:
    """The pictures in folders named for `train`, `valid` and `test`. Any others are under an empty name."""
    parts = defaultdict(list)
    for picture in labelled.pictures:
        names = (name.lower().rstrip("0123456789") for name in picture.path.relative_to(folder).parts[:-1])
        parts[next((_PART_NAMES[name] for name in names if name in _PART_NAMES), "")].append(picture)
    return {name: labelled.holding(parts[name]) for name in sorted(parts)}


def given_split(labelled: LabelledSet, folder: Path) -> Split | None:
    """The split that a set's folders make, if they do."""
    parts = parts_by_folder(labelled, folder)
    if all(name in parts and parts[name].box_count for name in ("train", "valid")):
        return Split(parts["train"], parts["valid"], "folders")
    return None


def _count(pictures: list[LabelledPicture], share: float) -> int:
    return max(1, round(share * len(pictures)))


def _latest_days(pictures: list[LabelledPicture], share: float) -> list[LabelledPicture]:
    held: list[LabelledPicture] = []
    for day in sorted({picture.day or "" for picture in pictures})[:0:-1]:
        of_day = [picture for picture in pictures if picture.day == day]
        if held and len(held) + len(of_day) / 2 > share * len(pictures):
            break
        held += of_day
    return held


def _some_sequences(
    pictures: list[LabelledPicture], share: float, rng: np.random.Generator
) -> list[LabelledPicture]:
    sequences = defaultdict(list)
    for picture in pictures:
        sequences[picture.sequence].append(picture)
    groups = list(sequences.values())
    shuffled = [groups[index] for index in rng.permutation(len(groups))]
    # Sequences without a cow are drawn apart, or one long empty one could be all that is held out.
    empty = [group for group in shuffled if not any(picture.boxes for picture in group)]
    boxed = [group for group in shuffled if any(picture.boxes for picture in group)]
    if len(boxed) == 1:
        held = boxed[0][-_count(boxed[0], share) :]
    else:
        held = _nearest_share(boxed, share) or min(boxed, key=len, default=[])
    return held + _nearest_share(empty, share)


def _nearest_share(groups: list[list[LabelledPicture]], share: float) -> list[LabelledPicture]:
    wanted = share * sum(map(len, groups))
    held: list[LabelledPicture] = []
    for group in groups:
        if len(held) + len(group) / 2 <= wanted:
            held += group
    return held
