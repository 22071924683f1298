"""The farm's models and galleries, loaded once and kept in step with the database."""

import os
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path

import cv2
import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from farmcam.errors import FarmcamError
from farmcam.home import Home
from farmcam.pictures import Photo, decode_photo
from farmcam.recognition.detector import Detector
from farmcam.recognition.embedder import Embedder, photo_vectors
from farmcam.recognition.farm_models import FarmModels, models_in_use
from farmcam.recognition.gallery import Gallery
from farmcam.recognition.judges import ByGallery
from farmcam.recognition.model_file import SHIPPED_WEIGHTS, ModelError
from farmcam.recognition.scales import ZOOMED_IN
from farmcam.store.database import Database
from farmcam.store.feed import GalleryFeed
from farmcam.store.gallery import absent_coats
from farmcam.store.schema import coats

COAT_VIEWS = ("back", "left", "right")
# Frames are decoded at least this large: a cow a quarter of the picture long still gives an ample crop.
_LEAST_DECODED_PX = 480
_BLANK = np.zeros((90, 160, 3), np.uint8)


def half_the_cores() -> int:
    """The threads for a small model, which gains little from more while other work runs beside it."""
    return max(1, len(os.sched_getaffinity(0)) // 2)


class Models:
    """Loads each model when it is first needed, and again once the farm has put another in its place."""

    def __init__(self, home: Home, threads: int | None = None) -> None:
        self._home, self._threads = home, threads
        self._detectors: dict[Path, tuple[int, Detector]] = {}
        self._embedder: tuple[Path | None, Embedder] | None = None

    def detector(self, own_file: str | None = None) -> Detector:
        """The farm's, or a station's own. Raises `ModelError`."""
        default = self._in_use().detector or SHIPPED_WEIGHTS / "detector.onnx"
        path = default if own_file is None else self._home.root / own_file
        changed_ns = path.stat().st_mtime_ns if path.exists() else 0
        if path not in self._detectors or self._detectors[path][0] != changed_ns:
            detector = Detector(path, threads=self._threads or (None if own_file else half_the_cores()))
            with _trial_of(path):
                detector.detect(_BLANK)
            self._detectors[path] = changed_ns, detector
        return self._detectors[path][1]

    def embedder(self) -> Embedder:
        """Raises `ModelError`."""
        folder = self._in_use().embedder
        if self._embedder is None or self._embedder[0] != folder:
            embedder = Embedder(folder, threads=self._threads)
            with _trial_of(folder or SHIPPED_WEIGHTS):
                embedder.embed([_BLANK], "side")
            self._embedder = folder, embedder
        return self._embedder[1]

    def _in_use(self) -> FarmModels:
        try:
            return models_in_use(self._home)
        except FarmcamError as error:
            raise ModelError(str(error)) from None


@contextmanager
def _trial_of(path: Path) -> Iterator[None]:
    """A model that loads and cannot run must be blamed now, or each capture in turn would be."""
    try:
        yield
    except (RuntimeError, ValueError, LookupError, cv2.error) as error:
        raise ModelError(f"{path}: the model loads but does not run; copy or export it again") from error


def decode_for(detector: Detector, data: bytes, name: object, *, zoomed: bool = False) -> Photo:
    """Decode no more pixels than detecting and naming need."""
    return decode_photo(
        data, name, max(round(detector.long_side * (ZOOMED_IN if zoomed else 1)), _LEAST_DECODED_PX)
    )


class Galleries:
    """Every coat's vectors by one embedder, in memory, by view."""

    def __init__(self, database: Database, embedder: Embedder, beat: Callable[[], None]) -> None:
        self.embedder = embedder
        self.by_view = {view: Gallery() for view in COAT_VIEWS}
        self._database = database
        self._feed = GalleryFeed(database, embedder.version, self._embed)
        self._cows: dict[int, int] = {}
        self._beat = beat

    def catch_up(self, only: Container[int] | None = None) -> None:
        """Take in what was enrolled, learnt or corrected. After a model change this embeds every photo."""
        for coat in self._feed.poll():
            self._cows.pop(coat.coat_id, None)
            self.by_view[coat.view].remove(coat.coat_id)
            if only is None or coat.coat_id in only:
                self.by_view[coat.view].add(coat.coat_id, coat.vectors)

    def judge(self, day: date) -> ByGallery:
        """Matches the cows who were on the farm that day."""
        self.catch_up()
        with self._database.read() as connection:
            return ByGallery(self.by_view, self._cow_of, absent_coats(connection, day))

    def _cow_of(self, coat_id: int) -> int:
        if coat_id not in self._cows:
            with self._database.read() as connection:
                owner = sa.select(coats.c.cow_id).where(coats.c.id == coat_id)
                self._cows[coat_id] = connection.execute(owner).scalar_one()
        return self._cows[coat_id]

    def _embed(self, jpegs: Sequence[bytes], view: str) -> list[NDArray[np.float32]]:
        self._beat()
        return photo_vectors(self.embedder, jpegs, view)


class Recogniser:
    """What turning captures into rows needs. `beat` is called during long work."""

    def __init__(self, database: Database, models: Models, beat: Callable[[], None] = lambda: None) -> None:
        self.database, self.models, self.beat = database, models, beat
        self._galleries: Galleries | None = None

    def galleries(self) -> Galleries:
        """Those of the embedder now in use."""
        embedder = self.models.embedder()
        if self._galleries is None or self._galleries.embedder is not embedder:
            self._galleries = Galleries(self.database, embedder, self.beat)
        return self._galleries
