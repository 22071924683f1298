"""Today: who needs a look, how the stations are, and their pause buttons."""

from typing import Any

from fastapi import APIRouter, Request, Response

from farmcam.capture import pause as pauses
from farmcam.capture.locks import station_is_busy
from farmcam.store.errors import DatabaseUnavailable, NotFound
from farmcam.store.status import read_status
from farmcam.web.addresses import go_back
from farmcam.web.farm import Farm, TheFarm, client_of
from farmcam.web.rendering import render

router = APIRouter()


@router.get("/")
def today(request: Request, farm: TheFarm) -> Response:
    health = farm.health()
    stopping = {one.name for one in health.stations if one.pause and station_is_busy(farm.home, one.name)}
    try:
        record = _record(farm)
    except DatabaseUnavailable as error:  # The pause buttons must not depend on the database.
        record = {"status": None, "database_problem": str(error)}
    return render(request, "today.html", day=farm.today(), health=health, stopping=stopping, **record)


def _record(farm: Farm) -> dict[str, Any]:
    return {"status": read_status(farm.database, farm.settings)}


@router.post("/stations/{station}/pause")
def pause(request: Request, farm: TheFarm, station: str) -> Response:
    _require(farm, station)
    if pauses.paused(farm.home, station) is None:  # A station that paused itself keeps its own reason.
        pauses.pause(farm.home, station, f"paused from the page at {client_of(request)}")
    return go_back("/#stations")


@router.post("/stations/{station}/resume")
def resume(farm: TheFarm, station: str) -> Response:
    _require(farm, station)
    pauses.resume(farm.home, station)
    return go_back("/#stations")


def _require(farm: Farm, station: str) -> None:
    if station not in farm.settings.stations:
        raise NotFound(f"there is no station {station[:80]!r}")
