"""Finding which cow a tag or an id means."""

import re
import unicodedata
from dataclasses import dataclass, fields
from datetime import date

from farmcam.errors import FarmcamError
from farmcam.store.errors import NotFound
from farmcam.store.plain import Reader, fetch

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


_COW = ", ".join(f"herd.{field.name}" for field in fields(Cow))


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


def get_cow(connection: Reader, cow_id: int) -> Cow:
    """The cow with this id, or the one that she was merged into."""
    current = cow_id if 0 < cow_id <= MAX_ID else None
    while current is not None:
        if rows := list(fetch(connection, f"SELECT {_COW} FROM herd WHERE cow_id = :id", {"id": current})):
            return Cow(*rows[0])
        rows = list(fetch(connection, "SELECT merged_into FROM cows WHERE id = :id", {"id": current}))
        current = rows[0][0] if rows else None
    raise NotFound(f"there is no cow #{cow_id}")


def find_cows(connection: Reader, tag: str, on: date | None = None) -> list[Cow]:
    """Every cow that a tag can mean, ever or on one day. `#17` means the cow whose id is 17.

    The exact spelling wins; without one, leading zeros, spaces and case do not count.
    """
    tag = tag.strip()
    if not tag or not _is_text(tag):
        return []
    query = f"SELECT t.tag, {_COW} FROM tags t JOIN herd ON herd.cow_id = t.cow_id WHERE t.key = :key"
    if on is not None:
        query += " AND :day BETWEEN coalesce(t.from_day, :day) AND coalesce(t.until_day, :day)"
        query += " AND :day <= coalesce(herd.left_on, :day)"
    rows = list(fetch(connection, f"{query} ORDER BY herd.cow_id", {"key": tag_key(tag), "day": on}))
    if not rows and re.fullmatch(r"#[0-9]{1,18}", tag):
        return [get_cow(connection, int(tag[1:]))]
    exact = [row for row in rows if row[0] == tag]
    return list(dict.fromkeys(Cow(*row[1:]) for row in exact or rows))


def require_cows(connection: Reader, tag: str) -> list[Cow]:
    """Every cow that has ever worn a tag; at least one."""
    if found := find_cows(connection, tag):
        return found
    raise NotFound(f"no cow has the tag {tag[:80]!r}; `farmcam cows` lists them")


def one_cow(connection: Reader, tag: str, on: date) -> Cow:
    """The cow who wears a tag on a day, else the only one who ever did. Raises NotFound or AmbiguousTag."""
    found = find_cows(connection, tag, on) or require_cows(connection, tag)
    if len(found) > 1:
        raise AmbiguousTag(tag, found)
    return found[0]
