"""Times each indexed query, the exports' memory, and whole commands, on a farm with millions of sightings.

    python benchmarks/queries.py [--sightings 5000000] [--cows 150] [--home FOLDER]

With --home, the farm is built there if it is missing, and kept.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

import sqlalchemy as sa
from big_farm import LANE, RAIL, build

from farmcam.home import Home
from farmcam.settings import load_settings
from farmcam.store.cows import find_cows
from farmcam.store.database import Database, open_database
from farmcam.store.queries import SightingFilter, find_sightings, summarise_cows
from farmcam.store.schema import sightings
from farmcam.store.status import read_status

REPEATS = 7
PAGE = 100
TAG = "0042"
REPORTING_MEMORY = """
import atexit, sys
atexit.register(lambda: sys.stderr.write(open("/proc/self/status").read()))
import farmcam.__main__
"""


def report(name: str, job: Callable[[], object]) -> None:
    times_ms = []
    for _ in range(REPEATS + 1):
        started = time.perf_counter()
        job()
        times_ms.append(1000 * (time.perf_counter() - started))
    warm = times_ms[1:]
    print(f"{name:<52}{statistics.median(warm):8.1f} ms  ({min(warm):.1f} to {max(warm):.1f})", flush=True)


def time_queries(database: Database) -> None:
    now, settings = datetime.now(UTC), load_settings(database.home)
    week_ago, day = now - timedelta(7), timedelta(1)
    with database.read() as connection:
        count = connection.scalar(sa.select(sa.func.max(sightings.c.id)))
        middle = connection.scalar(sa.select(sightings.c.started_at).where(sightings.c.id == count // 2))
        her = [cow.cow_id for cow in find_cows(connection, TAG)]
        print(f"{count:,} sightings, {database.home.database_file.stat().st_size / 1e6:,.0f} MB")

        def page(after=None, limit=PAGE, **chosen):
            rows = SightingFilter(**chosen)
            return lambda: list(find_sightings(connection, rows, newest_first=True, after=after, limit=limit))

        report("look up a tag", lambda: find_cows(connection, TAG.lstrip("0")))
        report("a cow's last sighting", page(cow_ids=her, limit=1))
        report("a cow's week", page(cow_ids=her, since=week_ago, limit=None))
        report("newest page", page())
        report("a page halfway through", page(after=(middle, count // 2)))
        report("a page of one cow", page(cow_ids=her))
        report("a page of one cow at one station", page(cow_ids=her, station=LANE))
        report("a page of one station", page(station=LANE))
        report("a page of unknown cows", page(unknown=True))
        report("a page of unknown cows at one station", page(unknown=True, station=LANE))
        report("a page of a station's day, long ago", page(station=RAIL, since=middle, until=middle + day))
        report(
            "every cow's last sighting and week's count",
            lambda: summarise_cows(connection, count_since=week_ago),
        )
    report("status", lambda: read_status(database, settings))


def run(home: Home, *arguments: str, start: tuple[str, ...] = ("-m", "farmcam")) -> str:
    command = [sys.executable, *start, *arguments, "--home", str(home.root)]
    return subprocess.run(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=True
    ).stderr


def peak_memory_mb(home: Home, *arguments: str) -> float:
    """The process reports its own, since the figure that a parent is given starts from the parent's."""
    return int(run(home, *arguments, start=("-c", REPORTING_MEMORY)).partition("VmHWM:")[2].split()[0]) / 1024


def time_commands(home: Home) -> None:
    print("\nWhole process")
    for arguments in (
        f"sightings --cow {TAG}",
        f"sightings --cow {TAG} --json",
        f"sightings --cow {TAG} --since 7d",
        "cows",
        "status",
    ):
        report(f"farmcam {arguments}", lambda arguments=arguments: run(home, *arguments.split()))


def measure_exports(home: Home, scratch: Path) -> None:
    print("\nExports: peak memory of the process, of which SQLite's page cache is at most 16 MB")
    for name, options, sizes in (
        ("JSON", ["--json"], (100_000, 1_000_000)),
        ("CSV", ["--csv"], (100_000, 1_000_000)),
        ("XLSX", ["--out", str(scratch / "sightings.xlsx")], (5_000, 50_000)),
    ):
        for rows in sizes:
            with open_database(home) as database, database.read() as connection:
                query = sa.select(sightings.c.id, sightings.c.started_at).where(sightings.c.id <= rows)
                rows, until = connection.execute(query.order_by(sightings.c.id.desc()).limit(1)).one()
            started = time.perf_counter()
            peak_mb = peak_memory_mb(home, "sightings", "--until", until.isoformat(), *options)
            print(
                f"{name:<6}{rows:>10,} rows{peak_mb:7.0f} MB{time.perf_counter() - started:7.1f} s",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sightings", type=int, default=5_000_000)
    parser.add_argument("--cows", type=int, default=150)
    parser.add_argument("--home", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home = Home(arguments.home or Path(scratch) / "farm")
        if not home.database_file.exists():
            build(home, arguments.sightings, arguments.cows)
        with open_database(home) as database:
            time_queries(database)
        time_commands(home)
        measure_exports(home, Path(scratch))


if __name__ == "__main__":
    main()
