"""`farmcam herd link`: applies a parlour's RFID log to a lane's sightings in the database."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cache

import sqlalchemy as sa

from farmcam.errors import FarmcamError
from farmcam.herd import coat_records
from farmcam.herd.agreement import Agreement, agreements
from farmcam.herd.aligning import FURTHEST_OFFSET_S
from farmcam.herd.linking import Company, Link, Milking, Passage, align, clear_links, milkings_of
from farmcam.herd.rfid_log import RfidRead
from farmcam.settings import LaneStation, Settings
from farmcam.store.corrections import Author, Source, name_cow
from farmcam.store.database import Database
from farmcam.store.gallery import remove_photos
from farmcam.store.journal import GUESSED_PHOTO, is_undone
from farmcam.store.moves import coats_of, wearer_of
from farmcam.store.schema import (
    PairKind,
    captures,
    coats,
    corrections,
    gallery_photos,
    rfid_reads,
    sightings,
    tags,
)

_WALKS = {"left-to-right": "right", "right-to-left": "left"}


@dataclass
class Linked:
    """`withheld` are clear links that were not made, each with the reason."""

    milkings: Sequence[Milking]
    named: list[Link] = field(default_factory=list)
    withheld: list[tuple[Link, str]] = field(default_factory=list)
    agreements: Sequence[Agreement] = ()
    still_unnamed: int = 0


def choose_lane(database: Database, settings: Settings, name: str | None) -> str:
    """The station that a log is about: the one named, or the farm's only lane."""
    if name is not None:
        with database.read() as connection:
            if not connection.scalar(sa.select(sa.exists().where(captures.c.station == name))):
                settings.station(name)
        return name
    lanes = [name for name, station in settings.stations.items() if isinstance(station, LaneStation)]
    if not lanes:
        with database.read() as connection:
            lanes = list(
                connection.scalars(sa.select(captures.c.station).where(captures.c.kind == "lane").distinct())
            )
    if len(lanes) != 1:
        choice = f"the lanes are {', '.join(sorted(lanes))}" if lanes else "this farm has no lane"
        raise FarmcamError(f"say with --station which camera the log's reader is beside; {choice}")
    return lanes[0]


def has_passages(database: Database, station: str) -> Callable[[date], bool]:
    """A test of whether the station saw cows on a day, which tells day-first dates from month-first."""
    with database.read() as connection:
        days = set(
            connection.scalars(
                sa.select(sightings.c.farm_day).where(sightings.c.station == station).distinct()
            )
        )
    return days.__contains__


def link_log(
    database: Database,
    settings: Settings,
    station: str,
    reads: Sequence[RfidRead],
    log_name: str,
    *,
    offset_s: float | None = None,
    dry_run: bool = False,
) -> Linked:
    """Name the unnamed cows that `reads` make clear, and score the camera's names against them.

    Each naming is a correction of its own, which can be undone. The same log again changes nothing.
    """
    lane = settings.stations.get(station)
    walks = _WALKS.get(lane.direction or "") if isinstance(lane, LaneStation) else None
    with database.read() as connection:
        passages, camera_said = _passages(connection, station, walks, reads, offset_s or 0.0)
        tagged = set(connection.scalars(sa.select(tags.c.cow_id)))
    linked = Linked(align(milkings_of(reads), passages, offset_s))
    if not any(milking.fit for milking in linked.milkings):
        return linked
    unnamed = {passage.cow_id for passage in passages if passage.cow_id and passage.cow_id not in tagged}
    company, by = Company(linked.milkings), Author(Source.RFID, log_name)
    for link in clear_links(linked.milkings, unnamed):
        try:
            with database.read() if dry_run else database.write() as connection:
                _object_to(connection, link, database.farm_day(link.last_read.at), company)
                if not dry_run:
                    name_cow(database, connection, link.cow_id, link.tag, by)
            linked.named.append(link)
        except _Objection as objection:
            linked.withheld.append((link, str(objection)))
    met = {pairing.passage.cow_id for milking in linked.milkings for pairing in milking.pairings}
    linked.still_unnamed = len(unnamed & met) - len(linked.named)

    # The camera is judged by what it said before this log named anybody.
    verdicts = {sighting_id: cow_id for sighting_id, cow_id in camera_said.items() if cow_id in tagged}
    with database.write() as connection, connection.begin_nested() as trial:
        _keep_reads(database, connection, station, linked.milkings, verdicts)
        linked.agreements = agreements(connection, station=station, between=(reads[0].at, reads[-1].at))
        if dry_run:
            trial.rollback()
    return linked


def _passages(
    connection: sa.Connection, station: str, walks: str | None, reads: Sequence[RfidRead], offset_s: float
) -> tuple[list[Passage], dict[int, int]]:
    """The passages that the log can be about, and the cow that the recogniser was sure of in each."""
    guess, reach = coats.alias(), timedelta(seconds=FURTHEST_OFFSET_S + abs(offset_s))
    rows = connection.execute(
        sa.select(sightings.c.id, sightings.c.started_at, sightings.c.ended_at, sightings.c.direction)
        .add_columns(coats.c.cow_id, guess.c.cow_id.label("camera_said"))
        .outerjoin(coats, coats.c.id == sightings.c.coat_id)
        .outerjoin(guess, (guess.c.id == sightings.c.guess_coat_id) & sightings.c.guess_sure)
        .where(sightings.c.station == station, sightings.c.dated)
        .where(sightings.c.started_at.between(reads[0].at - reach, reads[-1].at + reach))
        .order_by(sightings.c.started_at)
    )
    passages, camera_said = [], {}
    for row in rows:
        passage = Passage(row.id, row.started_at.timestamp(), row.ended_at.timestamp(), row.cow_id)
        if walks in (None, row.direction):
            passages.append(passage)
            camera_said[row.id] = row.camera_said
        elif row.direction is None:  # She may account for a read, but it must not name her.
            passages.append(replace(passage, cow_id=None))
    return passages, camera_said


class _Objection(Exception):
    pass


def _object_to(connection: sa.Connection, link: Link, day: date, company: Company) -> None:
    """Raise an `_Objection` if anything else that is known speaks against the link."""
    try:
        wearer = wearer_of(connection, link.tag, day)
    except FarmcamError as error:
        raise _Objection(str(error)) from None
    if connection.scalar(sa.select(sa.exists().where(tags.c.cow_id == link.cow_id))):
        raise _Objection("she has just been named")
    by_a_log = (corrections.c.from_cow_id == link.cow_id, corrections.c.source == Source.RFID)
    if connection.scalar(sa.select(sa.exists().where(*by_a_log, is_undone(corrections.c.id)))):
        raise _Objection("a person undid the last name that a log gave her")
    if wearer is None:
        return
    hers, theirs = (connection.scalars(coats_of(cow_id)).all() for cow_id in (link.cow_id, wearer.cow_id))
    different = coat_records.pairs(connection, PairKind.DIFFERENT)
    if any(frozenset((one, other)) in different for one in hers for other in theirs):
        raise _Objection(f"a person said that she is not {wearer.label}")
    if company.are_two(link.cow_id, wearer.cow_id):
        raise _Objection(f"the camera saw {wearer.label} at the same milkings; check that cow's photos")


def _keep_reads(
    database: Database,
    connection: sa.Connection,
    station: str,
    milkings: Sequence[Milking],
    camera_said: dict[int, int],
) -> None:
    """Store each read with its passage. A read that was paired by an earlier run keeps that verdict."""

    @cache
    def wearer_id(tag: str, day: date) -> int | None:
        try:
            wearer = wearer_of(connection, tag, day)
        except FarmcamError:  # Two cows wear it, or it cannot be a tag.
            return None
        return wearer.cow_id if wearer else None

    for milking in milkings:
        cow_ids = {read: wearer_id(read.tag, database.farm_day(read.at)) for read in milking.reads}
        # If the herd list knows few of these numbers they are another kind, and say nothing against a name.
        knows_tags = 2 * sum(cow_id is not None for cow_id in cow_ids.values()) > len(cow_ids)
        paired = {
            pairing.read: pairing.passage.sighting_id for pairing in milking.pairings if pairing.is_clear
        }
        span = (
            rfid_reads.c.station == station,
            rfid_reads.c.read_at.between(milking.reads[0].at, milking.reads[-1].at),
        )
        stored = {(row.read_at, row.tag): row for row in connection.execute(rfid_reads.select().where(*span))}
        fresh, disputed = [], []
        for read, cow_id in cow_ids.items():
            sighting_id = paired.get(read)
            said = camera_said.get(sighting_id or 0)
            agreed = said == cow_id if said and (cow_id or knows_tags) else None
            values = {"cow_id": cow_id, "sighting_id": sighting_id, "agreed": agreed}
            if (row := stored.get((read.at, read.tag))) is None:
                fresh.append(values | {"station": station, "tag": read.tag, "read_at": read.at})
            elif row.sighting_id is None and sighting_id is not None:
                connection.execute(rfid_reads.update().where(rfid_reads.c.id == row.id).values(values))
            elif row.cow_id is None and cow_id is not None:
                connection.execute(rfid_reads.update().where(rfid_reads.c.id == row.id).values(cow_id=cow_id))
            if agreed is False:
                disputed.append(sighting_id)
        if fresh:
            connection.execute(rfid_reads.insert(), fresh)
        # One read is too little to rename a sighting by, but enough to stop learning from it.
        taught = sa.select(gallery_photos.c.id).where(
            gallery_photos.c.sighting_id.in_(disputed), GUESSED_PHOTO
        )
        remove_photos(connection, connection.scalars(taught).all())
