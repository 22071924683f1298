import socket
import threading
import time
from contextlib import contextmanager
from urllib.request import ProxyHandler, build_opener

import psutil

from farmcam.web import server
from tests.ports import reserve_port
from tests.web.site import serving


def fetch(url):
    with build_opener(ProxyHandler({})).open(url, timeout=30) as answer:
        return answer.read().decode()


def wait_for(condition):
    deadline_s = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.02)


@contextmanager
def as_the_daemons_child(home, web_settings):
    with home.settings_file.open("a") as file:
        file.write(f"[web]\n{web_settings}\n")
    stop, beats = threading.Event(), []
    child = threading.Thread(target=server.run, args=(home, stop, lambda: beats.append(1)))
    child.start()
    try:
        yield beats
    finally:
        stop.set()
        child.join(30)
    assert not child.is_alive()


def test_alone_it_listens_on_loopback_only_and_loads_no_vision_library(home, herd):
    with serving(home) as url:
        assert "Daisy" in fetch(f"{url}/herd") and "Today" in fetch(url)
        [process] = [child for child in psutil.Process().children() if str(home.root) in child.cmdline()]
        assert {one.laddr.ip for one in process.net_connections()} == {"127.0.0.1"}
        mapped = " ".join(library.path for library in process.memory_maps())
        assert not [name for name in ("openvino", "scipy", "cv2") if f"/{name}/" in mapped]
    assert not server.url_file(home).exists()


def test_alone_it_refuses_in_one_line(home, farmcam):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, cause in [
            (["--address", "0.0.0.0"], "needs a password"),
            (["--address", "barn"], "not an IP address"),
            (["--port", taken.getsockname()[1]], "already in use"),
        ]:
            refusal = farmcam("web", "--home", home.root, *arguments, check=False, timeout=60)
            assert refusal.returncode == 1 and cause in refusal.stderr and refusal.stderr.count("\n") == 1


def test_the_daemons_child_waits_out_a_taken_port(home, database, caplog, monkeypatch):
    monkeypatch.setattr(server, "RETRY_S", 0.05)
    monkeypatch.setattr(server, "_BEAT_S", 0.05)
    reservation = reserve_port()
    taken = socket.create_server(reservation.getsockname())
    with reservation, as_the_daemons_child(home, f"port = {taken.getsockname()[1]}") as beats:
        with taken:
            wait_for(lambda: len(beats) > 6)
        assert caplog.text.count("already in use") == 1
        wait_for(server.url_file(home).exists)
        assert "Today" in fetch(server.url_file(home).read_text())


def test_switched_off_it_serves_nothing(home):
    with as_the_daemons_child(home, "enabled = false\nport = 0") as beats:
        wait_for(lambda: beats)
        assert not server.url_file(home).exists()
        assert not [one for one in psutil.Process().net_connections() if one.status == psutil.CONN_LISTEN]
