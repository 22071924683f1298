"""Prometheus metrics, read afresh for each scrape from the same facts as `farmcam status`."""

from collections.abc import Iterator, Mapping
from typing import get_args

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from farmcam.capture.health import Health, State
from farmcam.store.errors import DatabaseUnavailable
from farmcam.store.status import Status, read_status
from farmcam.web.farm import Farm, TheFarm

router = APIRouter()


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(farm: TheFarm) -> Response:
    """Stations, queue, herd and disk, for Prometheus."""
    return Response(generate_latest(FarmCollector(farm)), media_type="text/plain; version=0.0.4")


class FarmCollector(Collector):
    def __init__(self, farm: Farm) -> None:
        self._farm = farm

    def collect(self) -> Iterator[Metric]:
        yield from _daemon(self._farm.health())
        try:
            status = read_status(self._farm.database, self._farm.settings)
        except DatabaseUnavailable:
            status = None
        yield _gauge("database_up", "Whether the database answers.", status is not None)
        if status:
            yield from _record(status)


def _daemon(health: Health) -> Iterator[Metric]:
    yield _gauge("daemon_up", "Whether the daemon is running.", health.daemon_is_up)
    yield _gauge("problems", "Problems with the clock, disk, settings or a job.", len(health.problems))
    yield _gauge("captures_waiting", "Captures in the queue.", health.captures_waiting)
    yield _gauge("captures_aside", "Captures set aside after failing.", health.captures_aside)
    states = GaugeMetricFamily(
        "farmcam_station_state", "1 for its present state.", labels=["station", "state"]
    )
    for station in health.stations:
        for state in get_args(State):
            states.add_metric([station.name, state], station.state == state)
    yield states
    restarts = CounterMetricFamily(
        "farmcam_process_restarts", "Since the daemon started.", labels=["process"]
    )
    for name, process in health.processes.items():
        restarts.add_metric([name], process.restarts)
    yield restarts


def _record(status: Status) -> Iterator[Metric]:
    yield _gauge("cows", "Cows on the farm, the unnamed included.", status.cows)
    yield _gauge("unnamed_cows", "Cows who have no tag yet.", status.unnamed_cows)
    yield _gauge("open_alerts", "Alerts that are not resolved.", len(status.alerts))
    yield _gauge("disk_free_bytes", "Free space on the home's disk.", status.disk_free_bytes)
    if status.backup:
        made_s = status.backup.made_at.timestamp()
        yield _gauge("last_backup_timestamp_seconds", "When the last verified backup was made.", made_s)
    stations = status.stations.items()
    today = {name: one.sightings_today for name, one in stations}
    yield _by_station("sightings_today", "Sightings on the farm's present day.", today)
    recognised = {name: one.recognised_today for name, one in stations}
    yield _by_station("recognised_today", "Today's sightings that belong to a cow.", recognised)
    last = {name: one.last_sighting_at.timestamp() for name, one in stations if one.last_sighting_at}
    yield _by_station("last_sighting_timestamp_seconds", "When the last sighting started.", last)


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"farmcam_{name}", meaning, value)


def _by_station(name: str, meaning: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"farmcam_{name}", meaning, labels=["station"])
    for station, value in values.items():
        family.add_metric([station], value)
    return family
