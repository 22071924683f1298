"""How many planted absences and changes the report flags, and how many healthy cows, on simulated days.

The rows are the simulator's ready ones, with its default error rates: this measures the report, not
recognition. The thresholds were chosen on seeds 1 to 3. Every fifth day one window has a dirty lens.
"""

import argparse
import tempfile
from collections import Counter
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

from farmcam.demo.history import ensure_herd, write_day
from farmcam.herd.attendance.findings import Concern, Coverage
from farmcam.herd.attendance.report import day_report
from farmcam.home import Home
from farmcam.settings import load_settings
from farmcam.sim.barn.habits import Routine, Upset, plant
from farmcam.sim.barn.lane import BEAMS_M, Intruder, milking
from farmcam.sim.barn.rows import Errors, ReadyCapture, ready_day
from farmcam.sim.herd import make_herd
from farmcam.store.database import open_database

FIRST_DAY = date(2025, 5, 1)
# A report is read after each of the day's five windows, and a flag shown at any of them counts.
LOOKS = [time(8), time(11), time(14), time(17, 20), time(23)]
SHOWN_BY = {
    Upset.MISSES_MILKING: {Concern.MISSED_MILKING},
    Upset.OFF_FEED: {Concern.OFF_FEED, Concern.EATING_LESS},
    Upset.EATS_LESS: {Concern.OFF_FEED, Concern.EATING_LESS},
    Upset.COMES_LAST: {Concern.LATE},
}


def build(home, seed, size, learning, days, errors, people_linger=False):
    """Write the farm's days. Returns what was planted, and which windows had a dirty lens."""
    home.root.mkdir(parents=True)
    home.settings_file.write_text('timezone = "UTC"\n')
    cows = make_herd(seed, size)
    judged = range(learning, learning + days)
    routine = Routine(seed, cows, plant(seed, [cow for cow in cows if not cow.is_plain], judged))
    dirty = {day: [("rail", 1), ("lane", 1)][number % 2] for number, day in enumerate(judged[2::5])}
    with open_database(home) as database:
        coat_ids = ensure_herd(database, cows)
        for day in range(learning + days):
            windows = ready_day(routine, day, errors=errors, dirty=[dirty[day]] if day in dirty else ())
            windows = [with_intruders(window, routine, day, people_linger) for window in windows]
            write_day(database, FIRST_DAY + timedelta(day), windows, coat_ids)
    return routine.planted, dirty


def with_intruders(window, routine, day, people_linger):
    """The lane's people and birds leave captures with no cow in them, as a missed cow does."""
    if window.kind != "lane":
        return window
    order = routine.milking_order(day, window.number)
    captures = list(window.captures)
    for walk in milking((routine.seed, day, window.number), order, window.started_s + 5).walks:
        if isinstance(walk.who, Intruder):
            times_s = [at_s for beam_m in BEAMS_M for at_s in walk.blocks(beam_m)]
            linger_s = 3 if people_linger and walk.who is Intruder.PERSON else 0
            captures.append(ReadyCapture(min(times_s), max(times_s) + linger_s, []))
    return replace(window, captures=captures)


def score(home, planted, dirty, judged):
    totals = Counter()
    settings = load_settings(home)
    with open_database(home) as database:
        for number in judged:
            day = FIRST_DAY + timedelta(number)
            reports = [day_report(database, settings, day, datetime.combine(day, at, UTC)) for at in LOOKS]
            flags = {(flag.tag, flag.concern) for report in reports for flag in report.flags}
            true = set()
            for event in (event for event in planted if event.day == number):
                shown = {(event.tag, concern) for concern in SHOWN_BY[event.upset]}
                totals[event.upset, "planted"] += 1
                totals[event.upset, "flagged"] += bool(shown & flags)
                true |= shown
            totals["false"] += len({tag for tag, _ in flags - true})
            totals.update(("false", concern) for _, concern in flags - true)
            blind = sum(window.coverage is not Coverage.WATCHED for window in reports[-1].windows)
            totals["dirty"] += number in dirty
            totals["dirty noticed"] += number in dirty and blind > 0
            totals["clean doubted"] += blind - (number in dirty and blind > 0)
            totals["days"] += 1
    return totals


def show(totals):
    for upset in Upset:
        print(f"{upset:16} flagged {totals[upset, 'flagged']} of {totals[upset, 'planted']}")
    flagged, planted = (sum(totals[upset, what] for upset in Upset) for what in ("flagged", "planted"))
    print(f"{'all':16} flagged {flagged} of {planted} ({flagged / planted:.1%}) on the same day")
    kinds = ", ".join(f"{totals['false', concern]} {concern}" for concern in Concern)
    rate = totals["false"] / totals["days"]
    print(f"false flags: {totals['false']} in {totals['days']} days ({rate:.2f} a day): {kinds}")
    print(f"dirty windows set apart: {totals['dirty noticed']} of {totals['dirty']}", end="; ")
    print(f"clean windows doubted: {totals['clean doubted']}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[201, 202, 203, 204])
    parser.add_argument("--cows", type=int, default=150)
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--learning-days", type=int, default=7)
    parser.add_argument("--unknown", type=float, default=Errors.unknown, help="share left unknown")
    parser.add_argument("--people-linger", action="store_true", help="people stay in the beams like cows")
    options = parser.parse_args()
    errors, totals = Errors(unknown=options.unknown), Counter()
    print(f"{options.cows} cows, {options.days} days after {options.learning_days}, seeds {options.seeds}")
    print(f"{errors}, people linger: {options.people_linger}")
    for seed in options.seeds:
        with tempfile.TemporaryDirectory() as folder:
            home = Home(Path(folder) / "farm")
            planted, dirty = build(
                home, seed, options.cows, options.learning_days, options.days, errors, options.people_linger
            )
            judged = range(options.learning_days, options.learning_days + options.days)
            totals.update(score(home, planted, dirty, judged))
    show(totals)


if __name__ == "__main__":
    main()
