"""Bringing a database up to this version's schema, in one transaction."""

from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory

from farmcam import migrations
from farmcam.errors import FarmcamError
from farmcam.files import LockHeld, locked
from farmcam.store.database import Database
from farmcam.store.errors import DatabaseUnavailable
from farmcam.store.plain import LOCK_TIMEOUT_S, REVISION
from farmcam.store.views import create_views, drop_views

SCRIPTS = Path(migrations.__file__).parent


def migrate_once(database: Database) -> None:
    """Of the processes that start together, one migrates and the others wait for it."""
    try:
        with locked(database.home.root, LOCK_TIMEOUT_S):
            if database.revision() != REVISION:
                migrate(database)
    except LockHeld:
        raise DatabaseUnavailable(f"{database.name} is being upgraded; try again in a few minutes") from None


def migrate(database: Database, scripts: Path = SCRIPTS, to: str = "head") -> None:
    """Apply what is missing, after a backup. A crash at any point leaves the old schema and data whole."""
    config = Config()
    config.set_main_option("script_location", str(scripts).replace("%", "%%"))
    revision = database.revision()
    if revision is not None:
        refuse_newer(revision, database.name, scripts)
        from farmcam.store.backup import back_up_before_migration

        back_up_before_migration(database)
    if database.is_sqlite:
        # With foreign keys on, rebuilding a table deletes its children. They can only be switched off
        # outside a transaction, so the migration gets connections of its own.
        database.engine.dispose()
        sa.event.listen(database.engine, "connect", _prepare_sqlite)
    try:
        with database.write() as connection:
            config.attributes["connection"] = connection
            drop_views(connection)
            command.upgrade(config, to)
            if to in ("head", REVISION):  # The views fit only today's tables.
                create_views(connection)
            if database.is_sqlite and connection.exec_driver_sql("PRAGMA foreign_key_check").first():
                raise FarmcamError(f"{database.name}: the upgrade would break links between rows; not made")
    finally:
        if database.is_sqlite:
            sa.event.remove(database.engine, "connect", _prepare_sqlite)
            database.engine.dispose()


def refuse_newer(revision: str, name: object, scripts: Path = SCRIPTS) -> None:
    if revision not in {script.revision for script in ScriptDirectory(scripts).walk_revisions()}:
        raise FarmcamError(
            f"{name} was written by a newer farmcam (schema {revision}): "
            "upgrade farmcam, or restore a backup from before the upgrade"
        )


def _prepare_sqlite(connection: sa.engine.interfaces.DBAPIConnection, _: object) -> None:
    cursor = connection.cursor()
    cursor.execute("PRAGMA foreign_keys=OFF")
    cursor.execute("PRAGMA journal_mode=WAL")
    cursor.close()
