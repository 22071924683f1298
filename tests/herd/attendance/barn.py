"""A small farm whose every sighting a test chooses."""

from datetime import UTC, date, datetime, time, timedelta

from farmcam.herd.attendance.report import day_report
from farmcam.settings import load_settings
from farmcam.store.cows import add_cow
from farmcam.store.gallery import ensure_coat
from farmcam.store.results import record_captures
from farmcam.store.watching import record_window_run
from tests.store.farm import capture, sighting

DAY = date(2026, 3, 10)
HOUR = timedelta(hours=1)
LANE = """
[stations.lane]
kind = "lane"
windows = ["08:00-09:00"]
camera = { driver = "sim" }
beams = { driver = "sim" }
"""


class Barn:
    """Tags run from 1. Among those who passed, `"?7"` is an unknown like 7, and `"?"` like nobody."""

    def __init__(self, database, size, plain=()):
        self.database = database
        self.tags = [str(number) for number in range(1, size + 1)]
        self.ids, self.coats = {}, {}
        with database.write() as connection:
            for tag in self.tags:
                self.ids[tag] = add_cow(connection, "enrol", tag)
                for view in ("back", "left"):
                    self.coats[tag, view] = ensure_coat(connection, self.ids[tag], view, plain=tag in plain)

    def configure(self, text):
        self.database.home.settings_file.write_text(f'timezone = "Europe/Amsterdam"\n{text}')

    def at(self, hour, day=DAY):
        return (datetime.combine(day, time(), self.database.zone) + hour * HOUR).astimezone(UTC)

    def without(self, *absent):
        return [tag for tag in self.tags if tag not in absent]

    def milk(self, order, day=DAY, hour=8, **run):
        start = self.at(hour, day)
        passages = [
            [self._seen(who, "left", start + timedelta(seconds=10 * n))] for n, who in enumerate(order)
        ]
        self._record("lane", "side", start, passages, run)

    def feed(self, passes, day=DAY, hour=5, **run):
        start = self.at(hour, day)
        times = (start + timedelta(minutes=4 * n) for n in range(len(passes)))
        seen = [
            [self._seen(who, "back", at) for who in there] for there, at in zip(passes, times, strict=True)
        ]
        self._record("rail", "back", start, seen, run)

    def report(self, day=DAY, hour=23):
        return day_report(self.database, load_settings(self.database.home), day, self.at(hour, day))

    def _seen(self, who, view, at):
        coat = self.coats.get((who.lstrip("?"), view))
        details = {"view": view, "jpeg": None, "vector": None, "plain": who == "plain"}
        direction = "left" if view == "left" else None
        return sighting(coat, at, guess_sure=who in self.tags, direction=direction, **details)

    def _record(self, kind, view, start, captures, run):
        run_id, end = f"{kind}-{start}", start + HOUR
        run = {"started_at": start, "ended_at": end, "planned_start": start, "planned_end": end} | run
        record_window_run(self.database, run_id, kind, kind=kind, **run)
        place = {"station": kind, "kind": kind, "view": view, "window_run_id": run_id}
        record_captures(self.database, [capture(*seen, **place) for seen in captures])


def states(window):
    return {cow.tag: cow.state.value for cow in window.cows}


def flagged(report):
    return [(flag.tag, flag.concern.value) for flag in report.flags]


def days_before(count):
    return [DAY - timedelta(back) for back in range(count, 0, -1)]
