"""The API's calls. Each docstring is its description in OpenAPI and on the Data page."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, Literal, TypeVar

import sqlalchemy as sa
from fastapi import APIRouter, Depends, Query, Request
from fastapi.security import HTTPBearer
from pydantic import BaseModel

from farmcam.herd.attendance.report import day_report
from farmcam.store import browse, queries
from farmcam.store.corrections import history
from farmcam.store.cows import MAX_ID, Cow, find_cows, get_cow
from farmcam.store.status import read_status
from farmcam.web.addresses import address_with
from farmcam.web.api import shapes
from farmcam.web.farm import Farm, PathId, TheFarm
from farmcam.web.selection import TheDay, TheSelection, page_of

router = APIRouter(prefix="/api/v1")

MOST_ITEMS = 1000
# The guard enforces the token; this only has OpenAPI say so.
TOKEN = [Depends(HTTPBearer(auto_error=False, description="From `farmcam token create NAME`."))]
PROBLEMS: dict[int | str, dict[str, Any]] = {
    code: {"model": shapes.Problem} for code in (400, 401, 404, 422, 503)
}

Shape = TypeVar("Shape", bound=BaseModel)
Limit = Annotated[int, Query(ge=1, le=MOST_ITEMS, description=f"Items on a page, at most {MOST_ITEMS}.")]
_CURSOR = "Where the page starts. Follow `next` rather than setting this."
IdCursor = Annotated[int | None, Query(ge=0, le=MAX_ID, description=_CURSOR)]


@router.get("/sightings")
def list_sightings(
    request: Request,
    farm: TheFarm,
    selection: TheSelection,
    order: Annotated[
        Literal["newest", "oldest"], Query(description="`newest` or `oldest` first.")
    ] = "newest",
    limit: Limit = 100,
    cursor: Annotated[str, Query(description=_CURSOR)] = "",
) -> shapes.Page[shapes.Sighting]:
    """Sightings by start time, unknown cows included."""
    with farm.read() as connection:
        chosen = selection.resolve(farm, connection)
        rows, following = page_of(connection, chosen, cursor, limit, newest_first=order == "newest")
    return shapes.Page[shapes.Sighting](
        items=[_sighting(farm, row) for row in rows], next=_next(request, following)
    )


@router.get("/sightings/{sighting_id}")
def get_sighting(farm: TheFarm, sighting_id: PathId) -> shapes.Sighting:
    """One sighting."""
    with farm.read() as connection:
        return _sighting(farm, browse.get_sighting(connection, sighting_id))


@router.get("/cows")
def list_cows(
    request: Request,
    farm: TheFarm,
    tag: Annotated[str, Query(description="Only the cows who have worn this tag.")] = "",
    include_left: Annotated[bool, Query(description="Also the cows who have left the farm.")] = False,
    limit: Limit = 100,
    cursor: IdCursor = None,
) -> shapes.Page[shapes.Cow]:
    """The herd by id, each cow with her last sighting."""
    today = farm.today()
    with farm.read() as connection:
        cows = find_cows(connection, tag) if tag else browse.list_cows(connection)
        cows = [
            c for c in cows if c.cow_id > (cursor or 0) and (include_left or (c.left_on or today) >= today)
        ]
        following = cows[limit - 1].cow_id if len(cows) > limit else None
        items = _cows(farm, connection, cows[:limit])
    return shapes.Page[shapes.Cow](items=items, next=_next(request, following))


@router.get("/cows/{cow_id}")
def get_one_cow(farm: TheFarm, cow_id: PathId) -> shapes.Cow:
    """One cow. The id of a cow who was merged gives the cow that she became."""
    with farm.read() as connection:
        return _cows(farm, connection, [get_cow(connection, cow_id)])[0]


@router.get("/attendance")
def list_attendance(
    request: Request,
    farm: TheFarm,
    day: TheDay,
    flagged: Annotated[bool, Query(description="Only the cows who need a look.")] = False,
    limit: Limit = 100,
    cursor: IdCursor = None,
) -> shapes.Page[shapes.Attendance]:
    """Each cow in each of a day's windows: seen, not seen, perhaps, and why else not."""
    rows = [row for row in day_report(farm.database, farm.settings, day).rows() if row["flag"] or not flagged]
    start, end = cursor or 0, (cursor or 0) + limit
    return shapes.Page[shapes.Attendance](
        items=[_shaped(farm, shapes.Attendance, row) for row in rows[start:end]],
        next=address_with(request, day=day, cursor=end) if len(rows) > end else None,
    )


@router.get("/corrections")
def list_corrections(
    request: Request, farm: TheFarm, limit: Limit = 100, cursor: IdCursor = None
) -> shapes.Page[shapes.Correction]:
    """Who named whom, newest first. After a new one, earlier sightings may belong to another cow."""
    with farm.read() as connection:
        made = history(connection, before_id=cursor, limit=limit + 1)
    return shapes.Page[shapes.Correction](
        items=[_shaped(farm, shapes.Correction, vars(one)) for one in made[:limit]],
        next=_next(request, made[limit - 1].id if len(made) > limit else None),
    )


@router.get("/status")
def get_status(farm: TheFarm) -> shapes.Status:
    """The daemon, its stations, the queue and the open alerts."""
    health, status = farm.health(), read_status(farm.database, farm.settings)
    stations = [
        vars(station)
        | (vars(status.stations[station.name]) if station.name in status.stations else {})
        | {
            "open_until": station.window and station.window.end,
            "next_window_at": station.next_window and station.next_window.start,
        }
        for station in health.stations
    ]
    own = {
        "timezone": farm.settings.timezone,
        "stations": [_shaped(farm, shapes.Station, station) for station in stations],
        "problems": [*health.problems, *status.backup_warnings],
    }
    return _shaped(farm, shapes.Status, vars(health) | vars(status) | own)


def _shaped(farm: Farm, shape: type[Shape], values: Mapping[str, Any]) -> Shape:
    return shape.model_validate(
        {
            key: value.astimezone(farm.zone) if type(value) is datetime else value
            for key, value in values.items()
        }
    )


def _sighting(farm: Farm, row: queries.Sighting) -> shapes.Sighting:
    photo_url = f"/photos/sightings/{row.id}.jpg" if row.photo else None
    return _shaped(farm, shapes.Sighting, row._asdict() | {"photo_url": photo_url})


def _cows(farm: Farm, connection: sa.Connection, cows: list[Cow]) -> list[shapes.Cow]:
    last = browse.last_sightings(connection, [cow.cow_id for cow in cows])
    seen = {cow_id: summary._asdict() for cow_id, summary in last.items()}
    return [_shaped(farm, shapes.Cow, seen.get(cow.cow_id, {}) | vars(cow)) for cow in cows]


def _next(request: Request, cursor: str | int | None) -> str | None:
    return None if cursor is None else address_with(request, cursor=cursor)
