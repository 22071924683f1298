"""A labelled set from the farm's own record: each confirmed sighting's best frame, with her box and tag."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import sqlalchemy as sa

from farmcam.capture.spool import Capture, Spool
from farmcam.errors import FarmcamError
from farmcam.pictures import Bgr, read_photo, shrink
from farmcam.recognition.detections import Detections, box_iou
from farmcam.store.database import Database
from farmcam.store.schema import DecidedBy, sightings
from farmcam.store.views import cow_sightings
from farmcam.training.datasets.labelled import Box, LabelledPicture, problem_line

# The rows of the sightings that share one frame.
FrameRows = tuple[Capture, Sequence[sa.Row[Any]]]

_SAME_COW_IOU = 0.5


def confirmed_frames(
    database: Database, *, station: str | None = None, include_guesses: bool = False
) -> tuple[list[FrameRows], int]:
    """The frames that are still kept, and the number of sightings whose frames are not."""
    deciders = [DecidedBy.PERSON, DecidedBy.RFID, *([DecidedBy.MODEL] if include_guesses else [])]
    query = (
        sa.select(
            cow_sightings.c.tag, *sightings.c["capture_id", "frame", "farm_day", "x1", "y1", "x2", "y2"]
        )
        .join_from(sightings, cow_sightings, sightings.c.id == cow_sightings.c.id)
        .where(sightings.c.decided_by.in_(deciders), sightings.c.usable, cow_sightings.c.tag.is_not(None))
        .where(sightings.c.frame.is_not(None), sightings.c.x1.is_not(None))
        .where(sightings.c.station == station if station else sa.true())
        .order_by(sightings.c.id)
    )
    kept = {capture.id: capture for capture in Spool(database.home).kept()}
    frames, gone = defaultdict(list), 0
    with database.read() as connection:
        for row in connection.execute(query):
            if row.capture_id in kept:
                frames[row.capture_id, row.frame].append(row)
            else:
                gone += 1
    return [(kept[capture_id], rows) for (capture_id, _), rows in frames.items()], gone


def labelled_frames(
    frames: Iterable[FrameRows], detect: Callable[[Bgr], Detections], long_side: int, problems: list[str]
) -> Iterator[tuple[LabelledPicture, Bgr]]:
    """The other cows in a frame are not confirmed in it, so the rest of what `detect` finds is ignored."""
    for capture, rows in frames:
        first = rows[0]
        try:
            record = next((record for record in capture.frames() if record.index == first.frame), None)
            if record is None:
                raise FarmcamError(f"{capture.folder}: frame {first.frame} is missing")
            photo = read_photo(capture.path(record.picture), long_side)
            bgr = shrink(photo.bgr, long_side)
            height, width = bgr.shape[:2]
            name = Path(f"{first.farm_day}_{capture.id}_{first.frame:06d}.jpg")
            picture = LabelledPicture(name, width, height, day=str(first.farm_day), sequence=capture.id)
            scale = np.array([width / photo.width, height / photo.height] * 2)
            boxes = tuple(
                Box(row.tag, picture.fitted((scale * (row.x1, row.y1, row.x2, row.y2)).tolist()))
                for row in rows
            )
        except (FarmcamError, OSError) as error:
            problems.append(problem_line(error))
        except ValueError as error:
            problems.append(f"{capture.folder}: frame {first.frame}: {error}")
        else:
            found = detect(bgr)
            others = found[box_iou(found.xyxy, [box.xyxy for box in boxes]).max(1) < _SAME_COW_IOU]
            yield replace(picture, boxes=boxes, ignored=tuple(map(tuple, others.xyxy.tolist()))), bgr
