"""Times corrections, backup, restore and retention on one farm, and on one ten times its size.

    python benchmarks/housekeeping.py [--sightings 50000]

A job that grows as it should takes about ten times as long, or no longer at all.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from big_farm import build

from farmcam.capture.spool import Spool
from farmcam.home import Home
from farmcam.settings import Settings
from farmcam.store import corrections
from farmcam.store.backup import write_backup
from farmcam.store.copying import write_snapshot
from farmcam.store.database import open_database
from farmcam.store.restore import restore
from farmcam.store.retention import apply_retention

SIGHTINGS_PER_OLD_CAPTURE = 500


def measure(folder: Path, sightings: int) -> dict[str, float]:
    home, by, seconds = build(folder / "farm", sightings), corrections.Author(), {}

    def timed(name: str, job: Callable[[], object]):
        started = time.perf_counter()
        result = job()
        seconds[name] = time.perf_counter() - started
        return result

    with open_database(home) as database:

        def correct(correction, *arguments):
            with database.write() as connection:
                return correction(connection, *arguments, by)

        merged = timed("merge two cows", lambda: correct(corrections.merge, 1, 2))
        timed("undo that", lambda: correct(corrections.undo, merged.id))
        left_on = database.farm_day() - timedelta(5)
        timed("a sale entered 5 days late", lambda: correct(corrections.set_departure, 3, left_on, "sold"))
        timed("snapshot", lambda: write_snapshot(database, folder / "snapshot.db"))
        backup = timed("backup", lambda: write_backup(database, folder / "share"))
    timed("restore", lambda: restore(Home(folder / "new"), backup.file))
    long_ago = datetime.now(UTC).date() - timedelta(30)
    for number in range(sightings // SIGHTINGS_PER_OLD_CAPTURE):
        capture = home.queue / "done" / str(long_ago) / f"{number}.old"
        capture.mkdir(parents=True)
        (capture / "1.jpg").write_bytes(bytes(1000))
    timed("retention of old captures", lambda: apply_retention(home, Settings(), Spool(home)))
    size_mb, backup_mb = home.database_file.stat().st_size / 1e6, backup.size_bytes / 1e6
    print(f"{sightings:,} sightings: {size_mb:,.0f} MB, {backup_mb:,.0f} MB backed up")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sightings", type=int, default=50_000)
    size = parser.parse_args().sightings
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (measure(Path(scratch) / str(count), count) for count in (size, 10 * size))
    for name in small:
        print(f"{name:<30}{small[name]:8.3f} s{large[name]:9.3f} s{large[name] / small[name]:7.1f}x")


if __name__ == "__main__":
    main()
