"""Kills the daemon's processes at random moments, then audits what is left."""

import os
import random
import signal
import time
from collections import Counter
from contextlib import suppress

from farmcam.capture.notes import any_pending
from farmcam.capture.pause import pause
from tests.daemon.rig import ALWAYS, NO_PAGES, SIM_LANE, SIM_RAIL, Daemon

VICTIMS = ("station rail", "station lane", "worker", "supervisor", "everything")
DOUBLED = """
    SELECT capture_id FROM sightings GROUP BY capture_id, started_at, ended_at, score, rail_position_m, x1
    HAVING count(*) > 1
"""


def crash_repeatedly(root, kills, seed, longest_gap_s=1.5):
    """Raises `AssertionError` at anything lost, doubled or damaged. Otherwise says how much there was."""
    draw, spooled = random.Random(seed), Counter()

    def count_frames():
        """From the folders themselves, with none of the code under test."""
        for state in ("open", "ready"):
            for folder in (root / "queue" / state).glob("*/*"):
                with suppress(FileNotFoundError):
                    frames = sum(path.suffix == ".jpg" for path in folder.iterdir())
                    capture_id = folder.name.rpartition(".")[2]
                    spooled[capture_id] = max(spooled[capture_id], frames)

    def is_writing(station):
        return any(capture.frames() for capture in daemon.spool.in_progress(station))

    with Daemon(root, NO_PAGES + SIM_RAIL + ALWAYS + SIM_LANE + ALWAYS) as daemon:
        # Every kind of victim comes up in each round.
        victims = [victim for _ in range(kills) for victim in draw.sample(VICTIMS, len(VICTIMS))][:kills]
        for victim in victims:
            # Some kills fall in a start-up, and most in the thick of the work.
            if draw.random() < 0.8:
                daemon.wait(lambda: daemon.is_capturing("rail") and is_writing("rail"), "a pass")
            time.sleep(draw.uniform(0, longest_gap_s))
            if victim in ("supervisor", "everything"):
                if victim == "everything":
                    os.killpg(daemon.process.pid, signal.SIGKILL)
                daemon.kill()
                count_frames()
                daemon.start()
            else:
                pid = daemon.wait(lambda victim=victim: daemon.pid_of(victim), victim)
                os.kill(pid, signal.SIGKILL)
                count_frames()
                daemon.wait(lambda victim=victim, pid=pid: daemon.pid_of(victim) != pid)
        daemon.wait(lambda: daemon.is_capturing("rail") and daemon.is_capturing("lane"), "the stations")
        daemon.wait_for_new_sighting("rail")
        for station in ("rail", "lane"):
            pause(daemon.home, station)
        daemon.wait(lambda: not (daemon.pid_of("station rail") or daemon.pid_of("station lane")))
        count_frames()
        daemon.wait(lambda: not (daemon.spool.in_progress() or daemon.spool.depth()), "the queue", 60 + kills)

    recorded = dict(daemon.query("SELECT id, frames FROM captures"))
    assert {key: count for key, count in spooled.items() if recorded.get(key, 0) < count} == {}
    assert all(recorded[capture.id] == len(capture.frames()) for capture in daemon.spool.kept())
    assert daemon.spool.aside() == [] and daemon.query(DOUBLED) == []
    assert daemon.query("PRAGMA integrity_check") == [("ok",)] and not daemon.query(
        "PRAGMA foreign_key_check"
    )
    if not any_pending(daemon.home):
        for table in ("window_runs", "outages"):
            assert daemon.query(f"SELECT id FROM {table} WHERE ended_at IS NULL") == []
    return {
        "kills": kills,
        "captures": len(recorded),
        "cut short": len(daemon.query("SELECT id FROM captures WHERE cut_short")),
        "frames": sum(recorded.values()),
        "sightings": len(daemon.query("SELECT id FROM sightings")),
        "outages": len(daemon.query("SELECT id FROM outages")),
    }
