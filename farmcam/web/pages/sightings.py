"""Sightings: the log with its filters, and one sighting with the buttons that correct it."""

from fastapi import APIRouter, Request, Response

from farmcam.errors import FarmcamError
from farmcam.store import browse
from farmcam.store.cows import get_cow
from farmcam.store.journal import get_correction
from farmcam.store.queries import Sighting
from farmcam.web.farm import PathId, TheFarm
from farmcam.web.pages.portraits import reference_photos
from farmcam.web.rendering import render
from farmcam.web.selection import TheSelection, page_of, station_names

router = APIRouter()

PAGE_SIZE = 48
PHOTOS_TO_COMPARE = 4


@router.get("/sightings")
def sightings(request: Request, farm: TheFarm, selection: TheSelection, cursor: str = "") -> Response:
    rows: list[Sighting] = []
    older = problem = cow = None
    with farm.read() as connection:
        stations = station_names(farm, connection)
        try:
            rows, older = page_of(connection, selection.resolve(farm, connection), cursor, PAGE_SIZE)
            cow = get_cow(connection, selection.cow_id) if selection.cow_id else None
        except FarmcamError as error:  # Shown beside the filters, so that they can be mended in place.
            problem = str(error).partition("; `farmcam")[0]
    filters = {key: value for key, value in vars(selection).items() if value}
    facts = {"selection": selection, "filters": filters, "stations": stations, "cow": cow, "problem": problem}
    return render(request, "sightings.html", 400 if problem else 200, rows=rows, older=older, **facts)


@router.get("/sightings/{sighting_id}")
def sighting(request: Request, farm: TheFarm, sighting_id: PathId) -> Response:
    with farm.read() as connection:
        seen = browse.get_sighting(connection, sighting_id)
        cows = {cow.cow_id: cow for cow in browse.list_cows(connection, _ids(seen.cow_id, seen.guess_cow_id))}
        cow, guess = cows.get(seen.cow_id or 0), cows.get(seen.guess_cow_id or 0)
        offered = cow or (guess if seen.correction_id is None and seen.cow_id is None else None)
        compare = (
            reference_photos(connection, offered.cow_id, seen.view, PHOTOS_TO_COMPARE) if offered else []
        )
        facts = {
            "was_sure": browse.guess_was_sure(connection, seen.id),
            "correction": get_correction(connection, seen.correction_id) if seen.correction_id else None,
            "tags": browse.present_tags(connection, farm.today()),
        }
    return render(
        request, "sighting.html", seen=seen, cow=cow, guess=guess, offered=offered, compare=compare, **facts
    )


def _ids(*cow_ids: int | None) -> list[int]:
    return [cow_id for cow_id in cow_ids if cow_id]
