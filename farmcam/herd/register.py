"""The herd list in the database: listing it, and changing one cow's pen, dry period or tag."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import date
from typing import Any

import sqlalchemy as sa

from farmcam.errors import FarmcamError
from farmcam.herd.periods import DAY, Period, with_dry_offs, with_moves
from farmcam.store.cows import Cow, add_tag, checked_tag, find_cows
from farmcam.store.moves import UNTOLD_VIEW
from farmcam.store.queries import tag_order
from farmcam.store.schema import coats, dry_periods, pen_stays, tags
from farmcam.store.views import herd

Periods = Mapping[int, Sequence[Period]]
LIST_KEYS = (
    *("cow_id", "tag", "name", "pen", "born_on", "arrived_on", "left_on", "left_reason"),
    *("eid", "dry_since", "views"),
)


def list_herd(connection: sa.Connection, today: date, everyone: bool = False) -> list[dict[str, Any]]:
    """The tagged cows in tag order, with `LIST_KEYS`. Those who have left only if `everyone`."""
    cows = [Cow(*row) for row in connection.execute(herd.select().order_by(herd.c.cow_id))]
    dry = read_periods(connection, dry_periods)
    electronic = sa.select(tags.c.cow_id, tags.c.tag).where(tags.c.electronic, tags.c.until_day.is_(None))
    eids = {row.cow_id: row.tag for row in connection.execute(electronic.order_by(tags.c.id))}
    views = defaultdict(list)
    in_use = sa.select(coats.c.cow_id, coats.c.view).where(coats.c.retired_at.is_(None))
    for cow_id, view in connection.execute(in_use.where(coats.c.view != UNTOLD_VIEW).order_by(coats.c.view)):
        views[cow_id].append(view)
    rows = []
    for cow in sorted(cows, key=lambda cow: tag_order(cow.tag)):
        is_here = cow.left_on is None or cow.left_on > today
        if cow.tag is not None and (is_here or everyone):
            since = (period.from_day for period in dry[cow.cow_id] if is_here and period.holds(today))
            more = {"eid": eids.get(cow.cow_id), "dry_since": next(since, None), "views": views[cow.cow_id]}
            rows.append(asdict(cow) | more)
    return rows


def read_periods(connection: sa.Connection, table: sa.Table, cow_id: int | None = None) -> Periods:
    """Each cow's rows of `pen_stays` or `dry_periods`, in order; an empty list if she has none."""
    query = table.select().order_by(table.c.from_day.nulls_first())
    periods = defaultdict(list)
    for row in connection.execute(query if cow_id is None else query.where(table.c.cow_id == cow_id)):
        periods[row.cow_id].append(Period(row.from_day or date.min, row.until_day, row._mapping.get("pen")))
    return periods


def write_periods(connection: sa.Connection, table: sa.Table, periods: Periods) -> None:
    """Replace these cows' rows."""
    rows = [
        {"cow_id": cow_id, **{key: value for key, value in period._asdict().items() if key in table.c}}
        for cow_id, own in periods.items()
        for period in own
    ]
    if periods:
        hers = table.c.cow_id == sa.bindparam("cow")
        connection.execute(table.delete().where(hers), [{"cow": cow_id} for cow_id in periods])
    if rows:
        connection.execute(table.insert(), rows)


def move(connection: sa.Connection, cow: Cow, pen: str, on: date) -> None:
    stays = read_periods(connection, pen_stays, cow.cow_id)[cow.cow_id]
    write_periods(connection, pen_stays, {cow.cow_id: with_moves(stays, {on: pen})})


def dry_off(connection: sa.Connection, cow: Cow, on: date, until: date | None = None) -> None:
    """Start a dry period, or correct the dates of the one that she is in on that day."""
    if until and until < on:
        raise FarmcamError(f"a dry period from {on} cannot end on {until}")
    others = [period for period in _dry(connection, cow) if not period.holds(on)]
    write_periods(connection, dry_periods, {cow.cow_id: with_dry_offs([*others, Period(on, until)], (), ())})


def calve(connection: sa.Connection, cow: Cow, on: date) -> None:
    """End her dry period. On the day that it began, that takes it back."""
    periods = _dry(connection, cow)
    if not any(period.holds(on) or period.holds(on - DAY) for period in periods):
        raise FarmcamError(f"{cow.label} is not dry on {on}, so she is expected at milking already")
    kept = [period for period in periods if period.from_day != on]
    write_periods(connection, dry_periods, {cow.cow_id: with_dry_offs(kept, (), [on])})


def retag(connection: sa.Connection, cow_id: int, tag: str, on: date, *, electronic: bool = False) -> None:
    """Give her a tag from a day on. Earlier sightings keep the tag that she wore then."""
    tag = checked_tag(tag)
    hers = (tags.c.cow_id == cow_id, tags.c.electronic == electronic)
    connection.execute(tags.delete().where(*hers, tags.c.from_day >= on))
    worn = sa.or_(tags.c.until_day.is_(None), tags.c.until_day >= on)
    connection.execute(tags.update().where(*hers, worn).values(until_day=on - DAY))
    again = tags.update().where(*hers, tags.c.tag == tag, tags.c.until_day == on - DAY)
    if not connection.execute(again.values(until_day=None)).rowcount:
        add_tag(connection, cow_id, tag, on, electronic=electronic)


def other_wearers(connection: sa.Connection, tag: str, on: date, cow_id: int | None = None) -> list[Cow]:
    """Who else has exactly this tag, and is still here after that day."""
    found = find_cows(connection, tag, on)
    return [cow for cow in found if cow.cow_id != cow_id and cow.tag == tag.strip() and cow.left_on != on]


def _dry(connection: sa.Connection, cow: Cow) -> Sequence[Period]:
    return read_periods(connection, dry_periods, cow.cow_id)[cow.cow_id]
