"""Several PCs on one PostgreSQL. The store's other tests run on it too, through the `database` fixture."""

import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa

from farmcam import open_farm
from farmcam.errors import FarmcamError
from farmcam.settings.store import BackupSettings
from farmcam.store.backup import back_up
from farmcam.store.copying import copy_farm
from farmcam.store.corrections import Author, merge, name_sighting, undo
from farmcam.store.database import bring_up_to_date, connect, open_database
from farmcam.store.errors import DatabaseUnavailable
from farmcam.store.feed import GalleryFeed
from farmcam.store.location import locate
from farmcam.store.restore import restore
from farmcam.store.schema import captures, metadata, sightings
from farmcam.store.watching import record_window_run
from tests.daemon.rig import Daemon, cow_camera, usb_station
from tests.store.farm import MODEL, MORNING, enrol, make_home, row, see
from tests.store.postgres import PASSWORD


def everything(database):
    with database.read() as connection:
        return {
            name: connection.execute(table.select().order_by(*table.primary_key)).all()
            for name, table in metadata.tables.items()
        }


def fill(database):
    """Returns a merge, which links a cow to one with a higher id."""
    (first, coat), (second, _) = enrol(database, None), enrol(database, "0412")
    see(database, coat)
    record_window_run(database, "run", "lane", MORNING, pens=["1"])
    record_window_run(database, "other", "lane", MORNING)
    with database.write() as connection:
        return merge(connection, first, second, Author())


def test_one_command_copies_a_farm_which_then_carries_on(farmcam, sqlite, postgresql):
    merged, url = fill(sqlite), locate(postgresql.home).url
    result = farmcam("database", "copy", url, "--home", sqlite.home.root)
    assert PASSWORD not in result.stdout + result.stderr
    assert everything(postgresql) == everything(sqlite)
    assert see(postgresql, enrol(postgresql, "7")[1]) == 2
    with postgresql.write() as connection:
        undo(connection, merged.id, Author())
    assert row(postgresql, 1).tag is None
    with pytest.raises(FarmcamError, match="already holds a farm"):
        copy_farm(sqlite, postgresql)


def test_a_backup_of_the_shared_farm_holds_all_of_it(postgresql, tmp_path):
    fill(postgresql)
    new = make_home(tmp_path / "new")
    restore(new, back_up(postgresql, BackupSettings()).file)
    with bring_up_to_date(connect(new, replace(locate(new), url=None))) as copy:
        assert everything(copy) == everything(postgresql)


def test_a_correction_on_one_pc_reaches_anothers_gallery(postgresql, tmp_path):
    _, coat = enrol(postgresql, "1")
    with open_database(make_home(tmp_path / "other", locate(postgresql.home).url)) as other:
        feed = GalleryFeed(other, MODEL, embed=None)
        feed.poll()
        seen = see(postgresql, None)
        with postgresql.write() as connection:
            name_sighting(postgresql, connection, seen, "1", Author())
        assert [(changed.coat_id, len(changed.vectors)) for changed in feed.poll()] == [(coat, 2)]
    with open_farm(tmp_path / "other") as farm:
        assert (farm.last_seen("1").id, farm.photo(farm.last_seen("1"))) == (seen, None)


def test_an_outage_is_one_line_with_no_password_and_mends_itself(farmcam, cluster, postgresql):
    see(postgresql, None)
    with cluster.down():
        with pytest.raises(DatabaseUnavailable):
            see(postgresql, None)
        result = farmcam("status", "--json", "--home", postgresql.home.root, check=False)
    assert (result.returncode, json.loads(result.stdout)["captures_waiting"]) == (1, 0)
    assert len(result.stderr.splitlines()) == 1
    assert PASSWORD not in result.stderr
    assert see(postgresql, None) > 1


def test_two_daemons_share_one_history_and_an_outage_only_delays_rows(cluster, postgresql, tmp_path):
    def barn(name):
        settings = "[web]\nenabled = false\n" + usb_station(name, tmp_path / f"{name}-camera")
        return Daemon(make_home(tmp_path / name, locate(postgresql.home).url, settings).root)

    def ask(query):
        with postgresql.read() as connection:
            return connection.execute(query).all()

    def recorded():
        return {capture_id for (capture_id,) in ask(sa.select(captures.c.id))}

    def seen_since(moment):
        places = sa.select(captures.c.node, captures.c.station).join(sightings).distinct()
        return sorted(ask(places.where(sightings.c.ended_at > moment))) == [
            ("east", "east"),
            ("west", "west"),
        ]

    with (
        cow_camera(tmp_path / "east-camera"),
        cow_camera(tmp_path / "west-camera"),
        barn("east") as east,
        barn("west") as west,
    ):
        east.wait(lambda: seen_since(MORNING), "sightings from both barns")
        with cluster.down():
            cut_at, before = datetime.now(UTC), [daemon.spool.depth() for daemon in (east, west)]
            for daemon, depth in zip((east, west), before, strict=True):
                daemon.wait(lambda daemon=daemon, depth=depth: daemon.spool.depth() >= depth + 3, "a queue")
            queued = {capture.id for daemon in (east, west) for capture in daemon.spool.waiting()}
        east.wait(lambda: queued <= recorded() and seen_since(cut_at), "the delayed rows")
        assert east.spool.aside() == west.spool.aside() == []
    for daemon in (east, west):
        assert PASSWORD not in daemon.log
        assert not daemon.home.database_file.exists()
