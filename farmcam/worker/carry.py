"""A cow who stands in the beams when one lane capture ends is the same sighting in the next."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import sqlalchemy as sa
from pydantic import BaseModel, TypeAdapter, ValidationError

from farmcam.capture.manifest import Manifest
from farmcam.recognition.detections import box_iou
from farmcam.recognition.glimpses import distances_between
from farmcam.recognition.naming import Animal
from farmcam.recognition.presence import direction_of, is_at_the_beams, travel
from farmcam.store.database import Database
from farmcam.store.results import SightingResult
from farmcam.store.schema import captures

# She may be missed in the frames on either side of the cut.
_EDGE_FRAMES = 3
_SAME_PLACE_IOU = 0.4
# After a restart or a flicker of the beams, she must also be where she was, looking as she did.
_LONGEST_BREAK = timedelta(seconds=30)
_UNMOVED_IOU, _UNCHANGED_LOOK = 0.7, 0.2


class Verdict(BaseModel):
    """The fields of her row that the better of her captures supplies."""

    view: str | None
    guess_coat_id: int | None
    guess_sure: bool
    score: float | None
    stranger: bool
    plain: bool
    usable: bool
    height_m: float | None
    length_m: float | None


class Carried(BaseModel):
    origin: tuple[str, int]
    """The capture and track of her row."""
    verdict: Verdict
    merit: float
    frames: int
    travel: float
    xyxy: list[float]
    look: list[int]


_CARRY = TypeAdapter(list[Carried])


def carried_into(database: Database, manifest: Manifest) -> list[Carried]:
    """The cows who were at the beams when the capture before this one ended."""
    query = sa.select(captures.c.carry, captures.c.ended_at)
    if manifest.follows is not None:
        query = query.where(captures.c.id == manifest.follows)
    else:
        earlier = (captures.c.station == manifest.station, captures.c.started_at < manifest.started_at)
        query = query.where(*earlier).order_by(captures.c.started_at.desc()).limit(1)
    with database.read() as connection:
        row = connection.execute(query).first()
    if row is None or not row.carry:
        return []
    if manifest.follows is None and manifest.started_at - row.ended_at > _LONGEST_BREAK:
        return []
    try:
        return _CARRY.validate_json(row.carry)
    except ValidationError:  # Another version of farmcam wrote it.
        return []


def carry_over(
    manifest: Manifest, indices: list[int], carried: list[Carried], seen: list[tuple[Animal, SightingResult]]
) -> tuple[list[SightingResult], str | None]:
    """The sightings, with those that continue earlier ones marked so, and what to carry to the next capture.

    `indices` are those of the capture's frames.
    """
    waiting, results, onward = list(carried), [], []
    for number, (animal, result) in enumerate(seen):
        origin, merit, travelled = (manifest.id, number), animal.best.merit, travel(animal.glimpses)
        is_early = animal.glimpses[0].frame in indices[:_EDGE_FRAMES]
        if is_early and (before := _her_earlier_self(manifest, waiting, animal, result)) is not None:
            waiting.remove(before)
            origin, travelled = before.origin, travelled + before.travel
            if (before.verdict.guess_sure, before.verdict.usable, before.merit) >= (
                result.guess_sure,
                result.usable,
                merit,
            ):
                result, merit = replace(result, jpeg=None, vector=None, **dict(before.verdict)), before.merit
            frames = before.frames + result.frames
            result = replace(result, continues=origin, frames=frames, direction=direction_of(travelled))
        results.append(replace(result, track=number))
        last = animal.glimpses[-1]
        if last.frame in indices[-_EDGE_FRAMES:] and is_at_the_beams(last):
            onward.append(
                Carried(
                    origin=origin,
                    verdict=Verdict.model_validate(result, from_attributes=True),
                    merit=merit,
                    frames=result.frames,
                    travel=travelled,
                    xyxy=last.xyxy.tolist(),
                    look=last.look.tolist(),
                )
            )
    return results, _CARRY.dump_json(onward).decode() if onward else None


def _her_earlier_self(
    manifest: Manifest, waiting: list[Carried], animal: Animal, result: SightingResult
) -> Carried | None:
    if not waiting:
        return None
    first = animal.glimpses[0]
    overlaps = box_iou(first.xyxy, [one.xyxy for one in waiting])[0]
    before = waiting[int(np.argmax(overlaps))]
    verdict = before.verdict
    is_named_twice = verdict.guess_sure and result.guess_sure and verdict.view == result.view
    if is_named_twice and verdict.guess_coat_id != result.guess_coat_id:
        return None
    if manifest.follows is not None:
        return before if overlaps.max() >= _SAME_PLACE_IOU else None
    is_unchanged = distances_between([first.look], [before.look]).item() <= _UNCHANGED_LOOK
    return before if overlaps.max() >= _UNMOVED_IOU and is_unchanged else None
