"""Reading with plain SQL, which both engines understand.

Importing SQLAlchemy takes longer than most questions do. So the everyday ones are written once, as SQL, and
run on whichever connection the caller has: SQLAlchemy's, or for a quick command the `sqlite3` module's own.
"""

import sqlite3
from collections.abc import Callable, Collection, Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from farmcam.store.errors import unavailable

if TYPE_CHECKING:
    import sqlalchemy as sa

Reader: TypeAlias = "sa.Connection | sqlite3.Connection"
Rows = Generator[Sequence[Any], None, None]
Values = Mapping[str, Any]

# The newest migration. A database at this revision is opened without loading Alembic.
REVISION = "0001"
LOCK_TIMEOUT_S = 15.0
ROWS_PER_FETCH = 2000

# SQLite has no such types, so a column's name says what it holds.
_FROM_SQLITE: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("started_at", "ended_at"), datetime.fromisoformat),
    **dict.fromkeys(("farm_day", "born_on", "arrived_on", "left_on"), date.fromisoformat),
    **dict.fromkeys(("dated", "clock_suspect"), bool),
}


def moment_text(moment: datetime) -> str:
    """`2027-03-01 05:02:11.250Z`: it sorts, says its zone, and compares with SQLite's `datetime()`."""
    return moment.astimezone(UTC).isoformat(" ", "milliseconds")[:-6] + "Z"


def listed(numbers: Collection[int]) -> str:
    """Ids for an IN clause."""
    return ", ".join(str(int(number)) for number in numbers) or "NULL"


@contextmanager
def reading(file: Path) -> Iterator[sqlite3.Connection]:
    """One consistent view of an SQLite file."""
    try:
        opened = sqlite3.connect(file, LOCK_TIMEOUT_S, isolation_level=None, check_same_thread=False)
        with closing(opened) as connection:
            # A long history is sorted in memory, not in a temporary file.
            connection.execute("PRAGMA cache_size=-16000")
            connection.execute("BEGIN")
            yield connection
    except sqlite3.DatabaseError as error:
        raise unavailable(file, error, damaged=type(error) is sqlite3.DatabaseError) from error


def is_current(file: Path) -> bool:
    """Whether an SQLite file exists and has this version's schema."""
    if not file.exists():
        return False
    with reading(file) as connection:
        if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'").fetchone():
            return False
        return connection.execute("SELECT version_num FROM alembic_version").fetchall() == [(REVISION,)]


def fetch(connection: Reader, sql: str, values: Values | None = None, *, stream: bool = False) -> Rows:
    """Rows, with Python's times, dates and flags. `stream` has PostgreSQL send them a few at a time."""
    values = values or {}
    is_sqlite = isinstance(connection, sqlite3.Connection) or connection.dialect.name == "sqlite"
    if is_sqlite:
        values = {name: _to_sqlite(value) for name, value in values.items()}
    cursor: Any
    if isinstance(connection, sqlite3.Connection):
        cursor = connection.execute(sql, values)
        names = [column[0] for column in cursor.description]
    else:
        import sqlalchemy as sa

        cursor = connection.execute(sa.text(sql), values, execution_options={"stream_results": stream})
        names = list(cursor.keys())
    conversions = [_FROM_SQLITE.get(name) if is_sqlite else None for name in names]
    with closing(cursor):
        while batch := cursor.fetchmany(ROWS_PER_FETCH):
            columns = [
                column if convert is None else [None if value is None else convert(value) for value in column]
                for convert, column in zip(conversions, zip(*batch, strict=True), strict=True)
            ]
            yield from zip(*columns, strict=True)


def _to_sqlite(value: object) -> object:
    if isinstance(value, datetime):
        return moment_text(value)
    return value.isoformat() if isinstance(value, date) else value
