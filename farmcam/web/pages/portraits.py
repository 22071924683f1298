"""Choosing photos to show a cow by."""

from dataclasses import dataclass

import sqlalchemy as sa

from farmcam.store.gallery import photos_of
from farmcam.store.photos import photo_path
from farmcam.store.queries import SightingFilter, find_sightings
from farmcam.web.farm import Farm


@dataclass(frozen=True)
class Portrait:
    url: str
    sighting_id: int | None


def reference_photos(connection: sa.Connection, cow_id: int, view: str | None, count: int) -> list[Portrait]:
    """The newest of the photos that she is recognised from, in one view or in any."""
    photos = [photo for photo in photos_of(connection, cow_id) if view in (None, photo.view)]
    return [Portrait(f"/photos/gallery/{photo.id}.jpg", photo.sighting_id) for photo in photos[:count]]


def portraits(farm: Farm, connection: sa.Connection, cow_id: int, count: int) -> list[Portrait]:
    """Her gallery, which spans her days, filled up with her latest sightings."""
    chosen = reference_photos(connection, cow_id, None, count)
    if len(chosen) < count:
        shown = {photo.sighting_id for photo in chosen}
        latest = find_sightings(connection, SightingFilter(cow_ids=[cow_id]), newest_first=True, limit=count)
        chosen += [
            Portrait(f"/photos/sightings/{seen.id}.jpg", seen.id)
            for seen in latest
            if seen.id not in shown and photo_path(farm.home, seen.photo)
        ]
    return chosen[:count]
