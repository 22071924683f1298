"""The web process: a child of the daemon, or `farmcam web` alone."""

import gc
import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Protocol

from farmcam.errors import FarmcamError
from farmcam.files import write_atomically
from farmcam.home import Home
from farmcam.settings import Settings, load_settings
from farmcam.settings.web import WebSettings

log = logging.getLogger(__name__)

RETRY_S = 10
_BEAT_S = 2
_INTEGRATIONS_STOP_S = 5


class Stop(Protocol):
    def is_set(self) -> bool: ...
    def wait(self, timeout: float, /) -> bool: ...


def run(home: Home, stop: Stop, beat: Callable[[], None]) -> None:
    """The daemon's child. A taken port or a missing password is logged once and tried again, never fatal."""
    integrations = threading.Thread(target=_integrate, args=(home, stop), name="integrations", daemon=True)
    integrations.start()
    complaint = None
    while not stop.is_set():
        try:
            settings = load_settings(home)
            if settings.web.enabled:
                serve(home, settings, stop, beat, lambda url: log.info("the pages are at %s", url))
        except FarmcamError as error:
            if str(error) != complaint:
                log.error("the pages are not served, and capture goes on: %s", error)
            complaint = str(error)
        retry_at_s = time.monotonic() + RETRY_S
        beat()
        while time.monotonic() < retry_at_s and not stop.wait(_BEAT_S):
            beat()
    integrations.join(_INTEGRATIONS_STOP_S)


def _integrate(home: Home, stop: Stop) -> None:
    from farmcam.integrations import service

    service.run(home, stop)


def serve(
    home: Home, settings: Settings, stop: Stop, beat: Callable[[], None], announce: Callable[[str], None]
) -> None:
    """Serve until `stop` is set. `announce` gets the address once requests are answered."""
    from farmcam.web.access.credentials import read_credentials

    web = settings.web
    if read_credentials(home).password_hash is None and not web.is_private:
        reach = web.address if not web.hosts else ", ".join(web.hosts)
        raise FarmcamError(f"serving the pages on {reach} needs a password; run `farmcam password` first")
    with _listen(web) as listener:
        # FastAPI's memory is spent only once there is a port to serve on.
        from farmcam.web.app import build_app
        from farmcam.web.farm import Farm
        from farmcam.web.loop import answer_requests

        beat()
        url = url_of(web.address, listener.getsockname()[1])
        with closing(Farm(home, settings)) as farm:
            app = build_app(farm, ready=True)
            gc.freeze()  # Sweeping the libraries' own objects would now and then double a page's time.
            threading.Thread(target=farm.warm_up, name="warm-up", daemon=True).start()
            with suppress(OSError):  # The pages matter most when the disk is full.
                write_atomically(url_file(home), url.encode())
            announce(url)
            try:
                answer_requests(app, listener, stop.is_set, beat)
            finally:
                with suppress(OSError):
                    if served_at(home) == url:
                        url_file(home).unlink()


def _listen(web: WebSettings) -> socket.socket:
    family = socket.AF_INET6 if ip_address(web.address).version == 6 else socket.AF_INET
    try:
        listener = socket.create_server(
            (web.address, web.port), family=family, dualstack_ipv6=web.address == "::"
        )
    except (OSError, ValueError) as error:
        cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else str(error)
        raise FarmcamError(
            f"cannot listen on {web.address} port {web.port}: {cause.lower()}; if the daemon is not already "
            "serving the pages there, set another address or port under [web] in farmcam.toml"
        ) from None
    # Without this, a reply's body waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # A phone that walks out of range says no goodbye, and its connection would be held for ever.
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    return listener


def url_of(address: str, port: int) -> str:
    parsed = ip_address(address)
    if parsed.is_unspecified:
        return f"http://{socket.gethostname()}:{port}"
    return f"http://[{address}]:{port}" if parsed.version == 6 else f"http://{address}:{port}"


def served_at(home: Home) -> str | None:
    try:
        return url_file(home).read_text()
    except OSError:
        return None


def url_file(home: Home) -> Path:
    """Holds the pages' address while they are served, which matters when the port was left to chance."""
    return home.state / "web-url"
