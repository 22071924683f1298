"""Writes the simulator's ready rows to a database, as days that went by with no camera or model."""

from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, time, timedelta

from farmcam.sim.barn.rows import Kind, ReadyWindow, Row
from farmcam.sim.herd import SimCow
from farmcam.store.cows import ensure_cow
from farmcam.store.database import Database
from farmcam.store.gallery import ensure_coat
from farmcam.store.results import CaptureResult, SightingResult, record_captures
from farmcam.store.watching import record_window_run

STATIONS: Mapping[Kind, str] = {"rail": "feed-rail", "lane": "parlour-lane"}
# In place of a model's version, so that these rows can always be told from recognised ones.
MODEL = "ready-rows"

CoatIds = Mapping[tuple[str, str], int]


def ensure_herd(database: Database, cows: Iterable[SimCow]) -> CoatIds:
    """Enter each cow with a coat in every view. Returns the coats' ids by tag and view."""
    coat_ids = {}
    with database.write() as connection:
        for cow in cows:
            cow_id = ensure_cow(connection, cow.tag, database.farm_day(), "enrol")
            for view in ("back", "left", "right"):
                coat_ids[cow.tag, view] = ensure_coat(connection, cow_id, view, plain=cow.is_plain)
    return coat_ids


def write_day(database: Database, day: date, windows: Iterable[ReadyWindow], coat_ids: CoatIds) -> None:
    """Record window runs, captures and sightings. Cows who are not in `coat_ids` stay unknown."""
    midnight = datetime.combine(day, time(), database.zone)

    def at(seconds: float) -> datetime:
        return (midnight + timedelta(seconds=seconds)).astimezone(UTC)

    def sighting(row: Row) -> SightingResult:
        return SightingResult(
            started_at=at(row.started_s),
            ended_at=at(row.ended_s),
            view=row.view,
            guess_coat_id=coat_ids.get((row.guess.tag, row.view)),
            guess_sure=row.sure,
            plain=row.cow.is_plain,
            usable=False,
            rail_position_m=row.rail_position_m,
            direction=row.direction,
        )

    results = []
    for window in windows:
        station = STATIONS[window.kind]
        run_id = f"ready-{day}-{station}-{window.number}"
        start, end = at(window.started_s), at(window.ended_s)
        record_window_run(
            database, run_id, station, start, end, kind=window.kind, planned_start=start, planned_end=end
        )
        results += [
            CaptureResult(
                id=f"{run_id}-{index}",
                station=station,
                kind=window.kind,
                view="back" if window.kind == "rail" else "side",
                started_at=at(capture.started_s),
                ended_at=at(capture.ended_s),
                model=MODEL,
                window_run_id=run_id,
                sightings=[sighting(row) for row in capture.rows],
            )
            for index, capture in enumerate(window.captures)
        ]
    record_captures(database, results)
