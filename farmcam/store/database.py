"""Opening the database, and its two kinds of transaction.

    with open_database(home) as database:
        with database.read() as connection: ...
        with database.write() as connection: ...

A `Database` may be shared by threads; each process opens its own.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Self
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from farmcam.errors import FarmcamError
from farmcam.home import Home
from farmcam.store.errors import unavailable
from farmcam.store.location import Location, locate, refuse_network_share
from farmcam.store.plain import LOCK_TIMEOUT_S, REVISION

NETWORK_TIMEOUT_S = 10
# A PC that drops off the network in mid-transaction holds up the others for this long at most.
ABANDONED_WRITE_S = 60
WRITER_LOCK = int.from_bytes(b"farmcam")
# Members of the home's group must be able to write, or they cannot even read while the daemon is down.
# SQLite gives its -wal and -shm files the same mode.
FILE_MODE = 0o660


class Database:
    """One farm's record. Get one from `open_database`."""

    def __init__(self, home: Home, location: Location, engine: sa.Engine) -> None:
        self.home = home
        self.zone: ZoneInfo = location.zone
        self.node = location.node  # this PC's name
        self.engine = engine
        self.is_sqlite = engine.dialect.name == "sqlite"
        # For messages: it holds no password.
        self.name = str(engine.url.database if self.is_sqlite else engine.url.set(query={}))

    def read(self) -> AbstractContextManager[sa.Connection]:
        """One consistent view of the data. It never waits for a writer, nor holds one up."""
        if self.is_sqlite:
            return self._transaction("BEGIN")
        return self._transaction("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")

    def write(self) -> AbstractContextManager[sa.Connection]:
        """All or nothing, and durable once the block ends.

        Writers take turns on both engines, so looking and then inserting is safe. Keep the block short, and
        do not nest it. Raises `DatabaseUnavailable` if the turn does not come.
        """
        if self.is_sqlite:
            return self._transaction("BEGIN IMMEDIATE")
        return self._transaction(
            f"SET LOCAL idle_in_transaction_session_timeout = '{ABANDONED_WRITE_S}s'",
            f"SELECT pg_advisory_xact_lock({WRITER_LOCK})",
        )

    def farm_day(self, moment: datetime | None = None) -> date:
        """The farm's date at a moment, or today."""
        return (moment or datetime.now(UTC)).astimezone(self.zone).date()

    def revision(self) -> str | None:
        """The schema's revision, or None if there are no tables yet."""
        with self.read() as connection:
            if not connection.dialect.has_table(connection, "alembic_version"):
                return None
            return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()

    def close(self) -> None:
        self.engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _transaction(self, *opening: str) -> Iterator[sa.Connection]:
        try:
            with self.engine.begin() as connection:
                for statement in opening:
                    connection.exec_driver_sql(statement)
                yield connection
        except sa.exc.DBAPIError as error:
            damaged = type(error) is sa.exc.DatabaseError
            if not (damaged or error.connection_invalidated or isinstance(error, sa.exc.OperationalError)):
                raise
            raise unavailable(self.name, error.orig, damaged=damaged) from error


def open_database(home: Home, *, create: bool = True, lock_timeout_s: float = LOCK_TIMEOUT_S) -> Database:
    """Open the farm's database, making it or bringing its schema up to date if need be.

    Commands that only look pass `create=False`, so that a mistyped home is an error and not an empty farm.
    """
    if not create and not home.root.is_dir():
        raise FarmcamError(f"{home.root}: there is no farm here; pass --home, or run `farmcam init`")
    return bring_up_to_date(connect(home, locate(home), lock_timeout_s))


def connect(home: Home, location: Location, lock_timeout_s: float = LOCK_TIMEOUT_S) -> Database:
    """The database at a location, whatever its schema."""
    home.root.mkdir(parents=True, exist_ok=True)
    if location.url is not None:
        return Database(home, location, _postgresql_engine(location.url, lock_timeout_s))
    refuse_network_share(home.database_file)
    create_group_writable(home.database_file)
    return Database(home, location, sqlite_engine(home.database_file, lock_timeout_s))


def open_file(home: Home, file: Path) -> Database:
    """An SQLite file other than the farm's own, such as a copy, whatever its schema."""
    return Database(home, Location(None, ZoneInfo("UTC"), ""), sqlite_engine(file))


def bring_up_to_date(database: Database) -> Database:
    try:
        if database.revision() != REVISION:
            from farmcam.store.migrate import migrate_once  # Alembic is slow to import, and seldom needed

            migrate_once(database)
    except BaseException:
        database.close()
        raise
    return database


def create_group_writable(file: Path) -> None:
    # An existing file is left unopened: closing any handle on it would drop this process's SQLite locks.
    with suppress(FileExistsError):
        os.mknod(file, FILE_MODE)
        file.chmod(FILE_MODE)


def sqlite_engine(file: Path, lock_timeout_s: float = LOCK_TIMEOUT_S) -> sa.Engine:
    def connection() -> sqlite3.Connection:
        # With no isolation level the driver begins nothing by itself, so our BEGIN covers DDL too.
        opened = sqlite3.connect(file, lock_timeout_s, isolation_level=None, check_same_thread=False)
        for pragma in ("synchronous=FULL", "foreign_keys=ON", "journal_size_limit=67108864"):
            opened.execute(f"PRAGMA {pragma}")
        return opened

    return sa.create_engine(sa.URL.create("sqlite", database=str(file)), creator=connection, max_overflow=-1)


def _postgresql_engine(text: str, lock_timeout_s: float) -> sa.Engine:
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgresql", "postgres"):
        raise FarmcamError("the database URL must look like postgresql://USER:PASSWORD@HOST/DATABASE")
    options = {
        "connect_timeout": NETWORK_TIMEOUT_S,
        "tcp_user_timeout": 2 * NETWORK_TIMEOUT_S * 1000,
        "keepalives_idle": NETWORK_TIMEOUT_S,
        "keepalives_interval": NETWORK_TIMEOUT_S // 2,
        "options": f"-c timezone=UTC -c lock_timeout={round(lock_timeout_s * 1000)}",
    }
    try:
        return sa.create_engine(
            url.set(drivername="postgresql+psycopg"),
            connect_args=options,
            pool_pre_ping=True,
            max_overflow=20,
        )
    except ImportError as error:
        raise FarmcamError("PostgreSQL needs its driver: pip install 'farmcam[postgres]'") from error
