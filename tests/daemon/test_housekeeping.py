import time
from datetime import UTC, datetime, timedelta

from farmcam.capture.manifest import Manifest
from farmcam.daemon.housekeeping import Housekeeping
from farmcam.settings import load_settings
from tests.daemon.rig import NO_PAGES, Daemon


def test_overdue_chores_run_and_a_failed_backup_alerts_until_it_works(folder):
    farm = Daemon(folder / "home", f'{NO_PAGES}[backup]\nfolder = "{folder}/disk"')
    now = datetime.now(UTC)
    with farm.spool.begin(Manifest(station="a", kind="fixed", view="side", started_at=now)) as writer:
        writer.add(b"picture", 0)
    processed = farm.spool.finish(farm.spool.waiting()[0]).folder.parent
    processed.rename(processed.with_name("2025-01-01"))
    housekeeping = Housekeeping(farm.home, load_settings(farm.home), now)

    def work_off(moment):
        while housekeeping.tend(moment, disk_is_full=False) or housekeeping.running:
            time.sleep(0.05)

    work_off(now + timedelta(days=1))
    assert list(farm.spool.kept()) == [] and list(housekeeping.failures) == ["backup"]
    assert farm.query("SELECT kind FROM alerts WHERE resolved_at IS NULL") == [("backup",)]
    (folder / "disk").mkdir()
    work_off(now + timedelta(days=1, minutes=20))
    assert len(list((folder / "disk").glob("*.zip"))) == 1 and not housekeeping.failures
    assert farm.query("SELECT kind FROM alerts WHERE resolved_at IS NULL") == []
