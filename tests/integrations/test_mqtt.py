import json
import logging
import subprocess
import sys
import threading
from contextlib import contextmanager
from datetime import UTC, date, datetime

import jinja2

from farmcam.integrations import service
from farmcam.store.alerts import raise_alert
from farmcam.store.corrections import set_departure
from farmcam.store.journal import Author
from tests.herd.attendance.barn import LANE
from tests.integrations.servers import PASSWORD, USER, wait_for
from tests.store.farm import enrol, make_home, see


class Hasty(threading.Event):
    """Shortens the service's pauses."""

    def wait(self, timeout):
        return super().wait(min(timeout, 0.1))


@contextmanager
def running(database, mosquitto, password=PASSWORD, more=""):
    mqtt = f'host = "127.0.0.1"\nport = {mosquitto.port}\nusername = "{USER}"\npassword = "{password}"\n'
    stop = Hasty()
    home = make_home(database.home.root, settings=f"[mqtt]\n{mqtt}{LANE}{more}")
    thread = threading.Thread(target=service.run, args=(home, stop))
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(30)
    assert not thread.is_alive()


def test_sightings_are_published_and_home_assistant_can_read_each_sensor(sqlite, mosquitto):
    cow_id, coat = enrol(sqlite, "04/+#é 12")
    mosquitto.start()
    heard = mosquitto.listen()
    with running(sqlite, mosquitto):
        wait_for(lambda: "farmcam/attendance" in heard)
        now = datetime.now(UTC).replace(microsecond=0)
        see(sqlite, coat, now)
        wait_for(lambda: f"farmcam/cows/{cow_id}" in heard)
        assert heard["farmcam/status"] == "online"
    assert json.loads(heard["farmcam/sightings/tag/04%2F%2B%23%C3%A9%2012"])["tag"] == "04/+#é 12"
    wait_for(lambda: heard["farmcam/status"] == "offline")

    retained = mosquitto.listen()
    wait_for(lambda: len(retained) == len(heard) - 1)
    configs = [
        json.loads(text) for topic, text in retained.items() if topic.startswith("homeassistant/sensor/")
    ]
    values = {
        config["name"]: jinja2.Template(config["value_template"]).render(
            value_json=json.loads(retained[config["state_topic"]])
        )
        for config in configs
    }
    assert values == {
        "04/+#é 12 last seen": now.isoformat(),
        "lane": "stopped",
        "Cows who need a look": "0",
        "Alerts": "0",
    }
    assert len({config["unique_id"] for config in configs}) == 4

    with sqlite.write() as connection:
        set_departure(connection, cow_id, date(2020, 1, 1), "sold", Author())
    with running(sqlite, mosquitto):
        wait_for(lambda: retained[f"homeassistant/sensor/farmcam/cow_{cow_id}/config"] == "")


def test_a_dead_broker_holds_nothing_up_and_is_caught_up_when_it_returns(sqlite, mosquitto, hooks, caplog):
    cow_id, coat = enrol(sqlite, "0412")
    with running(sqlite, mosquitto, more=f'[notify]\nurls = ["{hooks[0].url}"]\nsummary = false\n'):
        wait_for(lambda: "cannot be reached" in caplog.text)
        see(sqlite, coat, datetime.now(UTC))
        with sqlite.write() as connection:
            raise_alert(connection, "disk", "the disk is full", kind="outage")
        wait_for(lambda: hooks[0].messages)
        for _ in range(2):  # The second broker starts with nothing retained.
            mosquitto.start()
            heard = mosquitto.listen()
            wait_for(lambda heard=heard: f"farmcam/cows/{cow_id}" in heard and "farmcam/alerts" in heard)
            assert json.loads(heard["farmcam/alerts"])["messages"] == ["the disk is full"]
            mosquitto.stop()
    assert caplog.text.count("cannot be reached") == 1


def test_a_wrong_password_is_logged_without_it(sqlite, mosquitto, caplog):
    caplog.set_level(logging.DEBUG)
    mosquitto.start()
    with running(sqlite, mosquitto, password="not-the-w0rd"):
        wait_for(lambda: "check [mqtt] username and password" in caplog.text)
    assert "not-the-w0rd" not in caplog.text


def test_unconfigured_it_loads_no_client_and_connects_to_nothing(sqlite):
    script = """
import sys, pathlib
from farmcam.home import Home
from farmcam.integrations import service

class OneTurn:
    done = False
    def is_set(self): return self.done
    def wait(self, timeout): self.done = True

sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and print(event))
service.run(Home(pathlib.Path(sys.argv[1])), OneTurn())
print(sorted({"paho", "apprise", "scipy", "farmcam.herd.attendance.report"} & set(sys.modules)))
"""
    result = subprocess.run([sys.executable, "-c", script, sqlite.home.root], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("['farmcam.herd.attendance.report']\n", "")
