import os
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from farmcam import clock
from farmcam.capture.spool import Spool
from farmcam.settings import Settings
from farmcam.store.retention import Deleted, apply_retention, drop_old_vectors
from farmcam.store.schema import gallery_vectors, sighting_vectors
from tests.store.farm import enrol, make_home, row, see

NOW = datetime.now(UTC)
DEFAULTS = Settings()


@pytest.fixture(autouse=True)
def no_time_server(monkeypatch, tmp_path):
    monkeypatch.setattr(clock, "TIME_SERVER_STAMP", tmp_path / "absent")


def put(home, name, days_ago, size=1, written_days_ago=None):
    """A file in the folder of a day."""
    path = home.root / name.format((NOW - timedelta(days_ago)).date())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(bytes(size))
    written = (NOW - timedelta(days_ago if written_days_ago is None else written_days_ago)).timestamp()
    os.utime(path.parent, (written, written))
    return path


def test_old_frames_and_photos_go_and_unprocessed_captures_never_do(tmp_path):
    home = make_home(tmp_path)
    going = [put(home, "queue/done/{}/1.a/1.jpg", 4), put(home, "photos/{}/a.jpg", 182)]
    staying = [
        put(home, "queue/done/{}/1.b/1.jpg", 3),
        put(home, "photos/{}/b.jpg", 179),
        put(home, "photos/{}/replayed-yesterday.jpg", 900, written_days_ago=1),
        put(home, "photos/mine/cow.jpg", 900),
        *(put(home, f"queue/{state}/lane/1.c/1.jpg", 900) for state in ("open", "ready", "aside")),
    ]
    settings = Settings(retention={"keep_free_gb": 0}, daemon={"min_free_mb": 0})
    assert apply_retention(home, settings, Spool(home), NOW) == Deleted(captures=1, photos=1)
    assert [path for path in going + staying if path.exists()] == staying


def test_nothing_goes_for_its_age_while_the_clock_is_in_doubt(sqlite):
    home = sqlite.home
    see(sqlite, None)
    frame = put(home, "queue/done/{}/1.a/1.jpg", 0)
    clock.trust(home, NOW)
    jumped = NOW + timedelta(3650)
    settings = Settings(retention={"keep_free_gb": 0})
    assert apply_retention(home, settings, Spool(home), jumped) == Deleted()
    assert drop_old_vectors(sqlite, settings, jumped) == 0
    assert frame.exists()


def test_old_vectors_go_and_rows_and_the_gallery_stay(database):
    seen = see(database, enrol(database, "1")[1])
    assert [drop_old_vectors(database, DEFAULTS, NOW + timedelta(days)) for days in (13, 15)] == [0, 1]
    with database.read() as connection:
        left = [
            connection.scalar(sa.select(sa.func.count()).select_from(table))
            for table in (sighting_vectors, gallery_vectors)
        ]
    assert (left, row(database, seen).tag) == ([0, 1], "1")


@pytest.fixture
def small_disk(tmp_path):
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=10m", "tmpfs", tmp_path], capture_output=True
    ).returncode:
        pytest.skip("mounting a tmpfs needs root")
    yield tmp_path
    subprocess.run(["umount", tmp_path], check=True)


def test_on_a_full_disk_the_oldest_frames_go_first_and_photos_only_after_them(small_disk):
    home, megabyte = make_home(small_disk), 2**20
    frames = [put(home, "queue/done/{}/1.a/1.jpg", days, megabyte) for days in (2, 1, 0)]
    photos = [put(home, "photos/{}/a.jpg", days, megabyte) for days in (9, 8, 7)]
    waiting = [put(home, "queue/ready/lane/1.b/1.jpg", 0, 3 * megabyte)]

    def left():
        apply_retention(home, DEFAULTS, Spool(home), NOW)
        return [path for path in frames + photos + waiting if path.exists()]

    assert left() == frames[2:] + photos + waiting
    waiting.append(put(home, "queue/ready/lane/2.c/1.jpg", 0, 5 * megabyte // 2))
    assert left() == photos[1:] + waiting
