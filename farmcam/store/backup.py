"""Backups: one verified zip file each, with the database, settings, calibration and adapted models."""

import json
import os
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from farmcam.errors import FarmcamError
from farmcam.files import LockHeld, locked, names_in, sync_folder, write_durably
from farmcam.home import Home
from farmcam.store.copying import write_snapshot
from farmcam.store.database import Database
from farmcam.store.facts import get_fact
from farmcam.store.location import read_settings

if TYPE_CHECKING:
    from farmcam.settings.store import BackupSettings

DATABASE, MANIFEST = "farmcam.db", "backup.json"
# Files that the settings name outside the home are kept under this folder, by their whole path.
ELSEWHERE = "elsewhere"
UPGRADE_BACKUPS_KEPT = 3
_HOME_FILES = ("*.toml", "*.json", "*.yml", "*.yaml", "models/**/*", "state/stations/*.paused")
_FILE_SETTINGS = ("calibration", "detector")
_NAME = re.compile(r"(?P<series>farmcam-.+)-(?P<number>[0-9]{6,})-(?P<day>[0-9]{4}-[0-9]{2}-[0-9]{2})\.zip")


@dataclass(frozen=True)
class Backup:
    file: Path
    made_at: datetime
    size_bytes: int
    local: bool  # on the home's own disk, and so lost with it
    left_out: tuple[str, ...] = ()  # files that this user may not read


class Listed(NamedTuple):
    """A backup in a folder. Its number says which is newer, since a clock can be wrong."""

    series: str  # one farm's backups from one PC
    number: int
    day: str
    file: Path


def back_up(database: Database, settings: "BackupSettings", now: datetime | None = None) -> Backup:
    """Make a backup in the usual folder and, once it is verified, remove those that are no longer needed."""
    home = database.home
    folder = local_folder(home) if settings.folder is None else home.root / settings.folder.expanduser()
    missing = settings.folder is not None and not folder.is_dir()
    backup = write_backup(database, local_folder(home) if missing else folder, now)
    for old in superfluous(_series_of(backup.file), settings.keep_daily, settings.keep_monthly):
        old.file.unlink(missing_ok=True)
    if missing:
        raise FarmcamError(
            f"{folder}: no such folder; is its disk mounted? Backed up to {backup.file} instead"
        )
    return backup


def back_up_before_migration(database: Database) -> Backup:
    """On the local disk, so that an absent share cannot hold up an upgrade."""
    backup = _write(database, local_folder(database.home), "-before-upgrade", datetime.now(UTC))
    for old in _series_of(backup.file)[:-UPGRADE_BACKUPS_KEPT]:
        old.file.unlink(missing_ok=True)
    return backup


def write_backup(database: Database, folder: Path, now: datetime | None = None) -> Backup:
    """Make a backup in a folder, removing nothing."""
    backup = _write(database, folder, "", now or datetime.now(UTC))
    write_durably(_last_backup_file(database.home), json.dumps(asdict(backup), default=str).encode())
    return backup


def last_backup(home: Home) -> Backup | None:
    """What this PC noted of its last backup. The share is not touched, as a dead one can hang a reader."""
    try:
        noted = json.loads(_last_backup_file(home).read_bytes())
        return Backup(
            Path(noted["file"]), datetime.fromisoformat(noted["made_at"]), noted["size_bytes"], noted["local"]
        )
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None


def local_folder(home: Home) -> Path:
    return home.root / "backups"


def list_backups(folder: Path) -> list[Listed]:
    """By series, oldest first."""
    matches = filter(None, map(_NAME.fullmatch, names_in(folder)))
    return sorted(
        Listed(name["series"], int(name["number"]), name["day"], folder / name[0]) for name in matches
    )


def superfluous(series: Sequence[Listed], keep_daily: int, keep_monthly: int) -> list[Listed]:
    """All but the last few, the last of each recent day, and the first of each recent month."""
    by_day = {backup.day: backup for backup in series}
    by_month: dict[str, Listed] = {}
    for backup in series:
        by_month.setdefault(backup.day[:7], backup)
    kept = {*series[-keep_daily:], *sorted(by_day.values())[-keep_daily:]}
    kept.update(sorted(by_month.values(), reverse=True)[:keep_monthly])
    return [backup for backup in series if backup not in kept]


@contextmanager
def opened(file: Path) -> Iterator[zipfile.ZipFile]:
    """A backup, for reading. Damage that shows while it is read is one line."""
    try:
        with zipfile.ZipFile(file) as archive:
            if not {DATABASE, MANIFEST} <= set(archive.namelist()):
                raise FarmcamError(f"{file} is not a farmcam backup")
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        raise FarmcamError(f"{file} is damaged, or is not a farmcam backup: {error}") from error


@contextmanager
def workbench(home: Home) -> Iterator[Path]:
    """An empty folder on the home's disk, for one backup or restore at a time."""
    folder = home.cache / "backup"
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(home.state / "backup.lock", timeout_s=30))
        except LockHeld:
            raise FarmcamError(
                f"{home.root}: another backup or restore is under way; try again later"
            ) from None
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        yield folder


def _write(database: Database, folder: Path, purpose: str, now: datetime) -> Backup:
    home = database.home
    with workbench(home) as bench:
        folder.mkdir(parents=True, exist_ok=True)
        write_snapshot(database, bench / DATABASE)
        # A farm that starts afresh has a new id, so its empty backups never push out the old farm's.
        with database.read() as connection:
            farm_id = get_fact(connection, "farm_id")
        series = f"farmcam-{farm_id}-{re.sub(r'[^A-Za-z0-9]', '_', database.node)}{purpose}"
        number = max((old.number for old in list_backups(folder) if old.series == series), default=0) + 1
        file = folder.absolute() / f"{series}-{number:06d}-{database.farm_day(now)}.zip"
        partial = folder / f".{series}.partial"
        files = _farm_files(home)
        left_out = tuple(name for name, path in files.items() if not os.access(path, os.R_OK))
        files = {name: path for name, path in files.items() if name not in left_out}
        manifest = {"made_at": now.isoformat(), "schema": database.revision(), "node": database.node}
        try:
            _zip(partial, files | {DATABASE: bench / DATABASE}, manifest)
            partial.rename(file)
        except OSError as error:
            raise FarmcamError(f"{error.filename or file}: {error.strerror}; no backup was made") from error
        finally:
            partial.unlink(missing_ok=True)
        sync_folder(folder)
    return Backup(file, now, file.stat().st_size, file.stat().st_dev == home.root.stat().st_dev, left_out)


def _zip(file: Path, files: Mapping[str, Path], manifest: Mapping[str, Any]) -> None:
    # For its owner alone: the settings in it may hold passwords.
    with open(file, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as output:
        with zipfile.ZipFile(
            output, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as archive:
            for name, path in files.items():
                archive.write(path, name)
            archive.writestr(MANIFEST, json.dumps(manifest))
        output.flush()
        os.fsync(output.fileno())
        # So that the check below reads what the disk has, and not what was sent to it.
        os.posix_fadvise(output.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    with opened(file) as archive:
        if bad := archive.testzip():
            raise FarmcamError(f"{file.parent}: {bad} did not read back as written; check that disk")


def _farm_files(home: Home) -> dict[str, Path]:
    """By their names in the backup."""
    paths = [path for pattern in _HOME_FILES for path in home.root.glob(pattern)]
    paths += [Path(os.path.normpath(home.root / name)) for name in _named_files(read_settings(home))]
    return {
        str(path.relative_to(home.root)) if path.is_relative_to(home.root) else f"{ELSEWHERE}{path}": path
        for path in paths
        if path.is_file() and path != home.root / MANIFEST
    }


def _named_files(table: Mapping[str, Any]) -> Iterator[str]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _named_files(value)
        elif key in _FILE_SETTINGS and isinstance(value, str):
            yield value


def _series_of(file: Path) -> list[Listed]:
    listed = list_backups(file.parent)
    series = next(backup.series for backup in listed if backup.file == file)
    return [backup for backup in listed if backup.series == series]


def _last_backup_file(home: Home) -> Path:
    return home.state / "last-backup.json"
