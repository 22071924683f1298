"""`farmcam demo`: enrol on one simulated day, and recognise on the next."""

import multiprocessing
import signal
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from farmcam.capture import notes
from farmcam.capture.spool import Spool
from farmcam.demo import history
from farmcam.demo.demo_home import fresh_home, settings_text
from farmcam.demo.history import STATIONS
from farmcam.demo.report import Report, mark
from farmcam.demo.script import ENROLMENT_DAY, MEAL_S, PASSES, RECOGNITION_DAY, WINDOW_MINUTES, Script
from farmcam.demo.stations import play_feed, play_milking
from farmcam.errors import FarmcamError
from farmcam.herd.upkeep import tidy
from farmcam.home import Home
from farmcam.settings import Settings
from farmcam.sim.barn.lane import BUSY
from farmcam.sim.barn.rows import Kind, Timetable, ready_day
from farmcam.sim.rigs import render_crop
from farmcam.sim.scene import Conditions
from farmcam.store.database import Database, open_database
from farmcam.worker.enrol import enrol_crops
from farmcam.worker.process import drain
from farmcam.worker.recogniser import Models
from farmcam.worker.worker import Worker, worker_lock

Progress = Callable[[Iterable[Any], str, int | None], Iterable[Any]]

PHOTOS = {"back": 5, "right": 5, "left": 2}
_WINDOW = timedelta(minutes=WINDOW_MINUTES)
_POLL_S = 0.05


def play(home: Home, script: Script, history_days: int, progress: Progress) -> Report:
    """The feed and the milking are set in the last few minutes, so that they show as today's."""
    zone = Settings().zone
    now = datetime.now(UTC).replace(second=0, microsecond=0)
    feed_at, milking_at = now - 2 * _WINDOW, now - _WINDOW
    models = Models(home, threads=1)
    settings = settings_text(script, feed_at.astimezone(zone), milking_at.astimezone(zone))
    with (
        fresh_home(home, settings, len(script.enrolled) * sum(PHOTOS.values())),
        open_database(home) as database,
        # The stations fill the queue from the other core, and the worker starts once enrolment is done.
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as barn,
    ):
        with _ctrl_c(signal.SIG_BLOCK):
            playing = barn.submit(_run_stations, home, script, feed_at, milking_at)
        for cow in progress(script.enrolled, "Enrolling on day one", None):
            day_one = Conditions.of_day(script.seed, ENROLMENT_DAY)
            for view, count in PHOTOS.items():
                crops = [render_crop(cow, view, day_one, seed) for seed in range(count)]
                enrol_crops(database, models.embedder(), cow.tag, crops, view)
        for days_ago in progress(range(history_days, 0, -1), "Writing earlier days", None):
            _write_earlier_day(database, script, days_ago, feed_at)
        for _ in progress(_recognise(database, models, playing), "Recognising on day two", None):
            pass
        tidy(database, models.embedder().version)
        return mark(database, script, feed_at, milking_at)


def _run_stations(home: Home, script: Script, feed_at: datetime, milking_at: datetime) -> None:
    with _ctrl_c(signal.SIG_UNBLOCK):
        play_feed(home, script, feed_at, _post_run(home, "rail", feed_at))
        play_milking(home, script, milking_at, _post_run(home, "lane", milking_at))


@contextmanager
def _ctrl_c(how: signal.Sigmasks) -> Iterator[None]:
    """The child is born deaf to it, since anywhere but in its task it would print a traceback."""
    before = signal.pthread_sigmask(how, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _post_run(home: Home, kind: Kind, start: datetime) -> str:
    """Queue the note of a window's opening, as the supervisor would."""
    span = {
        "planned_start": start,
        "started_at": start,
        "planned_end": start + _WINDOW,
        "ended_at": start + _WINDOW,
    }
    run = notes.WindowRun.model_validate({"station": STATIONS[kind], "kind": kind, **span})
    notes.post(home, run)
    return run.id


def _recognise(database: Database, models: Models, playing: Future[None]) -> Iterator[None]:
    """Work through the queue while the stations are still filling it."""
    with worker_lock(database.home), closing(Worker(database, models)) as worker:
        while not playing.done():
            if not worker.step():
                time.sleep(_POLL_S)
            yield
    playing.result()
    drain(database, models)
    if aside := Spool(database.home).aside():
        raise FarmcamError(f"{aside[0].folder}: set aside: {aside[0].reason}")


def _write_earlier_day(database: Database, script: Script, days_ago: int, feed_at: datetime) -> None:
    feed_at = feed_at.astimezone(database.zone)
    feed_h = feed_at.hour + feed_at.minute / 60
    window_h = _WINDOW / timedelta(hours=1)
    timetable = Timetable(
        feeds=[(feed_h, feed_h + window_h)],
        milkings=[(feed_h + window_h, feed_h + 2 * window_h)],
        passes=PASSES,
        meal_s=MEAL_S,
        traffic=replace(BUSY, mean_gap_s=1.5),
    )
    routine = replace(script.routine, cows=script.enrolled)
    windows = ready_day(routine, RECOGNITION_DAY - days_ago, timetable)
    coat_ids = history.ensure_herd(database, script.enrolled)
    history.write_day(database, feed_at.date() - timedelta(days=days_ago), windows, coat_ids)
