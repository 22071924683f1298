"""Names the cows in photos, and stores nothing."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from farmcam.errors import FarmcamError
from farmcam.recognition.embedder import CoatPrint, Embedder
from farmcam.recognition.gallery import Gallery
from farmcam.recognition.glimpses import Glimpse, main_cow
from farmcam.recognition.judges import ByGallery
from farmcam.recognition.naming import Animal, decide, one_place_each
from farmcam.recognition.quality import CameraView
from farmcam.store.database import Database
from farmcam.store.schema import coats
from farmcam.store.views import herd
from farmcam.worker.lone_photos import LonePhoto, look_at
from farmcam.worker.photo_files import is_folder, photos_under
from farmcam.worker.recogniser import COAT_VIEWS, Galleries, Models

Row = dict[str, Any]


@dataclass(frozen=True)
class Answer:
    """`row` is what is printed, and `pictures` the detections to draw on each photo."""

    row: Row
    pictures: dict[str, list[Row]]


def photo_groups(paths: Iterable[str]) -> Iterator[tuple[str, list[str]] | FarmcamError]:
    """Each folder with its photos. Files named one by one go with their neighbours in the same folder."""
    loose: list[str] = []
    for path in [*paths, None]:
        is_whole = path is not None and is_folder(path)
        if loose and (path is None or is_whole or Path(path).parent != Path(loose[0]).parent):
            yield str(Path(loose[0]).parent), loose
            loose = []
        if path is not None and not is_whole:
            loose.append(path)
        elif path is not None:
            errors: list[OSError] = []
            found = photos_under(path, errors.append)
            yield from (FarmcamError(f"{error.filename}: {error.strerror}") for error in errors)
            yield from found.items()
            if not found and not errors:
                yield FarmcamError(f"{path}: holds no photo")


class Identifier:
    """With no `database` nobody is enrolled, and cows are only found. Unnamed cows have no tag to give."""

    def __init__(self, database: Database | None, models: Models, view: CameraView, *, crops: bool) -> None:
        self._models, self._view = models, view
        self._detector = None if crops else models.detector()
        self._owners: dict[int, tuple[int, str]] = {}
        self._galleries = {one: Gallery() for one in COAT_VIEWS}
        if database is not None:
            self._load(database)

    @cached_property
    def has_herd(self) -> bool:
        """Whether any cow is enrolled in this view."""
        return any(
            len(self._galleries[one]) for one in COAT_VIEWS if (one == "back") == (self._view == "back")
        )

    def each(self, files: Iterable[str]) -> Iterator[Answer | FarmcamError]:
        for photo in look_at(files, self._view, self._detector):
            if isinstance(photo, FarmcamError):
                yield photo
                continue
            prints = self._prints(photo.glimpses)
            animals = {one: decide(self._judge, [one], {one: prints[one]}) for one in prints}
            one_place_each(self._judge, list(animals.values()), lambda first, second: True)
            detections = [self._detection(one, animals.get(one)) for one in photo.glimpses]
            yield Answer({"file": photo.file, "detections": detections}, {photo.file: detections})

    def together(self, folder: str, files: Iterable[str]) -> Iterator[Answer | FarmcamError]:
        """The main cow of each photo, as one sighting."""
        photos: list[LonePhoto] = []
        for photo in look_at(files, self._view, self._detector):
            if isinstance(photo, FarmcamError):
                yield photo
            else:
                photos.append(LonePhoto(photo.file, photo.glimpses and [main_cow(photo.glimpses)[0]]))
        if not photos:
            return
        glimpses = [glimpse for photo in photos for glimpse in photo.glimpses]
        views = [glimpse for glimpse in glimpses if glimpse.flaw is None] or glimpses
        prints = self._prints(views)
        animal = decide(self._judge, views, prints) if prints else None
        best = [animal.best] if animal else sorted(views, key=lambda glimpse: -glimpse.merit)[:1]
        yield Answer(
            {"file": folder, "detections": [self._detection(one, animal) for one in best]},
            {photo.file: [self._detection(one, animal) for one in photo.glimpses] for photo in photos},
        )

    @cached_property
    def _embedder(self) -> Embedder:
        return self._models.embedder()

    @property
    def _judge(self) -> ByGallery:
        return ByGallery(self._galleries, lambda coat_id: self._owners[coat_id][0])

    def _load(self, database: Database) -> None:
        here = herd.c.left_on.is_(None) | (herd.c.left_on >= database.farm_day())
        query = sa.select(coats.c.id, herd.c.cow_id, herd.c.tag).where(here)
        with database.read() as connection:
            rows = connection.execute(
                query.select_from(coats).join(herd, herd.c.cow_id == coats.c.cow_id)
            ).all()
        self._owners = {row.id: (row.cow_id, row.tag) for row in rows if row.tag}
        if self._owners:
            galleries = Galleries(database, self._embedder, lambda: None)
            galleries.catch_up(only=self._owners)
            self._galleries = galleries.by_view

    def _prints(self, glimpses: Sequence[Glimpse]) -> dict[Glimpse, CoatPrint]:
        if not self.has_herd or not glimpses:
            return {}
        crops = [glimpse.crop for glimpse in glimpses if glimpse.crop is not None]
        return dict(zip(glimpses, self._embedder.embed(crops, self._view), strict=True))

    def _detection(self, glimpse: Glimpse, animal: Animal | None) -> Row:
        match = animal.match if animal and animal.match.coat_id is not None else None
        cow_id, tag = self._owners[match.coat_id] if match and match.coat_id is not None else (None, None)
        is_sure = match is not None and match.sure
        return {
            "box": [round(side) for side in glimpse.xyxy.tolist()],
            "score": round(match.score if match and self._detector is None else glimpse.score, 3),
            "tag": tag if is_sure else None,
            "best_guess": tag,
            "cow_id": cow_id if is_sure else None,
            "likeness": round(match.score, 3) if match else None,
            "view": animal.view if animal else None,
            "plain": animal.match.plain if animal else None,
            "flaw": glimpse.flaw and str(glimpse.flaw),
        }
