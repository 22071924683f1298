"""After an undo, taking back what a coat came to believe while it held another animal's photos."""

from collections.abc import Collection, Sequence
from datetime import datetime

import sqlalchemy as sa

from farmcam.store.gallery import unpack
from farmcam.store.schema import (
    DecidedBy,
    PhotoSource,
    gallery_photos,
    gallery_vectors,
    sighting_vectors,
    sightings,
)

GUESSED_PHOTO = gallery_photos.c.source.in_([PhotoSource.GROUP, PhotoSource.LEARNT])


def unlearn(connection: sa.Connection, coat_id: int, leaving: Collection[int], since: datetime) -> None:
    """Call this while the coat still has the photos that are `leaving`, which it was given at `since`.

    Photos that it has taught itself since are dropped. Guesses since become unknown, unless they are closer
    to one of its own photos than to any that is leaving.
    """
    photo = gallery_photos.c
    staying = (photo.coat_id == coat_id) & photo.id.not_in(leaving)
    connection.execute(gallery_photos.delete().where(staying, GUESSED_PHOTO, photo.added_at > since))
    cached = sa.select(gallery_vectors.c.model, gallery_vectors.c.vector).join(gallery_photos)
    own, wrong = (connection.execute(cached.where(which)).all() for which in (staying, photo.id.in_(leaving)))
    has_photos = connection.scalar(sa.select(photo.id).where(staying).limit(1)) is not None
    guesses = connection.execute(
        sa.select(sightings.c.id, sighting_vectors.c.model, sighting_vectors.c.vector)
        .select_from(sightings.outerjoin(sighting_vectors))
        .where(sightings.c.coat_id == coat_id, sightings.c.started_at > since)
        .where(sightings.c.decided_by.in_([DecidedBy.MODEL, DecidedBy.GROUP]))
    )
    doubtful = [
        {"row": sighting_id}
        for sighting_id, model, vector in guesses.all()
        if not has_photos or _likeness(model, vector, wrong) > _likeness(model, vector, own)
    ]
    if doubtful:
        reopen = sightings.update().where(sightings.c.id == sa.bindparam("row"))
        connection.execute(reopen.values(coat_id=None, decided_by=None), doubtful)


def _likeness(model: str | None, vector: bytes, photos: Sequence[Sequence[object]]) -> float:
    """To the closest photo. With no vector to compare, the least there can be."""
    comparable = [other for its_model, other in photos if its_model == model and isinstance(other, bytes)]
    return max((float(unpack(vector) @ unpack(other)) for other in comparable), default=float("-inf"))
