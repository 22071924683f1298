"""Builds a farm with millions of sightings in about a minute, for timing queries and pages.

    python benchmarks/big_farm.py HOME [--sightings 5000000] [--cows 150]

Each day has 80 rail passes over 95 cows and three milkings of the whole herd; the last day is today. One
sighting in twenty is unknown. Cows are tagged 0001 upward. The rows name photos, but there are no files.
"""

import argparse
import math
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from farmcam.home import Home
from farmcam.store.cows import add_cow
from farmcam.store.database import open_database
from farmcam.store.gallery import ensure_coat

RAIL, LANE = "feed-rail", "parlour-lane"
WINDOWS = {RAIL: ((5, 2), (15, 2)), LANE: ((8, 1), (12, 1), (18, 1))}  # the opening hour, and the length
PASSES_PER_WINDOW, COWS_AT_RAIL = 40, 95
SETTINGS = f"""timezone = "UTC"

[stations.{RAIL}]
kind = "rail"
windows = ["05:00-07:00", "15:00-17:00"]
camera = {{ driver = "sim" }}
rail = {{ driver = "sim" }}
head = {{ driver = "sim" }}

[stations.{LANE}]
kind = "lane"
windows = ["08:00-09:00", "12:00-13:00", "18:00-19:00"]
camera = {{ driver = "sim" }}
beams = {{ driver = "sim" }}
"""

# Cow n has coat 2n-1 from above and 2n from the side. Captures go in by time, as they do on a farm.
SIGHTINGS = """
INSERT INTO sightings (coat_id, station, started_at, ended_at, farm_day, utc_offset_min, view,
    rail_position_m, direction, decided_by, guess_coat_id, guess_sure, score, frames, capture_id, track,
    frame, x1, y1, x2, y2, photo)
SELECT iif(sure, coat, NULL), station, datetime(at, 'unixepoch') || '.000Z',
    datetime(at + 4, 'unixepoch') || '.000Z', day, 0, iif(rail, 'back', 'left'),
    iif(rail, round(n * 0.31, 2), NULL), iif(rail, NULL, 'left'), iif(sure, 'model', NULL), coat, sure,
    (700 + mixed % 300) / 1000.0, 4, id, n, n, 100, 50, 260, 350, printf('%s/%016x.jpg', day, mixed)
FROM (
    SELECT p.*, s.n, p.start + s.n AS at, 2 * ((p.first_cow + s.n) % :cows) + 2 - p.rail AS coat,
        (p.start + 7 * s.n) % 997 >= 50 AS sure, p.start * 31 + s.n * 17 AS mixed
    FROM plan p CROSS JOIN slots s WHERE s.n < p.cows
)
"""
CAPTURES = """
INSERT INTO captures (id, station, node, kind, view, window_run_id, started_at, ended_at, frames, model,
    recorded_at)
SELECT id, station, 'barn', iif(rail, 'rail', 'lane'), iif(rail, 'back', 'side'), run,
    datetime(start, 'unixepoch') || '.000Z', datetime(start + cows + 4, 'unixepoch') || '.000Z', 20, 'none',
    datetime(start + cows + 5, 'unixepoch') || '.000Z'
FROM plan
"""
WINDOW_RUNS = """
INSERT INTO window_runs (id, station, node, kind, farm_day, planned_start, planned_end, started_at, ended_at)
SELECT run, station, 'barn', iif(rail, 'rail', 'lane'), day, opens, closes, opens, closes
FROM (
    SELECT *, datetime(min(start), 'unixepoch') || '.000Z' AS opens,
        datetime(min(start) + 3600 * (1 + rail), 'unixepoch') || '.000Z' AS closes
    FROM plan GROUP BY run
)
"""


def build(home: Home | Path, sightings: int = 5_000_000, cows: int = 150) -> Home:
    """Fill a new home."""
    home = home if isinstance(home, Home) else Home(home)
    if home.database_file.exists() or home.settings_file.exists():
        raise SystemExit(f"{home.root} already holds a farm")
    home.root.mkdir(parents=True, exist_ok=True)
    home.settings_file.write_text(SETTINGS)
    with open_database(home) as database, database.write() as connection:
        for number in range(1, cows + 1):
            cow_id = add_cow(connection, "enrol", f"{number:04d}")
            for view in ("back", "left"):
                ensure_coat(connection, cow_id, view)
    with closing(sqlite3.connect(home.database_file, isolation_level=None)) as db:
        db.executescript("PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA cache_size=-200000; BEGIN")
        db.execute("CREATE TEMP TABLE slots (n INTEGER PRIMARY KEY)")
        db.executemany("INSERT INTO slots VALUES (?)", ((n,) for n in range(COWS_AT_RAIL)))
        db.execute("CREATE TEMP TABLE plan (id, station, rail, run, day, start, first_cow, cows INTEGER)")
        db.executemany("INSERT INTO plan VALUES (?, ?, ?, ?, ?, ?, ?, ?)", _plan(sightings, cows))
        # Building an index once is several times quicker than keeping it up.
        listing = "SELECT name, sql FROM sqlite_schema WHERE type = 'index' AND tbl_name = 'sightings'"
        indexes = db.execute(listing).fetchall()
        for name, _ in indexes:
            db.execute(f"DROP INDEX {name}")
        db.execute(WINDOW_RUNS)
        db.execute(CAPTURES)
        db.execute(SIGHTINGS, {"cows": cows})
        for _, definition in indexes:
            db.execute(definition)
        db.execute("COMMIT")
        db.execute("PRAGMA journal_mode=WAL")
    return home


def _plan(sightings: int, cows: int) -> Iterator[tuple[object, ...]]:
    """A row for each capture, over as many whole days as give at least that many sightings."""
    at_rail = min(cows, COWS_AT_RAIL)
    days = math.ceil(
        sightings / (len(WINDOWS[RAIL]) * PASSES_PER_WINDOW * at_rail + len(WINDOWS[LANE]) * cows)
    )
    today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    windows = sorted((hour, hours, station) for station, spans in WINDOWS.items() for hour, hours in spans)
    for back in reversed(range(days)):
        midnight = today - timedelta(back)
        day = f"{midnight:%Y-%m-%d}"
        for hour, hours, station in windows:
            rail, opens = station == RAIL, int(midnight.timestamp()) + hour * 3600
            count = PASSES_PER_WINDOW if rail else cows
            for number in range(count):
                start = opens + number * hours * 3600 // count
                first_cow = (back * 37 + hour * 11 + number) if rail else number
                name = f"{(opens * 10_000 + number) * 0x9E3779B97F4A7C15 % 2**96:024x}"
                yield name, station, rail, f"{day}-{hour}", day, start, first_cow, at_rail if rail else 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("home", type=Path)
    parser.add_argument("--sightings", type=int, default=5_000_000)
    parser.add_argument("--cows", type=int, default=150)
    arguments = parser.parse_args()
    started = time.perf_counter()
    built = build(arguments.home, arguments.sightings, arguments.cows)
    print(f"{built.database_file.stat().st_size / 1e6:,.0f} MB in {time.perf_counter() - started:.0f} s")
