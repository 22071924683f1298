"""What every request must pass before it reaches a page. A new route is closed unless it is listed here."""

import asyncio
import hmac
import logging
import re
import secrets
from urllib.parse import parse_qs, urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from farmcam.errors import FarmcamError
from farmcam.home import Home
from farmcam.settings.web import WebSettings
from farmcam.web.access.credentials import Credentials, read_credentials
from farmcam.web.access.hosts import is_our_host
from farmcam.web.access.sessions import SESSION_S, Sessions

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 64_000  # The largest form, a split of a page of photos, is about 2,000.
MAX_URL_BYTES = 4_000
BODY_TIMEOUT_S = 20
SESSION_COOKIE = "farmcam_session"
CSRF_COOKIE = "farmcam_csrf"
OPENAPI_PATH = "/api/openapi.json"

_PUBLIC = re.compile(r"/login|/static/[\w-]+\.\w+")
_FOR_BOTH = re.compile(rf"/photos/.*|/download/.*|{re.escape(OPENAPI_PATH)}")
_CSRF_TOKEN = re.compile(r"[\w-]{43}", re.ASCII)
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
_SAFE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class Refusal(Exception):
    def __init__(self, response: Response) -> None:
        self.response = response

    @classmethod
    def plain(cls, status: int, reason: str) -> "Refusal":
        return cls(PlainTextResponse(f"farmcam: {reason}\n", status))


class Guard:
    """Leaves `credentials` and `csrf_token` in `request.state`."""

    def __init__(self, app: ASGIApp, home: Home, web: WebSettings) -> None:
        self._app, self._home, self._web = app, home, web

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        sent_token = request.cookies.get(CSRF_COOKIE, "")
        token = sent_token if _CSRF_TOKEN.fullmatch(sent_token) else secrets.token_urlsafe(32)
        request.state.csrf_token = token

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_SAFE_HEADERS)
                headers.setdefault("Cache-Control", "no-store")
                if token != sent_token and headers.get("content-type", "").startswith("text/html"):
                    headers.append("Set-Cookie", cookie(request, CSRF_COOKIE, token))
            await send(message)

        try:
            self._check_address(request)
            request.state.credentials = self._credentials(request)
            self._check_login(request, request.state.credentials)
            if request.method not in ("GET", "HEAD"):
                body = await _limited_body(request)
                if not is_for_programs(scope["path"]):
                    _check_form_is_ours(request, body, token)
                receive = _replaying(body, receive)
        except Refusal as refusal:
            await refusal.response(scope, receive, send_with_headers)
        except ClientDisconnect:
            pass
        else:
            # A HEAD is answered as a GET, whose body the server then leaves out.
            asked = {**scope, "method": "GET"} if request.method == "HEAD" else scope
            await self._app(asked, receive, send_with_headers)

    def _check_address(self, request: Request) -> None:
        if len(request.scope["path"]) + len(request.scope["query_string"]) > MAX_URL_BYTES:
            raise Refusal.plain(414, f"the address is over the limit of {MAX_URL_BYTES:,} bytes")
        if not is_our_host(request.headers.get("host", ""), self._web):
            raise Refusal.plain(400, "unknown host name; add it to `hosts` under [web] in farmcam.toml")

    def _credentials(self, request: Request) -> Credentials:
        """Read for each request, so that a new password or a revoked token counts at once."""
        try:
            credentials = read_credentials(self._home)
        except FarmcamError as error:
            log.error("%s", error)
            raise Refusal.plain(503, "the password file cannot be read; the log says why") from None
        is_proxied = any(name in request.headers for name in _PROXY_HEADERS)
        if credentials.password_hash is None and (is_proxied or not self._web.is_private):
            raise Refusal.plain(403, "other devices need a password; run `farmcam password` on the barn PC")
        return credentials

    def _check_login(self, request: Request, credentials: Credentials) -> None:
        path = request.scope["path"]
        if credentials.password_hash is None or _PUBLIC.fullmatch(path):
            return
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        has_token = scheme.lower() == "bearer" and credentials.is_token(token.strip())
        sessions = Sessions(self._home, credentials.password_hash)
        has_session = sessions.is_open(request.cookies.get(SESSION_COOKIE, ""))
        if _FOR_BOTH.fullmatch(path):
            admitted = has_token or has_session
        else:
            admitted = has_token if is_for_programs(path) else has_session
        if admitted:
            return
        if is_for_programs(path) or token:
            detail = "send `Authorization: Bearer TOKEN`; `farmcam token create NAME` makes a token"
            raise Refusal(JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"}))
        wanted = _own_address(request) if request.method == "GET" else "/"
        raise Refusal(RedirectResponse(f"/login?{urlencode({'back': wanted})}", 303))


def is_for_programs(path: str) -> bool:
    """These take a token and no session, change nothing, and answer in JSON when they refuse."""
    return path == "/metrics" or path.startswith("/api/")


def _own_address(request: Request) -> str:
    """The path and query that were asked for."""
    address: bytes = request.scope["raw_path"] + b"?" + request.scope["query_string"]
    return address.decode("latin-1").removesuffix("?")


def cookie(request: Request, name: str, value: str, max_age_s: int = SESSION_S) -> str:
    """A Set-Cookie value. Lax, not Strict, so that a link in an alert opens logged in."""
    secure = "; Secure" if request.scope["scheme"] == "https" else ""
    return f"{name}={value}; Max-Age={max_age_s}; Path=/; HttpOnly; SameSite=Lax{secure}"


async def _limited_body(request: Request) -> bytes:
    too_large = Refusal.plain(413, f"the request is over the limit of {MAX_BODY_BYTES:,} bytes")
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    body = b""
    try:
        async with asyncio.timeout(BODY_TIMEOUT_S):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    raise too_large
    except TimeoutError:
        raise Refusal.plain(408, "the request took too long to arrive; try again") from None
    return body


def _check_form_is_ours(request: Request, body: bytes, token: str) -> None:
    """The token alone would not do: any other port of this PC can set our cookies."""
    origin = request.headers.get("origin")
    if site := request.headers.get("sec-fetch-site"):
        from_us = site == "same-origin"
    else:
        from_us = origin is None or origin.partition("://")[2].lower() == request.headers["host"].lower()
    sent = parse_qs(body.decode("latin-1")).get("csrf_token", [""])[0]
    if not (from_us and hmac.compare_digest(sent.encode(), token.encode())):
        raise Refusal.plain(403, "this form did not come from farmcam's page; go back, reload, and try again")


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
