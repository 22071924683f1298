"""Decides kept captures again, with today's models and gallery."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

import sqlalchemy as sa

from farmcam.capture.spool import Capture, Spool, SpoolError
from farmcam.home import Home
from farmcam.recognition.camera_faults import CameraFault
from farmcam.store.results import revise_capture
from farmcam.store.schema import captures
from farmcam.worker.conclusion import conclude
from farmcam.worker.reading import Reading
from farmcam.worker.recogniser import Recogniser


def kept_captures(
    home: Home, since: datetime | None, until: datetime | None, station: str | None
) -> Iterator[Capture]:
    """The captures whose frames remain, in the order first processed."""
    for capture in Spool(home).kept():
        with suppress(SpoolError):  # Retention is taking it.
            manifest = capture.manifest
            is_in_time = (since is None or manifest.started_at >= since) and (
                until is None or manifest.started_at < until
            )
            if is_in_time and station in (None, manifest.station):
                yield capture


def reprocess(recogniser: Recogniser, capture: Capture, detector: str | None) -> int:
    """Returns how many sightings changed hands. What a person or an RFID log settled stays as it is."""
    database = recogniser.database
    with database.read() as connection:
        # There is no row if the database was restored from a backup older than the capture.
        row = connection.execute(sa.select(captures).where(captures.c.id == capture.id)).first()
    if row is not None and row.problem == CameraFault.FROZEN:
        return 0
    reading = Reading(capture, recogniser.models.detector(detector))
    reading.advance()
    # Deciding from what is left would delete the sightings of cows whose frames are gone.
    if row is not None and len(reading.frames) < row.frames:
        raise SpoolError(f"{capture.folder}: only {len(reading.frames)} of its {row.frames} frames remain")
    result = conclude(reading, recogniser).result
    return revise_capture(database, result if row is None else replace(result, problem=row.problem))
