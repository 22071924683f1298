"""Decides kept captures again, with today's models and gallery."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

import sqlalchemy as sa

from farmcam.capture.spool import Capture, Spool, SpoolError
from farmcam.recognition.camera_faults import CameraFault
from farmcam.store.results import revise_capture
from farmcam.store.schema import captures
from farmcam.worker.conclusion import conclude
from farmcam.worker.reading import Reading
from farmcam.worker.recogniser import Recogniser


def kept_captures(
    recogniser: Recogniser, since: datetime | None, until: datetime | None, station: str | None
) -> Iterator[Capture]:
    """The recorded captures whose frames remain, in the order first processed."""
    query = sa.select(captures.c.id).where(captures.c.problem.is_distinct_from(CameraFault.FROZEN))
    query = query if since is None else query.where(captures.c.started_at >= since)
    query = query if until is None else query.where(captures.c.started_at < until)
    query = query if station is None else query.where(captures.c.station == station)
    for capture in Spool(recogniser.database.home).kept():
        with recogniser.database.read() as connection:
            is_chosen = connection.scalar(query.where(captures.c.id == capture.id)) is not None
        if is_chosen:
            yield capture


def reprocess(recogniser: Recogniser, capture: Capture, detector: str | None) -> int:
    """Returns how many sightings changed hands. What a person or an RFID log settled stays as it is."""
    database = recogniser.database
    reading = Reading(capture, recogniser.models.detector(detector))
    reading.advance()
    with database.read() as connection:
        frames, problem = connection.execute(
            sa.select(captures.c.frames, captures.c.problem).where(captures.c.id == capture.id)
        ).one()
    # Deciding from what is left would delete the sightings of cows whose frames are gone.
    if len(reading.frames) < frames:
        raise SpoolError(f"{capture.folder}: only {len(reading.frames)} of its {frames} frames remain")
    return revise_capture(database, replace(conclude(reading, recogniser).result, problem=problem))
