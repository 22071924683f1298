"""Things that a person should know. A key names a condition, and has at most one open alert at a time."""

from dataclasses import dataclass, fields
from datetime import UTC, datetime

import sqlalchemy as sa

from farmcam.store.schema import alerts


@dataclass(frozen=True)
class Alert:
    id: int
    key: str
    kind: str
    station: str | None
    cow_id: int | None
    message: str
    raised_at: datetime
    resolved_at: datetime | None


_ALERTS = sa.select(*(alerts.c[field.name] for field in fields(Alert))).order_by(alerts.c.id)
_OPEN = alerts.c.resolved_at.is_(None)


def raise_alert(
    connection: sa.Connection,
    key: str,
    message: str,
    at: datetime | None = None,
    *,
    kind: str,
    station: str | None = None,
    cow_id: int | None = None,
    node: str | None = None,
) -> bool:
    """Open an alert. If it is open already, only its message changes. Returns whether it is new."""
    if connection.execute(alerts.update().where(alerts.c.key == key, _OPEN).values(message=message)).rowcount:
        return False
    about = {"kind": kind, "station": station, "cow_id": cow_id, "node": node}
    raised_at = at or datetime.now(UTC)
    connection.execute(alerts.insert().values(key=key, message=message, raised_at=raised_at, **about))
    return True


def resolve_alert(connection: sa.Connection, key: str, at: datetime | None = None) -> bool:
    """Close an alert, so that the condition's return is news again. Returns whether it was open."""
    update = alerts.update().where(alerts.c.key == key, _OPEN).values(resolved_at=at or datetime.now(UTC))
    return bool(connection.execute(update).rowcount)


def open_alerts(connection: sa.Connection) -> list[Alert]:
    """Oldest first."""
    return [Alert(*row) for row in connection.execute(_ALERTS.where(_OPEN))]


def unsent_alerts(connection: sa.Connection, since: datetime) -> list[Alert]:
    """Alerts that have not reached every address, and are open or were raised after `since`."""
    unsent = _ALERTS.where(alerts.c.sent_at.is_(None), sa.or_(_OPEN, alerts.c.raised_at >= since))
    return [Alert(*row) for row in connection.execute(unsent)]


def mark_sent(connection: sa.Connection, alert_id: int, at: datetime) -> None:
    connection.execute(alerts.update().where(alerts.c.id == alert_id).values(sent_at=at))
