"""Logging in and out."""

import logging
import math
import threading
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from farmcam.web.access.credentials import Credentials
from farmcam.web.access.guard import SESSION_COOKIE, cookie
from farmcam.web.access.sessions import Sessions
from farmcam.web.access.throttle import Throttle
from farmcam.web.addresses import go_back, local
from farmcam.web.farm import TheFarm, client_of
from farmcam.web.rendering import render
from farmcam.web.words import counted

log = logging.getLogger(__name__)
router = APIRouter()


class Doorman:
    def __init__(self) -> None:
        self.throttle = Throttle()
        self.hashing = threading.Lock()  # Each argon2 check takes 64 MB.


@router.get("/login")
def login_page(request: Request, back: str = "/") -> Response:
    if request.state.credentials.password_hash is None:
        return go_back(back)
    return render(request, "login.html", back=local(back), problem=None)


@router.post("/login")
def log_in(
    request: Request, farm: TheFarm, password: Annotated[str, Form()] = "", back: Annotated[str, Form()] = "/"
) -> Response:
    credentials: Credentials = request.state.credentials
    doorman: Doorman = request.app.state.doorman
    if credentials.password_hash is None:
        return go_back(back)
    client = client_of(request)
    if wait_s := math.ceil(doorman.throttle.start_try(client)):
        wait = counted(wait_s, "second") if wait_s < 90 else counted(math.ceil(wait_s / 60), "minute")
        refusal = render(
            request, "login.html", 429, back=local(back), problem=f"Too many tries. Wait {wait}."
        )
        refusal.headers["Retry-After"] = str(wait_s)
        return refusal
    with doorman.hashing:
        is_right = credentials.is_password(password)
    if not is_right:
        log.warning("wrong password from %s", client)
        return render(request, "login.html", 401, back=local(back), problem="That is not the password.")
    doorman.throttle.succeeded(client)
    secret = Sessions(farm.home, credentials.password_hash).open()
    response = go_back(back)
    response.headers.append("Set-Cookie", cookie(request, SESSION_COOKIE, secret))
    return response


@router.post("/logout")
def log_out(request: Request, farm: TheFarm) -> Response:
    if password_hash := request.state.credentials.password_hash:
        Sessions(farm.home, password_hash).close(request.cookies.get(SESSION_COOKIE, ""))
    response = go_back("/login")
    response.headers.append("Set-Cookie", cookie(request, SESSION_COOKIE, "", max_age_s=0))
    return response
