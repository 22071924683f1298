"""A throw-away PostgreSQL cluster on loopback, from Debian's package."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest

from tests.ports import reserve_port

PASSWORD = "hay-and-silage"


class Cluster:
    def __init__(self):
        self.psycopg = pytest.importorskip("psycopg")
        found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        if not found:
            pytest.skip("PostgreSQL is not installed: apt install postgresql")
        self.programs = found[-1].parent
        # The server refuses to run as root, and its user cannot enter pytest's folders.
        self.user = "postgres" if os.geteuid() == 0 else None
        # A cluster is thousands of small files, which some disks take a minute to delete.
        memory = "/dev/shm" if shutil.disk_usage("/dev/shm").free > 500e6 else None
        self.folder = Path(tempfile.mkdtemp(prefix="farmcam-postgres-", dir=memory))
        if self.user:
            shutil.chown(self.folder, self.user)
        self.reservation = reserve_port()
        self.port = self.reservation.getsockname()[1]
        self.numbers = count(1)
        (self.folder / "password").write_text(PASSWORD)
        (self.folder / "password").chmod(0o644)
        self.run(
            "initdb",
            "-D",
            "data",
            "-U",
            "farmcam",
            "--pwfile=password",
            "-A",
            "md5",
            "-E",
            "UTF8",
            "-N",
            "--no-locale",
        )
        self.start()

    def run(self, program, *arguments):
        command = [self.programs / program, *arguments]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k '' -F"
        self.run("pg_ctl", "start", "-D", "data", "-l", "log", "-w", "-o", options)

    def stop(self):
        self.run("pg_ctl", "stop", "-D", "data", "-m", "immediate", "-w")

    @contextmanager
    def down(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def remove(self):
        self.stop()
        self.reservation.close()
        shutil.rmtree(self.folder)

    def url(self, name, user):
        return f"postgresql://{user}:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        """The URL of an empty database. It is a schema of its own, which is quick to make."""
        name = f"farm{next(self.numbers)}"
        with self.psycopg.connect(self.url("postgres", "farmcam"), autocommit=True) as connection:
            connection.execute(f"CREATE ROLE {name} LOGIN PASSWORD '{PASSWORD}'")
            connection.execute(f"CREATE SCHEMA AUTHORIZATION {name}")
        return self.url("postgres", name)
