import subprocess
import sys
from datetime import timedelta

import pytest

import farmcam
from farmcam.store.database import open_database
from tests.store.farm import MORNING, enrol, make_home, see


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    with open_database(make_home(tmp_path_factory.mktemp("farm"))) as database:
        _, coat = enrol(database, "0412")
        for days in range(3):
            see(database, coat, MORNING + timedelta(days))
    return database.home.root


def test_asking_a_farm(home):
    with farmcam.open_farm(home) as farm:
        last = farm.last_seen("412")
        assert (last.tag, last.started_at, last.dated) == ("0412", MORNING + timedelta(2), True)
        assert farm.photo(last).read_bytes().startswith(b"sighting")
        assert [one.id for one in farm.sightings(since="2026-03-02T07:01", until=last.farm_day)] == [2, 3]
        assert [(cow.tag, cow.sightings) for cow in farm.cows()] == [("0412", 3)]
        with pytest.raises(farmcam.FarmcamError, match="no cow has the tag '9'"):
            farm.sightings("9")


def test_a_mistyped_home_is_not_made(tmp_path):
    with pytest.raises(farmcam.FarmcamError, match="no farm here"):
        farmcam.open_farm(tmp_path / "typo")
    assert list(tmp_path.iterdir()) == []


def test_it_loads_no_vision_library_and_nothing_else_that_is_slow(home):
    script = "import sys, farmcam; farmcam.open_farm(sys.argv[1]).last_seen('412'); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script, home], capture_output=True, text=True, check=True
    ).stdout
    heavy = {"cv2", "numpy", "PIL", "av", "openvino", "torch", "scipy", "sqlalchemy", "alembic", "pydantic"}
    assert heavy.intersection(loaded.split()) == set()
