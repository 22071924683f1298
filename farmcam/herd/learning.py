"""Which of its own sightings the gallery takes in, and which photos make room. Pure: see `keeper`.

A learnt photo is judged against the coat's anchors, never against last week's learnt photos, so one mistake
cannot lead to the next.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from farmcam.herd.grouping import Vectors
from farmcam.recognition.gallery import SURE_MARGIN
from farmcam.recognition.likeness import both_ways, likenesses, one_way_round
from farmcam.store.schema import PhotoSource

MOST_LEARNT = 8
# An unnamed cow begins with one photo, and gathers this many as quickly as she is seen.
FOUNDING_PHOTOS = 4
FOUNDING_GAP = timedelta(minutes=5)
LEARNING_GAP = timedelta(hours=20)
# Teaching asks for twice the lead over every other coat that naming does.
LEARN_MARGIN = 2 * SURE_MARGIN
# A calf outgrows her first photos. Once they are this old, learnt ones that nobody has disputed join them.
ANCHORS_AGE = timedelta(days=180)
PROBATION = timedelta(days=30)
# A photo this close in direction to one she has adds nothing.
SAME_LOOK = 0.98
# In choosing what to drop, a year's age counts as much as this much likeness to another photo.
_AGE_WEIGHT = 0.1


@dataclass(frozen=True)
class Reference:
    photo_id: int
    source: str
    taken_at: datetime
    vector: Vectors

    @property
    def is_learnt(self) -> bool:
        return self.source == PhotoSource.LEARNT


def source_due(photos: Sequence[Reference], at: datetime) -> PhotoSource | None:
    """What a photo taken at this time would be kept as; None if the coat has had one too lately."""
    guessed = [photo for photo in photos if photo.source in (PhotoSource.GROUP, PhotoSource.LEARNT)]
    is_founding = len(photos) < FOUNDING_PHOTOS and all(photo.source == PhotoSource.GROUP for photo in photos)
    gap = FOUNDING_GAP if is_founding else LEARNING_GAP
    if not photos or any(abs(at - photo.taken_at) < gap for photo in guessed):
        return None
    return PhotoSource.GROUP if is_founding else PhotoSource.LEARNT


def anchors(photos: Sequence[Reference], at: datetime) -> list[Reference]:
    firm = [photo for photo in photos if not photo.is_learnt]
    if any(at - photo.taken_at < ANCHORS_AGE for photo in firm):
        return firm
    return firm + [photo for photo in photos if photo.is_learnt and at - photo.taken_at > PROBATION]


def is_worth_learning(
    vector: Vectors, photos: Sequence[Reference], at: datetime, rival_score: float, least_score: float
) -> bool:
    """Whether it is beyond doubt hers, and shows something new. `rival_score` is the next coat's."""
    trusted = anchors(photos, at)
    if not trusted:
        return False
    hers = one_way_round(np.array([photo.vector for photo in trusted]))
    (score,) = likenesses(both_ways(vector[None]), [hers])
    is_new = (both_ways(_directions(photos)) @ vector).max() < SAME_LOOK * np.linalg.norm(vector)
    return bool(score >= least_score and score - rival_score >= LEARN_MARGIN and is_new)


def surplus(photos: Sequence[Reference], at: datetime) -> list[int]:
    """The ids of the system's own photos to drop: those most like another, older ones first.

    A coat's founding photos stay, and so does every photo that a person or an RFID log vouched for.
    """
    grouped = [photo.photo_id for photo in photos if photo.source == PhotoSource.GROUP]
    spare = {photo.photo_id for photo in photos if photo.is_learnt} | set(grouped[FOUNDING_PHOTOS:])
    kept, dropped = list(photos), []
    for _ in range(len(spare) - MOST_LEARNT):
        directions = _directions(kept)
        nearest = ((both_ways(directions) @ directions.T).max(0) - 2 * np.eye(len(kept))).max(1)
        years = np.array([(at - photo.taken_at) / timedelta(days=365) for photo in kept])
        needless = np.where(
            [photo.photo_id in spare for photo in kept], nearest + _AGE_WEIGHT * years, -np.inf
        )
        dropped.append(kept.pop(int(needless.argmax())).photo_id)
    return dropped


def _directions(photos: Sequence[Reference]) -> Vectors:
    vectors = np.array([photo.vector for photo in photos])
    directions: Vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-6)
    return directions
