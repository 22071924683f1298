import pytest

from farmcam.store.database import open_database
from tests.store.farm import make_home
from tests.web.site import STATIONS, stock, visiting


@pytest.fixture
def home(tmp_path):
    return make_home(tmp_path / "farm", settings=STATIONS)


@pytest.fixture
def database(home):
    with open_database(home) as opened:
        yield opened


@pytest.fixture
def herd(database):
    return stock(database)


@pytest.fixture
def visitor(home):
    with visiting(home) as client:
        yield client
