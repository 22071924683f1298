"""The housekeeping itself. Each chore has a short-lived process, so its libraries are not kept in memory."""

import logging
import os
import threading
from contextlib import suppress
from datetime import UTC, datetime

from farmcam.capture.spool import Spool
from farmcam.clock import doubt
from farmcam.daemon.child import Line
from farmcam.errors import FarmcamError
from farmcam.home import Home
from farmcam.settings import Settings
from farmcam.store.alerts import raise_alert, resolve_alert
from farmcam.store.database import Database, open_database
from farmcam.store.errors import DatabaseUnavailable
from farmcam.store.retention import apply_retention, drop_old_vectors

log = logging.getLogger(__name__)


def _stop_at_once(line: Line) -> None:
    """Chores are safe to cut short, and are done again."""

    def leave() -> None:
        line.stop.wait()
        os._exit(0)

    line.listen()
    line.beat()
    threading.Thread(target=leave, daemon=True).start()


def _set_alert(database: Database, kind: str, message: str | None) -> None:
    key = f"{kind}:{database.node}"
    with suppress(DatabaseUnavailable), database.write() as connection:
        if message is None:
            resolve_alert(connection, key)
        else:
            raise_alert(connection, key, message, kind=kind, node=database.node)


def prepare_database(line: Line, home: Home) -> None:
    """Fails only for a database that waiting cannot mend."""
    line.listen()
    try:
        open_database(home, lock_timeout_s=1).close()
    except (DatabaseUnavailable, OSError) as error:
        log.warning("captures will wait in the queue until the database is back: %s", error)


def retention(line: Line, home: Home, settings: Settings) -> None:
    _stop_at_once(line)
    apply_retention(home, settings, Spool(home))
    with suppress(DatabaseUnavailable), open_database(home, lock_timeout_s=1) as database:
        drop_old_vectors(database, settings)
        _set_alert(database, "clock", doubt(home, datetime.now(UTC)))


def backup(line: Line, home: Home, settings: Settings) -> None:
    _stop_at_once(line)
    if settings.backup.enabled:
        from farmcam.store.backup import back_up

        with open_database(home) as database:
            try:
                made = back_up(database, settings.backup)
            except (FarmcamError, OSError) as error:
                _set_alert(database, "backup", f"the nightly backup failed: {error}")
                raise
            _set_alert(database, "backup", None)
            log.info("backed up to %s", made.file)


def herd_upkeep(line: Line, home: Home, settings: Settings) -> None:
    _stop_at_once(line)
    from farmcam.herd import upkeep

    upkeep.run(home, settings)
