"""Bringing a backup back, onto a new PC or over a damaged farm. Whatever it replaces is kept."""

import json
import os
import shutil
import sqlite3
import tempfile
import zipfile
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from farmcam.errors import FarmcamError
from farmcam.files import make_folder, move_durably
from farmcam.home import Home
from farmcam.store.backup import DATABASE, ELSEWHERE, MANIFEST, list_backups, opened, workbench
from farmcam.store.copying import check_file
from farmcam.store.database import FILE_MODE, open_file
from farmcam.store.location import refuse_network_share
from farmcam.store.migrate import refuse_newer


@dataclass(frozen=True)
class Restored:
    file: Path
    made_at: datetime
    replaced: Path | None  # where the files that were in the way are now
    elsewhere: tuple[Path, ...]  # files that the settings name outside the home; they are under `elsewhere`


def newest_backup(folder: Path) -> Path:
    newest = {backup.series: backup.file for backup in list_backups(folder)}
    choices = [file for series, file in newest.items() if not series.endswith("-before-upgrade")]
    choices = choices or list(newest.values())
    if not choices:
        raise FarmcamError(f"{folder}: there is no farmcam backup in this folder")
    if len(choices) > 1:
        names = ", ".join(file.name for file in choices)
        raise FarmcamError(f"{folder} has backups of several farms or PCs; name one of {names}")
    return choices[0]


def restore(home: Home, file: Path) -> Restored:
    """The caller keeps the daemon from running. Nothing changes unless the whole backup proves sound."""
    refuse_network_share(home.database_file)
    make_folder(home.root)
    with workbench(home) as bench:
        with opened(file) as archive:
            names = _unpack(archive, bench)
        try:
            made_at = datetime.fromisoformat(json.loads((bench / MANIFEST).read_bytes())["made_at"])
        except (ValueError, KeyError, TypeError):
            raise FarmcamError(f"{file} is not a farmcam backup") from None
        _prepare_database(home, bench / DATABASE, file)
        _refuse_if_in_use(home.database_file)
        replaced = _clear_the_way(home, names)
        for name in names:
            move_durably(bench / name, home.root / name)
    if os.geteuid() == 0:
        _give_to_homes_owner(home, [*names, "state/backup.lock", "state/daemon.lock", "cache"])
    outside = [Path(name.removeprefix(ELSEWHERE)) for name in names if name.startswith(f"{ELSEWHERE}/")]
    return Restored(file, made_at, replaced, tuple(outside))


def _unpack(archive: zipfile.ZipFile, bench: Path) -> list[str]:
    members = [member for member in archive.infolist() if not member.is_dir()]
    size = sum(member.file_size for member in members)
    if size > shutil.disk_usage(bench).free:
        raise FarmcamError(
            f"{archive.filename} needs {size / 1e6:,.0f} MB, and the home's disk has less free"
        )
    names = set()
    for member in members:
        path = Path(archive.extract(member, bench))
        path.chmod(member.external_attr >> 16 & 0o666 | 0o600)
        with path.open("rb") as written:
            os.fsync(written.fileno())
        names.add(str(path.relative_to(bench)))
    # The database goes in last: a restore that is cut short is plainly unfinished.
    return [*sorted(names - {MANIFEST, DATABASE}), DATABASE]


def _prepare_database(home: Home, copy: Path, backup: Path) -> None:
    check_file(copy, f"the database in {backup}")
    with open_file(home, copy) as database:
        revision = database.revision()
    if revision is None:
        raise FarmcamError(f"{backup} is not a farmcam backup")
    refuse_newer(revision, backup)
    with closing(sqlite3.connect(copy)) as connection:
        connection.execute("PRAGMA journal_mode=WAL")
    copy.chmod(FILE_MODE)


def _refuse_if_in_use(file: Path) -> None:
    """A program that had the old file open would go on writing to it, and to the new file's log."""
    if not file.exists():
        return
    try:
        with closing(sqlite3.connect(file, timeout=1, isolation_level=None)) as connection:
            connection.execute("PRAGMA locking_mode=EXCLUSIVE")
            connection.execute("BEGIN EXCLUSIVE")
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise FarmcamError(
                f"{file} is open in another program, such as `farmcam web`; close it first"
            ) from None


def _clear_the_way(home: Home, names: list[str]) -> Path | None:
    # Models go as a whole, so that none adapted since the backup stays in force beside its older gallery.
    wanted = [DATABASE, f"{DATABASE}-wal", f"{DATABASE}-shm", home.models.name, *names]
    if not any((home.root / name).exists() for name in wanted):
        return None
    make_folder(home.root / "replaced")
    kept = Path(tempfile.mkdtemp(prefix=f"{datetime.now(UTC):%Y-%m-%d}-", dir=home.root / "replaced"))
    for name in wanted:
        if (home.root / name).exists():
            move_durably(home.root / name, kept / name)
    return kept


def _give_to_homes_owner(home: Home, names: list[str]) -> None:
    """What root restores must be the daemon's to write."""
    owner = home.root.stat()
    for path in {step for name in names for step in (Path(name), *Path(name).parents)}:
        with suppress(FileNotFoundError):
            os.chown(home.root / path, owner.st_uid, owner.st_gid)
