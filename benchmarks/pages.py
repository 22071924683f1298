"""Times every page and API call of `farmcam web`, over HTTP, on a farm with millions of sightings.

    python benchmarks/pages.py [--sightings 5000000] [--cows 150] [--home DIR] [--download-days 30]

With --home, the farm is built there once and kept; its rows must end today. Exits with 1 if a median is
100 ms or more, or if a query's plan scans a table that grows with time.
"""

import argparse
import http.client
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import psutil
import sqlalchemy as sa
from big_farm import LANE, RAIL, build
from fastapi.testclient import TestClient

from farmcam.home import Home
from farmcam.settings import load_settings
from farmcam.store import corrections
from farmcam.store.database import open_database
from farmcam.store.gallery import add_photo
from farmcam.store.schema import PairKind, PhotoSource, coat_pairs, coats, sightings
from farmcam.web.app import build_app
from farmcam.web.farm import Farm

TARGET_MS = 100
UNNAMED_COWS, PHOTOS_A_COAT = 30, 12
GROWING = ("sightings", "captures", "window_runs", "outages", "rfid_reads", "correction_changes")


def furnish(home: Home) -> None:
    """Add what a farm in use also has: galleries, unnamed cows, suggestions and corrections."""
    with open_database(home) as database, database.write() as connection:
        if corrections.history(connection, limit=1):
            return
        known = sa.select(sightings.c.id, sightings.c.coat_id).where(sightings.c.coat_id.is_not(None))
        for seen in connection.execute(known.order_by(sightings.c.id.desc()).limit(UNNAMED_COWS)).all():
            new = corrections.split(database, connection, [seen.id], corrections.Author())
            coat_id = connection.scalar(sa.select(coats.c.id).where(coats.c.cow_id == new.cow_id))
            for kind in (PairKind.SUGGESTION, PairKind.LOOKALIKE):
                pair = {"coat_id": coat_id, "other_coat_id": seen.coat_id % 100 + 2, "kind": kind}
                connection.execute(coat_pairs.insert().values(noted_at=datetime.now(UTC), **pair))
        for coat_id in connection.scalars(sa.select(coats.c.id)).all():
            for number in range(PHOTOS_A_COAT):
                add_photo(connection, coat_id, b"%8d" % number * 1000, PhotoSource.ENROLLED)


def addresses(home: Home) -> list[str]:
    with open_database(home) as database, database.read() as connection:
        last_id = connection.execute(sa.select(sa.func.max(sightings.c.id))).scalar_one()
        middle = connection.execute(sightings.select().where(sightings.c.id == last_id // 2)).one()
    day, deep = middle.farm_day, f"cursor={middle.started_at.timestamp():.0f}000_{middle.id}"
    filters = ["", "cow=42", f"station={LANE}", f"cow=42&station={LANE}", "unknown=true", deep]
    filters += [f"unknown=true&station={LANE}", f"since={day}&until={day}", f"cow=42&station={RAIL}&{deep}"]
    return [
        *("/", "/attendance", "/attendance?day=yesterday", f"/attendance?day={day}"),
        f"/attendance?{urlencode({'day': 'yesterday', 'window': f'{RAIL} 05:00'})}",
        *("/herd", "/herd?q=42", "/herd?show=unnamed", "/cows/42", "/cows/43", "/cows/42/split"),
        *(f"/sightings?{query}" for query in filters),
        *(f"/sightings/{middle.id}", "/walk", "/changes", "/data", "/photos/gallery/1.jpg"),
        *(f"/review?show={pile}" for pile in ("unnamed", "same", "unsure", "alike")),
        *(f"/api/v1/sightings?{query}" for query in (*filters, "limit=1000")),
        *(f"/api/v1/sightings/{middle.id}", "/api/v1/cows", "/api/v1/cows/42", "/api/v1/attendance"),
        *("/api/v1/corrections", "/api/v1/status", "/api/openapi.json", "/metrics", "/download/herd.csv"),
    ]


def scans(home: Home, asked: list[str]) -> set[str]:
    """The steps, in the plans of the queries that the addresses cause, that read a growing table whole."""
    statements: dict[str, Any] = {}
    with closing(Farm(home, load_settings(home))) as farm:
        engine = farm.database.engine
        sa.event.listen(
            engine, "before_cursor_execute", lambda *call: statements.setdefault(call[2], call[3])
        )
        client = TestClient(build_app(farm), base_url="http://127.0.0.1")
        for address in asked:
            client.get(address).raise_for_status()
        found = set()
        with farm.read() as connection:
            for sql, values in list(statements.items()):
                if not sql.lstrip().startswith(("SELECT", "WITH")):
                    continue
                aliases = re.findall(rf"\b(?:{'|'.join(GROWING)}) (?:AS )?([a-z]\w*)", sql)
                growing = {*GROWING, *aliases, *(["s"] if "cow_sightings" in sql else [])}
                for *_, step in connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {sql}", values):
                    # Walking an index in order, and stopping at a limit, is how the first page is read.
                    stops_early = "INDEX" in step and "LIMIT" in sql
                    if step.startswith("SCAN") and step.split()[1] in growing and not stops_early:
                        found.add(f"{step}: {' '.join(sql.split())[:300]}")
    return found


@contextmanager
def server(home: Home) -> Iterator[tuple[http.client.HTTPConnection, psutil.Process]]:
    command = [sys.executable, "-m", "farmcam", "web", "--home", str(home.root), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            port = int(re.findall(r":(\d+)", process.stdout.readline())[0])
            with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=600)) as connection:
                yield connection, psutil.Process(process.pid)
        finally:
            process.terminate()


def time_ms(connection: http.client.HTTPConnection, address: str) -> float:
    started = time.perf_counter()
    connection.request("GET", address)
    answer = connection.getresponse()
    answer.read()
    if answer.status != 200:
        raise SystemExit(f"{address}: {answer.status}")
    return (time.perf_counter() - started) * 1000


def after_a_correction(home: Home, connection: http.client.HTTPConnection) -> str:
    with open_database(home) as database:
        with database.write() as writer:
            known = sa.select(sa.func.max(sightings.c.id)).where(sightings.c.coat_id == 1)
            made = corrections.not_her(
                database, writer, writer.execute(known).scalar_one(), corrections.Author()
            )
        today_ms, cow_ms = time_ms(connection, "/"), time_ms(connection, "/cows/1")
        with database.write() as writer:
            corrections.undo(writer, made.id, corrections.Author())
    return f"Just after a correction: / {today_ms:.0f} ms, then /cows/1 {cow_ms:.0f} ms"


def download(connection: http.client.HTTPConnection, process: psutil.Process, days: int) -> str:
    started, rows, memory = time.perf_counter(), -1, [process.memory_info().rss]
    connection.request(
        "GET", f"/download/sightings.csv?since={datetime.now(UTC).date() - timedelta(days - 1)}"
    )
    answer = connection.getresponse()
    while chunk := answer.read(1 << 20):
        rows += chunk.count(b"\n")
        memory.append(process.memory_info().rss)
    seconds, before_mb, peak_mb = time.perf_counter() - started, memory[0] // 10**6, max(memory) // 10**6
    return f"CSV of {rows:,} rows: {seconds:.1f} s; server {before_mb} MB, peak {peak_mb} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sightings", type=int, default=5_000_000)
    parser.add_argument("--cows", type=int, default=150)
    parser.add_argument("--home", type=Path)
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument("--download-days", type=int, default=30)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home = Home(arguments.home or Path(scratch))
        if not home.database_file.exists():
            build(home, arguments.sightings, arguments.cows)
        furnish(home)
        asked, medians = addresses(home), []
        with server(home) as (connection, process):
            while process.cpu_percent(0.5) > 5:  # It reads the last weeks' attendance as it starts.
                pass
            print("first ms  median ms  worst ms  CPU ms")
            for address in asked:
                first, used_s = time_ms(connection, address), sum(process.cpu_times()[:2])
                rest = [time_ms(connection, address) for _ in range(arguments.repeats)]
                cpu_ms = (sum(process.cpu_times()[:2]) - used_s) * 1000 / len(rest)
                medians.append(statistics.median(rest))
                print(
                    f"{first:8.0f} {medians[-1]:10.0f} {max(rest):9.0f} {cpu_ms:7.0f}  {address}", flush=True
                )
            print(after_a_correction(home, connection))
            for days in (1, arguments.download_days):
                print(download(connection, process, days))
        scanning = scans(home, asked)
    slow = sum(median >= TARGET_MS for median in medians)
    print(f"{len(asked)} addresses; slowest median {max(medians):.0f} ms; {slow} at or over {TARGET_MS} ms")
    print(*sorted(scanning) or ["No plan scans a growing table."], sep="\n")
    sys.exit(1 if slow or scanning else 0)


if __name__ == "__main__":
    main()
