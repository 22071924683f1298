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

        def stays_full_until_paused():
            fill(daemon.home.root)
            return "capture is paused" in daemon.log and len(daemon.processes()) <= 4

        daemon.wait(stays_full_until_paused, "capture to pause")
        unprocessed = {capture.id for capture in daemon.spool.waiting()}
        (daemon.home.root / "filler").unlink()
        daemon.wait_for_new_sighting("pen")
        daemon.wait(lambda: daemon.is_capturing("pen") and not any_pending(daemon.home))
        assert set(daemon.outages("pen")) == {("disk", True)}
        assert any("disk" in str(alert) for alert in daemon.query("SELECT * FROM alerts"))
        assert unprocessed <= {row[0] for row in daemon.query("SELECT id FROM captures")}
        assert daemon.spool.aside() == [] and daemon.query("PRAGMA integrity_check") == [("ok",)]


if __name__ == "__main__":
    main(Path(sys.argv[1]))
