"""Which Host headers are ours. Any web site can point its own name at this PC, and so read the farm."""

import re
import socket
from ipaddress import ip_address

from farmcam.settings.web import WebSettings

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+?)\.?)(?::[0-9]{1,5})?")


def is_our_host(header: str, web: WebSettings) -> bool:
    match = _HOST.fullmatch(header.lower())
    if match is None:
        return False
    name = match[1] or match[2]
    try:
        # Nobody else's site can be served from an address of ours.
        return ip_address(name).is_loopback or not web.is_private
    except ValueError:
        own = socket.gethostname().lower()
        own_names = () if web.is_private else (own, f"{own.partition('.')[0]}.local")
        return name in ("localhost", *own_names, *web.hosts)
