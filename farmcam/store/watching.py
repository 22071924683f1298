"""When each camera was watching, and when it could not: window runs and outages.

Each is recorded under an id of the daemon's choosing, and again whenever its state changes.
"""

from collections.abc import Sequence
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
    kind: str | None = None,
    pens: Sequence[str] = (),
    manual: bool = False,
    planned_start: datetime | None = None,
    planned_end: datetime | None = None,
    unreliable: str | None = None,
    clock_suspect: bool = False,
) -> None:
    """Add a run, or replace its state. A run that was marked unreliable stays so."""
    values = {
        "station": station,
        "kind": kind,
        "pens": list(pens) or None,
        "manual": manual,
        "planned_start": planned_start,
        "planned_end": planned_end,
        "farm_day": database.farm_day(planned_start or started_at),
        "started_at": started_at,
        "ended_at": ended_at,
        "clock_suspect": clock_suspect,
    }
    _record(database, window_runs, run_id, values | ({"unreliable": unreliable} if unreliable else {}))


def record_outage(
    database: Database,
    outage_id: str,
    station: str | None,
    started_at: datetime,
    ended_at: datetime | None = None,
    *,
    cause: str,
    detail: str | None = None,
    blind: bool = True,
) -> None:
    """Add an outage, or replace its state."""
    times = {"started_at": started_at, "ended_at": ended_at}
    _record(
        database,
        outages,
        outage_id,
        times | {"station": station, "cause": cause, "detail": detail, "blind": blind},
    )


def mark_unreliable(connection: sa.Connection, run_id: str, reason: str) -> None:
    """Say that absence in a recorded window means nothing. The first reason stays."""
    sound = (window_runs.c.id == run_id, window_runs.c.unreliable.is_(None))
    connection.execute(window_runs.update().where(*sound).values(unreliable=reason))


def _record(database: Database, table: sa.Table, row_id: str, values: dict[str, Any]) -> None:
    with database.write() as connection:
        if not connection.execute(table.update().where(table.c.id == row_id).values(values)).rowcount:
            connection.execute(table.insert().values(id=row_id, node=database.node, **values))
