"""A cow's pens and dry periods, as pure functions of what is known and what has happened."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta
from itertools import zip_longest
from typing import NamedTuple

DAY = timedelta(days=1)


class Period(NamedTuple):
    """Both days are included. A dry period has no pen."""

    from_day: date
    until_day: date | None
    pen: str | None = None

    def holds(self, day: date) -> bool:
        return self.from_day <= day <= (self.until_day or day)


def with_moves(stays: Sequence[Period], moves: Mapping[date, str]) -> list[Period]:
    """Each stay lasts until her next move."""
    known = sorted(({stay.from_day: stay.pen for stay in stays} | dict(moves)).items())
    starts = [
        move for before, move in zip([(None, None), *known], known, strict=False) if move[1] != before[1]
    ]
    return [
        Period(day, following and following[0] - DAY, pen)
        for (day, pen), following in zip_longest(starts, starts[1:])
    ]


def with_dry_offs(
    periods: Sequence[Period], dry_offs: Iterable[date], calvings: Iterable[date]
) -> list[Period]:
    """Each ends on the eve of her next calving, or of her next dry-off if a calving went unrecorded."""
    starts = sorted({*dry_offs, *(period.from_day for period in periods)})
    ends = {*calvings, *starts, *(period.until_day + DAY for period in periods if period.until_day)}
    following = [min((end for end in ends if end > start), default=None) for start in starts]
    return [Period(start, end and end - DAY) for start, end in zip(starts, following, strict=True)]
