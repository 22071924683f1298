"""Pictures and static files. A picture is asked for by its row's id, never by a path."""

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse

from farmcam.capture.health import latest_picture
from farmcam.files import names_in
from farmcam.store.browse import photo_name
from farmcam.store.errors import NotFound
from farmcam.store.gallery import photo_jpeg
from farmcam.store.photos import read_photo
from farmcam.web.addresses import STATIC_FOLDER
from farmcam.web.farm import PathId, TheFarm

router = APIRouter()


@router.get("/photos/sightings/{sighting_id}.jpg")
def sighting_photo(farm: TheFarm, sighting_id: PathId) -> Response:
    with farm.read() as connection:
        name = photo_name(connection, sighting_id)
    return _jpeg(read_photo(farm.home, name))


@router.get("/photos/gallery/{photo_id}.jpg")
def gallery_photo(farm: TheFarm, photo_id: PathId) -> Response:
    with farm.read() as connection:
        return _jpeg(photo_jpeg(connection, photo_id))


@router.get("/photos/stations/{station}.jpg")
def station_picture(farm: TheFarm, station: str) -> Response:
    try:
        known = station in farm.settings.stations
        return _jpeg(latest_picture(farm.home, station).read_bytes() if known else None)
    except FileNotFoundError:
        return _jpeg(None)


@router.get("/static/{name}")
def static_file(name: str) -> Response:
    if name not in names_in(STATIC_FOLDER):
        raise NotFound("there is no such file")
    return FileResponse(STATIC_FOLDER / name, headers={"Cache-Control": "max-age=31536000, immutable"})


def _jpeg(content: bytes | None) -> Response:
    if not content:
        raise NotFound("that photo is no longer kept")
    # Naming a cow reloads a page of photos, which the barn's Wi-Fi should carry only once.
    return Response(content, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=600"})
