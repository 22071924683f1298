"""When each camera was watching, and when it could not: window runs and outages.

Each is recorded under an id of the station's choosing when it starts, and again when it ends. Repeats are
harmless, in any order.
"""

from datetime import datetime
from typing import Any

import sqlalchemy as sa

from farmcam.store.database import Database
from farmcam.store.schema import outages, window_runs


def record_window_run(
    database: Database,
    run_id: str,
    station: str,
    started_at: datetime,
    ended_at: datetime | None = None,
    *,
    label: str | None = None,
    unreliable: str | None = None,
    clock_suspect: bool = False,
) -> None:
    values = {
        "station": station,
        "farm_day": database.farm_day(started_at),
        "started_at": started_at,
        "ended_at": ended_at,
        "label": label,
        "unreliable": unreliable,
        "clock_suspect": clock_suspect or None,
    }
    _record(database, window_runs, run_id, values)


def record_outage(
    database: Database,
    outage_id: str,
    station: str | None,
    started_at: datetime,
    ended_at: datetime | None = None,
    *,
    cause: str,
    detail: str | None = None,
) -> None:
    values = {
        "station": station,
        "started_at": started_at,
        "ended_at": ended_at,
        "cause": cause,
        "detail": detail,
    }
    _record(database, outages, outage_id, values)


def mark_unreliable(connection: sa.Connection, run_id: str, reason: str) -> None:
    """Say that absence in a recorded window means nothing. The first reason stays."""
    sound = (window_runs.c.id == run_id, window_runs.c.unreliable.is_(None))
    connection.execute(window_runs.update().where(*sound).values(unreliable=reason))


def _record(database: Database, table: sa.Table, row_id: str, values: dict[str, Any]) -> None:
    known = {name: value for name, value in values.items() if value is not None} | {"node": database.node}
    with database.write() as connection:
        if not connection.execute(table.update().where(table.c.id == row_id).values(known)).rowcount:
            connection.execute(table.insert().values(id=row_id, **known))
