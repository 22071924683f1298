"""Window runs and outages, from the queue folder into the database."""

from farmcam.capture import notes
from farmcam.capture.notes import Outage
from farmcam.store.alerts import raise_alert, resolve_alert
from farmcam.store.database import Database
from farmcam.store.watching import record_outage, record_window_run


def apply_notes(database: Database) -> None:
    """A note is removed only once committed, and applying it twice changes nothing."""
    for path, note in notes.pending(database.home):
        if isinstance(note, Outage):
            _apply_outage(database, note)
        else:
            details = note.model_dump(exclude={"note", "id", "station"})
            record_window_run(database, note.id, note.station, **details)
        path.unlink(missing_ok=True)


def _apply_outage(database: Database, outage: Outage) -> None:
    station, cause = outage.station, outage.cause
    record_outage(
        database,
        outage.id,
        station,
        outage.started_at,
        outage.ended_at,
        cause=cause,
        detail=outage.reason,
        blind=outage.blind,
    )
    if cause == "paused":
        return
    key = f"outage:{station}:{cause}"
    with database.write() as connection:
        if outage.ended_at is None:
            raise_alert(
                connection,
                key,
                f"{station}: {outage.reason}",
                kind="outage",
                station=station,
                node=database.node,
            )
        else:
            resolve_alert(connection, key)
