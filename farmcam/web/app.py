"""The site, put together: its routes, its guard, and what it says when something goes wrong."""

from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from farmcam.errors import FarmcamError
from farmcam.store.errors import DatabaseUnavailable, NotFound
from farmcam.store.journal import CorrectionRefused
from farmcam.web import downloads, metrics, photos
from farmcam.web.access.guard import OPENAPI_PATH, Guard, is_for_programs
from farmcam.web.api import routes as api
from farmcam.web.farm import Farm
from farmcam.web.pages import (
    attendance,
    changes,
    correcting,
    cow,
    data,
    herd,
    login,
    review,
    sightings,
    today,
    walk,
)
from farmcam.web.rendering import build_templates, render

PAGES = (today, attendance, herd, cow, sightings, walk, review, correcting, changes, data, login, photos)
DESCRIBED = (api, downloads, metrics)  # in OpenAPI
_STATUS = {NotFound: 404, CorrectionRefused: 409, DatabaseUnavailable: 503}
_HEADINGS = {404: "Not found", 500: "Something went wrong", 503: "The records are out of reach"}


def build_app(farm: Farm, *, ready: bool = False) -> ASGIApp:
    """With `ready`, what is otherwise done on first use is done now, so that no visit waits for it."""
    app = FastAPI(
        title="farmcam",
        summary="Sightings of individual cows, and who was missed. Read-only.",
        version=version("farmcam"),
        openapi_url=OPENAPI_PATH,
        docs_url=None,  # These two fetch their scripts from the internet; /data lists the API instead.
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.farm = farm
    app.state.templates = build_templates(farm)
    app.state.doorman = login.Doorman()
    for module in PAGES:
        app.include_router(module.router, include_in_schema=False)
    for module in DESCRIBED:
        app.include_router(module.router, dependencies=api.TOKEN, responses=api.PROBLEMS)
    for kind in (FarmcamError, OSError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _explain)
    if ready:
        app.openapi()
        for name in app.state.templates.list_templates():
            app.state.templates.get_template(name)
    return Guard(app, farm.home, farm.settings.web)


def _explain(request: Request, error: Exception) -> Response:
    status, message = _status_and_message(error)
    if is_for_programs(request.scope["path"]):
        response: Response = JSONResponse({"detail": message}, status)
    else:
        heading = _HEADINGS.get(status, "That did not work")
        back = getattr(request.state, "back", "/")
        response = render(request, "problem.html", status, heading=heading, message=message, here=back)
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    return response


def _status_and_message(error: Exception) -> tuple[int, str]:
    match error:
        case FarmcamError():
            return next((code for kind, code in _STATUS.items() if isinstance(error, kind)), 400), str(error)
        case OSError():
            return 500, f"the barn PC could not use its disk: {error.strerror}"
        case RequestValidationError() if error.errors()[0]["loc"][0] != "path":
            problem = error.errors()[0]
            return 422, f"`{problem['loc'][-1]}`: {problem['msg'].lower()}"
        case RequestValidationError() | HTTPException(status_code=404):
            return 404, "there is nothing at this address"
        case HTTPException():
            return error.status_code, error.detail
        case _:
            return 500, "this is a fault in farmcam; its log has the details"
