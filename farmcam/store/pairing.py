"""Which sighting of a reprocessed capture is which of the recorded ones."""

from collections.abc import Mapping, Sequence
from typing import Any

# Neighbours at the feed fence stand about 0.7 m apart.
SAME_PLACE_M = 0.35
# Rows keep milliseconds, and a sighting of one frame has no length at all.
SLACK_S = 0.01

Row = Mapping[str, Any]


def pair_up(earlier: Sequence[Row], later: Sequence[Row]) -> dict[int, int]:
    """Index in `later` to index in `earlier`: one to one, the most alike first."""
    likeness = [(_likeness(a, b), new, old) for old, a in enumerate(earlier) for new, b in enumerate(later)]
    pairs: dict[int, int] = {}
    taken = set()
    for score, new, old in sorted(likeness, reverse=True):
        if score > 0 and new not in pairs and old not in taken:
            pairs[new] = old
            taken.add(old)
    return pairs


def _likeness(a: Row, b: Row) -> float:
    spans = [
        (row["started_at"].timestamp() - SLACK_S, row["ended_at"].timestamp() + SLACK_S) for row in (a, b)
    ]
    in_time = _overlap(*spans)
    if in_time == 0:
        return 0.0
    if a["rail_position_m"] is not None and b["rail_position_m"] is not None:
        return max(0.0, 1 - float(abs(a["rail_position_m"] - b["rail_position_m"])) / SAME_PLACE_M)
    if a["x1"] is None or b["x1"] is None:
        return in_time
    across = _overlap((a["x1"], a["x2"]), (b["x1"], b["x2"]))
    in_picture = across * _overlap((a["y1"], a["y2"]), (b["y1"], b["y2"]))
    # She may have moved between two different frames, but in one frame she is in one place.
    return 0.0 if in_picture == 0 and a["frame"] == b["frame"] else in_time + in_picture


def _overlap(a: tuple[float, float], b: tuple[float, float]) -> float:
    shared = min(a[1], b[1]) - max(a[0], b[0])
    return shared / (max(a[1], b[1]) - min(a[0], b[0])) if shared > 0 else 0.0
