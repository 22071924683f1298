"""`farmcam.json`: what a set knows that the label formats have no place for."""

from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from farmcam.errors import FarmcamError
from farmcam.training.datasets.labelled import LabelledSet, Xyxy, label_text
from farmcam.training.datasets.listing import Listing

NOTES = "farmcam.json"


class _PictureNotes(BaseModel):
    model_config = ConfigDict(extra="forbid")

    day: str | None = None
    sequence: str | None = None
    ignored: tuple[Xyxy, ...] = ()


class _Notes(BaseModel):
    model_config = ConfigDict(extra="forbid")

    coats: dict[str, str] = {}
    pictures: dict[str, _PictureNotes] = {}


def with_notes(labelled: LabelledSet, listing: Listing) -> LabelledSet:
    """A notes file speaks for the pictures in and below its own folder."""
    files = {path.parent: _read(path) for path in listing.files if path.name == NOTES}
    pictures = []
    for picture in labelled.pictures:
        nearest = next((files[folder] for folder in picture.path.parents if folder in files), _Notes())
        note = nearest.pictures.get(picture.path.name, _PictureNotes())
        pictures.append(
            replace(picture, day=note.day, sequence=note.sequence, ignored=picture.ignored or note.ignored)
        )
    coats = {name: coat for notes in files.values() for name, coat in notes.coats.items()}
    return replace(labelled.holding(pictures), coats=coats)


def write_notes(labelled: LabelledSet, folder: Path, *, with_ignored: bool) -> None:
    pictures = {
        picture.path.name: _PictureNotes(
            day=picture.day, sequence=picture.sequence, ignored=picture.ignored if with_ignored else ()
        )
        for picture in labelled.pictures
    }
    notes = _Notes(coats=labelled.coats, pictures=pictures)
    (folder / NOTES).write_text(notes.model_dump_json(indent=1, exclude_defaults=True), "utf-8")


def _read(path: Path) -> _Notes:
    try:
        return _Notes.model_validate_json(label_text(path))
    except ValidationError as error:
        first = error.errors()[0]
        raise FarmcamError(": ".join([str(path), *map(str, first["loc"]), first["msg"]])) from None
