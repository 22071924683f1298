import socket

import pytest

from farmcam.settings.web import WebSettings
from farmcam.web.access.hosts import is_our_host


@pytest.mark.parametrize(
    ("host", "on_loopback", "on_the_network"),
    [
        ("127.0.0.1:8420", True, True),
        ("LOCALHOST.", True, True),
        ("[::1]:8420", True, True),
        ("192.0.2.7:8420", False, True),
        ("barn.example", False, True),
        (f"{socket.gethostname().partition('.')[0]}.local:8420", False, True),
        ("barn.example.other.example", False, False),
        ("127.0.0.1.other.example", False, False),
        ("localhost:80@other.example", False, False),
        ("localhost/login?", False, False),
        ("", False, False),
    ],
)
def test_hosts(host, on_loopback, on_the_network):
    assert is_our_host(host, WebSettings()) == on_loopback
    assert is_our_host(host, WebSettings(address="0.0.0.0", hosts=["Barn.Example"])) == on_the_network
