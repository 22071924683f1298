"""uvicorn, fitted to a supervised process: its owner handles signals, and it sleeps between requests."""

import asyncio
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp

_TICK_S = 0.5
_MOST_CONNECTIONS = 200
_SHUTDOWN_S = 2


def answer_requests(
    app: ASGIApp, listener: socket.socket, should_stop: Callable[[], bool], beat: Callable[[], None]
) -> None:
    class Server(uvicorn.Server):
        @contextmanager
        def capture_signals(self) -> Iterator[None]:
            yield

        async def main_loop(self) -> None:
            # Beating from the event loop means that a loop which hangs gets the process replaced.
            while not should_stop():
                beat()
                await self.on_tick(0)
                await asyncio.sleep(_TICK_S)

    config = uvicorn.Config(
        app,
        loop="asyncio",
        http="h11",
        ws="none",
        lifespan="off",
        log_config=None,
        log_level="error",
        access_log=False,
        server_header=False,
        limit_concurrency=_MOST_CONNECTIONS,
        timeout_graceful_shutdown=_SHUTDOWN_S,
    )
    Server(config).run([listener])
