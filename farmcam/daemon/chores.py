"""The housekeeping itself. Each chore has a short-lived process, so its libraries are not kept in memory."""

import logging
import os
import threading
from contextlib import suppress

from farmcam.capture.spool import Spool
from farmcam.daemon.child import Line
from farmcam.home import Home
from farmcam.settings import Settings
from farmcam.store.database import open_database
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


def backup(line: Line, home: Home, settings: Settings) -> None:
    _stop_at_once(line)
    if settings.backup.enabled:
        from farmcam.store.backup import back_up

        with open_database(home) as database:
            log.info("backed up to %s", back_up(database, settings.backup).file)


def herd_upkeep(line: Line, home: Home, settings: Settings) -> None:
    _stop_at_once(line)
    from farmcam.herd import upkeep

    upkeep.run(home, settings)
