"""After each capture: strangers become unnamed cows, and the gallery takes in a little of what it named."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import median

import sqlalchemy as sa

from farmcam.herd import coat_records as records
from farmcam.herd.coat_records import Look
from farmcam.herd.grouping import company, high_bar, intruder, is_fleeting, is_newcomer, match, seen_together
from farmcam.herd.learning import is_worth_learning, source_due, surplus
from farmcam.recognition.gallery import Gallery
from farmcam.store.cows import add_cow
from farmcam.store.database import Database
from farmcam.store.gallery import absent_coats, add_sighting_photo, ensure_coat, remove_photos
from farmcam.store.photos import photo_path
from farmcam.store.results import assign_group
from farmcam.store.schema import PhotoSource, coats, gallery_photos, sightings


def after_capture(database: Database, capture_id: str, model: str, galleries: Mapping[str, Gallery]) -> None:
    """Act on a capture that has just been recorded.

    `galleries`, by view, must have caught up with the database before the next call. They are only read.
    """
    with database.read() as connection:
        seen = records.looks(connection, model, sightings.c.capture_id == capture_id)[::-1]
        named = [look for look in seen if look.appearance.coat_id]
        lessons = _lessons(connection, model, named, galleries)
        intruders = _intruders(connection, model, named, galleries)
        unknown = [look for look in seen if not look.appearance.coat_id]
        unknown += [replace(look, appearance=replace(look.appearance, coat_id=None)) for look in intruders]
        if named and named[0].appearance.kind == "lane":
            # Whoever resembled her earlier in this milking is now known to be another cow.
            resembled = sightings.c.guess_coat_id.in_([look.appearance.coat_id for look in named])
            same_milking = records.near(named[0].appearance) & (sightings.c.capture_id != capture_id)
            unknown += records.looks(connection, model, records.UNKNOWN, resembled, same_milking)
        usual = median([look.frames for look in seen] or [0])
        whole = [one for one in unknown if not is_fleeting(one.appearance, one.direction, one.frames, usual)]
        newcomers = _newcomers(database, connection, whole, galleries)
    if lessons or intruders or newcomers:
        with database.write() as connection:
            for look in intruders:
                _turn_out(connection, look)
            for look, source in lessons:
                _learn(database, connection, model, look, source)
            for look in newcomers:
                _found(database, connection, look)


def _intruders(
    connection: sa.Connection, model: str, named: Sequence[Look], galleries: Mapping[str, Gallery]
) -> list[Look]:
    """Sightings that put an unnamed cow in two places. Her one or two photos are a loose fit at first."""
    found = []
    by_coat = {look.appearance.coat_id: look.appearance for look in named}
    unnamed = sa.select(coats.c.id).where(coats.c.id.in_(by_coat), records.UNNAMED)
    for coat_id in connection.scalars(unnamed).all() if named else ():
        hers = records.looks(
            connection, model, records.near(by_coat[coat_id]), sightings.c.coat_id == coat_id
        )
        # The sighting that founded her was matched to no photo of hers, and is hers by definition.
        claims = [(one.appearance, (one.guess_coat_id == coat_id and one.score) or math.inf) for one in hers]
        weakest = intruder(claims, galleries[by_coat[coat_id].view])
        found += [look for look in hers if look.appearance == weakest]
    return found


def _turn_out(connection: sa.Connection, look: Look) -> None:
    sighting_id = look.appearance.sighting_id
    if assign_group(connection, [sighting_id], None):
        taught = sa.select(gallery_photos.c.id).where(gallery_photos.c.sighting_id == sighting_id)
        remove_photos(connection, connection.scalars(taught).all())


def _newcomers(
    database: Database, connection: sa.Connection, unknown: Sequence[Look], galleries: Mapping[str, Gallery]
) -> list[Look]:
    if not unknown:
        return []
    gone = absent_coats(connection, database.farm_day(unknown[0].appearance.started_at))
    # Newcomers of this same capture, under their sightings' ids negated, since they have no coats yet.
    fresh: dict[str, Gallery] = defaultdict(Gallery)
    around = None
    newcomers: list[Look] = []
    for look in unknown:
        here, view = look.appearance, look.appearance.view
        beside: set[int] = set()
        if newcomers or not look.stranger:
            around = around or records.appearances(connection, records.near(here))
            beside = company(here, around) | {
                -other.appearance.sighting_id for other in newcomers if seen_together(here, other.appearance)
            }
        # The recogniser saw all her frames, and its doubt stands unless that cow was seen beside her.
        if not (look.stranger or look.guess_coat_id in beside):
            continue
        if is_newcomer(look.vector, view, (galleries.get(view, Gallery()), fresh[view]), gone, beside):
            fresh[view].add(-here.sighting_id, look.vector)
            newcomers.append(look)
    return newcomers


def _lessons(
    connection: sa.Connection, model: str, named: Sequence[Look], galleries: Mapping[str, Gallery]
) -> list[tuple[Look, PhotoSource]]:
    coat_ids = [look.appearance.coat_id for look in named]
    known = records.references(connection, model, coats.c.id.in_(coat_ids)) if named else {}
    lessons = []
    for look in named:
        here = look.appearance
        assert here.coat_id is not None
        photos = known.pop(here.coat_id, [])
        if not (source := source_due(photos, here.started_at)):
            continue
        rival = match(galleries[here.view], look.vector, here.view, {here.coat_id})
        if is_worth_learning(
            look.vector, photos, here.started_at, rival.score, high_bar(galleries[here.view])
        ):
            # If she seems to be in two places, one of them is another cow.
            hers = records.appearances(connection, records.near(here), sightings.c.coat_id == here.coat_id)
            if not company(here, hers):
                lessons.append((look, source))
    return lessons


def _is_unchanged(database: Database, connection: sa.Connection, look: Look) -> bool:
    """A person may have corrected her since she was read, or retention taken her photo."""
    row = connection.execute(sightings.select().where(sightings.c.id == look.appearance.sighting_id)).first()
    if row is None or row.correction_id is not None or row.coat_id != look.appearance.coat_id:
        return False
    return photo_path(database.home, row.photo) is not None


def _found(database: Database, connection: sa.Connection, look: Look) -> None:
    if _is_unchanged(database, connection, look):
        here = look.appearance
        coat_id = ensure_coat(connection, add_cow(connection, "group"), here.view)
        add_sighting_photo(database, connection, coat_id, here.sighting_id, PhotoSource.GROUP)
        assign_group(connection, [here.sighting_id], coat_id)


def _learn(
    database: Database, connection: sa.Connection, model: str, look: Look, source: PhotoSource
) -> None:
    here = look.appearance
    if here.coat_id is not None and _is_unchanged(database, connection, look):
        add_sighting_photo(database, connection, here.coat_id, here.sighting_id, source)
        photos = records.references(connection, model, coats.c.id == here.coat_id).get(here.coat_id, [])
        if spare := surplus(photos, here.started_at):
            remove_photos(connection, spare)
