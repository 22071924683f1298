"""The pairs of cows that a person should know about: perhaps one animal, or too alike to tell apart."""

from dataclasses import dataclass
from datetime import date

import sqlalchemy as sa

from farmcam.store.browse import list_cows
from farmcam.store.cows import Cow
from farmcam.store.schema import PairKind, coat_pairs, coats, cows


@dataclass(frozen=True)
class CowPair:
    """If just one of the two is unnamed, she is `cow`."""

    cow: Cow
    other: Cow
    view: str


def standing_pairs(
    connection: sa.Connection, kind: PairKind, day: date, cow_id: int | None = None
) -> list[CowPair]:
    """Most alike first, without those that a correction or a departure has settled since they were noted."""
    one, other, pair = coats.alias(), coats.alias(), coat_pairs.c
    rows = connection.execute(
        sa.select(pair.kind, one.c.cow_id, other.c.cow_id.label("other_id"), one.c.view)
        .join_from(coat_pairs, one, one.c.id == pair.coat_id)
        .join(other, other.c.id == pair.other_coat_id)
        .where(pair.kind.in_([kind, PairKind.DIFFERENT]), one.c.cow_id != other.c.cow_id)
        .where(
            (pair.kind == PairKind.DIFFERENT) | (one.c.retired_at.is_(None) & other.c.retired_at.is_(None))
        )
        .order_by(pair.score.desc(), pair.id)
    ).all()
    noted = [row for row in rows if row.kind == kind and cow_id in (None, row.cow_id, row.other_id)]
    concerned = list_cows(connection, {row.cow_id for row in noted} | {row.other_id for row in noted})
    here = {cow.cow_id: cow for cow in concerned if (cow.left_on or day) >= day}
    # Being different animals answers a suggestion, but makes no two lookalikes easier to tell apart.
    answered = rows if kind == PairKind.SUGGESTION else []
    passed = {frozenset((row.cow_id, row.other_id)) for row in answered if row.kind == PairKind.DIFFERENT}
    pairs = []
    for row in noted:
        both = frozenset((row.cow_id, row.other_id))
        if both in passed or not both <= here.keys():
            continue
        passed.add(both)
        first, second = sorted((here[row.cow_id], here[row.other_id]), key=lambda cow: cow.tag is not None)
        if kind != PairKind.SUGGESTION or first.tag is None:
            pairs.append(CowPair(first, second, row.view))
    return pairs


def plain_cows(connection: sa.Connection, day: date) -> list[Cow]:
    """Those present with too little pattern in some view."""
    plain = sa.select(coats.c.cow_id).join(cows).where(coats.c.plain, coats.c.retired_at.is_(None))
    return list_cows(
        connection, set(connection.scalars(plain.where(sa.func.coalesce(cows.c.left_on, day) >= day)))
    )
