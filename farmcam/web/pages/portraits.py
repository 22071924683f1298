"""Choosing photos to show a cow by."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import sqlalchemy as sa

from farmcam.store.browse import newest_gallery_photos
from farmcam.store.gallery import photos_of
from farmcam.store.photos import photo_path
from farmcam.store.queries import CowSummary, SightingFilter, find_sightings
from farmcam.web.farm import Farm


@dataclass(frozen=True)
class Portrait:
    url: str
    sighting_id: int | None


def thumbnails(
    farm: Farm, connection: sa.Connection, cow_ids: Collection[int], last: Mapping[int, CowSummary]
) -> dict[int, str]:
    """Each cow's `last` photo or, if that is gone, one from her gallery."""
    urls = {
        cow_id: f"/photos/sightings/{seen.last_sighting_id}.jpg"
        for cow_id, seen in last.items()
        if photo_path(farm.home, seen.photo)
    }
    stand_ins = newest_gallery_photos(connection, set(cow_ids) - urls.keys())
    return urls | {cow_id: f"/photos/gallery/{photo_id}.jpg" for cow_id, photo_id in stand_ins.items()}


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
