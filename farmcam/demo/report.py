"""The demo's marks, by station and kind of cow."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from farmcam.demo.history import MODEL, STATIONS
from farmcam.demo.scoring import Logged, mark_lane, mark_rail
from farmcam.demo.script import PASSES, RAIL_M_S, Script
from farmcam.sim.devices import SHORTEST_HOMING_S
from farmcam.store.database import Database
from farmcam.store.schema import captures
from farmcam.store.views import cow_sightings


@dataclass(frozen=True)
class Report:
    """`rows` has a `Tally` for each station and kind of cow; `result` sums them up."""

    rows: list[dict[str, Any]]
    result: dict[str, int]


def mark(database: Database, script: Script, feed_at: datetime, milking_at: datetime) -> Report:
    fed = _logged(database, STATIONS["rail"], feed_at)
    milked = _logged(database, STATIONS["lane"], milking_at)
    passes: list[list[Logged]] = [[] for _ in range(PASSES)]
    for capture_s, sighting in fed:
        passes[min(PASSES - 1, round(capture_s / script.pass_s))].append(sighting)
    marks = {
        STATIONS["rail"]: mark_rail(script.barn.meals, RAIL_M_S, SHORTEST_HOMING_S, passes),
        STATIONS["lane"]: mark_lane(script.barn.walks, [sighting for _, sighting in milked]),
    }
    kinds = {
        "patterned": [cow for cow in script.enrolled if not cow.is_plain],
        "plain": [cow for cow in script.enrolled if cow.is_plain],
        "strangers": list(script.strangers),
    }
    rows: list[dict[str, Any]] = [
        {"station": station, "cows": kind, **asdict(marked.tally(cows))}
        for kind, cows in kinds.items()
        for station, marked in marks.items()
    ]
    patterned = [row for row in rows if row["cows"] == "patterned"]
    result = {
        "expected": sum(row["appearances"] for row in patterned),
        "named_right": sum(row["named_right"] for row in patterned),
        "named_wrong": sum(marked.named_wrong for marked in marks.values()),
        "sightings": len(fed) + len(milked),
        "sightings_of_no_cow": sum(len(marked.phantoms) for marked in marks.values()),
    }
    return Report(rows, result)


def _logged(database: Database, station: str, origin: datetime) -> list[tuple[float, Logged]]:
    """Each recognised sighting, with when its capture began."""
    seen = cow_sightings.c
    query = (
        sa.select(captures.c.started_at, seen.started_at, seen.ended_at, seen.tag, seen.rail_position_m)
        .select_from(cow_sightings.join(captures, captures.c.id == seen.capture_id))
        .where(seen.station == station, captures.c.model != MODEL)
    )
    logged = []
    with database.read() as connection:
        for *times, tag, position_m in connection.execute(query):
            capture_s, started_s, ended_s = ((moment - origin).total_seconds() for moment in times)
            logged.append((capture_s, Logged(started_s, ended_s, tag, position_m)))
    return logged
