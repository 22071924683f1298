import os
import sqlite3
import zipfile
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest

import farmcam
from farmcam.errors import FarmcamError
from farmcam.home import Home
from farmcam.settings import Settings
from farmcam.settings.store import BackupSettings
from farmcam.store.backup import (
    Backup,
    Listed,
    back_up,
    list_backups,
    local_folder,
    superfluous,
    write_backup,
)
from farmcam.store.database import open_database
from farmcam.store.feed import GalleryFeed
from farmcam.store.restore import newest_backup, restore
from farmcam.store.status import backup_warnings, read_status
from tests.store.farm import MODEL, MORNING, enrol, make_home, see

KEEP_ONE = BackupSettings(keep_daily=1, keep_monthly=0)


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_new_pc_gets_herd_gallery_history_settings_calibration_and_models(sqlite, tmp_path):
    home, outside = sqlite.home, tmp_path / "etc" / "lens.yml"
    see(sqlite, enrol(sqlite, "0412")[1])
    make_home(
        home.root,
        settings=f'[stations.a.camera]\ncalibration = "rig/kit.xml"\n[stations.b]\ndetector = "{outside}"',
    )
    kept = ["rig/kit.xml", "models/2026/embedder.onnx", "web-access.json", "state/stations/rail.paused"]
    for path in [*(home.root / name for name in kept), home.root / "clip.mp4", outside]:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(path.name)
    (home.root / "web-access.json").chmod(0o600)
    backup = write_backup(sqlite, tmp_path / "stick")
    assert backup.file.stat().st_mode & 0o777 == 0o600

    new = Home(tmp_path / "new pc")
    restored = restore(new, newest_backup(tmp_path / "stick"))
    before, after = files_in(home.root), files_in(new.root)
    assert all(after[name] == before[name] for name in [*kept, "farmcam.toml"])
    assert "clip.mp4" not in after
    assert (restored.replaced, restored.elsewhere, after[f"elsewhere{outside}"]) == (
        None,
        (outside,),
        b"lens.yml",
    )
    assert [(new.root / name).stat().st_mode & 0o777 for name in ("web-access.json", "farmcam.db")] == [
        0o600,
        0o660,
    ]
    with farmcam.open_farm(new.root) as farm:
        assert farm.last_seen("0412").started_at == MORNING
    with open_database(new) as database, database.read() as connection:
        assert len(GalleryFeed(database, MODEL, None).poll()[0].vectors) == 1
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"


def test_a_restore_keeps_what_it_replaces_and_waits_for_other_programs(sqlite):
    enrol(sqlite, "1")
    backup = back_up(sqlite, KEEP_ONE)
    enrol(sqlite, "2")
    sqlite.home.models.mkdir()
    (sqlite.home.models / "later.onnx").touch()
    with pytest.raises(FarmcamError, match="open in another program"):
        restore(sqlite.home, backup.file)
    sqlite.close()
    replaced = restore(sqlite.home, backup.file).replaced
    for folder, tags in ((sqlite.home.root, ["1"]), (replaced, ["1", "2"])):
        with farmcam.open_farm(folder) as farm:
            assert [cow.tag for cow in farm.cows()] == tags
        assert (folder / "models" / "later.onnx").exists() == (folder == replaced)


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_what_root_restores_belongs_to_the_homes_owner(sqlite, tmp_path):
    new = Home(tmp_path / "new")
    new.root.mkdir()
    os.chown(new.root, 64_123, 64_124)
    restore(new, back_up(sqlite, KEEP_ONE).file)
    assert {(path.stat().st_uid, path.stat().st_gid) for path in new.root.rglob("*")} == {(64_123, 64_124)}


def with_database(good, change):
    """The same backup, soundly zipped, with its database changed."""
    with zipfile.ZipFile(good) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(good, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, change(content) if name == "farmcam.db" else content)


def flip_a_byte(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 0xFF
    file.write_bytes(content)


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda file: os.truncate(file, 2000), "damaged"),
        (flip_a_byte, "damaged"),
        (lambda file: zipfile.ZipFile(file, "w").close(), "not a farmcam backup"),
        (lambda file: with_database(file, lambda old: old[:8192] + bytes(len(old) - 8192)), "damaged"),
        (lambda file: with_database(file, lambda old: b""), "not a farmcam backup"),
        (lambda file: with_database(file, lambda old: old.replace(b"0001", b"9999")), "newer farmcam"),
    ],
)
def test_a_bad_backup_changes_nothing(sqlite, spoil, reason):
    backup = back_up(sqlite, KEEP_ONE)
    sqlite.close()
    spoil(backup.file)
    before = files_in(sqlite.home.root)
    with pytest.raises(FarmcamError, match=reason):
        restore(sqlite.home, backup.file)
    assert files_in(sqlite.home.root) == before


def test_a_damaged_database_never_pushes_out_a_good_backup_and_is_replaced_by_it(sqlite):
    see(sqlite, enrol(sqlite, "0412")[1])
    good = back_up(sqlite, KEEP_ONE)
    sqlite.close()
    with closing(sqlite3.connect(sqlite.home.database_file)) as connection:
        [page] = connection.execute(
            "SELECT rootpage FROM sqlite_master WHERE name = 'ix_tags_key'"
        ).fetchone()
    with sqlite.home.database_file.open("r+b") as file:
        file.seek(4096 * (page - 1))
        file.write(bytes(4096))
    with pytest.raises(FarmcamError, match="damaged"):
        back_up(sqlite, KEEP_ONE)
    assert list(local_folder(sqlite.home).iterdir()) == [good.file]
    sqlite.close()
    restore(sqlite.home, good.file)
    with farmcam.open_farm(sqlite.home.root) as farm:
        assert farm.last_seen("412").id == 1


def test_a_clock_that_has_gone_back_does_not_lose_the_newest_backup(sqlite):
    back_up(sqlite, KEEP_ONE)
    newest = back_up(sqlite, KEEP_ONE, datetime(1970, 1, 2, tzinfo=UTC))
    assert [backup.file for backup in list_backups(local_folder(sqlite.home))] == [newest.file]


def test_a_fresh_farm_leaves_the_old_farms_backups_alone(sqlite, tmp_path):
    shared = KEEP_ONE.model_copy(update={"folder": tmp_path})
    old = back_up(sqlite, shared)
    with open_database(make_home(tmp_path / "fresh")) as fresh:
        back_up(fresh, shared)
    with pytest.raises(FarmcamError, match=f"several farms.*{old.file.name}"):
        newest_backup(tmp_path)


def test_with_the_share_absent_the_backup_is_local_and_says_so(sqlite, tmp_path):
    enrol(sqlite, "1")
    assert "no backup yet" in read_status(sqlite, Settings()).backup_warnings[0]
    with pytest.raises(FarmcamError, match="is its disk mounted"):
        back_up(sqlite, BackupSettings(folder=tmp_path / "nas"))
    status = read_status(sqlite, Settings())
    assert status.backup.file.exists()
    assert ["local" in warning for warning in status.backup_warnings] == [True]


def test_a_backup_elsewhere_is_fine_until_it_is_stale():
    backup = Backup(Path("/mnt/nas/one.zip"), MORNING, 1, local=False)
    assert backup_warnings(backup, True, MORNING + timedelta(hours=49)) == ()
    assert "stale (3 days ago)" in backup_warnings(backup, True, MORNING + timedelta(3))[0]


def test_a_year_of_nights_leaves_a_week_and_three_months():
    kept = []
    for number in range(365):
        kept.append(Listed("farm", number, str(date(2026, 1, 1) + timedelta(number)), Path()))
        kept = sorted(set(kept) - set(superfluous(kept, 7, 3)))
    assert [backup.day[5:] for backup in kept] == [
        "10-01",
        "11-01",
        "12-01",
        *(f"12-{day}" for day in range(25, 32)),
    ]
    # Many by hand in one afternoon do not push out the week.
    kept += [Listed("farm", 400 + number, "2026-12-31", Path()) for number in range(9)]
    assert {backup.day for backup in superfluous(kept, 7, 3)} == {"2026-12-31"}
