"""Whether a station should be open now: a pure function of its settings, the clock and its last run."""

from datetime import datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from farmcam.capture.notes import WindowRun
from farmcam.capture.schedule import Span, extended_end, open_span
from farmcam.settings import LaneStation, Station


class Opening(NamedTuple):
    planned: Span
    end: datetime
    """Later than planned while cows keep passing a lane."""
    manual: bool = False


def opening_at(
    now: datetime,
    station: Station,
    zone: ZoneInfo,
    request: Span | None = None,
    last_run: WindowRun | None = None,
    last_cow: datetime | None = None,
) -> Opening | None:
    if not station.enabled:
        return None
    if planned := open_span(station.windows, zone, now):
        return Opening(planned, planned.end)
    if isinstance(station, LaneStation) and last_run is not None and not last_run.manual:
        planned = Span(last_run.planned_start, last_run.planned_end)
        quiet, cap = (
            timedelta(minutes=station.quiet_minutes),
            timedelta(minutes=station.max_extension_minutes),
        )
        end = extended_end(planned, last_cow, quiet, cap)
        if planned.end <= now < end:
            return Opening(planned, end)
    if request is not None and request.holds(now):
        return Opening(request, request.end, manual=True)
    return None
