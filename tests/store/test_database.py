import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

import farmcam
from farmcam.errors import FarmcamError
from farmcam.store.backup import list_backups, local_folder
from farmcam.store.copying import check_file
from farmcam.store.database import open_database
from farmcam.store.errors import DatabaseUnavailable
from farmcam.store.facts import get_fact, set_fact
from farmcam.store.location import refuse_network_share
from farmcam.store.migrate import SCRIPTS, migrate
from farmcam.store.plain import REVISION
from farmcam.store.schema import gallery_vectors, metadata
from tests.store.farm import enrol, make_home, row, see

RELEASED = Path(__file__).with_name("released")

NEXT_MIGRATION = """
import os, signal
import sqlalchemy as sa
from alembic import op

revision, down_revision = "next", "{revision}"

def upgrade():
    with op.batch_alter_table("gallery_photos", recreate="{recreate}") as table:
        table.add_column(sa.Column("sharpness", sa.Double))
    op.execute("UPDATE tags SET tag = 'changed'")
    if os.environ.get("POWER_CUT"):
        os.kill(os.getpid(), signal.SIGKILL)
"""
UPGRADE = """
import sys
from pathlib import Path
from farmcam.home import Home
from farmcam.store.database import open_database
from farmcam.store.migrate import migrate

migrate(open_database(Home(Path(sys.argv[1]))), Path(sys.argv[2]))
"""


@pytest.fixture
def next_version(database, tmp_path):
    """The migrations of a later farmcam, whose last rebuilds a table that has children."""
    scripts = shutil.copytree(SCRIPTS, tmp_path / "migrations")
    script = NEXT_MIGRATION.format(revision=REVISION, recreate="always" if database.is_sqlite else "auto")
    (scripts / "versions" / "next.py").write_text(script)
    return scripts


def test_the_migrations_give_the_schema(database):
    assert ScriptDirectory(SCRIPTS).get_current_head() == REVISION
    with database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_every_connection_is_durable_and_checks_links(sqlite):
    with sqlite.read() as connection:
        pragmas = [
            connection.exec_driver_sql(f"PRAGMA {name}").scalar()
            for name in ("journal_mode", "synchronous", "foreign_keys")
        ]
    assert pragmas == ["wal", 2, 1]


def test_processes_that_start_together_make_one_database(tmp_path):
    home = make_home(tmp_path)
    script = "import sys, farmcam; print(farmcam.open_farm(sys.argv[1]).cows())"
    starts = [
        subprocess.Popen([sys.executable, "-c", script, home.root], stdout=subprocess.PIPE) for _ in range(3)
    ]
    assert [start.communicate()[0] for start in starts] == [b"[]\n"] * 3
    assert list_backups(local_folder(home)) == []


def test_writers_take_turns_and_readers_do_not_wait(database):
    def add_one(_):
        with database.write() as connection:
            set_fact(connection, "count", get_fact(connection, "count", 0) + 1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_one, range(12)))
    with database.write(), open_database(database.home, lock_timeout_s=0.05) as other:
        with other.read() as connection:
            assert get_fact(connection, "count") == 12
        with pytest.raises(DatabaseUnavailable, match="lock"), other.write():
            pass


def test_an_interrupted_upgrade_loses_nothing_and_the_next_completes_it(database, next_version):
    seen = see(database, enrol(database, "0412")[1])
    command = [sys.executable, "-c", UPGRADE, database.home.root, next_version]
    assert subprocess.run(command, env=os.environ | {"POWER_CUT": "1"}).returncode == -signal.SIGKILL
    assert (database.revision(), row(database, seen).tag) == (REVISION, "0412")
    [backup] = list_backups(local_folder(database.home))
    with zipfile.ZipFile(backup.file) as archive:
        assert b"0412" in archive.read("farmcam.db")

    migrate(database, next_version)
    assert (database.revision(), row(database, seen).tag) == ("next", "changed")
    with database.read() as connection:
        assert len(connection.execute(gallery_vectors.select()).all()) == 1
    for opening in (lambda: open_database(database.home), lambda: farmcam.open_farm(database.home.root)):
        with pytest.raises(FarmcamError, match="written by a newer farmcam"):
            opening()


@pytest.mark.parametrize(
    "revision", [script.revision for script in ScriptDirectory(SCRIPTS).walk_revisions()]
)
def test_a_database_of_each_released_schema_opens_whole(tmp_path, revision):
    home = make_home(tmp_path)
    with closing(sqlite3.connect(home.database_file)) as old:
        old.executescript((RELEASED / f"{revision}.sql").read_text())
        names = [name for (name,) in old.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        counts = {name: old.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for name in names}
    with open_database(home) as database, database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        for name in counts.keys() & metadata.tables.keys():
            assert len(connection.execute(sa.select(metadata.tables[name])).all()) == counts[name] > 0
    check_file(home.database_file, revision)
    with farmcam.open_farm(home.root) as farm:
        assert [(one.tag, one.decided_by) for one in farm.sightings()] == [
            ("0412", "model"),
            ("0413", "person"),
            (None, None),
        ]


def test_a_network_share_is_refused_and_a_local_disk_under_it_is_not(tmp_path):
    mounts = tmp_path / "mounts"
    mounts.write_text(
        "/dev/sda1 / ext4 rw 0 0\nnas:/farm /mnt/the\\040nas nfs4 rw 0 0\n"
        "/dev/sdb1 /mnt/the\\040nas/ssd ext4 rw 0 0\n"
    )
    (tmp_path / "link").symlink_to("/mnt/the nas/home")
    refuse_network_share(Path("/mnt/the nas/ssd/farmcam.db"), mounts)
    refuse_network_share(Path("/mnt/the nas2/farmcam.db"), mounts)
    with pytest.raises(FarmcamError, match=r"network share \(nfs4\)"):
        refuse_network_share(tmp_path / "link" / "farmcam.db", mounts)


def test_a_damaged_file_is_named_and_left_as_it_is(tmp_path):
    home = make_home(tmp_path)
    home.database_file.write_bytes(b"not a database " * 100)
    for opening in (lambda: open_database(home), lambda: farmcam.open_farm(home.root)):
        with pytest.raises(
            DatabaseUnavailable, match=r"farmcam\.db: file is not a database.*farmcam restore"
        ):
            opening()
    assert home.database_file.read_bytes() == b"not a database " * 100


@pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("sqlite3"), reason="needs root and sqlite3")
def test_the_homes_group_can_query_whether_the_daemon_is_up_or_not():
    group, member = 64_123, 64_124

    def query():
        command = ["sqlite3", home.database_file, "SELECT tag FROM cow_sightings"]
        return subprocess.run(
            command, user=member, group=member, extra_groups=[group], capture_output=True
        ).stdout

    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, 0, group)
        Path(folder).chmod(0o2770)
        home = make_home(Path(folder))
        with open_database(home) as database:
            see(database, enrol(database, "0412")[1])
            assert query() == b"0412\n"
        assert query() == b"0412\n"
