"""Keeps a worker's in-memory gallery in step with the database."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from farmcam.store.database import Database
from farmcam.store.gallery import pack, unpack
from farmcam.store.schema import coats, gallery_photos, gallery_revision, gallery_vectors

EMBED_BATCH = 64

# JPEG crops of one coat view (back, left or right) to one vector each.
Embed = Callable[[Sequence[bytes], str], Sequence[NDArray[np.float32]]]


@dataclass(frozen=True)
class CoatVectors:
    """All that a coat now has, a row for each photo. No rows: stop matching it."""

    coat_id: int
    view: str
    vectors: NDArray[np.float32]


class GalleryFeed:
    """The first `poll` gives every coat; later ones give those that changed, on this PC or any other.

    Cows who have left are included, since old footage may show them: see `gallery.absent_coats`.
    """

    def __init__(self, database: Database, model: str, embed: Embed) -> None:
        self._database, self._model, self._embed = database, model, embed
        self._seen = -1

    def poll(self) -> list[CoatVectors]:
        """One small query if nothing changed. Photos that this model has not seen are embedded and cached."""
        with self._database.read() as connection:
            revision = connection.execute(sa.select(gallery_revision.c.revision)).scalar_one()
        if revision == self._seen:
            return []
        self.embed_missing()
        with self._database.read() as connection:
            rows = connection.execute(
                sa.select(coats.c.id, coats.c.view, gallery_vectors.c.vector)
                .outerjoin(
                    gallery_photos, (gallery_photos.c.coat_id == coats.c.id) & coats.c.retired_at.is_(None)
                )
                .outerjoin(gallery_vectors, self._cached())
                .where(coats.c.revision > self._seen)
                .order_by(coats.c.id, gallery_photos.c.id)
            )
            changed = []
            for (coat_id, view), group in groupby(rows, lambda row: (row[0], row[1])):
                vectors = [unpack(row[2]) for row in group if row[2] is not None]
                changed.append(CoatVectors(coat_id, view, np.array(vectors, np.float32)))
        self._seen = revision
        return changed

    def embed_missing(self) -> None:
        photo = gallery_photos.c
        uncached = ~sa.exists().where(self._cached())
        with self._database.read() as connection:
            missing = connection.execute(
                sa.select(coats.c.view, photo.id)
                .select_from(coats.join(gallery_photos))
                .where(coats.c.revision > self._seen, coats.c.retired_at.is_(None), uncached)
                .order_by(coats.c.view)
            ).all()
        for view, group in groupby(missing, lambda row: row.view):
            photo_ids = [row.id for row in group]
            for start in range(0, len(photo_ids), EMBED_BATCH):
                batch = photo.id.in_(photo_ids[start : start + EMBED_BATCH])
                with self._database.read() as connection:
                    rows = connection.execute(
                        sa.select(photo.id, photo.digest, photo.jpeg).where(batch)
                    ).all()
                vectors = self._embed([row.jpeg for row in rows], view) if rows else []
                by_digest = {row.digest: pack(vector) for row, vector in zip(rows, vectors, strict=True)}
                with self._database.write() as connection:
                    # Asked again, since another process may have cached or deleted some meanwhile.
                    wanted = sa.select(photo.id, photo.digest).where(
                        batch, photo.digest.in_(by_digest), uncached
                    )
                    cached = [
                        {"photo_id": photo_id, "model": self._model, "vector": by_digest[digest]}
                        for photo_id, digest in connection.execute(wanted)
                    ]
                    if cached:
                        connection.execute(gallery_vectors.insert(), cached)

    def _cached(self) -> sa.ColumnElement[bool]:
        return (gallery_vectors.c.photo_id == gallery_photos.c.id) & (gallery_vectors.c.model == self._model)
