"""Alerts, flags and the daily summary, each sent once to each address, across restarts and across PCs."""

import logging
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta, tzinfo

import sqlalchemy as sa

from farmcam.herd.attendance.findings import Coverage, DayReport
from farmcam.herd.attendance.wording import report_lines
from farmcam.integrations.addresses import Address, Message, NotSent, addresses_in
from farmcam.settings import Settings
from farmcam.store.alerts import Alert, mark_sent, open_alerts, unsent_alerts
from farmcam.store.database import Database
from farmcam.store.schema import deliveries

log = logging.getLogger(__name__)

# An attempt holds its message this long. That keeps other PCs off it, and spaces the retries.
RETRY_AFTER = timedelta(minutes=5)
# A fault that was mended longer ago than this is no longer news.
NEWS_FOR = timedelta(days=1)
# The summary waits this long at most for a late milking or a long queue.
SUMMARY_WAITS = timedelta(hours=1)
NOON = time(12)


class Notifier:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._zone = settings.notify, settings.zone
        self._addresses = {address.id: address for address in addresses_in(settings.notify)}
        self._failing: set[str] = set()

    def send_due(self, database: Database, reports: Sequence[DayReport], now: datetime) -> None:
        """`reports` are yesterday's and today's."""
        if not self._addresses:
            return
        with database.read() as connection:
            unsent = unsent_alerts(connection, now - NEWS_FOR) if self._settings.alerts else []
            standing = open_alerts(connection)
        alerts = {alert.id: _alert_message(alert, self._zone) for alert in unsent}
        messages = [*alerts.values(), *self._flags(reports, now), *self._summary(reports, standing, now)]
        reached = [self._deliver(database, target, messages, now) for target in self._addresses]
        if done := [number for number, one in alerts.items() if all(one.key in keys for keys in reached)]:
            with database.write() as connection:
                for alert_id in done:
                    mark_sent(connection, alert_id, now)

    def _flags(self, reports: Sequence[DayReport], now: datetime) -> Iterator[Message]:
        for report in reports if self._settings.flags else ():
            for flag in report.flags:
                if flag.at > now - NEWS_FOR:
                    key = f"flag {report.day} {flag.cow_id} {flag.station} {flag.concern}"
                    yield Message(key, f"farmcam: {flag.label} needs a look", flag.message, is_warning=True)

    def _summary(self, reports: Sequence[DayReport], alerts: list[Alert], now: datetime) -> Iterator[Message]:
        at = self._settings.summary_at
        for report in reports if self._settings.summary else ():
            due = datetime.combine(report.day + timedelta(days=at < NOON), at, self._zone)
            is_whole = all(one.coverage not in (Coverage.OPEN, Coverage.PROCESSING) for one in report.windows)
            if report.windows and due + (timedelta() if is_whole else SUMMARY_WAITS) <= now < due + NEWS_FOR:
                yield summary_message(report, alerts, self._zone)

    def _deliver(self, database: Database, target: str, messages: list[Message], now: datetime) -> set[str]:
        """Returns the keys that this address now has. Its first failure ends its turn."""
        keys = deliveries.c.key.in_([message.key for message in messages])
        with database.read() as connection:
            had = set(
                connection.scalars(sa.select(deliveries.c.key).where(deliveries.c.target == target, keys))
            )
        for message in (message for message in messages if message.key not in had):
            if not _claim(database, target, message.key, now) or not self._try(
                self._addresses[target], message
            ):
                break
            with database.write() as connection:
                connection.execute(deliveries.update().where(*_attempt(target)).values(key=message.key))
            had.add(message.key)
        return had

    def _try(self, address: Address, message: Message) -> bool:
        try:
            address.send(message)
        except NotSent as error:
            if address.name not in self._failing:
                log.warning("%s; it will be tried again", error)
            self._failing.add(address.name)
            return False
        self._failing.discard(address.name)
        return True


def summary_message(report: DayReport, alerts: Sequence[Alert], zone: tzinfo) -> Message:
    lines = [line for line in report_lines(report, zone, brief=True) if line]
    lines += [f"Alert: {alert.message}" for alert in alerts]
    title = f"farmcam: {_day_name(report.day)}"
    return Message(f"summary {report.day}", title, "\n".join(lines), bool(report.flags or alerts))


def _day_name(day: date) -> str:
    return f"{day:%A} {day.day} {day:%B}"


def _alert_message(alert: Alert, zone: tzinfo) -> Message:
    def when(moment: datetime) -> str:
        local = moment.astimezone(zone)
        return f"{local:%H:%M} on {_day_name(local)}"

    span = f"Since {when(alert.raised_at)}."
    if alert.resolved_at:
        span = f"From {when(alert.raised_at)} until {when(alert.resolved_at)}; it is over."
    title = f"farmcam: alert{f' at {alert.station}' if alert.station else ''}"
    # The time is in the key because a restored database hands out the same ids again.
    key = f"alert {alert.id} {alert.raised_at:%Y-%m-%dT%H:%M:%S}"
    return Message(key, title, f"{alert.message}\n{span}", is_warning=True)


def _attempt(target: str) -> tuple[sa.ColumnElement[bool], ...]:
    return deliveries.c.key == "attempt", deliveries.c.target == target


def _claim(database: Database, target: str, key: str, now: datetime) -> bool:
    """Take the address for one message, unless that has been sent, or the address was tried just now."""
    recent = sa.and_(*_attempt(target), deliveries.c.sent_at.between(now - RETRY_AFTER, now + RETRY_AFTER))
    sent = sa.and_(deliveries.c.key == key, deliveries.c.target == target)
    with database.write() as connection:
        if connection.scalar(sa.select(sa.exists().where(recent | sent))):
            return False
        connection.execute(deliveries.delete().where(*_attempt(target)))
        connection.execute(deliveries.insert().values(key="attempt", target=target, sent_at=now))
    return True
