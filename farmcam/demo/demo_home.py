"""The demo's home: made afresh on each run, and never at the cost of a real farm's records."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

import sqlalchemy as sa

from farmcam.capture.locks import daemon_lock
from farmcam.demo.history import STATIONS
from farmcam.demo.script import RAIL_M_S, WINDOW_MINUTES, Script
from farmcam.errors import FarmcamError
from farmcam.files import write_durably
from farmcam.home import Home
from farmcam.store.database import open_database
from farmcam.store.location import refuse_network_share
from farmcam.store.schema import PhotoSource, captures, cows, gallery_photos

_MARKER = "demo.json"

_SETTINGS = """\
# Written by `farmcam demo`. Every device is simulated.
timezone = "{zone}"

[stations.{rail}]
kind = "rail"
windows = ["{feed}"]
camera = {{ driver = "sim", seed = {seed} }}
rail = {{ driver = "sim", length_m = {length_m:g}, speed_m_s = {speed_m_s} }}
head = {{ driver = "sim" }}

[stations.{lane}]
kind = "lane"
windows = ["{milking}"]
direction = "left-to-right"
frames_per_s = 5
camera = {{ driver = "sim", seed = {seed} }}
beams = {{ driver = "sim", seed = {seed} }}
"""


def settings_text(script: Script, feed_at: datetime, milking_at: datetime) -> str:
    """The times are in the farm's zone."""

    def window(start: datetime) -> str:
        return f"{start:%H:%M}-{start + timedelta(minutes=WINDOW_MINUTES):%H:%M}"

    return _SETTINGS.format(
        zone=feed_at.tzinfo,
        feed=window(feed_at),
        milking=window(milking_at),
        seed=script.seed,
        length_m=script.barn.meals.length_m,
        speed_m_s=RAIL_M_S,
        rail=STATIONS["rail"],
        lane=STATIONS["lane"],
    )


@contextmanager
def fresh_home(home: Home, settings: str, photos: int) -> Iterator[None]:
    """Hold `home`, emptied of any earlier demo, for one that will enrol so many `photos`."""
    if reason := _why_real(home):
        raise FarmcamError(f"{home.root} {reason}, and the demo would replace it; give it another --home")
    refuse_network_share(home.database_file)
    with daemon_lock(home):
        earlier = [home.queue, home.photos, home.models, home.cache, *home.root.glob("farmcam.db*")]
        earlier += [path for path in home.state.iterdir() if path.name != "daemon.lock"]
        for path in earlier:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
        home.settings_file.unlink(missing_ok=True)
        marker = {"settings": _digest(settings.encode()), "photos": photos}
        write_durably(home.root / _MARKER, json.dumps(marker).encode())
        write_durably(home.settings_file, settings.encode())
        yield


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _why_real(home: Home) -> str | None:
    try:
        marker = json.loads((home.root / _MARKER).read_bytes())
        settings, photos = marker["settings"], int(marker["photos"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        ours = [home.settings_file, home.queue, home.photos, home.models, home.cache, home.state]
        found = [path for path in (*ours, *home.root.glob("farmcam.db*")) if path.exists()]
        return f"holds a farm that the demo did not make ({found[0].name})" if found else None
    if home.settings_file.exists() and _digest(home.settings_file.read_bytes()) != settings:
        return "began as a demo, but its farmcam.toml has been edited"
    if home.models.exists():
        return "began as a demo, but holds a model of its own"
    if not home.database_file.exists():
        return None
    with open_database(home) as database, database.read() as connection:
        enrolled = sa.select(sa.func.count()).where(gallery_photos.c.source == PhotoSource.ENROLLED)
        if connection.execute(enrolled).scalar_one() > photos:
            return "began as a demo, but more cows have been enrolled in it"
        if connection.scalar(sa.select(sa.exists().where(cows.c.origin == "import"))):
            return "began as a demo, but a herd list has been imported into it"
        if connection.scalar(sa.select(sa.exists().where(captures.c.station.not_in(STATIONS.values())))):
            return "began as a demo, but holds other footage"
    return None
