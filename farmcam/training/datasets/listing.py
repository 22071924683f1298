"""The files of a labelled set, and which picture a label file belongs to."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from farmcam.errors import FarmcamError
from farmcam.pictures import is_photo_name, natural_order


class Listing:
    """Every file under a folder but the hidden ones, in natural order."""

    def __init__(self, folder: Path, files: Iterable[Path]):
        self.folder = folder
        self.files = sorted(files, key=lambda path: (path.parent, natural_order(path)))
        self.pictures = [path for path in self.files if is_photo_name(path)]
        self._by_stem = defaultdict(list)
        for path in self.pictures:
            self._by_stem[path.stem].append(path)

    def ending_in(self, suffix: str) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() == suffix]

    def picture_for(self, label_file: Path, name: str | None = None) -> Path | None:
        """The picture called `name`, or else as the label file is.

        Paths inside labels are often another computer's, so they only decide between namesakes.
        """
        wanted = PureWindowsPath(name) if name else label_file.with_suffix("")
        found = self._by_stem.get(wanted.stem if name else wanted.name, [])
        if len(found) < 2:
            return found[0] if found else None

        def likeness(path: Path) -> tuple[int, int, bool]:
            same_end = sum(
                path.parts[-count:] == wanted.parts[-count:] for count in range(1, len(wanted.parts) + 1)
            )
            return (
                same_end,
                len(set(path.parent.parts) & set(label_file.parts)),
                path.parent == label_file.parent,
            )

        *_, second, best = sorted(found, key=likeness)
        if likeness(second) == likeness(best):
            raise FarmcamError(f"{label_file}: could belong to {second} or {best}; rename one")
        return best


def files_under(folder: Path) -> list[Path]:
    """Links to folders are followed, once each."""
    if not folder.is_dir():
        raise FarmcamError(f"{folder}: not a folder")
    files: list[Path] = []
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        real = Path(parent).resolve()
        folders[:] = [] if real in seen else sorted(name for name in folders if not name.startswith("."))
        if real not in seen:
            files += [Path(parent, name) for name in names if not name.startswith(".")]
        seen.add(real)
    return files
