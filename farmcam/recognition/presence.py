"""Which tracks are cows that the station is there to see, and which way they went."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from farmcam.recognition.detections import box_area, box_intersection
from farmcam.recognition.glimpses import Glimpse
from farmcam.recognition.quality import CameraView
from farmcam.recognition.tracking import Track, displacement

# Shares of the picture's width. At 2.8 m a cow in the lane takes up 0.6, and one in the pen behind 0.35.
_LANE_COW, _FURTHEST_LANE_COW = 0.45, 0.25
_LEAST_TRAVEL = 0.12
# A box that lies this much inside another, or holds this much of two others, is no animal of its own.
_NESTED = 0.75
_CONFIDENT_SHARE = 0.85


def travel(glimpses: Sequence[Glimpse]) -> float:
    """How far she went to the right, in widths of the picture."""
    return float(sum(displacement(before, after)[0] for before, after in pairwise(glimpses)))


def direction_of(travelled: float) -> str | None:
    return None if abs(travelled) < _LEAST_TRAVEL else "right" if travelled > 0 else "left"


def is_at_the_beams(glimpse: Glimpse) -> bool:
    """The camera faces the beams, so a cow who breaks them covers the middle of its picture."""
    x1, _, x2, _ = glimpse.box.tolist()
    return bool(x1 <= 0.5 <= x2)


def passes_the_lane(glimpses: Sequence[Glimpse], view: CameraView, frame_count: int) -> bool:
    """False for the next cow waiting at the edge, who gets her own capture, and for a person or a bird.

    Without depth, a cow in the pen behind is told by her size, and by staying where she is.
    """
    if len(glimpses) < min(2, frame_count) or not any(map(is_at_the_beams, glimpses)):
        return False
    if view == "back":
        return True
    sizes = np.array([glimpse.xyxy[2:] - glimpse.xyxy[:2] for glimpse in glimpses])
    if np.percentile(sizes[:, 0] / sizes[:, 1].clip(min=1), 80) < 0.9:
        return False
    if 2 * sum(glimpse.distance_m is not None for glimpse in glimpses) >= len(glimpses):
        return True
    width = sizes[:, 0].max() / glimpses[0].picture_wh[0]
    return bool(
        width >= _LANE_COW or (width >= _FURTHEST_LANE_COW and abs(travel(glimpses)) >= 2 * _LEAST_TRAVEL)
    )


def real_cows(tracks: Sequence[Track], frames: Sequence[Sequence[Glimpse]]) -> list[Track]:
    """Leave out a detector's slips: a flicker in one frame, a part of a cow, or one box around two."""
    length = {glimpse: len(track.glimpses) for track in tracks for glimpse in track.glimpses}
    company = {glimpse: glimpses for glimpses in frames for glimpse in glimpses}
    usual_score = float(np.median([glimpse.score for glimpse in length])) if length else 0.0

    def is_echo(glimpse: Glimpse) -> bool:
        rank = (length[glimpse], glimpse.score)
        stronger = [one.xyxy for one in company[glimpse] if (length[one], one.score) > rank]
        if not stronger:
            return False
        shared = box_intersection(glimpse.xyxy, stronger)[0]
        inside = shared.sum() >= _NESTED * box_area(glimpse.xyxy)[0]
        return bool(inside or (shared >= _NESTED * box_area(stronger)).any())

    def is_real(track: Track) -> bool:
        glimpses = track.glimpses
        sample = glimpses[:: len(glimpses) // 8 + 1]
        if (
            len(frames) > 1
            and sum(map(is_echo, sample)) > 0.7 * len(sample)
            and len(glimpses) < len(frames) / 2
        ):
            return False
        if len(glimpses) >= min(3, len(frames)):
            return True
        return any(one.flaw is None and one.score >= _CONFIDENT_SHARE * usual_score for one in glimpses)

    return [track for track in tracks if is_real(track)]
