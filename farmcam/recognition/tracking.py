"""Follows each cow from frame to frame within one capture.

Frames can be 1.3 s apart and the camera can move, so boxes need not overlap. A link's cost adds how far the
box moved and changed, in units of its own size, to how much the look changed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from farmcam.recognition.glimpses import Glimpse, look_distances
from farmcam.recognition.quality import EDGE_MARGIN, Flaw

Floats = NDArray[np.float32]

_RESIZE_WEIGHT = 0.5
_LOOK_WEIGHT = 0.5
# What a look counts for when the edge cuts the two views differently, so that they cannot be compared.
_UNKNOWN_LOOK = 0.5
_MISSED_COST = 0.2
_OTHER_CLASS_COST = 0.3
# A cow standing beside another is about 1.2 widths from her, and one walking covers half her length a second.
_GATE_AT_ONCE, _GATE_A_SECOND, _WIDEST_GATE = 0.8, 0.5, 1.45
_RAIL_GATE = 1.0
_TRUSTED_SPEED_S = 3.0
# Past these, a link is kept but marked, so that naming checks that both sides are the same cow.
_JUMP_LOOK, _JUMP_MISSED_FRAMES = 0.75, 3
# A cow who has stood still is also marked at a smaller change, if it is this many times her usual one.
_SUDDEN_LOOK, _SUDDEN_TIMES = 0.45, 4


@dataclass(eq=False)
class Track:
    glimpses: list[Glimpse]
    doubts: list[float] = field(default_factory=lambda: [0.0])
    """The cost of the link that led to each glimpse."""
    jumps: list[int] = field(default_factory=list)
    """The glimpses at which the track may have slid onto another cow."""
    velocity: Floats = field(default_factory=lambda: np.zeros(2, np.float32))
    """Her own, in shares of the picture a second."""
    missed: int = 0
    restlessness: float = _UNKNOWN_LOOK
    """How much her look has lately changed from frame to frame."""

    @property
    def last(self) -> Glimpse:
        return self.glimpses[-1]


class Tracker:
    """Give it each frame's glimpses in order, empty frames too, and read `tracks`.

    A cow who is not detected is waited for during `memory_s`. `rail_drift` is how far the picture moves, in
    shares of its width and height, for each metre that the camera travels.
    """

    def __init__(self, memory_s: float, rail_drift: Floats | None = None) -> None:
        self.tracks: list[Track] = []
        self._open: list[Track] = []
        self._memory_s = memory_s
        self._rail_drift = rail_drift

    def add(self, glimpses: Sequence[Glimpse]) -> None:
        new = list(glimpses)
        if new:
            self._open = [track for track in self._open if self._is_awaited(track, new[0].at_s)]
        linked: dict[Track, Glimpse] = {}
        if new and self._open:
            costs, looks = self._costs(new)
            for flat in np.argsort(costs, axis=None)[: np.isfinite(costs).sum()].tolist():
                row, column = divmod(flat, len(new))
                track, glimpse = self._open[row], new[column]
                if track not in linked and glimpse not in linked.values():
                    linked[track] = glimpse
                    self._extend(track, glimpse, float(costs[row, column]), float(looks[row, column]))
        for track in self._open:
            track.missed = 0 if track in linked else track.missed + 1
        started = [Track([glimpse]) for glimpse in new if glimpse not in linked.values()]
        self._open += started
        self.tracks += started

    def _is_awaited(self, track: Track, now_s: float) -> bool:
        if track.missed == 0:
            return True
        return now_s - track.last.at_s <= self._memory_s and not (track.missed > 1 and _walked_out(track))

    def _camera_drift(self, before: Glimpse, after: Glimpse) -> Floats:
        if self._rail_drift is None or before.rail_position_m is None or after.rail_position_m is None:
            return np.zeros(2, np.float32)
        return self._rail_drift * (after.rail_position_m - before.rail_position_m)

    def _costs(self, new: list[Glimpse]) -> tuple[Floats, Floats]:
        """As (open tracks, glimpses): each link's cost, infinite past the gate, and its change of look."""
        tracks = self._open
        last = [track.last for track in tracks]
        elapsed_s = np.array([new[0].at_s - glimpse.at_s for glimpse in last], np.float32)
        camera = np.array([self._camera_drift(glimpse, new[0]) for glimpse in last])
        # She stood still, kept her pace, or, being new, moves as the others do.
        known = [track.velocity for track in tracks if len(track.glimpses) > 1 and not track.missed]
        crowd = np.mean(known, axis=0) if known else np.zeros(2)
        paces = np.array([track.velocity if len(track.glimpses) > 1 else crowd for track in tracks])
        drifts = np.stack([camera, camera + paces * elapsed_s.clip(max=_TRUSTED_SPEED_S)[:, None]])
        before, after = (np.array([glimpse.box for glimpse in group]) for group in (last, new))
        costs = _box_costs(before, after, drifts).min(axis=0)

        was_cut, now_cut = (
            np.array([glimpse.flaw is Flaw.CUT for glimpse in group]) for group in (last, new)
        )
        looks = look_distances(last, new)
        looks = np.where(was_cut[:, None] | now_cut, looks.clip(max=_UNKNOWN_LOOK), looks)
        classes = np.array([glimpse.class_id for glimpse in last])[:, None]
        costs += _LOOK_WEIGHT * looks + _OTHER_CLASS_COST * (classes != [glimpse.class_id for glimpse in new])
        costs += _MISSED_COST * np.array([track.missed > 0 for track in tracks])[:, None]

        widest = _WIDEST_GATE if self._rail_drift is None else _RAIL_GATE
        gates = (_GATE_AT_ONCE + _GATE_A_SECOND * elapsed_s).clip(max=widest)
        return np.where(costs <= gates[:, None], costs, np.inf), looks

    def _extend(self, track: Track, glimpse: Glimpse, cost: float, look: float) -> None:
        last = track.last
        is_cut = Flaw.CUT in (last.flaw, glimpse.flaw)
        if (elapsed_s := glimpse.at_s - last.at_s) > 0:
            velocity = (displacement(last, glimpse) - self._camera_drift(last, glimpse)) / elapsed_s
            earlier = velocity if len(track.glimpses) == 1 else track.velocity
            track.velocity = ((velocity + earlier) / 2).astype(np.float32)
        is_sudden = not is_cut and look > max(_SUDDEN_LOOK, _SUDDEN_TIMES * track.restlessness)
        if look > _JUMP_LOOK or is_sudden or track.missed >= _JUMP_MISSED_FRAMES:
            track.jumps.append(len(track.glimpses))
        track.restlessness = (track.restlessness + look) / 2
        track.glimpses.append(glimpse)
        track.doubts.append(cost)


def displacement(before: Glimpse, after: Glimpse) -> Floats:
    """How far she moved in the picture, going only by the sides of her box that the edge does not cut."""
    first, second = before.box, after.box
    free = (np.minimum(np.minimum(first, second), 1 - np.maximum(first, second)) > EDGE_MARGIN).reshape(2, 2)
    moved = ((second - first).reshape(2, 2) * free).sum(axis=0) / free.sum(axis=0).clip(min=1)
    return np.asarray(moved, np.float32)


def _box_costs(before: Floats, after: Floats, drifts: Floats) -> Floats:
    """As (guesses, before, after). Boxes are compared only in the part of the scene that both frames show."""
    drifts = np.concatenate([drifts, drifts], axis=-1)[:, :, None]
    moved = before[:, None] + drifts
    low, high = drifts.clip(min=0), 1 + drifts.clip(max=0)
    expected, seen = moved.clip(low, high), after.clip(low, high)
    expected_shows, seen_shows = ((box[..., 2:] > box[..., :2]).all(axis=-1) for box in (expected, seen))
    sides = np.where(np.expand_dims(seen_shows, -1), expected - seen, moved - after)
    size = np.maximum((before[:, 2:] - before[:, :2])[:, None], after[:, 2:] - after[:, :2]).clip(min=1e-3)
    shift = np.linalg.norm((sides[..., :2] + sides[..., 2:]) / 2 / size, axis=-1)
    resize = (np.abs(sides[..., 2:] - sides[..., :2]) / size).sum(axis=-1)
    return np.where(expected_shows, shift + _RESIZE_WEIGHT * resize, np.inf).astype(np.float32)


def _walked_out(track: Track) -> bool:
    """Whoever stands at that edge next is the cow behind her."""
    box = track.last.box
    earlier = track.glimpses[max(0, len(track.glimpses) - 4)]
    moved = displacement(earlier, track.last) / (box[2:] - box[:2]).clip(min=1e-3)
    return bool((((box[:2] < 0.03) & (moved < -0.3)) | ((box[2:] > 0.97) & (moved > 0.3))).any())


def follow(
    frames: Sequence[Sequence[Glimpse]], memory_s: float, rail_drift: Floats | None = None
) -> list[Track]:
    """The tracks through all of a capture's frames."""
    tracker = Tracker(memory_s, rail_drift)
    for glimpses in frames:
        tracker.add(glimpses)
    return tracker.tracks
