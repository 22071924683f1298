"""A farm whose cows are vectors: the real store, gallery and keeper, with no pictures and no model."""

from datetime import UTC, datetime, timedelta
from itertools import count

import numpy as np
import sqlalchemy as sa

from farmcam.herd import coat_records
from farmcam.herd.grouping import high_bar, match
from farmcam.herd.keeper import after_capture
from farmcam.recognition.gallery import Gallery
from farmcam.store import cows, gallery
from farmcam.store.results import CaptureResult, SightingResult, record_capture
from farmcam.store.schema import PhotoSource
from farmcam.store.views import cow_sightings, herd

MODEL = "vectors"
START = datetime(2026, 3, 1, 8, tzinfo=UTC)
LENGTH = 256


def unit(vector):
    return (vector / np.linalg.norm(vector)).astype(np.float32)


def coat(seed):
    return unit(np.random.default_rng(seed).normal(size=LENGTH))


def blend(vector, other, share):
    return unit(share * vector + np.sqrt(1 - share**2) * other)


def faintly_like(vector, other):
    """One that the gallery calls neither that coat nor a stranger."""
    return _midway(vector, other, lambda found: not found.sure and not found.stranger)


def passing_for(vector, other):
    """One that the gallery takes for that coat, though only just."""
    return _midway(vector, other, lambda found: found.sure and found.score < high_bar(Gallery()))


def _midway(vector, other, suits):
    known = Gallery()
    known.add(1, vector)
    mixes = [blend(vector, other, share) for share in np.linspace(0.05, 0.95, 91)]
    suited = [mix for mix in mixes if suits(match(known, mix, "back"))]
    return suited[len(suited) // 2]


class VectorFarm:
    def __init__(self, database):
        self.database = database
        self._numbers = count(1)

    def glimpse(self, vector):
        """Another look at the same coat."""
        return blend(vector, coat((7, next(self._numbers))), 0.97)

    def enrol(self, tag, vector, view="right"):
        with self.database.write() as connection:
            cow_id = cows.ensure_cow(connection, tag, START.date(), "enrol")
            jpeg, coat_id = (
                f"photo {next(self._numbers)}".encode(),
                gallery.ensure_coat(connection, cow_id, view),
            )
            known = {"model": MODEL, "vector": vector, "taken_at": START}
            gallery.add_photo(connection, coat_id, jpeg, PhotoSource.ENROLLED, **known)
        return cow_id

    def see(self, hours, *vectors, kind="lane", **fields):
        """Record one capture, and return its sightings' ids."""
        at, view = START + timedelta(hours=hours), "right" if kind == "lane" else "back"
        with self.database.read() as connection:
            galleries, _ = coat_records.galleries(connection, MODEL, at.date())
        seen = []
        for place, vector in enumerate(vectors):
            found = match(galleries[view], vector, view)
            facts = {
                "guess_coat_id": found.coat_id,
                "guess_sure": found.sure,
                "score": found.score,
                "direction": "right" if kind == "lane" else None,
                "stranger": found.stranger,
                "plain": found.plain,
                "rail_position_m": place if kind == "rail" else None,
                "jpeg": f"photo {next(self._numbers)}".encode(),
            }
            seen.append(
                SightingResult(started_at=at, ended_at=at, view=view, vector=vector, **facts | fields)
            )
        name = f"capture-{next(self._numbers)}"
        where = {"station": kind, "kind": kind, "view": "side" if kind == "lane" else "back"}
        capture = CaptureResult(id=name, started_at=at, ended_at=at, model=MODEL, sightings=seen, **where)
        record_capture(self.database, capture)
        after_capture(self.database, name, MODEL, galleries)
        return self.column(cow_sightings.c.id, cow_sightings.c.capture_id == name)

    def column(self, column, *where):
        with self.database.read() as connection:
            query = sa.select(column).where(*where).order_by(next(iter(column.table.c)))
            return connection.scalars(query).all()

    @property
    def whose(self):
        """The cow of each sighting, in order."""
        return self.column(cow_sightings.c.cow_id)

    @property
    def cow_ids(self):
        return self.column(herd.c.cow_id)
