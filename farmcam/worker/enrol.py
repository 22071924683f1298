"""Gives tagged cows their first reference photos."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from farmcam.errors import FarmcamError
from farmcam.pictures import Bgr, encode_jpeg, is_photo_name, natural_order, shrink
from farmcam.recognition.embedder import Embedder
from farmcam.recognition.gallery import Gallery
from farmcam.recognition.glimpses import CROP_LONG_SIDE_PX, main_cow
from farmcam.recognition.model_file import ModelError
from farmcam.recognition.quality import CameraView
from farmcam.store.cows import checked_tag, ensure_cow
from farmcam.store.database import Database
from farmcam.store.errors import DatabaseUnavailable
from farmcam.store.gallery import add_photo, ensure_coat
from farmcam.store.schema import PhotoSource
from farmcam.worker.lone_photos import LonePhoto, look_at
from farmcam.worker.photo_files import is_folder, is_litter, photos_under
from farmcam.worker.recogniser import Models

# A second cow this prominent beside the first could as well be the one meant.
_MOST_RIVALRY = 0.7
_JPEG_QUALITY = 95


@dataclass(frozen=True)
class Enrolment:
    """What came of one cow's photos."""

    tag: str
    cow_id: int | None = None
    added: int = 0
    already: int = 0
    views: list[str] = field(default_factory=list)
    plain: bool = False
    flank_in_doubt: int = 0
    """How many photos could show either flank. Each is filed under the likelier."""
    skipped: list[str] = field(default_factory=list)
    """Photos that were readable but no good as references, each with why."""
    errors: list[str] = field(default_factory=list)


def cow_folders(folder: Path) -> list[Path]:
    """The subfolders, and links, each of which should be one cow's."""
    if folder.exists() and not folder.is_dir():
        raise FarmcamError(f"{folder}: not a folder; give one that has a subfolder of photos for each cow")
    entries = [path for path in folder.iterdir() if not is_litter(path.name)]
    # A link that leads nowhere is kept, so that it is reported.
    found = [
        path for path in entries if is_folder(path) or not (os.access(path, os.F_OK) or is_photo_name(path))
    ]
    if found:
        return sorted(found, key=natural_order)
    raise FarmcamError(f"{folder}: holds no cow; put each cow's photos in a subfolder named by her tag")


def enrol_crops(
    database: Database, embedder: Embedder, tag: str, crops: Sequence[Bgr], view: str
) -> Enrolment:
    """Add pictures that are each cut to one cow. `view` may also be a known flank, `left` or `right`."""
    crops = [shrink(crop, CROP_LONG_SIDE_PX) for crop in crops]
    prints = embedder.embed(crops, view)
    views = sorted({coat_print.view for coat_print in prints})
    plain = {one: Gallery().match([p for p in prints if p.view == one]).plain for one in views}
    jpegs = [encode_jpeg(crop, _JPEG_QUALITY) for crop in crops]
    with database.write() as connection:
        cow_id = ensure_cow(connection, tag, database.farm_day(), "enrol")
        coat_ids = {one: ensure_coat(connection, cow_id, one, plain=plain[one]) for one in views}
        photo_ids = [
            add_photo(
                connection,
                coat_ids[coat_print.view],
                jpeg,
                PhotoSource.ENROLLED,
                model=embedder.version,
                vector=coat_print.vector,
            )
            for jpeg, coat_print in zip(jpegs, prints, strict=True)
        ]
    already, in_doubt = photo_ids.count(None), sum(one.flank_in_doubt for one in prints)
    return Enrolment(tag, cow_id, len(crops) - already, already, views, all(plain.values()), in_doubt)


def enrol_folder(
    database: Database, folder: Path, view: CameraView, *, crops: bool = False, models: Models | None = None
) -> Iterator[Enrolment]:
    """Enrol each subfolder's cow. One cow's bad photos do not hold up the others."""
    models = models or Models(database.home)
    for her_folder in cow_folders(folder):
        try:
            yield _enrol_cow(database, models, her_folder, view, crops)
        except (ModelError, DatabaseUnavailable):
            raise
        except FarmcamError as error:
            yield Enrolment(her_folder.name, errors=[f"{her_folder}: {error}"])
        except OSError as error:
            yield Enrolment(her_folder.name, errors=[f"{error.filename or her_folder}: {error.strerror}"])


def _enrol_cow(database: Database, models: Models, folder: Path, view: CameraView, crops: bool) -> Enrolment:
    tag = checked_tag(folder.name)
    files = [file for photos in photos_under(os.fspath(folder)).values() for file in photos]
    if not files:
        raise FarmcamError("holds no photo")
    good: list[Bgr] = []
    skipped, errors = [], []
    for seen in look_at(files, view, None if crops else models.detector()):
        if isinstance(seen, FarmcamError):
            errors.append(str(seen))
        elif isinstance(found := _reference_in(seen), str):
            skipped.append(f"{seen.file}: skipped, {found}")
        else:
            good.append(found)
    if good:
        return replace(
            enrol_crops(database, models.embedder(), tag, good, view), skipped=skipped, errors=errors
        )
    if skipped:
        reasons = " or ".join(dict.fromkeys(line.rpartition(": skipped, ")[2] for line in skipped))
        advice = "" if crops else "; if each is cut to one animal, add --crops"
        errors.append(f"{folder}: no cow enrolled, for in each photo {reasons}{advice}")
    return Enrolment(tag, errors=errors)


def _reference_in(photo: LonePhoto) -> Bgr | str:
    """Her crop, or why the photo will not do."""
    if not photo.glimpses:
        return "no cow was found"
    cow, rivalry = main_cow(photo.glimpses)
    if rivalry > _MOST_RIVALRY:
        return "two cows are equally prominent"
    return f"the view is {cow.flaw}" if cow.flaw is not None or cow.crop is None else cow.crop
