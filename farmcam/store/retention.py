"""Deleting old files: processed frames first, then sightings' photos.

Rows, gallery photos and captures that are not yet processed are never deleted.
"""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Protocol, TypeVar

import sqlalchemy as sa

from farmcam.clock import doubt
from farmcam.files import names_in
from farmcam.home import Home
from farmcam.settings import Settings
from farmcam.store.database import Database
from farmcam.store.schema import captures, sighting_vectors, sightings

MOST_RESERVED_SHARE = 0.2
# Photos are a small part of the disk and worth more than frames, so they go only when it is much fuller.
PHOTOS_GO_AT = 0.2
VECTORS_PER_WRITE = 5000

C = TypeVar("C")


class ProcessedFrames(Protocol[C]):
    """The part of the capture queue that holds processed captures, oldest first."""

    def kept(self, before: date | None = None) -> Iterator[C]: ...

    def delete(self, capture: C) -> None: ...


@dataclass
class Deleted:
    captures: int = 0
    photos: int = 0


def apply_retention(
    home: Home, settings: Settings, spool: ProcessedFrames[C], now: datetime | None = None
) -> Deleted:
    """Delete by age, unless the clock is in doubt, and then for room. Needs no database."""
    now, keep, deleted = now or datetime.now(UTC), settings.retention, Deleted()
    if doubt(home, now) is None:
        for capture in spool.kept(before=(now - timedelta(keep.frames_days)).astimezone(UTC).date()):
            spool.delete(capture)
            deleted.captures += 1
        cutoff = now - timedelta(keep.photos_days)
        for folder in _photo_days(home):
            # Old footage that was replayed yesterday has its photos in an old day's folder.
            if folder.name < cutoff.date().isoformat() and folder.stat().st_mtime < cutoff.timestamp():
                deleted.photos += len(names_in(folder))
                shutil.rmtree(folder)

    def short_of(wanted_bytes: float, folder: Path) -> bool:
        usage = shutil.disk_usage(folder)
        # Capture pauses at min_free_mb, and resumes at less than twice that.
        wanted_bytes = max(wanted_bytes, 2 * settings.daemon.min_free_mb * 1e6)
        return usage.free < min(wanted_bytes, usage.total * MOST_RESERVED_SHARE)

    for capture in spool.kept():
        if not short_of(keep.keep_free_gb * 1e9, home.queue):
            break
        spool.delete(capture)
        deleted.captures += 1
    for photo in (folder / name for folder in _photo_days(home) for name in names_in(folder)):
        if not short_of(keep.keep_free_gb * 1e9 * PHOTOS_GO_AT, home.photos):
            break
        with suppress(FileNotFoundError):
            photo.unlink()
            deleted.photos += 1
    return deleted


def drop_old_vectors(database: Database, settings: Settings, now: datetime | None = None) -> int:
    """Empty the cache of sightings' vectors, a little at a time so that the worker is not held up."""
    now = now or datetime.now(UTC)
    if doubt(database.home, now) is not None:
        return 0
    recorded_at = (
        sa.select(captures.c.recorded_at)
        .select_from(sightings.join(captures))
        .where(sightings.c.id == sighting_vectors.c.sighting_id)
        .scalar_subquery()
    )
    old = sa.select(sighting_vectors.c.sighting_id).where(
        recorded_at < now - timedelta(settings.retention.vectors_days)
    )
    with database.read() as connection:
        sighting_ids = connection.scalars(old).all()
    for start in range(0, len(sighting_ids), VECTORS_PER_WRITE):
        batch = sighting_ids[start : start + VECTORS_PER_WRITE]
        with database.write() as connection:
            connection.execute(sighting_vectors.delete().where(sighting_vectors.c.sighting_id.in_(batch)))
    return len(sighting_ids)


def _photo_days(home: Home) -> list[Path]:
    return sorted(folder for folder in home.photos.glob("[0-9][0-9][0-9][0-9]-*") if folder.is_dir())
