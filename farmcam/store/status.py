"""How the record is doing: the herd, the day's sightings, the disk and the backups."""

import shutil
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

import sqlalchemy as sa

from farmcam.store.backup import Backup, last_backup
from farmcam.store.database import Database
from farmcam.store.queries import recorded_stations
from farmcam.store.schema import alerts, captures, coats, sightings
from farmcam.store.views import herd
from farmcam.times import ago, day_span

if TYPE_CHECKING:
    from farmcam.settings import Settings

# One missed night is a share that was off; two is a fault.
BACKUP_STALE_AFTER = timedelta(hours=50)


@dataclass(frozen=True)
class StationRecord:
    last_sighting_at: datetime | None
    sightings_today: int
    recognised_today: int  # given to a cow, named or not


@dataclass(frozen=True)
class Status:
    database: str
    cows: int  # on the farm today, the unnamed included
    unnamed_cows: int
    enrolled_cows: int  # those with a coat that can be matched
    stations: dict[str, StationRecord]  # every station that has recorded a capture
    disk_free_bytes: int
    disk_total_bytes: int
    backup: Backup | None
    backup_warnings: tuple[str, ...]
    alerts: tuple[str, ...]  # the unresolved ones' messages


def read_status(database: Database, settings: "Settings", now: datetime | None = None) -> Status:
    now = now or datetime.now(UTC)
    today = database.farm_day(now)
    start, end = day_span(today, database.zone)
    has_coat = sa.exists().where(coats.c.cow_id == herd.c.cow_id, coats.c.retired_at.is_(None))
    with database.read() as connection:
        cows, named, enrolled = connection.execute(
            sa.select(sa.func.count(), sa.func.count(herd.c.tag), sa.func.count().filter(has_coat)).where(
                sa.func.coalesce(herd.c.left_on, today) >= today
            )
        ).one()
        stations = {name: _station(connection, name, start, end) for name in recorded_stations(connection)}
        unresolved = sa.select(alerts.c.message).where(alerts.c.resolved_at.is_(None)).order_by(alerts.c.id)
        messages = tuple(connection.scalars(unresolved))
        has_data = cows > 0 or connection.scalar(sa.select(captures.c.id).limit(1)) is not None
    disk, backup = shutil.disk_usage(database.home.root), last_backup(database.home)
    return Status(
        database=database.name,
        cows=cows,
        unnamed_cows=cows - named,
        enrolled_cows=enrolled,
        stations=stations,
        disk_free_bytes=disk.free,
        disk_total_bytes=disk.total,
        backup=backup,
        backup_warnings=backup_warnings(backup, settings.backup.enabled, now) if has_data else (),
        alerts=messages,
    )


def backup_warnings(backup: Backup | None, nightly: bool, now: datetime) -> tuple[str, ...]:
    if backup is None:
        return (
            f"there is no backup yet; {'the daemon makes one each night, or ' * nightly}run `farmcam backup`",
        )
    warnings = []
    if now - backup.made_at > BACKUP_STALE_AFTER:
        warnings.append(
            f"the last backup is stale ({ago(backup.made_at, now)}); run `farmcam backup` to see why"
        )
    if backup.local:
        warnings.append(
            "the last backup is local, on the farm's own disk; set [backup] folder to a second disk or share"
        )
    return tuple(warnings)


def _station(connection: sa.Connection, name: str, start: datetime, end: datetime) -> StationRecord:
    seen = sightings.c
    last = connection.scalar(sa.select(sa.func.max(seen.started_at)).where(seen.station == name))
    today = sa.select(sa.func.count(), sa.func.count(seen.coat_id))
    counts = connection.execute(
        today.where(seen.station == name, seen.started_at >= start, seen.started_at < end)
    )
    return StationRecord(last, *counts.one())
