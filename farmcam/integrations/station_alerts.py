"""One alert for a station whose windows cannot be believed, in place of a flag for each cow missed."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa

from farmcam.herd.attendance.coverage import NOTHING_CAPTURED
from farmcam.herd.attendance.findings import Coverage, DayReport, WindowReport
from farmcam.store.alerts import open_alerts, raise_alert, resolve_alert
from farmcam.store.database import Database
from farmcam.store.schema import alerts, window_runs
from farmcam.store.watching import mark_unreliable

KIND = "attendance"


def update_station_alerts(database: Database, reports: Sequence[DayReport], now: datetime) -> None:
    """Each station's last finished window decides. `reports` are in date order."""
    telling = [window for report in reports for window in report.windows if _is_telling(window)]
    latest = {window.station: window for window in telling}
    with database.read() as connection:
        standing = {alert.station: alert for alert in open_alerts(connection) if alert.kind == KIND}
        news = [
            window
            for station, window in latest.items()
            if window.note and station not in standing and not _is_explained(connection, window)
        ]
        over = [alert for name, alert in standing.items() if name not in latest or not latest[name].note]
        # With no window to go by, an alert stands, unless the station has gone altogether.
        listed = {window.station for report in reports for window in report.windows}
        over = [alert for alert in over if alert.station in latest or alert.station not in listed]
        unmarked = [(run, one.note) for one in telling if one.note for run in _unmarked_runs(connection, one)]
    if news or over or unmarked:
        with database.write() as connection:
            for window in news:
                key, message = f"{KIND}:{window.station}", f"{window.label}: {window.note}"
                raise_alert(connection, key, message, now, kind=KIND, station=window.station)
            for alert in over:
                resolve_alert(connection, alert.key, now)
            for run, reason in unmarked:
                mark_unreliable(connection, run, reason)


def _is_telling(window: WindowReport) -> bool:
    """An outage has an alert of its own, and says nothing of the lens."""
    finished = window.coverage in (Coverage.WATCHED, Coverage.UNRELIABLE) or window.note == NOTHING_CAPTURED
    return finished and window.is_routine


def _is_explained(connection: sa.Connection, window: WindowReport) -> bool:
    """Whether the station has had an alert since this window opened, such as for a dark picture."""
    current = sa.or_(alerts.c.resolved_at.is_(None), alerts.c.raised_at >= window.started_at)
    about_the_camera = alerts.c.kind.in_((KIND, "blind", "outage"))
    found = sa.exists().where(alerts.c.station == window.station, about_the_camera, current)
    return bool(connection.scalar(sa.select(found)))


def _unmarked_runs(connection: sa.Connection, window: WindowReport) -> Sequence[str]:
    if window.coverage is not Coverage.UNRELIABLE:
        return ()
    runs = window_runs.c
    inside = (
        runs.station == window.station,
        runs.started_at >= window.started_at,
        runs.started_at < window.ended_at,
    )
    return connection.scalars(sa.select(runs.id).where(*inside, runs.unreliable.is_(None))).all()
