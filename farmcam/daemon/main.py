"""Running the daemon in this process."""

import os
import signal
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from farmcam.capture.locks import daemon_lock
from farmcam.clock import Clock
from farmcam.daemon.logs import start_logging
from farmcam.daemon.supervisor import Supervisor
from farmcam.errors import FarmcamError
from farmcam.files import make_folder
from farmcam.home import Home
from farmcam.settings import load_settings
from farmcam.store.location import locate, refuse_network_share


@contextmanager
def supervising(
    home: Home, clock: Clock | None = None, only: Collection[str] | None = None
) -> Iterator[Supervisor]:
    """A supervisor that is ready to `run`, with the home checked and locked, and signals wired to it."""
    if not home.settings_file.exists():
        raise FarmcamError(f"{home.settings_file}: no such file; pass --home, or run `farmcam init`")
    settings = load_settings(home)
    if locate(home).url is None:
        refuse_network_share(home.database_file)
    for folder in (home.state / "stations", home.queue):
        make_folder(folder)
        if not os.access(folder, os.W_OK):
            raise FarmcamError(f"{folder}: this user cannot write here; run as the home's owner")
    with daemon_lock(home):
        start_logging("supervisor", settings.daemon.log_level)
        supervisor = Supervisor(home, settings, clock, only)
        actions = {
            signal.SIGTERM: supervisor.stop,
            signal.SIGINT: supervisor.stop,
            signal.SIGHUP: supervisor.reload,
        }
        for number in actions:
            signal.signal(number, lambda caught, _: actions[signal.Signals(caught)]())
        try:
            supervisor.start()
            yield supervisor
        finally:
            supervisor.shut_down()
