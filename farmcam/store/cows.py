"""Adding cows and their tags. The look-ups from `lookup` can be imported from here too."""

from datetime import UTC, date, datetime

import sqlalchemy as sa

from farmcam.store.lookup import (
    MAX_ID,
    MAX_TAG_LENGTH,
    AmbiguousTag,
    Cow,
    checked_tag,
    find_cows,
    get_cow,
    one_cow,
    require_cows,
    tag_key,
)
from farmcam.store.schema import cows, tags

__all__ = [
    "MAX_ID",
    "MAX_TAG_LENGTH",
    "AmbiguousTag",
    "Cow",
    "add_cow",
    "add_tag",
    "checked_tag",
    "ensure_cow",
    "find_cows",
    "get_cow",
    "one_cow",
    "require_cows",
    "tag_key",
]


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
