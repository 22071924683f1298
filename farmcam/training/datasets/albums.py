"""A folder of photos for each cow, split into those that enrol her and those that ask about her."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from farmcam.errors import FarmcamError
from farmcam.pictures import Bgr
from farmcam.recognition.detector import Detector
from farmcam.recognition.glimpses import main_cow
from farmcam.recognition.quality import CameraView
from farmcam.training.datasets.origins import day_in
from farmcam.worker.enrol import cow_folders
from farmcam.worker.lone_photos import look_at
from farmcam.worker.photo_files import photos_under

# Without dates, a photo whose thumbnail correlates this well with an enrolled one is a near copy.
_NEAR_COPY = 0.8


@dataclass(frozen=True)
class Album:
    enrolled: list[Bgr]
    asked: list[Bgr]
    split_by: str
    unreadable: list[FarmcamError]
    without_cow: int


def cows_in(folder: Path) -> list[str]:
    """The set is a folder for each cow, or `gallery` and `query` folders that each hold those."""
    tags = [path.name for path in cow_folders(folder / "gallery" if _is_split(folder) else folder)]
    if len(tags) < 2:
        raise FarmcamError(f"{folder}: holds one cow, and strangers cannot be tried with fewer than two")
    return tags


def read_album(folder: Path, tag: str, view: CameraView, detector: Detector | None, enrolled: int) -> Album:
    """One cow's crops. With no `detector` each photo is a crop already."""
    roots = [folder / part / tag for part in ("gallery", "query")] if _is_split(folder) else [folder / tag]
    files = [
        file
        for root in roots
        if root.exists()
        for found in photos_under(str(root)).values()
        for file in found
    ]
    crops: dict[Path, Bgr] = {}
    unreadable = []
    for seen in look_at(files, view, detector):
        if isinstance(seen, FarmcamError):
            unreadable.append(seen)
        elif seen.glimpses and (crop := main_cow(seen.glimpses)[0].crop) is not None:
            crops[Path(seen.file)] = crop

    days = {path: day for path in crops if (day := day_in(path.relative_to(folder)))}
    if _is_split(folder):
        split_by, first = "folder", [path for path in crops if path.is_relative_to(roots[0])]
        later = [path for path in crops if path not in first]
    elif len(set(days.values())) > 1:
        first_day = min(days.values())
        split_by, first = "date", _spread([path for path in days if days[path] == first_day], enrolled)
        later = [path for path in days if days[path] > first_day]
    else:
        split_by, first = "likeness", _spread(list(crops), enrolled)
        looks = np.array([_thumbnail(crops[path]) for path in first])
        later = [p for p in crops if p not in first and (looks @ _thumbnail(crops[p])).max() < _NEAR_COPY]
    without_cow = len(files) - len(crops) - len(unreadable)
    return Album([crops[p] for p in first], [crops[p] for p in later], split_by, unreadable, without_cow)


def _is_split(folder: Path) -> bool:
    return (folder / "gallery").is_dir() and (folder / "query").is_dir()


def _spread(paths: list[Path], count: int) -> list[Path]:
    count = min(count, len(paths))
    return [paths[index * len(paths) // count] for index in range(count)]


def _thumbnail(crop: Bgr) -> NDArray[np.float64]:
    grey = cv2.resize(cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY), (16, 16), interpolation=cv2.INTER_AREA)
    centred: NDArray[np.float64] = grey.ravel().astype(np.float64) - float(grey.mean())
    return centred / max(float(np.linalg.norm(centred)), 1e-9)
