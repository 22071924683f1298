import shutil

import pytest

from farmcam.home import Home
from farmcam.store.database import open_database
from tests.worker.painted import PaintedModels


@pytest.fixture
def home(tmp_path, empty_database_file):
    home = Home(tmp_path / "home")
    home.root.mkdir()
    home.settings_file.write_text('timezone = "UTC"\n')
    shutil.copy(empty_database_file, home.database_file)
    return home


@pytest.fixture
def database(home):
    with open_database(home, lock_timeout_s=0.1) as opened:
        yield opened


@pytest.fixture
def models():
    return PaintedModels()
