"""Cows and their tags: adding them, and finding who is meant."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import UTC, date, datetime

import sqlalchemy as sa

from farmcam.errors import FarmcamError
from farmcam.store.errors import NotFound
from farmcam.store.schema import cows, tags
from farmcam.store.views import herd

MAX_TAG_LENGTH = 64
MAX_ID = 2**63 - 1


@dataclass(frozen=True)
class Cow:
    """A row of the `herd` view. `tag` is her last, or None if she is unnamed."""

    cow_id: int
    tag: str | None
    name: str | None
    pen: str | None
    born_on: date | None
    arrived_on: date | None
    left_on: date | None
    left_reason: str | None

    @property
    def label(self) -> str:
        return self.tag or f"unnamed #{self.cow_id}"

    @property
    def description(self) -> str:
        """Enough to tell her from another cow with her number."""
        dates = {"born": self.born_on, "left": self.left_on}
        details = [f"#{self.cow_id}", *(f"{event} {day}" for event, day in dates.items() if day)]
        return f"{self.tag or 'unnamed'} ({', '.join(details)})"


class AmbiguousTag(FarmcamError):
    def __init__(self, tag: str, candidates: list[Cow]) -> None:
        listed = " or ".join(cow.description for cow in candidates)
        super().__init__(f"{tag!r} could be {listed}: say which, as '#{candidates[0].cow_id}'")
        self.candidates = candidates


def tag_key(tag: str) -> str:
    """What two spellings of a tag share: `NL 0412` and `nl-0412`, or `0412` and `412`."""
    return re.sub(r"[\s.\-]", "", tag).casefold().lstrip("0") or "0"


def checked_tag(tag: str) -> str:
    tag = tag.strip()
    if not 0 < len(tag) <= MAX_TAG_LENGTH or not _is_text(tag):
        raise FarmcamError(f"{tag[:80]!r} cannot be a tag: use 1 to {MAX_TAG_LENGTH} printable characters")
    return tag


def _is_text(tag: str) -> bool:
    return not any(unicodedata.category(character) in ("Cc", "Cs") for character in tag)


def add_cow(
    connection: sa.Connection,
    origin: str,
    tag: str | None = None,
    *,
    name: str | None = None,
    born_on: date | None = None,
    arrived_on: date | None = None,
) -> int:
    """A new cow, unnamed unless she is given a tag. Returns her id."""
    values = {"origin": origin, "name": name, "born_on": born_on, "arrived_on": arrived_on}
    insert = cows.insert().values(created_at=datetime.now(UTC), **values).returning(cows.c.id)
    cow_id: int = connection.execute(insert).scalar_one()
    if tag is not None:
        add_tag(connection, cow_id, tag)
    return cow_id


def add_tag(
    connection: sa.Connection,
    cow_id: int,
    tag: str,
    from_day: date | None = None,
    until_day: date | None = None,
    *,
    electronic: bool = False,
) -> int:
    tag = checked_tag(tag)
    insert = tags.insert().values(
        cow_id=cow_id,
        tag=tag,
        key=tag_key(tag),
        from_day=from_day,
        until_day=until_day,
        electronic=electronic,
    )
    tag_id: int = connection.execute(insert.returning(tags.c.id)).scalar_one()
    return tag_id


def get_cow(connection: sa.Connection, cow_id: int) -> Cow:
    """The cow with this id, or the one that she was merged into."""
    current: int | None = cow_id if 0 < cow_id <= MAX_ID else None
    while current is not None:
        if row := connection.execute(herd.select().where(herd.c.cow_id == current)).first():
            return Cow(*row)
        current = connection.scalar(sa.select(cows.c.merged_into).where(cows.c.id == current))
    raise NotFound(f"there is no cow #{cow_id}")


def find_cows(connection: sa.Connection, tag: str, on: date | None = None) -> list[Cow]:
    """Every cow that a tag can mean, ever or on one day. `#17` means the cow whose id is 17.

    The exact spelling wins; without one, leading zeros, spaces and case do not count.
    """
    tag = tag.strip()
    if not tag or not _is_text(tag):
        return []
    query = (
        sa.select(tags.c.tag.label("worn"), herd)
        .join(herd, herd.c.cow_id == tags.c.cow_id)
        .where(tags.c.key == tag_key(tag))
        .order_by(herd.c.cow_id)
    )
    if on is not None:
        query = query.where(
            sa.func.coalesce(tags.c.from_day, on) <= on,
            sa.func.coalesce(tags.c.until_day, on) >= on,
            sa.func.coalesce(herd.c.left_on, on) >= on,
        )
    rows = connection.execute(query).all()
    if not rows and re.fullmatch(r"#[0-9]{1,18}", tag):
        return [get_cow(connection, int(tag[1:]))]
    exact = [row for row in rows if row.worn == tag]
    return list(dict.fromkeys(Cow(*row[1:]) for row in exact or rows))


def require_cows(connection: sa.Connection, tag: str) -> list[Cow]:
    """Every cow that has ever worn a tag; at least one."""
    if found := find_cows(connection, tag):
        return found
    raise NotFound(f"no cow has the tag {tag[:80]!r}; `farmcam cows` lists them")


def one_cow(connection: sa.Connection, tag: str, on: date) -> Cow:
    """The cow who wears a tag on a day, else the only one who ever did. Raises NotFound or AmbiguousTag."""
    found = find_cows(connection, tag, on) or require_cows(connection, tag)
    if len(found) > 1:
        raise AmbiguousTag(tag, found)
    return found[0]


def ensure_cow(connection: sa.Connection, tag: str, on: date, origin: str, *, loose: bool = True) -> int:
    """The id of the cow who wears a tag on a day, added if nobody does. Raises AmbiguousTag.

    With `loose=False`, `412` is not taken for `0412`.
    """
    found = find_cows(connection, checked_tag(tag), on)
    if not loose:
        found = [cow for cow in found if cow.tag == tag.strip()]
    if len(found) > 1:
        raise AmbiguousTag(tag, found)
    return found[0].cow_id if found else add_cow(connection, origin, tag)
