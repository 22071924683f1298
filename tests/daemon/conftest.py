import shutil
import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def folder():
    """A temporary folder with a path short enough for a Unix socket."""
    path = Path(tempfile.mkdtemp(prefix="farmcam-"))
    yield path
    shutil.rmtree(path)
