"""What the worker commits: a capture and its sightings, exactly once."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, fields
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from farmcam.store.database import Database
from farmcam.store.gallery import pack
from farmcam.store.pairing import pair_up
from farmcam.store.photos import save_photo
from farmcam.store.schema import DecidedBy, captures, coats, cows, sighting_vectors, sightings

if TYPE_CHECKING:
    from farmcam.store.gallery import Vectors

Values = dict[str, Any]

_START = ("capture_id", "track", "started_at", "farm_day", "utc_offset_min")
_PHOTO = ("photo", "usable", "frame", "x1", "y1", "x2", "y2")


@dataclass(frozen=True, kw_only=True)
class SightingResult:
    """One cow in one capture. `schema.sightings` explains the columns."""

    started_at: datetime
    ended_at: datetime
    view: str | None  # back, left, right
    guess_coat_id: int | None = None  # the best guess, even when it is not sure
    guess_sure: bool = False  # give her that name
    score: float | None = None
    stranger: bool = False
    plain: bool = False
    usable: bool = True
    frames: int = 1
    rail_position_m: float | None = None
    direction: str | None = None
    height_m: float | None = None
    length_m: float | None = None
    frame: int | None = None
    xyxy: tuple[float, float, float, float] | None = None  # in that frame's pixels
    jpeg: bytes | None = None  # her best view, cut to the detector's box: it may become a gallery photo
    vector: "Vectors | None" = None  # that photo's, by the capture's `model`; give it for named cows too
    track: int | None = None  # its number in this capture, by which a later capture can continue it
    # The capture id and track of the sighting that began in an earlier capture. That row takes these values
    # and keeps its id, capture and start; with no `jpeg` here it keeps its photo, box and vector too.
    continues: tuple[str, int] | None = None


@dataclass(frozen=True, kw_only=True)
class CaptureResult:
    """`schema.captures` explains the columns."""

    id: str
    station: str
    kind: str  # rail, lane, fixed, replay
    view: str  # back, side
    started_at: datetime
    ended_at: datetime
    model: str  # the embedder's version, which also keys the vectors
    frames: int = 0
    sightings: Sequence[SightingResult] = ()
    window_run_id: str | None = None
    stretch: str | None = None
    source: str | None = None
    dated: bool = True
    clock_suspect: bool = False
    cut_short: bool = False
    brightness: float | None = None
    sharpness: float | None = None
    problem: str | None = None
    note: str | None = None
    carry: str | None = None


def is_recorded(database: Database, capture_id: str) -> bool:
    with database.read() as connection:
        return _exists(connection, capture_id)


def record_capture(database: Database, capture: CaptureResult) -> bool:
    """Save the photos, then commit all the rows. Returns False, changing nothing, if it is there already."""
    return record_captures(database, [capture]) == 1


def record_captures(database: Database, batch: Iterable[CaptureResult]) -> int:
    """Record many captures in one transaction. Returns how many were new."""
    prepared = [(capture, _sighting_rows(database, capture)) for capture in batch]
    added = 0
    with database.write() as connection:
        for capture, rows in prepared:
            if not _exists(connection, capture.id):
                connection.execute(captures.insert(), _capture_row(database, capture))
                _decide(connection, rows)
                _insert(connection, capture.model, *_continue_earlier(connection, capture, rows))
                added += 1
    return added


def revise_capture(database: Database, capture: CaptureResult) -> int:
    """Replace a recorded capture's guesses after reprocessing. Returns how many sightings changed hands.

    A sighting that is found again keeps its id. A corrected one stays as it is, found again or not.
    """
    if not is_recorded(database, capture.id):
        record_capture(database, capture)
        return len(capture.sightings)
    rows = _sighting_rows(database, capture)
    with database.write() as connection:
        connection.execute(
            captures.update().where(captures.c.id == capture.id), _capture_row(database, capture)
        )
        _decide(connection, rows)
        rows, results = _continue_earlier(connection, capture, rows)
        found = connection.execute(sightings.select().where(sightings.c.capture_id == capture.id))
        earlier = [dict(row) for row in found.mappings()]
        pairs = pair_up(earlier, rows)
        changed = 0
        for new, old in pairs.items():
            changed += _revise(connection, capture.model, earlier[old], rows[new], results[new])
        lost = [row["id"] for old, row in enumerate(earlier) if old not in pairs.values()]
        drop = sightings.delete().where(sightings.c.id.in_(lost), sightings.c.correction_id.is_(None))
        fresh = [new for new in range(len(rows)) if new not in pairs]
        _insert(connection, capture.model, [rows[i] for i in fresh], [results[i] for i in fresh])
        return changed + len(fresh) + connection.execute(drop).rowcount


def assign_group(connection: sa.Connection, sighting_ids: Collection[int], coat_id: int | None) -> int:
    """Give sightings to a coat, or to nobody, as the system's own guess. Corrected ones are left alone."""
    update = sightings.update().where(sightings.c.id.in_(sighting_ids), sightings.c.correction_id.is_(None))
    decided_by = None if coat_id is None else DecidedBy.GROUP
    return connection.execute(update.values(coat_id=coat_id, decided_by=decided_by)).rowcount


def _exists(connection: sa.Connection, capture_id: str) -> bool:
    return connection.scalar(sa.select(captures.c.id).where(captures.c.id == capture_id)) is not None


def _columns(result: CaptureResult | SightingResult, table: sa.Table) -> Values:
    return {field.name: getattr(result, field.name) for field in fields(result) if field.name in table.c}


def _capture_row(database: Database, capture: CaptureResult) -> Values:
    return _columns(capture, captures) | {"node": database.node, "recorded_at": datetime.now(UTC)}


def _sighting_rows(database: Database, capture: CaptureResult) -> list[Values]:
    rows = []
    for sighting in capture.sightings:
        local = sighting.started_at.astimezone(database.zone)
        box = [round(edge) for edge in sighting.xyxy] if sighting.xyxy else [None] * 4
        row: Values = _columns(sighting, sightings) | dict(zip(("x1", "y1", "x2", "y2"), box, strict=True))
        for measure in ("score", "rail_position_m", "height_m", "length_m"):
            row[measure] = None if row[measure] is None else round(float(row[measure]), 3)
        row.update(
            capture_id=capture.id,
            station=capture.station,
            dated=capture.dated,
            clock_suspect=capture.clock_suspect,
            farm_day=local.date(),
            utc_offset_min=(local.utcoffset() or timedelta()) // timedelta(minutes=1),
            photo=sighting.jpeg and save_photo(database.home, local.date(), capture.id, sighting.jpeg),
        )
        rows.append(row)
    return rows


def _decide(connection: sa.Connection, rows: list[Values]) -> None:
    """Name the sure guesses, unless the cow's departure was entered while the capture was being processed."""
    guessed = {row["guess_coat_id"] for row in rows if row["guess_sure"]} - {None}
    query = sa.select(coats.c.id, cows.c.left_on).select_from(coats.join(cows)).where(coats.c.id.in_(guessed))
    left_on = {coat_id: day for coat_id, day in connection.execute(query)} if guessed else {}  # noqa: C416
    for row in rows:
        coat_id = row["guess_coat_id"]
        if not row["guess_sure"] or coat_id not in left_on:
            row.update(coat_id=None, decided_by=None)
        elif left_on[coat_id] is not None and left_on[coat_id] < row["farm_day"]:
            row.update(coat_id=None, decided_by=DecidedBy.DEPARTURE)
        else:
            row.update(coat_id=coat_id, decided_by=DecidedBy.MODEL)


def _continue_earlier(
    connection: sa.Connection, capture: CaptureResult, rows: list[Values]
) -> tuple[list[Values], list[SightingResult]]:
    """Extend the sightings that began in an earlier capture, and return the others."""
    other_rows, other_results = [], []
    for row, result in zip(rows, capture.sightings, strict=True):
        old = None
        if result.continues is not None:
            same = (sightings.c.capture_id == result.continues[0], sightings.c.track == result.continues[1])
            old = connection.execute(sightings.select().where(*same)).mappings().first()
        if old is None:
            other_rows.append(row)
            other_results.append(result)
            continue
        kept = [*_START, *(_PHOTO if result.jpeg is None else ())]
        # The frame number would be this capture's, and the row's capture is the earlier one.
        new = row | {"frame": None} | {name: old[name] for name in kept}
        _revise(connection, capture.model, dict(old), new, result)
        connection.execute(
            sightings.update().where(sightings.c.id == old["id"]).values(ended_at=row["ended_at"])
        )
    return other_rows, other_results


def _insert(
    connection: sa.Connection, model: str, rows: list[Values], results: Sequence[SightingResult]
) -> None:
    if all(result.vector is None for result in results):
        if rows:
            connection.execute(sightings.insert(), rows)
        return
    insert = sightings.insert().returning(sightings.c.id, sort_by_parameter_order=True)
    vectors = [
        {"sighting_id": sighting_id, "model": model, "vector": pack(result.vector)}
        for sighting_id, result in zip(connection.scalars(insert, rows).all(), results, strict=True)
        if result.vector is not None
    ]
    connection.execute(sighting_vectors.insert(), vectors)


def _revise(connection: sa.Connection, model: str, old: Values, new: Values, result: SightingResult) -> bool:
    if old["correction_id"] is not None:
        return False
    if new["coat_id"] is None and old["decided_by"] == DecidedBy.GROUP and new["view"] == old["view"]:
        # A person may have named the group since, and a new "not sure" is no evidence against it.
        new = new | {"coat_id": old["coat_id"], "decided_by": DecidedBy.GROUP}
    connection.execute(sightings.update().where(sightings.c.id == old["id"]), new)
    if result.vector is not None:
        connection.execute(sighting_vectors.delete().where(sighting_vectors.c.sighting_id == old["id"]))
        vector = {"sighting_id": old["id"], "model": model, "vector": pack(result.vector)}
        connection.execute(sighting_vectors.insert(), vector)
    return bool(new["coat_id"] != old["coat_id"])
