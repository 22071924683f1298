"""The steps that corrections are made of. Each goes through a journal entry, and so can be undone."""

from collections.abc import Collection, Sequence
from datetime import UTC, date, datetime, time
from typing import Any

import sqlalchemy as sa

from farmcam.store.cows import MAX_ID, AmbiguousTag, Cow, add_tag, checked_tag, find_cows, get_cow, tag_key
from farmcam.store.database import Database
from farmcam.store.errors import NotFound
from farmcam.store.gallery import add_sighting_photo, ensure_coat, find_coat
from farmcam.store.journal import Author, CorrectionRefused, Entry, Source, rows_that_held
from farmcam.store.schema import (
    DecidedBy,
    PairKind,
    PhotoSource,
    coat_pairs,
    coats,
    cows,
    gallery_photos,
    sightings,
    tags,
)
from farmcam.store.unlearning import GUESSED_PHOTO

# One correction adds no more to a coat, so that a long RFID log cannot flood the gallery.
MOST_PHOTOS_TAUGHT = 5
MOST_SIGHTINGS = 10_000
# The coat for sightings in which the worker could not tell left from right. It never gets a photo.
UNTOLD_VIEW = "side"

Sighting = sa.Row[*tuple[Any, ...]]


def load_sightings(connection: sa.Connection, sighting_ids: Collection[int]) -> list[Sighting]:
    """Newest first, each with its `cow_id` and `guess_cow_id`."""
    if not 0 < len(sighting_ids) <= MOST_SIGHTINGS:
        raise CorrectionRefused(f"choose between 1 and {MOST_SIGHTINGS:,} sightings")
    guess = coats.alias()
    rows = connection.execute(
        sa.select(sightings, coats.c.cow_id, guess.c.cow_id.label("guess_cow_id"))
        .outerjoin(coats, coats.c.id == sightings.c.coat_id)
        .outerjoin(guess, guess.c.id == sightings.c.guess_coat_id)
        .where(sightings.c.id.in_([one for one in sighting_ids if 0 < one <= MAX_ID]))
        .order_by(sightings.c.started_at.desc())
    ).all()
    if missing := set(sighting_ids) - {row.id for row in rows}:
        raise NotFound(f"there is no sighting {min(missing)}")
    return list(rows)


def named_or_guessed(connection: sa.Connection, sighting_id: int) -> tuple[Sighting, Cow]:
    """A sighting, and the cow it is given to or, if nobody has ruled that out, resembles."""
    [seen] = load_sightings(connection, [sighting_id])
    cow_id = seen.cow_id or (seen.guess_cow_id if seen.correction_id is None else None)
    if cow_id is None:
        raise CorrectionRefused(f"sighting {seen.id} has no name and no guess; give it a tag instead")
    return seen, get_cow(connection, cow_id)


def wearer_of(connection: sa.Connection, tag: str, day: date) -> Cow | None:
    found = find_cows(connection, checked_tag(tag), day)
    # Records can lag the barn: a number entered from next week is still hers, if she is here.
    found = found or [cow for cow in find_cows(connection, tag) if cow.left_on is None and _wears(cow, tag)]
    if len(found) > 1:
        raise AmbiguousTag(tag, found)
    return found[0] if found else None


def _wears(cow: Cow, tag: str) -> bool:
    return cow.tag is not None and tag_key(cow.tag) == tag_key(tag)


def coats_of(cow_id: int) -> sa.Select[int]:
    return sa.select(coats.c.id).where(coats.c.cow_id == cow_id)


def give_tag(entry: Entry, cow_id: int, tag: str) -> None:
    entry.added(tags, add_tag(entry.connection, cow_id, tag))


def born_of(entry: Entry, cow_id: int, parent_id: int | None) -> None:
    """Have an undo retire a cow that this correction added, into the cow she was taken from."""
    this = cows.c.id == cow_id
    entry.connection.execute(cows.update().where(this).values(retired_at=entry.now, merged_into=parent_id))
    entry.change(cows, this, retired_at=None, merged_into=None)


def hand_over_coats(entry: Entry, cow_id: int, into: Cow) -> None:
    """Sightings follow their coats, so this costs the same however long her history is."""
    in_use = sa.select(coats.c.id, coats.c.view).where(coats.c.cow_id == cow_id, coats.c.retired_at.is_(None))
    for coat_id, view in entry.connection.execute(in_use).all():
        # Two coats of one cow in one view would be each other's closest rival, and she would never be named.
        if existing := find_coat(entry.connection, into.cow_id, view):
            entry.change(gallery_photos, gallery_photos.c.coat_id == coat_id, coat_id=existing)
            entry.change(coats, coats.c.id == coat_id, retired_at=entry.now)
    entry.change(coats, coats.c.cow_id == cow_id, cow_id=into.cow_id)
    reopen_after(entry, into.cow_id, into.left_on)


def settle(entry: Entry, sighting_ids: Collection[int], coat_id: int | None, by: Author) -> None:
    """Pin sightings to a coat, or to nobody, and take their photos out of every other coat's gallery."""
    decided_by = DecidedBy.RFID if by.source == Source.RFID else DecidedBy.PERSON
    chosen = sightings.c.id.in_(sighting_ids)
    entry.change(sightings, chosen, coat_id=coat_id, decided_by=decided_by, correction_id=entry.id)
    theirs = gallery_photos.c.sighting_id.in_(sighting_ids) & gallery_photos.c.coat_id.is_not(None)
    if coat_id is None:
        entry.change(gallery_photos, theirs, coat_id=None)
    else:
        moved = theirs & ((gallery_photos.c.coat_id != coat_id) | GUESSED_PHOTO)
        entry.change(gallery_photos, moved, coat_id=coat_id, source=PhotoSource(decided_by))


def assign(
    database: Database, entry: Entry, seen: Sequence[Sighting], cow_id: int, by: Author, teach: bool = True
) -> None:
    source = PhotoSource.RFID if by.source == Source.RFID else PhotoSource.PERSON
    for view in {one.view for one in seen}:
        in_view = [one for one in seen if one.view == view]
        plain = all(one.plain for one in in_view)
        coat_id = ensure_coat(entry.connection, cow_id, view or UNTOLD_VIEW, plain=plain)
        settle(entry, [one.id for one in in_view], coat_id, by)
        room = MOST_PHOTOS_TAUGHT if teach and view else 0
        for one in in_view:
            if room and (photo_id := add_sighting_photo(database, entry.connection, coat_id, one.id, source)):
                entry.added(gallery_photos, photo_id)
                room -= 1


def branch_off(
    database: Database, entry: Entry, seen: Sequence[Sighting], parent_id: int, cow_id: int, by: Author
) -> None:
    """Give some of a cow's sightings to a new cow. An undo returns these, and all she has gained since."""
    born_of(entry, cow_id, parent_id)
    for view in {one.view or UNTOLD_VIEW for one in seen}:
        undone = {"cow_id": parent_id, "view": view, "created_at": entry.now, "retired_at": entry.now}
        coat_id = entry.connection.scalar(coats.insert().returning(coats.c.id), undone)
        entry.change(coats, coats.c.id == coat_id, cow_id=cow_id, retired_at=None)
    assign(database, entry, seen, cow_id, by)
    mark_different(entry, cow_id, parent_id)


def mark_different(entry: Entry, cow_id: int, other_id: int) -> None:
    pair, one, other = coat_pairs.c, coats.alias(), coats.alias()
    both_ways = (pair.coat_id.in_([one.c.id, other.c.id]), pair.other_coat_id.in_([one.c.id, other.c.id]))
    unmarked = entry.connection.execute(
        sa.select(one.c.id, other.c.id)
        .select_from(one.join(other, one.c.view == other.c.view))
        .where(one.c.cow_id == cow_id, other.c.cow_id == other_id)
        .where(~sa.exists().where(pair.kind == PairKind.DIFFERENT, *both_ways))
    ).all()
    for coat_id, other_coat_id in unmarked:
        row = {
            "coat_id": coat_id,
            "other_coat_id": other_coat_id,
            "kind": PairKind.DIFFERENT,
            "noted_at": entry.now,
        }
        entry.added(
            coat_pairs, entry.connection.execute(coat_pairs.insert().returning(pair.id), row).scalar_one()
        )


def reopen_after(entry: Entry, cow_id: int, left_on: date | None) -> None:
    """Take a cow's name off the guesses made after her last day, and drop the photos learnt from them."""
    if left_on is None:
        return
    later = (
        sightings.c.coat_id.in_(coats_of(cow_id))
        & _after(left_on)
        & sightings.c.dated
        & sightings.c.correction_id.is_(None)
    )
    learnt = gallery_photos.c.sighting_id.in_(sa.select(sightings.c.id).where(later)) & GUESSED_PHOTO
    entry.change(gallery_photos, learnt & gallery_photos.c.coat_id.is_not(None), coat_id=None)
    entry.change(sightings, later, coat_id=None, decided_by=DecidedBy.DEPARTURE)


def give_back(entry: Entry, cow_id: int, was_left_on: date, left_on: date | None) -> None:
    """Name her again in the guesses that a departure date, now mended, had reopened."""
    seen = sightings.c
    reopened = seen.coat_id.is_(None) & _after(was_left_on) & (seen.decided_by == DecidedBy.DEPARTURE)
    if left_on is not None:
        reopened &= seen.farm_day <= left_on
    hers = reopened & seen.guess_sure & seen.guess_coat_id.in_(coats_of(cow_id))
    entry.change(sightings, hers, coat_id=seen.guess_coat_id, decided_by=DecidedBy.MODEL)
    # Those that were grouped as hers have no such guess. The journal says whose they were.
    for coat_id in entry.connection.scalars(coats_of(cow_id)).all():
        were_hers = rows_that_held(sightings, coat_id=coat_id, decided_by=DecidedBy.GROUP)
        entry.change(
            sightings, reopened & seen.id.in_(were_hers), coat_id=coat_id, decided_by=DecidedBy.GROUP
        )


def _after(day: date) -> sa.ColumnElement[bool]:
    # The time is for the index; in no zone has the day ended by then.
    earliest = datetime.combine(day, time(9), UTC)
    return (sightings.c.started_at > earliest) & (sightings.c.farm_day > day)
