"""Coats, their reference photos, and the cache of those photos' vectors.

Every change here stamps the coat, which is how `feed.GalleryFeed` tells a running worker to reload it.
"""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import TYPE_CHECKING

import sqlalchemy as sa

from farmcam.store.cows import MAX_ID
from farmcam.store.database import Database
from farmcam.store.photos import read_photo
from farmcam.store.schema import (
    PhotoSource,
    coats,
    cows,
    gallery_photos,
    gallery_revision,
    gallery_vectors,
    sighting_vectors,
    sightings,
)

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Vectors = NDArray[np.float32]


@dataclass(frozen=True)
class GalleryPhoto:
    id: int
    coat_id: int
    view: str
    source: str
    sighting_id: int | None
    taken_at: datetime | None
    added_at: datetime


def pack(vector: "Vectors") -> bytes:
    """A vector as the database holds it: little-endian float32."""
    return vector.astype("<f4", copy=False).tobytes()


def unpack(packed: bytes) -> "Vectors":
    import numpy as np

    return np.frombuffer(packed, "<f4")


def touch_coats(connection: sa.Connection, coat_ids: Collection[int]) -> None:
    """Have running workers reload these coats."""
    if coat_ids:
        raise_it = gallery_revision.update().values(revision=gallery_revision.c.revision + 1)
        revision = connection.execute(raise_it.returning(gallery_revision.c.revision)).scalar_one()
        connection.execute(coats.update().where(coats.c.id.in_(coat_ids)).values(revision=revision))


def find_coat(connection: sa.Connection, cow_id: int, view: str) -> int | None:
    """Her coat in use in a view (back, left or right)."""
    in_use = (coats.c.cow_id == cow_id, coats.c.view == view, coats.c.retired_at.is_(None))
    coat_id: int | None = connection.scalar(sa.select(coats.c.id).where(*in_use))
    return coat_id


def ensure_coat(connection: sa.Connection, cow_id: int, view: str, *, plain: bool = False) -> int:
    """Her coat in use in a view, added if she has none."""
    insert = coats.insert().values(cow_id=cow_id, view=view, plain=plain, created_at=datetime.now(UTC))
    return (
        find_coat(connection, cow_id, view) or connection.execute(insert.returning(coats.c.id)).scalar_one()
    )


def retire_cow(connection: sa.Connection, cow_id: int) -> None:
    """Stop listing and matching a stale unnamed cow. Her sightings are the caller's to keep or reopen."""
    now = datetime.now(UTC)
    connection.execute(cows.update().where(cows.c.id == cow_id).values(retired_at=now))
    retire = coats.update().where(coats.c.cow_id == cow_id, coats.c.retired_at.is_(None))
    touch_coats(connection, connection.scalars(retire.values(retired_at=now).returning(coats.c.id)).all())


def absent_coats(connection: sa.Connection, day: date) -> set[int]:
    """The coats of cows who had left before a day: exclude them when matching that day's captures."""
    return set(
        connection.scalars(sa.select(coats.c.id).select_from(coats.join(cows)).where(cows.c.left_on < day))
    )


def add_photo(
    connection: sa.Connection,
    coat_id: int,
    jpeg: bytes,
    source: PhotoSource,
    *,
    model: str | None = None,
    vector: "Vectors | bytes | None" = None,
    sighting_id: int | None = None,
    taken_at: datetime | None = None,
) -> int | None:
    """Add a crop, with its vector if that is known. Returns its id, or None if the coat has it already."""
    digest = hashlib.sha256(jpeg).hexdigest()
    same = (gallery_photos.c.coat_id == coat_id, gallery_photos.c.digest == digest)
    if connection.scalar(sa.select(gallery_photos.c.id).where(*same)):
        return None
    photo_id: int = connection.execute(
        gallery_photos.insert().returning(gallery_photos.c.id),
        {
            "coat_id": coat_id,
            "source": source,
            "sighting_id": sighting_id,
            "digest": digest,
            "taken_at": taken_at,
            "added_at": datetime.now(UTC),
            "jpeg": jpeg,
        },
    ).scalar_one()
    if model is not None and vector is not None:
        packed = vector if isinstance(vector, bytes) else pack(vector)
        connection.execute(gallery_vectors.insert(), {"photo_id": photo_id, "model": model, "vector": packed})
    touch_coats(connection, [coat_id])
    return photo_id


def add_sighting_photo(
    database: Database, connection: sa.Connection, coat_id: int, sighting_id: int, source: PhotoSource
) -> int | None:
    """Copy a sighting's photo and vector in. Returns None if it is unusable, gone, or there already."""
    row = connection.execute(
        sa.select(
            sightings.c.photo, sightings.c.started_at, sighting_vectors.c.model, sighting_vectors.c.vector
        )
        .select_from(sightings.outerjoin(sighting_vectors))
        .where(sightings.c.id == sighting_id, sightings.c.usable)
    ).first()
    if row is None or not (jpeg := read_photo(database.home, row.photo)):
        return None
    return add_photo(
        connection,
        coat_id,
        jpeg,
        source,
        model=row.model,
        vector=row.vector,
        sighting_id=sighting_id,
        taken_at=row.started_at,
    )


def remove_photos(connection: sa.Connection, photo_ids: Collection[int]) -> None:
    """Delete photos for good, as upkeep does to bound the gallery. A person's removal is a correction."""
    delete = gallery_photos.delete().where(gallery_photos.c.id.in_(photo_ids))
    touch_coats(connection, set(connection.scalars(delete.returning(gallery_photos.c.coat_id))) - {None})


def photos_of(connection: sa.Connection, cow_id: int) -> list[GalleryPhoto]:
    """Her gallery, by view and then newest first."""
    photo = gallery_photos.c
    rows = connection.execute(
        sa.select(photo.id, photo.coat_id, coats.c.view, photo.source)
        .add_columns(photo.sighting_id, photo.taken_at, photo.added_at)
        .select_from(gallery_photos.join(coats))
        .where(coats.c.cow_id == cow_id, coats.c.retired_at.is_(None))
        .order_by(coats.c.view, photo.id.desc())
    )
    return [GalleryPhoto(*row) for row in rows]


def photo_jpeg(connection: sa.Connection, photo_id: int) -> bytes | None:
    if not 0 < photo_id <= MAX_ID:
        return None
    jpeg: bytes | None = connection.scalar(
        sa.select(gallery_photos.c.jpeg).where(gallery_photos.c.id == photo_id)
    )
    return jpeg
