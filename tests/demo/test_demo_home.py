from datetime import UTC, datetime

import pytest

from farmcam.capture.locks import daemon_lock
from farmcam.demo.demo_home import fresh_home
from farmcam.errors import FarmcamError
from farmcam.home import Home
from farmcam.store import cows, gallery
from farmcam.store.database import open_database
from farmcam.store.results import CaptureResult, record_capture
from farmcam.store.schema import PhotoSource

SETTINGS = 'timezone = "UTC"\n'
NOW = datetime.now(UTC)


def edit_settings(database):
    database.home.settings_file.write_text('timezone = "Europe/Dublin"\n')


def enrol(database):
    with database.write() as connection:
        coat_id = gallery.ensure_coat(connection, cows.add_cow(connection, "enrol", "7"), "back")
        gallery.add_photo(connection, coat_id, b"photo", PhotoSource.ENROLLED)


def import_herd(database):
    with database.write() as connection:
        cows.add_cow(connection, "import", "7")


def replay(database):
    times = {"started_at": NOW, "ended_at": NOW}
    record_capture(
        database, CaptureResult(id="a", station="yard", kind="replay", view="side", model="", **times)
    )


def demo(home, photos=0):
    with fresh_home(home, SETTINGS, photos):
        pass


def test_a_rerun_replaces_the_demo_and_nothing_else(tmp_path):
    home = Home(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    with fresh_home(home, SETTINGS, 1), open_database(home) as database:
        enrol(database)
    demo(home)
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "demo.json",
        "farmcam.toml",
        "notes.txt",
        "state",
    ]


@pytest.mark.parametrize("use", [edit_settings, enrol, import_herd, replay])
def test_a_demo_that_has_become_a_farm_is_refused(tmp_path, use):
    home = Home(tmp_path)
    with fresh_home(home, SETTINGS, 0), open_database(home) as database:
        use(database)
    with pytest.raises(FarmcamError, match="began as a demo"):
        demo(home)
    assert home.database_file.exists()


def test_a_home_that_the_demo_did_not_make_is_left_untouched(tmp_path):
    (tmp_path / "farmcam.db").write_bytes(b"a farm")
    with pytest.raises(FarmcamError, match="did not make"):
        demo(Home(tmp_path))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"a farm"]


def test_a_demo_with_a_daemon_on_it_is_refused(tmp_path):
    home = Home(tmp_path)
    demo(home)
    with daemon_lock(home), pytest.raises(FarmcamError, match="daemon"):
        demo(home)
