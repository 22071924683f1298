"""What grouping and gallery upkeep read from the database, and the pairs of coats that they note."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime

import numpy as np
import sqlalchemy as sa

from farmcam.herd.grouping import ONE_MILKING, Appearance, Vectors
from farmcam.herd.learning import Reference
from farmcam.recognition.gallery import Gallery
from farmcam.store.gallery import absent_coats, unpack
from farmcam.store.schema import (
    PairKind,
    captures,
    coat_pairs,
    coats,
    gallery_photos,
    gallery_vectors,
    sighting_vectors,
    sightings,
    tags,
)

Condition = sa.ColumnElement[bool]

_APPEARANCE = (
    sightings.c.id,
    sightings.c.coat_id,
    sightings.c.capture_id,
    sightings.c.station,
    captures.c.kind,
    sightings.c.view,
    sightings.c.started_at,
    sightings.c.ended_at,
    sightings.c.rail_position_m,
)
_WITH_CAPTURE = sightings.join(captures, sightings.c.capture_id == captures.c.id)
# Nobody knows whose it is: neither a person's "not her" nor a departure has reopened it.
UNKNOWN = sightings.c.coat_id.is_(None) & sightings.c.decided_by.is_(None)

UNNAMED = ~sa.exists().where(tags.c.cow_id == coats.c.cow_id)


@dataclass(frozen=True)
class Look:
    """A sighting with a good photo of a patterned coat, which no correction has settled."""

    appearance: Appearance
    vector: Vectors
    guess_coat_id: int | None
    stranger: bool
    score: float | None
    frames: int
    direction: str | None


def appearances(connection: sa.Connection, *where: Condition, limit: int | None = None) -> list[Appearance]:
    """Newest first."""
    query = sa.select(*_APPEARANCE).select_from(_WITH_CAPTURE).where(*where)
    return [
        Appearance(*row)
        for row in connection.execute(query.order_by(sightings.c.started_at.desc()).limit(limit))
    ]


def near(appearance: Appearance) -> Condition:
    """Holds for every sighting that this one can have been seen together with."""
    if appearance.kind != "lane":
        return sightings.c.capture_id == appearance.capture_id
    at = appearance.started_at
    return (sightings.c.station == appearance.station) & sightings.c.started_at.between(
        at - ONE_MILKING, at + ONE_MILKING
    )


def looks(connection: sa.Connection, model: str, *where: Condition, limit: int | None = None) -> list[Look]:
    """Newest first."""
    rows = connection.execute(
        sa.select(*_APPEARANCE, sighting_vectors.c.vector, sightings.c.guess_coat_id)
        .add_columns(sightings.c.stranger, sightings.c.score, sightings.c.frames, sightings.c.direction)
        .select_from(_WITH_CAPTURE.join(sighting_vectors))
        .where(*where, sighting_vectors.c.model == model, sightings.c.view.is_not(None))
        .where(sightings.c.usable, ~sightings.c.plain, sightings.c.correction_id.is_(None))
        .order_by(sightings.c.started_at.desc(), sightings.c.id.desc())
        .limit(limit)
    )
    return [Look(Appearance(*row[:-6]), unpack(row.vector), *row[-5:]) for row in rows]


def references(connection: sa.Connection, model: str, *where: Condition) -> dict[int, list[Reference]]:
    """The photos of each coat in use, oldest first."""
    photo = gallery_photos.c
    rows = connection.execute(
        sa.select(
            photo.coat_id, photo.id, photo.source, photo.taken_at, photo.added_at, gallery_vectors.c.vector
        )
        .select_from(coats.join(gallery_photos).join(gallery_vectors))
        .where(*where, gallery_vectors.c.model == model, coats.c.retired_at.is_(None))
        .order_by(photo.id)
    )
    found = defaultdict(list)
    for row in rows:
        found[row.coat_id].append(
            Reference(row.id, row.source, row.taken_at or row.added_at, unpack(row.vector))
        )
    return dict(found)


def galleries(
    connection: sa.Connection, model: str, day: date
) -> tuple[dict[str, Gallery], dict[int, Vectors]]:
    """A gallery for each view of the cows who are here on a day, and the same vectors by coat."""
    gone = absent_coats(connection, day)
    vectors = {
        coat_id: np.array([photo.vector for photo in photos])
        for coat_id, photos in references(connection, model).items()
        if coat_id not in gone
    }
    by_view: dict[str, Gallery] = defaultdict(Gallery)
    for coat_id, view in connection.execute(sa.select(coats.c.id, coats.c.view)):
        if coat_id in vectors:
            by_view[view].add(coat_id, vectors[coat_id])
    return by_view, vectors


def pairs(connection: sa.Connection, kind: PairKind) -> set[frozenset[int]]:
    query = sa.select(coat_pairs.c.coat_id, coat_pairs.c.other_coat_id).where(coat_pairs.c.kind == kind)
    return {frozenset(row) for row in connection.execute(query)}


def mark_plain(connection: sa.Connection, galleries: Iterable[Gallery]) -> None:
    """More photos, or another model, can change whether a coat is plain."""
    marked = set(connection.scalars(sa.select(coats.c.id).where(coats.c.plain)))
    for gallery in galleries:
        for coat_id, is_plain in gallery.plainness().items():
            if is_plain != (coat_id in marked):
                connection.execute(coats.update().where(coats.c.id == coat_id).values(plain=is_plain))


def replace_pairs(connection: sa.Connection, kind: PairKind, found: Iterable[tuple[int, int, float]]) -> None:
    """Make these, with their scores, the only pairs of a kind. One that was there already keeps its row."""
    wanted = {frozenset((one, other)): (one, other, score) for one, other, score in found}
    for row in connection.execute(coat_pairs.select().where(coat_pairs.c.kind == kind)).all():
        pair = wanted.pop(frozenset((row.coat_id, row.other_coat_id)), None)
        change = coat_pairs.update().values(score=round(pair[2], 3)) if pair else coat_pairs.delete()
        connection.execute(change.where(coat_pairs.c.id == row.id))
    for one, other, score in wanted.values():
        values = {"coat_id": one, "other_coat_id": other, "kind": kind, "score": round(score, 3)}
        connection.execute(coat_pairs.insert().values(noted_at=datetime.now(UTC), **values))
