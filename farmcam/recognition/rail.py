"""Rail coordinates: how the picture moves as the camera travels, and where along the rail a cow stands."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from farmcam.recognition.glimpses import Glimpse, look_distances
from farmcam.recognition.quality import Flaw
from farmcam.recognition.tracking import Floats

_LEAST_STEP_M = 0.02
# Votes within this many widths of a cow agree.
_AGREEMENT = 0.3
_MOST_VOTES = 400
_LEAST_SUPPORT = 0.3
# Within this share of the picture from its middle, the camera is over her.
_OVERHEAD = 0.17
_LEAST_SEEN_SHARE = 0.3


def rail_drift(frames: Sequence[Sequence[Glimpse]], view_width_m: float | None = None) -> Floats | None:
    """Shares of the picture's width and height that backs move for each metre of rail; None if unknown.

    The floor is twice as far from the camera as the backs and moves half as fast, so it is the cows that
    vote: every pair in successive frames does, by how alike they look. Shoulder to shoulder, pairs of
    neighbours agree on a wrong answer too, but they look less alike. `view_width_m` fixes the size of the
    answer, and leaves the votes to choose its direction.
    """
    ballots = [ballot for before, after in pairwise(frames) if (ballot := _votes(before, after)) is not None]
    if not ballots:
        return None
    votes = np.concatenate(ballots)
    votes = votes[np.argsort(-votes[:, 3])[:_MOST_VOTES]]
    drifts, tolerance, weights = votes[:, :2], votes[:, 2], votes[:, 3]
    agreement = np.exp(-((np.linalg.norm(drifts[:, None] - drifts, axis=-1) / tolerance) ** 2)) * weights
    winner = agreement[agreement.sum(axis=1).argmax()]
    if winner.sum() < _LEAST_SUPPORT:
        return None
    drift = winner @ drifts / winner.sum()
    if view_width_m is not None and (widths := float(np.linalg.norm(drift))) > 0:
        drift /= widths * view_width_m
    width, height = next(glimpses[0].picture_wh for glimpses in frames if glimpses)
    return np.asarray(drift * (1, width / height), np.float32)


def _votes(before: Sequence[Glimpse], after: Sequence[Glimpse]) -> Floats | None:
    """Rows of: drift in x and y and its tolerance, in picture widths a metre, and a weight."""
    first, second = (
        [glimpse for glimpse in group if glimpse.flaw is not Flaw.CUT] for group in (before, after)
    )
    if not first or not second or first[0].rail_position_m is None or second[0].rail_position_m is None:
        return None
    step_m = second[0].rail_position_m - first[0].rail_position_m
    if abs(step_m) < _LEAST_STEP_M:
        return None
    a, b = (
        np.array([glimpse.xyxy / glimpse.picture_wh[0] for glimpse in group]) for group in (first, second)
    )
    moved = b - a[:, None]
    drifts = (moved[..., :2] + moved[..., 2:]) / 2 / step_m
    tolerance = _AGREEMENT * (a[:, 2:] - a[:, :2]).min(axis=1, keepdims=True).clip(min=0.01) / abs(step_m)
    # Among cows who look the same, the nearest is the likeliest.
    nearness = 1 / (1 + 0.1 * np.linalg.norm(drifts, axis=-1) / tolerance)
    weights = np.exp(-3 * look_distances(first, second)) * nearness
    columns = [drifts[..., 0], drifts[..., 1], np.broadcast_to(tolerance, weights.shape), weights]
    return np.stack(columns, axis=-1).reshape(-1, 4).astype(np.float32)


def is_under_the_rail(glimpses: Sequence[Glimpse], drift: Floats | None, camera_m: Sequence[float]) -> bool:
    """Whether she was there when the camera came nearest to her, `camera_m` being all its positions.

    At the picture's edge a cow shows her flank and legs, which can pass for another cow beside her.
    """
    if drift is None or (her_m := position_on_rail(glimpses, drift)) is None:
        return True
    per_m = float(np.linalg.norm(drift))
    offsets = np.abs(np.array(camera_m) - her_m) * per_m
    seen = [abs(one.rail_position_m - her_m) * per_m for one in glimpses if one.rail_position_m is not None]
    is_there = min(seen) <= offsets.min() + _OVERHEAD
    return bool(is_there and len(seen) >= _LEAST_SEEN_SHARE * (offsets < 0.45).sum())


def position_on_rail(glimpses: Sequence[Glimpse], drift: Floats | None) -> float | None:
    """Where the camera is when she is in the middle of its picture."""
    if drift is None or np.linalg.norm(drift) < 1e-3:
        return min(glimpses, key=lambda glimpse: float(np.linalg.norm(glimpse.centre - 0.5))).rail_position_m
    width, height = glimpses[0].picture_wh
    square = np.array([1, height / width])
    along = drift * square
    places = [
        (float((glimpse.centre - 0.5) * square @ along / (along @ along)), glimpse.rail_position_m)
        for glimpse in glimpses
        if glimpse.rail_position_m is not None
    ]
    nearest = sorted(places, key=lambda place: abs(place[0]))[:3]
    return float(np.median([camera_m - past_m for past_m, camera_m in nearest])) if nearest else None
