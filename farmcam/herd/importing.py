"""Bringing a herd file into the database: plan what differs, then write that and nothing else."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import sqlalchemy as sa

from farmcam.herd.herd_file import Animal, HerdFile
from farmcam.herd.matching import Matcher
from farmcam.herd.periods import Period, with_dry_offs, with_moves
from farmcam.herd.register import Periods, read_periods, retag, write_periods
from farmcam.herd.tables import SkippedRow
from farmcam.store.corrections import set_departure
from farmcam.store.cows import Cow, add_cow, add_tag, tag_key
from farmcam.store.journal import Author, Source
from farmcam.store.schema import cows, dry_periods, pen_stays

_FACTS = ("name", "born_on", "arrived_on")


@dataclass
class Change:
    """What a file adds to what is known of one animal. None: as it was."""

    animal: Animal
    cow: Cow | None
    facts: dict[str, Any] = field(default_factory=dict)
    left_on: date | None = None
    tag: str | None = None
    eid: str | None = None
    stays: list[Period] | None = None
    dry: list[Period] | None = None

    @property
    def news(self) -> list[str]:
        found = [f"{name.removesuffix('_on')} {value}" for name, value in self.facts.items()]
        found += [f"{what} {value}" for what, value in (("tag", self.tag), ("eid", self.eid)) if value]
        if self.left_on:
            found.append(f"{self.animal.left_reason or 'left'} {self.left_on}")
        elif self.stays:
            found.append(f"pen {self.stays[-1].pen}")
        if self.dry and not self.left_on:
            last = self.dry[-1]
            found.append(f"dry from {last.from_day}" + (f" to {last.until_day}" if last.until_day else ""))
        return found

    @property
    def action(self) -> str:
        return "add" if self.cow is None else "update" if self.news else "keep"


@dataclass(frozen=True)
class Plan:
    file: HerdFile
    as_of: date
    changes: list[Change]
    skipped: list[SkippedRow]
    notes: list[str]


def plan_import(connection: sa.Connection, file: HerdFile, as_of: date) -> Plan:
    """`as_of` dates what a list says without a date: her pen, and that she is dry or gone."""
    matcher = Matcher(connection)
    matched, doubts = matcher.match(file.animals)
    stays, dry = read_periods(connection, pen_stays), read_periods(connection, dry_periods)
    changes, skipped = [], list(file.skipped)
    for number, animal in enumerate(file.animals):
        if number in doubts:
            skipped.append(SkippedRow(animal.line, doubts[number], damaged=False))
        else:
            cow = matched.get(number)
            changes.append(
                _change(animal, cow, matcher.worn[cow.cow_id] if cow else set(), stays, dry, as_of)
            )
    notes = list(file.notes)
    here = Counter(change.animal.tag for change in changes if not change.animal.has_left)
    if shared := [tag for tag, wearers in here.items() if wearers > 1]:
        listed = ", ".join(shared[:10]) + (", ..." if len(shared) > 10 else "")
        notes.append(f"Worn by more than one cow who has not left: {listed}. Tell them apart as '#ID'.")
    return Plan(file, as_of, changes, sorted(skipped, key=lambda row: row.line), notes)


def _change(
    animal: Animal, cow: Cow | None, worn: set[str], stays: Periods, dry: Periods, as_of: date
) -> Change:
    given = {name: getattr(animal, name) for name in _FACTS}
    change = Change(animal, cow, {k: new for k, new in given.items() if new and new != getattr(cow, k, None)})
    was_left_on = cow.left_on if cow else None
    left_on = animal.left_on or was_left_on or (as_of if animal.has_left else None)
    change.left_on = left_on if left_on != was_left_on else None
    change.tag = animal.tag if cow and tag_key(animal.tag) not in worn else None
    change.eid = animal.eid if animal.eid and tag_key(animal.eid) not in worn else None

    old_stays, old_dry = (list(stays[cow.cow_id]), list(dry[cow.cow_id])) if cow else ([], [])
    listed_on = min(as_of, left_on or as_of)
    new_stays = with_moves(old_stays, animal.pens | ({listed_on: animal.pen} if animal.pen else {}))
    new_dry = with_dry_offs(old_dry, animal.dry_offs, animal.calvings)
    if animal.is_dry and not any(period.holds(as_of) for period in new_dry):
        new_dry = with_dry_offs(new_dry, [as_of], ())
    change.stays = new_stays if new_stays != old_stays else None
    change.dry = new_dry if new_dry != old_dry else None
    return change


def apply_import(connection: sa.Connection, plan: Plan) -> None:
    by = Author(Source.IMPORT, plan.file.path.name.encode(errors="replace").decode())
    stays, dry = {}, {}
    for change in plan.changes:
        animal = change.animal
        if change.cow is None:
            cow_id = _add(connection, change)
        else:
            cow_id = change.cow.cow_id
            if change.facts:
                connection.execute(cows.update().where(cows.c.id == cow_id).values(change.facts))
            if change.tag:
                retag(connection, cow_id, change.tag, plan.as_of)
            if change.eid:  # Undated, so that it finds her in older RFID logs too.
                add_tag(connection, cow_id, change.eid, electronic=True)
            if change.left_on:
                set_departure(connection, cow_id, change.left_on, animal.left_reason, by)
        if change.stays is not None:
            stays[cow_id] = change.stays
        if change.dry is not None:
            dry[cow_id] = change.dry
    write_periods(connection, pen_stays, stays)
    write_periods(connection, dry_periods, dry)


_SET_LEFT = cows.update().where(cows.c.id == sa.bindparam("cow"))


def _add(connection: sa.Connection, change: Change) -> int:
    animal = change.animal
    cow_id = add_cow(connection, "import", **change.facts)
    since = animal.arrived_on or animal.born_on
    add_tag(connection, cow_id, animal.tag, since)
    if change.eid:
        add_tag(connection, cow_id, change.eid, since, electronic=True)
    if change.left_on:  # No camera knows a new cow, so there is nothing to reopen.
        connection.execute(
            _SET_LEFT, {"cow": cow_id, "left_on": change.left_on, "left_reason": animal.left_reason}
        )
    return cow_id
