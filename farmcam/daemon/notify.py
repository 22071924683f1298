"""systemd's notify protocol: one datagram a message."""

import logging
import os
import socket
from collections.abc import Mapping

log = logging.getLogger(__name__)
VARIABLES = ("NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID")


class Notifier:
    """Does nothing unless systemd started this process."""

    def __init__(self, environment: Mapping[str, str] = os.environ) -> None:
        address = environment.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        microseconds = environment.get("WATCHDOG_USEC", "")
        is_ours = microseconds.isdecimal() and environment.get("WATCHDOG_PID") in (None, str(os.getpid()))
        self.feed_every_s = int(microseconds) / 4e6 if is_ours and int(microseconds) else float("inf")
        self._fed_at_s = 0.0
        self._status = ""

    def send(self, *assignments: str) -> None:
        if self._address:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as channel:
                try:
                    channel.sendto("\n".join(assignments).encode(), self._address)
                except OSError as error:
                    log.debug("cannot notify systemd: %s", error)

    def feed_watchdog(self, now_s: float) -> None:
        if now_s - self._fed_at_s >= self.feed_every_s:
            self._fed_at_s = now_s
            self.send("WATCHDOG=1")

    def show(self, status: str) -> None:
        """Set the line that `systemctl status` prints."""
        if status != self._status:
            self._status = status
            self.send(f"STATUS={status}")
