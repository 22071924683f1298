"""A small farm behind the real site, and a visitor who fills in its forms as a browser would."""

import io
import re
import subprocess
import sys
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from html.parser import HTMLParser
from types import SimpleNamespace

from fastapi.testclient import TestClient
from PIL import Image

from farmcam.settings import load_settings
from farmcam.store.cows import add_cow
from farmcam.store.gallery import add_photo, ensure_coat
from farmcam.store.results import record_capture
from farmcam.store.schema import PhotoSource
from farmcam.web.app import build_app
from farmcam.web.farm import Farm
from tests.store.farm import capture, see, sighting

PASSWORD = "correct horse"
STATIONS = """
[stations.rail]
kind = "rail"
windows = ["05:00-07:00"]
camera = { driver = "sim" }
rail = { driver = "sim" }

[stations.lane]
kind = "lane"
windows = ["08:30-09:30"]
camera = { driver = "sim" }
beams = { driver = "sim" }
"""
PAGES = ["/", "/attendance", "/herd", "/sightings", "/walk", "/changes", "/data"]
PAGES += [f"/review?show={pile}" for pile in ("unnamed", "same", "unsure", "alike")]
_shades = iter(range(1, 10**6))


def jpeg():
    """No two are the same, or the gallery would take them for one."""
    file = io.BytesIO()
    Image.new("RGB", (48, 32), "grey").save(file, "JPEG", comment=b"%d" % next(_shades))
    return file.getvalue()


def add(database, tag, view="left", **facts):
    with database.write() as connection:
        cow_id = add_cow(connection, "enrol" if tag else "group", tag, **facts)
        coat_id = ensure_coat(connection, cow_id, view)
        add_photo(connection, coat_id, jpeg(), PhotoSource.ENROLLED if tag else PhotoSource.GROUP)
    return SimpleNamespace(id=cow_id, coat=coat_id)


def stock(database):
    """Two named cows and an unnamed one in the lane; three animals under the rail, out of order."""
    at = datetime.now(UTC) - timedelta(minutes=10)
    herd = SimpleNamespace(at=at, daisy=add(database, "0412", name="Daisy"), bella=add(database, "0777"))
    herd.stray, herd.steer = add(database, None), add(database, None, "back")
    for number, cow in enumerate((herd.daisy, herd.bella, herd.stray)):
        times = [at + timedelta(seconds=10 * number + turn) for turn in range(3)]
        cow.seen = [see(database, cow.coat, time, jpeg=jpeg()) for time in times]
    herd.unsure = see(database, herd.bella.coat, at + timedelta(seconds=40), guess_sure=False, jpeg=jpeg())
    at_rail = [
        sighting(coat, at + timedelta(minutes=1), view="back", rail_position_m=place_m, jpeg=jpeg())
        for coat, place_m in ((None, 2.4), (herd.steer.coat, 0.8), (None, 1.6))
    ]
    record_capture(database, capture(*at_rail, station="rail", kind="rail", view="back"))
    return herd


class Page(HTMLParser):
    def __init__(self, response):
        super().__init__()
        self.status, self.url, self.html = response.status_code, response.url, response.text
        self.elements, self.forms, self._words, self._form = [], [], [], None
        self.feed(self.html)
        self.text = re.sub(r"\s+", " ", "".join(self._words))

    def handle_starttag(self, name, attributes):
        attributes = dict(attributes)
        self.elements.append((name, attributes))
        if name == "form":
            self._form = SimpleNamespace(action=attributes["action"], fields={}, text="")
            self.forms.append(self._form)
        if name == "input" and attributes.get("type") == "hidden":
            self._form.fields[attributes["name"]] = attributes["value"]

    def handle_endtag(self, name):
        self._form = None if name == "form" else self._form

    def handle_data(self, data):
        self._words.append(data)
        if self._form:
            self._form.text += data.strip()

    def addresses(self, element, attribute):
        return [found[attribute] for name, found in self.elements if name == element]


class Visitor(TestClient):
    def open(self, address):
        return Page(self.get(address))

    def press(self, page, button, action="", **typed):
        """Send the first form that has this button."""
        form = next(form for form in page.forms if form.text.endswith(button) and action in form.action)
        return Page(self.post(form.action, data=form.fields | typed))

    def log_in(self, password=PASSWORD):
        return self.press(self.open("/login"), "Log in", password=password)


@contextmanager
def visiting(home):
    farm = Farm(home, load_settings(home))
    try:
        yield Visitor(build_app(farm), base_url="http://127.0.0.1")
    finally:
        farm.close()


@contextmanager
def serving(home):
    """`farmcam web` in its own process. Yields its address."""
    command = [sys.executable, "-m", "farmcam", "web", "--home", home.root, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http://\S+", process.stdout.readline())[0]
            process.terminate()
            assert process.wait(30) == 0
        finally:
            process.kill()
