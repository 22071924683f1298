"""Works out from file names which day and which run of frames a picture belongs to."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from statistics import median

from farmcam.training.datasets.labelled import LabelledSet

_DATE = re.compile(
    r"(?<![0-9])(20[0-9]{2})([-_]?)(0[1-9]|1[0-2])\2(0[1-9]|[12][0-9]|3[01])(?:[0-9]{6})?(?![0-9])"
)
_LAST_NUMBER = re.compile(r"(.*?)([0-9]+)[^0-9]*")
# Roboflow renames frame_12.jpg to frame_12_jpg.rf.HASH.jpg, and makes several such copies of it.
_EXPORT_HASH = re.compile(r"\.rf\.\w+$")
# After a gap of this many usual steps, the scene has changed.
_BREAK_STEPS = 20


def with_origins(labelled: LabelledSet, folder: Path) -> LabelledSet:
    """Fill in the days and sequences that are not yet known."""
    paths = [picture.path.relative_to(folder) for picture in labelled.pictures]
    return labelled.holding(
        replace(picture, day=picture.day or day_in(path), sequence=picture.sequence or sequence)
        for picture, path, sequence in zip(labelled.pictures, paths, sequences_of(paths), strict=True)
    )


def day_in(path: Path) -> str | None:
    date = _DATE.search(str(path))
    return f"{date[1]}-{date[3]}-{date[4]}" if date else None


def sequences_of(paths: list[Path]) -> list[str]:
    """Frames are in one sequence if their names differ only in the last number, with no long gap in it."""
    keys = []
    series = defaultdict(set)
    for path in paths:
        parts = _LAST_NUMBER.fullmatch(_EXPORT_HASH.sub("", path.stem))
        prefix, frame = (parts[1], int(parts[2])) if parts else (path.stem, 0)
        keys.append((f"{path.parent}/{prefix}", frame))
        series[keys[-1][0]].add(frame)
    first_frames = {}
    for prefix, frames in series.items():
        steps = list(pairwise(sorted(frames)))
        usual = median(later - earlier for earlier, later in steps) if steps else 0
        first_frames[prefix, min(frames)] = min(frames)
        for earlier, later in steps:
            breaks = later - earlier > _BREAK_STEPS * usual
            first_frames[prefix, later] = later if breaks else first_frames[prefix, earlier]
    return [f"{prefix}{first_frames[prefix, frame]}" for prefix, frame in keys]
