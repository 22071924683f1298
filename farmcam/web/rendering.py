"""Templates to HTML. Everything in them is escaped, and no template may switch that off."""

from contextlib import suppress
from typing import Any
from urllib.parse import urlencode
from zlib import crc32

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from farmcam.errors import FarmcamError
from farmcam.store.browse import added_a_tag
from farmcam.store.journal import get_correction
from farmcam.store.photos import photo_path
from farmcam.times import ago
from farmcam.web import words
from farmcam.web.addresses import STATIC_FOLDER, address_with
from farmcam.web.farm import Farm


def build_templates(farm: Farm) -> Environment:
    def sighting_photo(sighting_id: int, name: str | None) -> str | None:
        """None once retention, or a person, has removed the file."""
        return f"/photos/sightings/{sighting_id}.jpg" if photo_path(farm.home, name) else None

    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    calendar = words.Calendar(farm.zone)
    templates.filters.update(
        ago=ago,
        capitalize_first=words.capitalize_first,
        clock=calendar.clock,
        counted=words.counted,
        date=calendar.date,
        day=calendar.day,
        sentence=words.sentence,
        when=calendar.when,
        with_code=words.with_code,
    )
    templates.tests.update(all_numbers=words.all_numbers)
    # Browsers keep static files for a year, so an upgrade must change their addresses.
    static = {
        file.name: f"/static/{file.name}?{crc32(file.read_bytes()):x}" for file in STATIC_FOLDER.iterdir()
    }
    templates.globals.update(
        static=static,
        sighting_photo=sighting_photo,
        query=urlencode,
        STATES=words.STATES,
        UNWATCHED=words.UNWATCHED,
        VIEWS=words.VIEWS,
        DECIDERS=words.DECIDERS,
    )
    return templates


def render(request: Request, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    def link(**changes: object) -> str:
        return address_with(request, **changes)

    shared = {
        "csrf_token": request.state.csrf_token,
        "has_password": request.state.credentials.password_hash is not None,
        "link": link,
        "here": link(),
        "done": _just_done(request),
    }
    page: str = request.app.state.templates.get_template(template).render(shared | values)
    return HTMLResponse(page, status)


def _just_done(request: Request) -> dict[str, Any] | None:
    """The correction that led here, to be shown with its Undo button."""
    asked = request.query_params.get("done", "")
    if asked and request.scope["path"] != "/login":
        with suppress(FarmcamError, ValueError), request.app.state.farm.read() as connection:
            correction = get_correction(connection, int(asked))
            return {"correction": correction, "new_tag": added_a_tag(connection, correction.id)}
    return None
