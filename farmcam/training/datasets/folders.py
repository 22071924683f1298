"""Reads and writes a labelled set as a folder, in any of the formats."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Literal

from farmcam.errors import FarmcamError
from farmcam.pictures import Bgr, encode_jpeg
from farmcam.training.datasets import coco, voc, yolo
from farmcam.training.datasets.labelled import LabelledPicture, LabelledSet, label_bytes
from farmcam.training.datasets.listing import Listing, files_under
from farmcam.training.datasets.notes import with_notes, write_notes
from farmcam.training.datasets.origins import with_origins

LabelFormat = Literal["yolo", "voc", "coco"]
_FORMATS = {"yolo": yolo, "voc": voc, "coco": coco}


def read_set(folder: Path, label_format: LabelFormat | None = None) -> LabelledSet:
    """Every labelled picture under `folder`. Bad ones are left out, and named in `problems`."""
    listing = Listing(folder, files_under(folder))
    found = [name for name, module in _FORMATS.items() if module.label_files(listing)]
    if label_format:
        found = [name for name in found if name == label_format]
    elif len(found) > 1 and "coco" in found and not any(map(_looks_like_coco, coco.label_files(listing))):
        found.remove("coco")
    if not found:
        raise FarmcamError(f"{folder}: no {label_format or 'YOLO, VOC or COCO'} labels here")
    if len(found) > 1:
        raise FarmcamError(
            f"{folder}: holds {' and '.join(found)} labels; choose with `farmcam dataset convert --from`"
        )
    labelled: LabelledSet = _FORMATS[found[0]].read(listing)
    paths = Counter(picture.path for picture in labelled.pictures)
    if twice := [path for path, count in paths.items() if count > 1]:
        raise FarmcamError(f"{twice[0]}: is labelled twice; keep one set of labels")
    unlabelled = max(0, len(listing.pictures) - len(paths) - len(labelled.problems))
    return replace(with_origins(with_notes(labelled, listing), folder), unlabelled=unlabelled)


def read_sound_set(folder: Path) -> LabelledSet:
    """As `read_set`, but any problem is an error: a figure from part of a set would mislead."""
    labelled = read_set(folder)
    if labelled.problems:
        others = len(labelled.problems) - 1
        more = f" (`farmcam dataset check` lists {others} more)" if others else ""
        raise FarmcamError(labelled.problems[0] + more)
    if not labelled.box_count:
        raise FarmcamError(f"{folder}: no picture has a box")
    return labelled


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """A place to write, which becomes `folder` only when it is complete. Nothing is ever overwritten."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FarmcamError(f"{folder}: already exists; name a new folder")
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{folder.name}.", dir=folder.parent) as scratch:
        draft = Path(scratch, "draft")
        draft.mkdir()
        yield draft
        draft.replace(folder)


def write_set(labelled: LabelledSet, folder: Path, label_format: LabelFormat) -> None:
    """Copy the pictures to `folder/images`, renaming namesakes, and write their labels."""
    (folder / "images").mkdir(parents=True)
    taken = {Path(yolo.CLASS_LIST).stem}
    copies = []
    for index, picture in enumerate(labelled.pictures):
        stem = picture.path.stem
        while stem.casefold() in taken:
            stem += f"-{index}"
        taken.add(stem.casefold())
        copies.append(replace(picture, path=folder / "images" / f"{stem}{picture.path.suffix}"))
        shutil.copyfile(picture.path, copies[-1].path)
    _write_labels(labelled.holding(copies), folder, label_format)


def _write_labels(labelled: LabelledSet, folder: Path, label_format: LabelFormat) -> None:
    _FORMATS[label_format].write(labelled, folder)
    write_notes(labelled, folder, with_ignored=label_format == "yolo")


def write_drawn(
    drawn: Iterable[tuple[LabelledPicture, Bgr]],
    folder: Path,
    label_format: LabelFormat,
    coats: dict[str, str] | None = None,
) -> LabelledSet:
    """Make a new set from pictures in memory, saving each under the name that its path gives."""
    with new_folder(folder) as draft:
        (draft / "images").mkdir()
        pictures = []
        for picture, bgr in drawn:
            (draft / "images" / picture.path.name).write_bytes(encode_jpeg(bgr))
            pictures.append(replace(picture, path=folder / "images" / picture.path.name))
        names = {box.name for picture in pictures for box in picture.boxes}.union(coats or ())
        labelled = LabelledSet(tuple(sorted(names)), tuple(pictures), coats or {})
        _write_labels(labelled, draft, label_format)
    return labelled


def _looks_like_coco(path: Path) -> bool:
    return b'"annotations"' in label_bytes(path)
