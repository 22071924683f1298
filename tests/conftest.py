import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from farmcam.home import Home
from farmcam.store.database import open_database

NO_REAL_DATA = "no real data"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real cattle pictures."""
    folder = Path(os.environ.get("FARMCAM_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"{NO_REAL_DATA} at {folder}: set FARMCAM_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def farmcam():
    """Run the command in a process of its own, as a user does."""

    def run(*arguments, check=True, **options):
        command = [sys.executable, "-m", "farmcam", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, **options)
        assert "Traceback" not in result.stderr, result.stderr
        assert not check or result.returncode == 0, result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def empty_database_file(tmp_path_factory):
    """Migrated once, for tests to copy."""
    home = Home(tmp_path_factory.mktemp("empty"))
    open_database(home).close()
    return home.database_file


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Fail if a test lacks a program or package.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _unless_skipped((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _unless_skipped((yield), collector.config)


def _unless_skipped(report, config):
    """The real pictures are not in the repository, so only their absence is excused."""
    if report.skipped and config.getoption("--no-skips") and NO_REAL_DATA not in str(report.longrepr):
        report.outcome, report.longrepr = "failed", f"skipped under --no-skips: {report.longrepr}"
    return report
