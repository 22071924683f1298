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
_LEAST_OWN_SHARE = 0.5
_ENOUGH_GLIMPSES = 5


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
    # A cow who hardly moves was standing there when the capture began or ended, or for most of it.
    is_standing = (
        2 * len(glimpses) >= frame_count or glimpses[0].frame == 0 or glimpses[-1].frame >= frame_count - 1
    )
    if not is_standing and np.ptp([glimpse.centre[0] for glimpse in glimpses]) < _LEAST_TRAVEL:
        return False
    if view == "back":
        return True
    sizes = np.array([glimpse.xyxy[2:] - glimpse.xyxy[:2] for glimpse in glimpses])
    # A person is upright, though one box may take in a shadow too. So the widest never decides.
    if np.percentile(sizes[:, 0] / sizes[:, 1].clip(min=1), 80, method="lower") < 0.9:
        return False
    if 2 * sum(glimpse.distance_m is not None for glimpse in glimpses) >= len(glimpses):
        return True
    width = sizes[:, 0].max() / glimpses[0].picture_wh[0]
    return bool(
        width >= _LANE_COW or (width >= _FURTHEST_LANE_COW and abs(travel(glimpses)) >= 2 * _LEAST_TRAVEL)
    )


def in_single_file(tracks: Sequence[Track]) -> list[Track]:
    """Only one cow can be at the beams. A track that is there mostly with a stronger one is its echo."""
    at_beams = {track: {one.frame for one in track.glimpses if is_at_the_beams(one)} for track in tracks}
    taken: set[int] = set()
    kept = set()
    for track in sorted(tracks, key=lambda track: -sum(glimpse.merit for glimpse in track.glimpses)):
        if len(at_beams[track] - taken) >= _LEAST_OWN_SHARE * len(at_beams[track]):
            kept.add(track)
            taken |= at_beams[track]
    return [track for track in tracks if track in kept]


def real_cows(
    tracks: Sequence[Track], frames: Sequence[Sequence[Glimpse]], *, is_film: bool = True
) -> list[Track]:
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
        if len(glimpses) >= min(len(frames), _ENOUGH_GLIMPSES, max(2, len(frames) // 5)):
            return True
        # A cow seen so briefly was hurrying through. What comes and goes on one spot is a trough or a shadow.
        is_clear = any(one.flaw is None for one in glimpses)
        if not is_film:
            return is_clear
        if len(glimpses) > 1:
            return (
                is_clear
                and float(np.ptp([one.centre for one in glimpses], axis=0).max()) >= _LEAST_TRAVEL / 2
            )
        return is_clear and glimpses[0].score >= usual_score

    return [track for track in tracks if is_real(track)]
