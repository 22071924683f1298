import shutil

import pytest

from farmcam.store.database import open_database
from tests.store.farm import make_home
from tests.store.postgres import Cluster


@pytest.fixture(scope="session")
def cluster():
    cluster = Cluster()
    yield cluster
    cluster.remove()


@pytest.fixture
def sqlite(tmp_path, empty_database_file):
    """An empty farm in Amsterdam, on SQLite."""
    home = make_home(tmp_path / "home")
    shutil.copy(empty_database_file, home.database_file)
    with open_database(home) as database:
        yield database


@pytest.fixture
def postgresql(tmp_path, cluster):
    with open_database(make_home(tmp_path / "shared", cluster.new_database())) as database:
        yield database


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    """The same, on each engine in turn."""
    return request.getfixturevalue(request.param)
