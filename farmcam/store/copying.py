"""Copying a whole record: to one SQLite file, or from one to PostgreSQL."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from farmcam.errors import FarmcamError
from farmcam.store.columns import Moment
from farmcam.store.database import Database, open_file
from farmcam.store.plain import REVISION
from farmcam.store.schema import captures, cows, metadata

ROWS_PER_BATCH = 1000
_BOOKKEEPING = "alembic_version"

Progress = Callable[[Sequence[sa.Table]], Iterable[sa.Table]]


def write_snapshot(database: Database, file: Path) -> None:
    """Write the record as of one instant to a new SQLite file that needs nothing beside it.

    The daemon can go on writing meanwhile. The copy is checked, so a damaged database is an error here.
    """
    if database.is_sqlite:
        _copy_pages(database, file)
    else:
        from farmcam.store.migrate import migrate

        with open_file(database.home, file) as copy:
            migrate(copy, to=database.revision() or REVISION)
            _copy_rows(database, copy, iter)
    check_file(file, f"the copy of {database.name}")
    with closing(sqlite3.connect(file)) as connection:
        connection.execute("PRAGMA journal_mode=DELETE")  # readable on a stick or in a read-only folder
    with file.open("rb") as written:
        os.fsync(written.fileno())


def check_file(file: Path, name: str) -> None:
    """Read every page, index and link of an SQLite file."""
    try:
        with closing(sqlite3.connect(file)) as connection:
            connection.execute("PRAGMA cache_size=-32000")
            [verdict] = connection.execute("PRAGMA integrity_check(1)").fetchone()
            if verdict == "ok" and (broken := connection.execute("PRAGMA foreign_key_check").fetchone()):
                verdict = f"row {broken[1]} of {broken[0]} refers to a row that is gone"
    except sqlite3.DatabaseError as error:
        verdict = str(error)
    if verdict != "ok":
        raise FarmcamError(f"{name} is damaged: {verdict.splitlines()[-1]}")


def copy_farm(source: Database, target: Database, progress: Progress = iter) -> int:
    """Copy every row, ids included, into a database with no farm yet. All or nothing. Returns how many."""
    with target.read() as connection:
        if any(connection.scalar(sa.select(table.c.id).limit(1)) is not None for table in (cows, captures)):
            raise FarmcamError(f"{target.name} already holds a farm; copy into an empty database")
    return _copy_rows(source, target, progress)


def _copy_pages(database: Database, file: Path) -> None:
    with database.read() as connection:
        original = connection.connection.driver_connection
        assert isinstance(original, sqlite3.Connection)
        try:
            with closing(sqlite3.connect(file)) as copy:
                copy.execute("PRAGMA journal_mode=OFF")
                original.backup(copy)
        except sqlite3.DatabaseError as error:
            raise FarmcamError(f"{database.name} cannot be copied to {file.parent}: {error}") from error


def _copy_rows(source: Database, target: Database, progress: Progress) -> int:
    tables = metadata.sorted_tables if source.revision() == REVISION else _tables_as_found(source)
    copied = 0
    with source.read() as reading, target.write() as writing:
        if target.is_sqlite:
            writing.exec_driver_sql("PRAGMA defer_foreign_keys=ON")
        for table in reversed(tables):
            writing.execute(table.delete())  # the rows that a migration seeds
        for table in progress(tables):
            # A cow can be merged into one with a higher id, so that link is made once both are there.
            query = table.select().order_by(*table.primary_key)
            later = {"merged_into": None} if table is cows else {}
            rows = reading.execute(query, execution_options={"yield_per": ROWS_PER_BATCH}).mappings()
            for batch in rows.partitions():
                writing.execute(table.insert(), [{**row, **later} for row in batch])
                copied += len(batch)
            if later:
                _link_merged_cows(reading, writing)
            if not target.is_sqlite and (key := table.autoincrement_column) is not None:
                sequence = sa.func.pg_get_serial_sequence(table.name, key.name)
                writing.execute(sa.select(sa.func.setval(sequence, sa.func.max(key))))
    return copied


def _link_merged_cows(reading: sa.Connection, writing: sa.Connection) -> None:
    merged = sa.select(cows.c.id, cows.c.merged_into).where(cows.c.merged_into.is_not(None))
    for cow_id, into_id in reading.execute(merged).all():
        writing.execute(cows.update().where(cows.c.id == cow_id).values(merged_into=into_id))


def _tables_as_found(database: Database) -> list[sa.Table]:
    """The tables of a PostgreSQL database that is about to be migrated."""
    found = sa.MetaData()
    with database.read() as connection:
        found.reflect(connection, only=lambda name, _: name != _BOOKKEEPING)
    for table in found.tables.values():
        for column in table.c:
            if isinstance(column.type, sa.DateTime):
                column.type = Moment()
            elif isinstance(column.type, sa.JSON):
                column.type = sa.JSON(none_as_null=True)
    return found.sorted_tables
