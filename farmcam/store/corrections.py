"""What a person, an RFID log or a herd list can say about who is who.

Each function runs inside `with database.write() as connection`, and returns the `Correction`, whose
`summary` is a line to show and whose `id` goes to `undo`. A refusal is a `FarmcamError`; let it end the
transaction. No correction touches the recogniser's own guess, and each reaches running workers at once.
"""

from collections.abc import Collection, Sequence
from datetime import date

import sqlalchemy as sa

from farmcam.store.cows import (
    MAX_ID,
    add_cow,
    get_cow,
)
from farmcam.store.database import Database
from farmcam.store.errors import NotFound
from farmcam.store.journal import (
    Author,
    Correction,
    CorrectionRefused,
    Entry,
    Kind,
    Source,
    history,
    undo,
)
from farmcam.store.moves import (
    Sighting,
    assign,
    born_of,
    branch_off,
    coats_of,
    give_back,
    give_tag,
    hand_over_coats,
    load_sightings,
    mark_different,
    named_or_guessed,
    reopen_after,
    settle,
    wearer_of,
)
from farmcam.store.schema import (
    DecidedBy,
    coats,
    cows,
    dry_periods,
    gallery_photos,
    pen_stays,
    rfid_reads,
    sightings,
    tags,
)

__all__ = [
    "Author",
    "Correction",
    "CorrectionRefused",
    "Source",
    "confirm",
    "dismiss",
    "history",
    "keep_apart",
    "merge",
    "name_cow",
    "name_sighting",
    "name_sightings",
    "not_her",
    "remove_photo",
    "set_departure",
    "split",
    "undo",
]


def name_cow(database: Database, connection: sa.Connection, cow_id: int, tag: str, by: Author) -> Correction:
    """Say who a cow is. Her coats, and so her history, go to the cow who wears `tag` (or is `#ID`).

    If nobody wears it, an unnamed cow takes it. Raises `AmbiguousTag`, which lists the candidates.
    """
    cow = get_cow(connection, cow_id)
    last_day = sa.select(sightings.c.farm_day).where(sightings.c.coat_id == coats.c.id)
    last_day = last_day.order_by(sightings.c.started_at.desc()).limit(1)
    day = connection.scalar(
        sa.select(sa.func.max(last_day.scalar_subquery())).where(coats.c.cow_id == cow.cow_id)
    )
    wearer = wearer_of(connection, tag, day or database.farm_day())
    if wearer is not None and wearer.cow_id == cow.cow_id:
        raise CorrectionRefused(f"she is {cow.label} already")
    summary = f"Named {cow.label} as {wearer.label if wearer else tag.strip()}"
    if wearer:
        into_id = wearer.cow_id
    else:
        into_id = cow.cow_id if cow.tag is None else add_cow(connection, "correction")
    entry = Entry(connection, Kind.NAME, by, summary, cow_id=into_id, from_cow_id=cow.cow_id)
    if wearer is None:
        if into_id != cow.cow_id:
            born_of(entry, into_id, cow.cow_id)
        give_tag(entry, into_id, tag)
    if into_id != cow.cow_id:
        hand_over_coats(entry, cow.cow_id, get_cow(connection, into_id))
        if cow.tag is None:  # A tagged cow stays in the herd list: only the pictures were not hers.
            entry.change(cows, cows.c.id == cow.cow_id, retired_at=entry.now, merged_into=into_id)
    return entry.correction


def merge(connection: sa.Connection, cow_id: int, into_id: int, by: Author) -> Correction:
    """Say that two entries are one animal. If only one has a tag, that one remains."""
    cow, into = get_cow(connection, cow_id), get_cow(connection, into_id)
    if cow == into:
        raise CorrectionRefused(f"those are both {cow.label} already")
    if cow.tag and not into.tag:
        cow, into = into, cow
    summary = f"Merged {cow.label} into {into.label}"
    entry = Entry(connection, Kind.MERGE, by, summary, cow_id=into.cow_id, from_cow_id=cow.cow_id)
    hand_over_coats(entry, cow.cow_id, into)
    # Her other number ends today, so that it still finds her and `into` keeps the tag she is known by.
    other_number = (tags.c.cow_id == cow.cow_id) & tags.c.until_day.is_(None) & ~tags.c.electronic
    entry.change(tags, other_number, until_day=entry.now.date())
    for table in (tags, pen_stays, dry_periods, rfid_reads):
        entry.change(table, table.c.cow_id == cow.cow_id, cow_id=into.cow_id)
    for fact in ("name", "born_on", "arrived_on"):
        if getattr(into, fact) is None and getattr(cow, fact) is not None:
            entry.change(cows, cows.c.id == into.cow_id, **{fact: getattr(cow, fact)})
    entry.change(cows, cows.c.id == cow.cow_id, retired_at=entry.now, merged_into=into.cow_id)
    return entry.correction


def name_sighting(
    database: Database, connection: sa.Connection, sighting_id: int, tag: str, by: Author
) -> Correction:
    """Say whose one sighting is, by her tag on that day (or `#ID`). A new tag makes a new cow."""
    [seen] = load_sightings(connection, [sighting_id])
    if wearer := wearer_of(connection, tag, seen.farm_day):
        return name_sightings(database, connection, [sighting_id], wearer.cow_id, by)
    cow_id = add_cow(connection, "correction")
    summary = f"Named sighting {seen.id} as {tag.strip()}"
    entry = Entry(connection, Kind.NAME_SIGHTING, by, summary, cow_id=cow_id, from_cow_id=seen.cow_id)
    born_of(entry, cow_id, None)
    give_tag(entry, cow_id, tag)
    assign(database, entry, [seen], cow_id, by)
    return entry.correction


def name_sightings(
    database: Database,
    connection: sa.Connection,
    sighting_ids: Collection[int],
    cow_id: int,
    by: Author,
    *,
    teach: bool = True,
) -> Correction:
    """Say whose some sightings are. With `teach`, a few of their photos join her gallery.

    A person outranks an RFID log: sightings that a person has settled are left out of a log's correction.
    """
    cow, seen = get_cow(connection, cow_id), load_sightings(connection, sighting_ids)
    if by.source != Source.PERSON:
        seen = [one for one in seen if one.decided_by != DecidedBy.PERSON]
    if not seen:
        raise CorrectionRefused("a person has already settled those sightings")
    if cow.left_on and any(one.dated and one.farm_day > cow.left_on for one in seen):
        raise CorrectionRefused(
            f"{cow.label} left on {cow.left_on}, before that sighting; mend the date first"
        )
    others = [one.cow_id for one in seen if one.cow_id != cow.cow_id]
    kind, verb = (Kind.NAME_SIGHTING, "Named") if others else (Kind.CONFIRM, "Confirmed")
    summary = f"{verb} {_counted(seen)} as {cow.label}"
    entry = Entry(
        connection, kind, by, summary, cow_id=cow.cow_id, from_cow_id=next(filter(None, others), None)
    )
    assign(database, entry, seen, cow.cow_id, by, teach)
    return entry.correction


def confirm(database: Database, connection: sa.Connection, sighting_id: int, by: Author) -> Correction:
    """Agree with a sighting's name or, if it is unknown, with the recogniser's best guess."""
    seen, cow = named_or_guessed(connection, sighting_id)
    return name_sightings(database, connection, [seen.id], cow.cow_id, by)


def not_her(database: Database, connection: sa.Connection, sighting_id: int, by: Author) -> Correction:
    """Deny a sighting's name, or its best guess. No guess will name or offer it again.

    If the recogniser had been sure, it would be as sure next time. So the sighting and its photo then start
    an unnamed cow, which draws this animal's later sightings away. Otherwise the sighting is simply unknown.
    """
    seen, cow = named_or_guessed(connection, sighting_id)
    misled = seen.guess_sure and seen.guess_cow_id == cow.cow_id and seen.usable and seen.view is not None
    new_id = add_cow(connection, "correction") if misled else None
    summary = f"Sighting {seen.id} is not {cow.label}" + (f"; it is now unnamed #{new_id}" if misled else "")
    entry = Entry(connection, Kind.NOT_HER, by, summary, cow_id=new_id, from_cow_id=cow.cow_id)
    if new_id is None:
        settle(entry, [seen.id], None, by)
    else:
        branch_off(database, entry, [seen], cow.cow_id, new_id, by)
    return entry.correction


def split(
    database: Database, connection: sa.Connection, sighting_ids: Collection[int], by: Author
) -> Correction:
    """Say that some of one cow's sightings are another animal: a new unnamed cow, the result's `cow_id`."""
    seen = load_sightings(connection, sighting_ids)
    owners = {one.cow_id for one in seen}
    if len(owners) != 1 or None in owners:
        raise CorrectionRefused("choose sightings that all belong to one cow")
    cow, new_id = get_cow(connection, owners.pop()), add_cow(connection, "correction")
    summary = f"Split {_counted(seen)} from {cow.label} into unnamed #{new_id}"
    entry = Entry(connection, Kind.SPLIT, by, summary, cow_id=new_id, from_cow_id=cow.cow_id)
    branch_off(database, entry, seen, cow.cow_id, new_id, by)
    return entry.correction


def keep_apart(connection: sa.Connection, cow_id: int, other_id: int, by: Author) -> Correction:
    """Say that two cows are different animals, so that they are not suggested as one again."""
    cow, other = get_cow(connection, cow_id), get_cow(connection, other_id)
    if cow == other:
        raise CorrectionRefused(f"those are both {cow.label}; split her, or undo the merge")
    summary = f"{cow.label} and {other.label} are different cows"
    entry = Entry(connection, Kind.DIFFERENT, by, summary, cow_id=cow.cow_id, from_cow_id=other.cow_id)
    mark_different(entry, cow.cow_id, other.cow_id)
    return entry.correction


def dismiss(connection: sa.Connection, cow_id: int, by: Author) -> Correction:
    """Say that an unnamed cow is no one animal: a dog, a gate, a muddle. Her sightings become unknown."""
    cow = get_cow(connection, cow_id)
    if cow.tag is not None:
        raise CorrectionRefused(f"{cow.label} has a tag; only an unnamed cow can be dismissed")
    entry = Entry(connection, Kind.DISMISS, by, f"Dismissed {cow.label}", from_cow_id=cow.cow_id)
    hers = sightings.c.coat_id.in_(coats_of(cow.cow_id))
    entry.change(sightings, hers, coat_id=None, decided_by=DecidedBy.PERSON, correction_id=entry.id)
    entry.change(coats, (coats.c.cow_id == cow.cow_id) & coats.c.retired_at.is_(None), retired_at=entry.now)
    entry.change(cows, cows.c.id == cow.cow_id, retired_at=entry.now)
    return entry.correction


def remove_photo(connection: sa.Connection, photo_id: int, by: Author) -> Correction:
    """Take one photo out of a cow's gallery."""
    this = gallery_photos.c.id == (photo_id if 0 < photo_id <= MAX_ID else 0)
    cow_id = connection.scalar(sa.select(coats.c.cow_id).select_from(gallery_photos.join(coats)).where(this))
    if cow_id is None:
        raise NotFound(f"there is no gallery photo {photo_id}")
    summary = f"Removed photo {photo_id} of {get_cow(connection, cow_id).label}"
    entry = Entry(connection, Kind.REMOVE_PHOTO, by, summary, from_cow_id=cow_id)
    entry.change(gallery_photos, this, coat_id=None)
    return entry.correction


def set_departure(
    connection: sa.Connection, cow_id: int, left_on: date | None, reason: str | None, by: Author
) -> Correction | None:
    """Set, move or clear her last day. Guesses that named her after it are reopened; her history stays.

    Returns None if nothing changed, or if a herd list sets it for a cow that no camera knows.
    """
    cow = get_cow(connection, cow_id)
    values = {"left_on": left_on, "left_reason": reason if left_on else None}
    if (cow.left_on, cow.left_reason) == tuple(values.values()):
        return None
    if by.source == Source.IMPORT and connection.scalar(coats_of(cow.cow_id)) is None:
        connection.execute(cows.update().where(cows.c.id == cow.cow_id).values(values))
        return None
    summary = f"{cow.label} left on {left_on}" if left_on else f"{cow.label} has not left"
    entry = Entry(connection, Kind.DEPARTURE, by, summary, cow_id=cow.cow_id)
    entry.change(cows, cows.c.id == cow.cow_id, **values)
    if cow.left_on is not None:
        give_back(entry, cow.cow_id, cow.left_on, left_on)
    reopen_after(entry, cow.cow_id, left_on)
    return entry.correction


def _counted(seen: Sequence[Sighting]) -> str:
    return f"sighting {seen[0].id}" if len(seen) == 1 else f"{len(seen)} sightings"
