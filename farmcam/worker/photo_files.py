"""Finding the photos and videos under the paths that a user gave."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from farmcam.pictures import is_photo_name, natural_order

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".mkv", ".avi", ".webm", ".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".wmv", ".asf"}
    | {".flv", ".3gp", ".dav", ".mjpeg", ".mjpg", ".h264", ".264", ".h265", ".hevc"}
)
# What a Synology disk, a Mac's zip file, and a disk formatted by Linux or Windows leave beside the photos.
_LITTER = frozenset({"@eaDir", "__MACOSX", "lost+found", "$RECYCLE.BIN", "System Volume Information"})

Unreadable = Callable[[OSError], None]
"""Is told of each folder that cannot be listed. Unless it raises, the other folders go through."""


def is_litter(name: str) -> bool:
    return name.startswith(".") or name in _LITTER


def is_video_name(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def is_folder(path: str | Path) -> bool:
    """False, where `Path.is_dir` would raise, for what cannot be reached. Reading it then says why."""
    return os.path.isdir(path)  # noqa: PTH112


def refuse(error: OSError) -> None:
    raise error


def folders_under(top: str, unreadable: Unreadable = refuse) -> Iterator[tuple[str, list[str]]]:
    """Each folder with its files, in natural order, spelt as `top` was typed. Links are followed once."""
    seen = set()
    for folder, subfolders, names in os.walk(top, onerror=unreadable, followlinks=True):
        if (real := Path(folder).resolve()) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = _in_order(subfolders)
        yield folder, [os.path.join(folder, name) for name in _in_order(names)]  # noqa: PTH118


def photos_under(top: str, unreadable: Unreadable = refuse) -> dict[str, list[str]]:
    """The photos by folder, leaving out folders that have none."""
    found = {
        folder: [one for one in files if is_photo_name(Path(one))]
        for folder, files in folders_under(top, unreadable)
    }
    return {folder: photos for folder, photos in found.items() if photos}


def _in_order(names: list[str]) -> list[str]:
    return sorted((name for name in names if not is_litter(name)), key=lambda name: natural_order(Path(name)))
