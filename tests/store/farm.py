"""Small farms for tests of anything that reads the store."""

from datetime import UTC, datetime, timedelta
from itertools import count

import numpy as np
import sqlalchemy as sa

from farmcam.home import Home
from farmcam.store.cows import add_cow
from farmcam.store.gallery import add_photo, ensure_coat
from farmcam.store.results import CaptureResult, SightingResult, record_capture
from farmcam.store.schema import PhotoSource, sightings
from farmcam.store.views import cow_sightings

MORNING = datetime(2026, 3, 2, 6, tzinfo=UTC)
MODEL = "test-model"
_numbers = count(1)


def make_home(folder, url=None, settings=""):
    """A home in Amsterdam, on SQLite unless a URL is given."""
    folder.mkdir(parents=True, exist_ok=True)
    database = f'[database]\nurl = "{url}"\nnode = "{folder.name}"\n' if url else ""
    Home(folder).settings_file.write_text(f'timezone = "Europe/Amsterdam"\n{database}{settings}')
    return Home(folder)


def enrol(database, tag, view="left", **facts):
    """A cow with one gallery photo; unnamed if the tag is None. Returns her id and her coat's."""
    with database.write() as connection:
        cow_id = add_cow(connection, "enrol" if tag else "group", tag, **facts)
        coat_id = ensure_coat(connection, cow_id, view)
        source = PhotoSource.ENROLLED if tag else PhotoSource.GROUP
        add_photo(connection, coat_id, b"cow %d" % cow_id, source, model=MODEL, vector=np.full(4, cow_id))
    return cow_id, coat_id


def sighting(coat_id, at=MORNING, **details):
    number = next(_numbers)
    defaults = {
        "started_at": at,
        "ended_at": at + timedelta(seconds=3),
        "view": "left",
        "guess_coat_id": coat_id,
        "guess_sure": coat_id is not None,
        "score": 0.9,
        "jpeg": b"sighting %d" % number,
        "vector": np.full(4, -number),
    }
    return SightingResult(**defaults | details)


def capture(*seen, **details):
    defaults = {
        "id": f"capture-{next(_numbers)}",
        "station": "lane",
        "kind": "lane",
        "view": "side",
        "started_at": min((one.started_at for one in seen), default=MORNING),
        "ended_at": max((one.ended_at for one in seen), default=MORNING),
        "model": MODEL,
        "sightings": seen,
    }
    return CaptureResult(**defaults | details)


def see(database, coat_id, at=MORNING, station="lane", **details):
    """Record one sighting, and return its id."""
    record_capture(database, capture(sighting(coat_id, at, **details), station=station))
    with database.read() as connection:
        return connection.scalar(sa.select(sa.func.max(sightings.c.id)))


def row(database, sighting_id):
    """A sighting as the `cow_sightings` view shows it, or None."""
    with database.read() as connection:
        return connection.execute(cow_sightings.select().where(cow_sightings.c.id == sighting_id)).first()
