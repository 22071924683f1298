"""What is published where: the farm's state as retained JSON, and Home Assistant's description of it."""

import json
import re
from collections.abc import Sequence
from datetime import date
from typing import Any
from urllib.parse import quote

from farmcam.capture.health import StationHealth
from farmcam.herd.attendance.findings import DayReport
from farmcam.settings.integrations import MqttSettings
from farmcam.store.alerts import Alert
from farmcam.store.queries import CowSummary

Payloads = dict[str, dict[str, Any]]


def level(text: str) -> str:
    """Text as one level of a topic: `/`, `+` and `#` in a tag must not act as a separator or a wildcard."""
    return quote(text, safe="")


def encoded(payload: dict[str, Any]) -> str:
    return json.dumps(
        payload, default=lambda value: value.isoformat() if isinstance(value, date) else str(value)
    )


class Topics:
    def __init__(self, settings: MqttSettings) -> None:
        self._root, self._discovery = settings.topic, settings.discovery_topic
        self._describes = settings.home_assistant
        self._farm_id = re.sub("/", "_", settings.topic)
        self.status = f"{self._root}/status"

    @property
    def retained(self) -> list[str]:
        """Filters for every retained topic that comes and goes with a cow or a station."""
        return [f"{self._root}/cows/+", f"{self._root}/stations/+", self._config("+")]

    def sighting(self, tag: str | None, cow_id: int | None) -> str:
        if tag is not None:
            return f"{self._root}/sightings/tag/{level(tag)}"
        return f"{self._root}/sightings/{'unknown' if cow_id is None else f'unnamed/{cow_id}'}"

    def cow(self, cow: CowSummary) -> Payloads:
        keys = ("cow_id", "tag", "name", "pen", "last_seen", "station", "rail_position_m")
        payload = {key: getattr(cow, key) for key in keys}
        sensor = {"name": f"{cow.tag} last seen", "device_class": "timestamp", "icon": "mdi:cow"}
        return self._sensor(f"cows/{cow.cow_id}", f"cow_{cow.cow_id}", payload, "last_seen", sensor)

    def station(self, station: StationHealth) -> Payloads:
        payload = {
            "station": station.name,
            "state": station.state,
            "faults": station.faults,
            "next_window": station.next_window and station.next_window.start,
        }
        entity = "station_" + re.sub("[^A-Za-z0-9_-]", "_", level(station.name))
        sensor = {"name": station.name, "icon": "mdi:cctv"}
        return self._sensor(f"stations/{level(station.name)}", entity, payload, "state", sensor)

    def attendance(self, report: DayReport) -> Payloads:
        flags = [
            {"cow_id": flag.cow_id, "tag": flag.tag, "concern": flag.concern, "message": flag.message}
            for flag in report.flags
        ]
        windows = [
            {
                "station": one.station,
                "started_at": one.started_at,
                "coverage": one.coverage,
                "cows": one.counts,
            }
            for one in report.windows
        ]
        cows = len({flag.cow_id for flag in report.flags})
        payload = {"day": report.day, "need_a_look": cows, "flags": flags, "windows": windows}
        sensor = {"name": "Cows who need a look", "state_class": "measurement", "icon": "mdi:cow-off"}
        return self._sensor("attendance", "attendance", payload, "need_a_look", sensor)

    def alerts(self, alerts: Sequence[Alert]) -> Payloads:
        payload = {"open": len(alerts), "messages": [alert.message for alert in alerts]}
        sensor = {"name": "Alerts", "state_class": "measurement", "icon": "mdi:alert"}
        return self._sensor("alerts", "alerts", payload, "open", sensor)

    def _config(self, entity: str) -> str:
        return f"{self._discovery}/sensor/{self._farm_id}/{entity}/config"

    def _sensor(
        self, path: str, entity: str, payload: dict[str, Any], key: str, sensor: dict[str, str]
    ) -> Payloads:
        topic = f"{self._root}/{path}"
        config = sensor | {
            "unique_id": f"{self._farm_id}_{entity}",
            "state_topic": topic,
            "value_template": f"{{{{ value_json.{key} }}}}",
            "json_attributes_topic": topic,
            "availability_topic": self.status,
            "device": {"identifiers": [self._farm_id], "name": self._root},
            "origin": {"name": "farmcam"},
        }
        return {self._config(entity): config, topic: payload} if self._describes else {topic: payload}
