"""Times the attendance report on a large farm, and the import of a large DairyComp export.

    python benchmarks/herd_reports.py HOME [--animals 10000]

HOME is a farm made by big_farm.py. It is only read. The export is made up, with six events an animal.
"""

import argparse
import statistics
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

import sqlalchemy as sa

from farmcam.herd.attendance.report import cow_days, day_report
from farmcam.herd.herd_file import read_herd_file
from farmcam.herd.importing import apply_import, plan_import
from farmcam.herd.tables import TableOptions
from farmcam.home import Home
from farmcam.settings import load_settings
from farmcam.store.database import open_database
from farmcam.store.schema import sightings


def milliseconds(work):
    started = time.perf_counter()
    work()
    return (time.perf_counter() - started) * 1000


def time_reports(home):
    settings = load_settings(home)
    with open_database(home, create=False) as database:
        with database.read() as connection:
            count, last = connection.execute(
                sa.select(sightings.c.id, sightings.c.farm_day).order_by(sightings.c.id.desc()).limit(1)
            ).one()
        print(f"{count:,} sightings, up to {last}")
        for name, work in {
            "the last day": lambda: day_report(database, settings, last),
            "one cow's last 14 days": lambda: cow_days(database, settings, 1, last),
        }.items():
            first, *again = (milliseconds(work) for _ in range(8))
            print(f"{name}: {first:.0f} ms at first, then {statistics.median(again):.0f} ms")


def time_import(animals):
    lines = ['"ID","PEN","BDAT","FDAT","Event","Date",']
    for number in range(animals):
        born = date(2010, 1, 1) + timedelta(number % 1500)
        for lactation in range(6):
            fresh = born + timedelta(730 + 400 * lactation)
            event = "SOLD" if lactation == 5 and number % 4 else "DRY"
            dates = (f"{day:%m/%d/%y}" for day in (born, fresh, fresh + timedelta(330)))
            lines.append(
                "{:>8} ,{:>4} ,{},{},{event:11},{},".format(number + 1, lactation + 1, *dates, event=event)
            )
    with tempfile.TemporaryDirectory() as folder, open_database(Home(Path(folder))) as database:
        path, today = Path(folder) / "events.csv", database.farm_day()
        path.write_text("\n".join(lines))

        def load():
            file = read_herd_file(path, today, TableOptions())
            with database.write() as connection:
                apply_import(connection, plan_import(connection, file, today))

        first, again = milliseconds(load) / 1000, milliseconds(load) / 1000
        print(f"import of {animals:,} animals in {len(lines) - 1:,} rows: {first:.1f} s; again {again:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path)
    parser.add_argument("--animals", type=int, default=10_000)
    options = parser.parse_args()
    time_reports(Home(options.home))
    time_import(options.animals)


if __name__ == "__main__":
    main()
