from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from farmcam.sim.barn.chance import dice
from farmcam.sim.barn.lane import BEAMS_M, Drover, Intruder, Traffic, milking
from farmcam.sim.herd import make_herd

COWS = make_herd(1, 12)
AWKWARD = Traffic(0.3, 0.3, 0.2, 0.3, 0.3, 0.3, mean_gap_s=0.2)


def breaks(lane):
    """How many times either beam is broken after both were clear."""
    count, was, at_s = 0, False, 0.0
    while (at_s := lane.next_change_s(at_s)) is not None:
        count, was = count + (any(lane.broken(at_s)) and not was), any(lane.broken(at_s))
    return count


@settings(max_examples=10)
@given(st.integers(0, 999_999))
def test_nobody_overlaps_and_the_beams_follow_the_bodies(seed):
    lane = milking(seed, COWS, traffic=AWKWARD)
    for at_s in np.arange(0, lane.ends_s, 0.37):
        bodies = [(walk.x_at(at_s), walk.length_m / 2) for walk in lane.in_sight(at_s)]
        assert all(abs(a - b) >= half + other for (a, half), (b, other) in combinations(bodies, 2))
        assert lane.broken(at_s) == tuple(any(abs(x - beam) < half for x, half in bodies) for beam in BEAMS_M)


def test_each_cow_passes_once_towards_the_parlour_in_order_and_some_go_back():
    passages = milking(3, COWS, traffic=AWKWARD).passages
    assert tuple(passage.cow for passage in passages if passage.direction > 0) == COWS
    assert any(passage.direction < 0 for passage in passages)


@pytest.mark.parametrize(
    ("file", "stop_s", "cows"),
    [(COWS[:1], 30, 1), (COWS[:2], 0, 2), (COWS[:4], 300, 4), ([Intruder.PERSON], 0, 0)],
)
def test_a_file_keeps_the_beams_broken_throughout(file, stop_s, cows):
    lane = Drover(dice(0)).send(*file, stop_s=stop_s).lane()
    assert len(lane.passages) == cows
    assert all(passage.ended_s - passage.started_s > stop_s for passage in lane.passages)
    assert breaks(lane) == (1 if cows else 2)  # A person is narrower than the gap between the beams.
