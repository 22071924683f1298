"""Which unknown sightings start an unnamed cow, and which unnamed cows are somebody already known.

Pure decisions: `keeper` and `upkeep` act on them. Every bar for likeness is the gallery's own.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
from numpy.typing import NDArray

from farmcam.recognition.embedder import CoatPrint
from farmcam.recognition.gallery import SURE_MARGIN, Gallery, Match

Vectors = NDArray[np.float32]

# A cow walks the lane once each way at a milking, so two passages this close are two cows.
ONE_MILKING = timedelta(minutes=45)
# Less than a cow's width: two tracks nearer than this on the rail may be one cow.
SIDE_BY_SIDE_M = 0.5
STALE_AFTER = timedelta(days=2)
_CANDIDATES = 4


@dataclass(frozen=True)
class Appearance:
    """Where and when a sighting was. `kind` is its capture's."""

    sighting_id: int
    coat_id: int | None
    capture_id: str
    station: str
    kind: str
    view: str
    started_at: datetime
    ended_at: datetime
    rail_position_m: float | None = None


@dataclass(frozen=True)
class Resemblance:
    """`is_same`: beyond doubt one animal. Otherwise it is for a person to say."""

    coat_id: int
    score: float
    is_same: bool


def high_bar(gallery: Gallery) -> float:
    """The score that is beyond doubt: a merge or a learnt photo asks more than one sighting's name does.

    Two coats this alike would tie for every sighting; and in the lane, it is one cow come round again.
    """
    return gallery.bar + SURE_MARGIN


def seen_together(one: Appearance, other: Appearance) -> bool:
    """Whether two sightings cannot be of one cow."""
    if one.sighting_id == other.sighting_id or (one.station, one.view) != (other.station, other.view):
        return False
    if one.kind == other.kind == "lane":
        return abs(one.started_at - other.started_at) < ONE_MILKING
    if one.capture_id != other.capture_id:
        return False
    if one.rail_position_m is not None and other.rail_position_m is not None:
        return abs(one.rail_position_m - other.rail_position_m) >= SIDE_BY_SIDE_M
    return one.started_at <= other.ended_at and other.started_at <= one.ended_at


def company(appearance: Appearance, around: Iterable[Appearance]) -> set[int]:
    """The coats that she was seen together with."""
    return {other.coat_id for other in around if other.coat_id and seen_together(appearance, other)}


def match(gallery: Gallery, vectors: Vectors, view: str, exclude: Collection[int] = ()) -> Match:
    """Match one stored vector, or several as one sighting."""
    return gallery.match([CoatPrint(vector, view) for vector in np.atleast_2d(vectors)], exclude)


def is_fleeting(appearance: Appearance, direction: str | None, frames: int, usual_frames: float) -> bool:
    """A track far shorter than the others, or one that did not walk the lane, is often part of a cow."""
    stood_by = appearance.kind == "lane" and appearance.view != "back" and direction is None
    return stood_by or (appearance.kind == "rail" and 2 * frames < usual_frames)


def is_newcomer(
    vector: Vectors, view: str, galleries: Sequence[Gallery], gone: Collection[int], beside: Collection[int]
) -> bool:
    """Whether an unknown sighting is of a cow who has no coat yet.

    She may resemble a coat in `beside`, since she was seen with it. If she is its twin,
    a coat of her own would only leave both unknown. Coats in `gone` are of cows who have left.
    """
    for gallery in galleries:
        best = match(gallery, vector, view, gone)
        if best.plain or best.score >= high_bar(gallery):
            return False
        if not best.stranger and not match(gallery, vector, view, {*gone, *beside}).stranger:
            return False
    return True


def intruder(claims: Sequence[tuple[Appearance, float]], gallery: Gallery) -> Appearance | None:
    """Of sightings given to one coat, each with its score, the weakest if it must be another cow's."""
    weakest, score = min(claims, key=lambda claim: claim[1])
    is_elsewhere = any(seen_together(weakest, one) for one, _ in claims)
    return weakest if is_elsewhere and score < high_bar(gallery) else None


def resemblance(
    vectors: Vectors, view: str, gallery: Gallery, exclude: Collection[int], differs: Callable[[int], bool]
) -> Resemblance | None:
    """The coat that an unnamed cow's photos are most like, passing over those known to be another cow's."""
    ruled_out, rival_score = set(exclude), -np.inf
    for _ in range(_CANDIDATES):
        best = match(gallery, vectors, view, ruled_out)
        if best.coat_id is None or best.stranger:
            break
        if not differs(best.coat_id):
            # If she looks even more like a cow that she is not, looks alone cannot settle it.
            is_same = best.sure and best.score >= high_bar(gallery) > rival_score
            return Resemblance(best.coat_id, best.score, is_same)
        ruled_out.add(best.coat_id)
        rival_score = max(rival_score, best.score)
    return None


def is_stale_one_off(first_seen: datetime, last_seen: datetime, camera_last_saw: datetime) -> bool:
    """Seen at one feed or milking and never since, though others were: a visitor, or one poor photo."""
    return last_seen - first_seen < timedelta(hours=2) and camera_last_saw - last_seen > STALE_AFTER
