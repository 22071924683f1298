"""What the many-day benchmarks share: simulated crops through the real embedder, gallery, store and keeper.

A crop is the true box, loosened at random, so the detector and the tracker play no part in these figures.
"""

import argparse
import multiprocessing
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import cv2
import sqlalchemy as sa

from farmcam.herd.keeper import after_capture
from farmcam.home import Home
from farmcam.recognition.embedder import CoatPrint, Embedder
from farmcam.sim.barn import lane
from farmcam.sim.barn.feeding import feeding
from farmcam.sim.barn.habits import Routine
from farmcam.sim.barn.rows import HOUR_S, Timetable
from farmcam.sim.herd import FIRST_TRAINING_SEED, SimCow, make_cow
from farmcam.sim.rigs import render_crop
from farmcam.sim.scene import Conditions
from farmcam.store import cows, gallery
from farmcam.store.database import Database, open_database
from farmcam.store.results import CaptureResult, SightingResult, record_capture
from farmcam.store.schema import PhotoSource, gallery_photos
from farmcam.store.views import cow_sightings
from farmcam.worker.recogniser import Galleries

FIRST_DAY = datetime(2026, 1, 13, tzinfo=UTC)
ENROLMENT_PHOTOS = 5
LANE, RAIL = "parlour-lane", "feed-rail"


def parser(description: str | None) -> argparse.ArgumentParser:
    def unseen(text: str) -> int:
        if not 0 <= int(text) < FIRST_TRAINING_SEED:
            raise ValueError(text)
        return int(text)

    options = argparse.ArgumentParser(description=description)
    options.add_argument("--seed", type=unseen, default=5, help="the herd; never a training one")
    options.add_argument("--crops", type=int, default=3, help="crops of a cow in each sighting")
    options.add_argument("--processes", type=int, default=2)
    return options


def patterned_herd(seed: int, size: int) -> list[SimCow]:
    everyone = (make_cow(seed, index) for index in range(2 * size + 20))
    return [cow for cow in everyone if not cow.is_plain][:size]


def share(part: int, whole: int) -> str:
    return f"{part:,} of {whole:,} ({part / whole:.1%})" if whole else "none of none"


@dataclass(frozen=True)
class Visit:
    """One cow before one camera. Times count from `FIRST_DAY`."""

    cow: SimCow
    view: str
    started_s: float
    ended_s: float
    capture: str = ""
    rail_position_m: float | None = None

    @property
    def day(self) -> int:
        return int(self.started_s // 86_400)


@dataclass(frozen=True)
class Seen:
    visit: Visit
    prints: list[CoatPrint]
    jpegs: list[bytes]


def lane_visits(routine: Routine, day: int, milkings: int = 3) -> tuple[list[Visit], list[lane.Passage]]:
    passages = []
    for number, (hour, _) in enumerate(Timetable().milkings[:milkings]):
        order, start_s = routine.milking_order(day, number), (24 * day + hour) * HOUR_S
        passages += lane.milking((routine.seed, day, number), order, start_s).passages
    visits = [
        Visit(
            one.cow,
            "right" if one.direction > 0 else "left",
            one.started_s,
            one.ended_s,
            f"{one.started_s:.0f}",
        )
        for one in passages
    ]
    return visits, passages


def rail_visits(routine: Routine, day: int, passes: int) -> list[Visit]:
    """So many passes, spread over each of the day's feeds."""
    visits = []
    for number, hours in enumerate(Timetable().feeds):
        start_s, end_s = ((24 * day + hour) * HOUR_S for hour in hours)
        meals = feeding(routine, day, start_s, end_s, feed=number)
        for from_s in (start_s + (end_s - start_s) * index / passes for index in range(passes)):
            met = meals.passed(from_s, 0.17)
            visits += [
                Visit(meal.cow, "back", at_s, at_s, f"pass-{from_s:.0f}", meal.x_m) for meal, at_s in met
            ]
    return visits


def enrolment_visits(herd: Iterable[SimCow], view: str) -> list[Visit]:
    return [Visit(cow, view, 0, 0) for cow in herd]


@cache
def embedder() -> Embedder:
    cv2.setNumThreads(1)
    return Embedder(threads=1)


def _look(visit: Visit, crops: int) -> Seen:
    conditions = Conditions.of_day(visit.cow.seed[0], visit.day)
    cut = [
        render_crop(visit.cow, visit.view, conditions, int(visit.started_s) * 10 + n) for n in range(crops)
    ]
    jpegs = [cv2.imencode(".jpg", crop)[1].tobytes() for crop in cut]
    return Seen(visit, embedder().embed(cut, visit.view), jpegs)


def look(visits: Sequence[Visit], crops: int, processes: int) -> list[Seen]:
    """Draw and embed every visit. Each cow's are drawn together, while her coat is still cached."""
    by_cow = sorted(visits, key=lambda visit: (visit.cow.seed, visit.started_s))
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        seen = dict(zip(by_cow, pool.map(_look, by_cow, [crops] * len(visits), chunksize=32), strict=True))
    return [seen[visit] for visit in visits]


class CropFarm:
    """Does for crops what the worker does for captures, and remembers who each sighting really was."""

    def __init__(self, database: Database, keeps_up: bool = True) -> None:
        self.database, self.model, self._keeps_up = database, embedder().version, keeps_up
        self._galleries = Galleries(database, embedder(), lambda: None)
        self._truth: dict[tuple[str, int], Visit] = {}

    def enrol(self, photographed: Iterable[Seen]) -> None:
        with self.database.write() as connection:
            for seen in photographed:
                cow_id = cows.ensure_cow(connection, seen.visit.cow.tag, FIRST_DAY.date(), "enrol")
                coat_id = gallery.ensure_coat(connection, cow_id, seen.visit.view)
                for jpeg, found in zip(seen.jpegs, seen.prints, strict=True):
                    known = {"model": self.model, "vector": found.vector, "taken_at": FIRST_DAY}
                    gallery.add_photo(connection, coat_id, jpeg, PhotoSource.ENROLLED, **known)

    def record(self, everything: Iterable[Seen]) -> None:
        captures = defaultdict(list)
        for seen in sorted(everything, key=lambda seen: seen.visit.started_s):
            captures[seen.visit.capture].append(seen)
        for name, sightings in captures.items():
            self._galleries.catch_up()
            results = [self._sighting(name, track, seen) for track, seen in enumerate(sightings)]
            is_rail = results[0].view == "back"
            capture = CaptureResult(
                id=name,
                station=RAIL if is_rail else LANE,
                kind="rail" if is_rail else "lane",
                view="back" if is_rail else "side",
                started_at=results[0].started_at,
                ended_at=results[-1].ended_at,
                model=self.model,
                sightings=results,
            )
            record_capture(self.database, capture)
            if self._keeps_up:
                after_capture(self.database, name, self.model, self._galleries.by_view)

    def _sighting(self, capture: str, track: int, seen: Seen) -> SightingResult:
        visit = self._truth[capture, track] = seen.visit
        match = self._galleries.by_view[visit.view].match(seen.prints)
        return SightingResult(
            started_at=FIRST_DAY + timedelta(seconds=visit.started_s),
            ended_at=FIRST_DAY + timedelta(seconds=visit.ended_s),
            view=visit.view,
            guess_coat_id=match.coat_id,
            guess_sure=match.sure,
            score=match.score,
            stranger=match.stranger,
            plain=match.plain,
            rail_position_m=visit.rail_position_m,
            direction=None if visit.view == "back" else visit.view,
            jpeg=seen.jpegs[0],
            vector=seen.prints[0].vector,
            track=track,
        )

    def log(self) -> list[tuple[Visit, int | None, str | None]]:
        """Each sighting's truth, with the cow and the tag that it is logged under now."""
        row = cow_sightings.c
        with self.database.read() as connection:
            rows = connection.execute(sa.select(row.capture_id, row.cow_id, row.tag).order_by(row.id)).all()
        tracks: Counter[str] = Counter()
        log = []
        for capture, cow_id, tag in rows:
            log.append((self._truth[capture, tracks[capture]], cow_id, tag))
            tracks[capture] += 1
        return log

    def photos(self) -> list[tuple[int, str, int | None]]:
        """Each gallery photo's coat, source and, if it came from a sighting, that one's index in `log`."""
        photo = gallery_photos.c
        with self.database.read() as connection:
            rows = connection.execute(sa.select(photo.coat_id, photo.source, photo.sighting_id - 1))
            return [tuple(row) for row in rows]


@contextmanager
def crop_farm(keeps_up: bool = True) -> Iterator[CropFarm]:
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder))
        home.settings_file.write_text(
            f'timezone = "UTC"\n[stations.{LANE}]\nkind = "lane"\ndirection = "left-to-right"\n'
            'camera = { driver = "sim" }\nbeams = { driver = "sim" }\n'
        )
        with open_database(home) as database:
            yield CropFarm(database, keeps_up)
