"""The full-disk scenario. It runs in the mount namespace that has its small disk."""

import sys
from contextlib import suppress
from pathlib import Path

from farmcam.capture.notes import any_pending
from tests.daemon.rig import NO_PAGES, Daemon, cow_camera, usb_station


def fill(folder):
    """To the last byte, as another program might."""
    with (folder / "filler").open("ab", buffering=0) as filler, suppress(OSError):
        while filler.write(bytes(4096)):
            pass


def main(folder):
    settings = NO_PAGES + usb_station("pen", folder / "camera")
    with cow_camera(folder / "camera"), Daemon(folder / "home", settings) as daemon:
        daemon.wait_for_new_sighting("pen")
        fill(daemon.home.root)
        daemon.wait(lambda: "disk" in daemon.faults("pen") and not daemon.pid_of("station pen"), "the pause")
        alerts = "SELECT message FROM alerts WHERE resolved_at IS NULL AND message LIKE '%disk%'"
        daemon.wait(lambda: daemon.query(alerts) and daemon.outages("pen") == [("disk", False)], "the alert")
        unprocessed = {capture.id for capture in daemon.spool.waiting()}
        (daemon.home.root / "filler").unlink()
        daemon.wait_for_new_sighting("pen")
        daemon.wait(lambda: daemon.is_capturing("pen") and not any_pending(daemon.home))
        assert set(daemon.outages("pen")) == {("disk", True)}
        assert daemon.query(alerts) == []
        assert unprocessed <= {row[0] for row in daemon.query("SELECT id FROM captures")}
        assert daemon.spool.aside() == [] and daemon.query("PRAGMA integrity_check") == [("ok",)]


if __name__ == "__main__":
    main(Path(sys.argv[1]))
