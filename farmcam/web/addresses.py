"""Addresses within the site."""

import re
from pathlib import Path
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from fastapi import Request
from fastapi.responses import RedirectResponse

STATIC_FOLDER = Path(__file__).parent / "static"

# Browsers read `//host` and `/\host` as another site, and drop tabs and line ends before they do.
_LOCAL = re.compile(r"/(?![/\\])[!-~]*")


def local(address: str) -> str:
    """An address from a form, if it is on this site; else the first page."""
    return address if _LOCAL.fullmatch(address) else "/"


def address_with(request: Request, **changes: object) -> str:
    """This page's address with some of its query changed. None takes a key out."""
    query = dict(request.query_params) | {"done": None} | changes
    kept = {key: value for key, value in query.items() if value not in (None, "")}
    return local(f"{quote(request.scope['path'])}?{urlencode(kept)}".removesuffix("?"))


def go_back(address: str, done: int | None = None) -> RedirectResponse:
    """After a form: back to its page, which then shows what was `done`."""
    parts = urlsplit(local(address))
    query = [(key, value) for key, value in parse_qsl(parts.query) if key != "done"]
    query += [("done", str(done))] if done else []
    return RedirectResponse(parts._replace(query=urlencode(query)).geturl(), 303)
