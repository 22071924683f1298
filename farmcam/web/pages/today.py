"""Today: who needs a look, how the stations are, and their pause buttons."""

from datetime import timedelta
from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response

from farmcam.capture import pause as pauses
from farmcam.capture.locks import station_is_busy
from farmcam.errors import FarmcamError
from farmcam.herd.attendance.findings import Coverage
from farmcam.herd.attendance.report import day_report
from farmcam.store.browse import last_sightings
from farmcam.store.errors import DatabaseUnavailable, NotFound
from farmcam.store.status import read_status
from farmcam.web.addresses import go_back
from farmcam.web.farm import Farm, TheFarm, client_of
from farmcam.web.pages.portraits import thumbnails
from farmcam.web.rendering import render

router = APIRouter()

MOST_FLAGGED = 8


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
    report = judged = day_report(farm.database, farm.settings, farm.today())
    if not report.flags and all(window.coverage != Coverage.WATCHED for window in report.windows):
        # Until today's first window has closed, yesterday's list is the news.
        judged = day_report(farm.database, farm.settings, report.day - timedelta(1))
    flagged = list(dict.fromkeys(flag.cow_id for flag in judged.flags))
    with farm.read() as connection:
        shown = flagged[:MOST_FLAGGED]
        photos = thumbnails(farm, connection, shown, last_sightings(connection, shown))
    return {
        "status": read_status(farm.database, farm.settings),
        "report": report,
        "judged": judged,
        "photos": photos,
        "most_flagged": MOST_FLAGGED,
        "more_flagged": len(flagged) - len(shown),
    }


@router.post("/stations/{station}/pause")
def pause(request: Request, farm: TheFarm, station: str) -> Response:
    _require(farm, station)
    if pauses.paused(farm.home, station) is None:  # A station that paused itself keeps its own reason.
        pauses.pause(farm.home, station, f"paused from the page at {client_of(request)}")
    return go_back("/#stations")


@router.post("/stations/{station}/resume")
def resume(farm: TheFarm, station: str, was: Annotated[str, Form()] = "") -> Response:
    """`was` dates the pause that the page showed. A later one may be somebody's emergency stop."""
    _require(farm, station)
    pause = pauses.paused(farm.home, station)
    if pause and pause.since and str(pause.since) != was:
        raise FarmcamError(
            f"{station} was paused again since that page was opened ({pause.reason}); look first"
        )
    pauses.resume(farm.home, station)
    return go_back("/#stations")


def _require(farm: Farm, station: str) -> None:
    if station not in farm.settings.stations:
        raise NotFound(f"there is no station {station[:80]!r}")
