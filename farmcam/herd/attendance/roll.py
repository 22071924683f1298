"""The cows of a period: whose each coat is, and who is expected where. Arrays have one entry for each cow."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime

import numpy as np
import sqlalchemy as sa

from farmcam.herd.attendance.records import Ints, Mask
from farmcam.store.queries import tag_order
from farmcam.store.schema import PairKind, coat_pairs, coats, dry_periods, pen_stays, sightings
from farmcam.store.schema import cows as all_cows
from farmcam.store.views import herd

NOBODY = -1


@dataclass(frozen=True)
class Enrolment:
    """Who can be recognised in a view."""

    enrolled: Mask
    plain: Mask
    lookalikes: list[list[int]]


class Roll:
    def __init__(self, connection: sa.Connection, first: date, last: date) -> None:
        here = sa.or_(herd.c.left_on.is_(None), herd.c.left_on >= first)
        wanted = (herd.c.cow_id, herd.c.tag, herd.c.born_on, herd.c.arrived_on, herd.c.left_on)
        cows = sorted(connection.execute(sa.select(*wanted).where(here)), key=lambda cow: tag_order(cow.tag))
        self.size = len(cows)
        self.ids: list[int] = [cow.cow_id for cow in cows]
        self.tags: list[str | None] = [cow.tag for cow in cows]
        self.labels = [tag or f"unnamed #{cow_id}" for cow_id, tag in zip(self.ids, self.tags, strict=True)]
        self.index = {cow_id: number for number, cow_id in enumerate(self.ids)}
        self.is_named = np.array([tag is not None for tag in self.tags], bool)
        self._since = np.array([(cow.arrived_on or cow.born_on or date.min).toordinal() for cow in cows], int)
        # On the day that she leaves, nobody knows which windows she should still have come to.
        self._until = np.array([(cow.left_on or date.max).toordinal() - 1 for cow in cows], int)
        self._first_seen_s = self._first_seen(connection)
        self._stays = self._periods(connection, pen_stays, first, last)
        self._dry = self._periods(connection, dry_periods, first, last)

        wanted_of_coats = (coats.c.id, coats.c.cow_id, coats.c.view, coats.c.plain, coats.c.created_at)
        rows = connection.execute(sa.select(*wanted_of_coats, coats.c.retired_at.is_(None))).all()
        # Housekeeping merges unnamed cows with no correction, so a kept record can still hold their coats.
        heirs = self._heirs(connection)
        rows = [row for row in rows if row[1] in heirs]
        self._owner = np.full(max((row[0] for row in rows), default=0) + 2, NOBODY)
        self._owner[[row[0] for row in rows]] = [heirs[row[1]] for row in rows]
        in_use = [row for row in rows if row[5] and row[1] in self.index]
        self._coat_owner = np.array([self.index[row[1]] for row in in_use], int)
        self._coat_view = np.array([row[2] for row in in_use], str)
        self._coat_plain = np.array([row[3] for row in in_use], bool)
        self._coat_made_s = np.array([row[4].timestamp() for row in in_use], float)
        self._newest_coat_s = float(self._coat_made_s.max(initial=0))
        self._enrolments: dict[tuple[tuple[str, ...], float], Enrolment] = {}
        views = {row[0]: row[2] for row in in_use}
        pairs = sa.select(coat_pairs.c.coat_id, coat_pairs.c.other_coat_id)
        self._alike = [
            (views[one], int(self._owner[one]), int(self._owner[other]))
            for one, other in connection.execute(pairs.where(coat_pairs.c.kind == PairKind.LOOKALIKE))
            if one in views and other in views and self._owner[one] != self._owner[other]
        ]
        self._facts = (
            first,
            last,
            cows,
            rows,
            heirs,
            self._first_seen_s,
            self._stays,
            self._dry,
            self._alike,
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Roll) and self._facts == other._facts

    def __hash__(self) -> int:
        return hash(self._facts[:2])

    def owners(self, coat_ids: Ints) -> Ints:
        """Each coat's cow, or NOBODY."""
        return self._owner[np.minimum(coat_ids, len(self._owner) - 1)]

    def expected(self, day: date, pens: Sequence[str]) -> Mask:
        """On the farm, and in one of `pens` if any are given and hers is known."""
        expected: Mask = (self._since <= day.toordinal()) & (day.toordinal() <= self._until)
        if pens:
            watched = {pen.casefold() for pen in pens}
            pen_of = {cow: stay.pen for cow, start, end, stay in self._stays if start <= day <= end}
            expected[[cow for cow, pen in pen_of.items() if pen.casefold() not in watched]] = False
        return expected

    def met_by(self, moment: datetime) -> Mask:
        """The unnamed cows whom a camera had seen by then."""
        met = np.zeros(self.size, bool)
        met[[cow for cow, first_s in self._first_seen_s.items() if first_s <= moment.timestamp()]] = True
        return met

    def days_dry(self, day: date) -> Ints:
        """How long each cow has been dry, counting this day; 0 if she is not."""
        days = np.zeros(self.size, int)
        for cow, start, end, _ in self._dry:
            if start <= day <= end:
                days[cow] = (day - start).days + 1
        return days

    def enrolment(self, views: Sequence[str], by: datetime | None) -> Enrolment:
        """In any of `views`, as it was when a window's captures were recognised."""
        by_s = min(by.timestamp() if by else np.inf, self._newest_coat_s)
        key = (tuple(views), by_s)
        if key not in self._enrolments:
            self._enrolments[key] = self._enrolment(views, by_s)
        return self._enrolments[key]

    def _enrolment(self, views: Sequence[str], by_s: float) -> Enrolment:
        counts = np.isin(self._coat_view, views) & (self._coat_made_s <= by_s)
        enrolled, patterned = np.zeros(self.size, bool), np.zeros(self.size, bool)
        enrolled[self._coat_owner[counts]] = True
        patterned[self._coat_owner[counts & ~self._coat_plain]] = True
        groups: dict[int, set[int]] = defaultdict(set)
        for view, one, other in self._alike:
            if view in views and patterned[one] and patterned[other]:
                group = groups[one] | groups[other] | {one, other}
                groups.update(dict.fromkeys(group, group))
        lookalikes = [sorted(group) for cow, group in sorted(groups.items()) if cow == min(group)]
        return Enrolment(enrolled, enrolled & ~patterned, lookalikes)

    def _first_seen(self, connection: sa.Connection) -> dict[int, float]:
        """Of each unnamed cow who has a sighting."""
        unnamed = [cow_id for cow_id, tag in zip(self.ids, self.tags, strict=True) if tag is None]
        earliest = sa.select(sa.func.min(sightings.c.started_at)).where(sightings.c.coat_id == coats.c.id)
        query = sa.select(coats.c.cow_id, sa.func.min(earliest.scalar_subquery()))
        rows = connection.execute(query.where(coats.c.cow_id.in_(unnamed)).group_by(coats.c.cow_id))
        return {self.index[cow_id]: at.timestamp() for cow_id, at in rows if at}

    def _heirs(self, connection: sa.Connection) -> dict[int, int]:
        """`index`, and for each cow who was merged away, the entry of the cow that she became."""
        merged = sa.select(all_cows.c.id, all_cows.c.merged_into).where(all_cows.c.merged_into.is_not(None))
        into = {row.id: row.merged_into for row in connection.execute(merged)}
        heirs = dict(self.index)
        while found := [cow_id for cow_id in into if into[cow_id] in heirs]:
            heirs |= {cow_id: heirs[into.pop(cow_id)] for cow_id in found}
        return heirs

    def _periods(
        self, connection: sa.Connection, table: sa.Table, first: date, last: date
    ) -> list[tuple[int, date, date, sa.Row[tuple[object, ...]]]]:
        query = table.select().where(
            sa.or_(table.c.from_day.is_(None), table.c.from_day <= last),
            sa.or_(table.c.until_day.is_(None), table.c.until_day >= first),
        )
        return [
            (self.index[row.cow_id], row.from_day or date.min, row.until_day or date.max, row)
            for row in connection.execute(query.order_by(table.c.from_day.nulls_first(), table.c.id))
            if row.cow_id in self.index
        ]
