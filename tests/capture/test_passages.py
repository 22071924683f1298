from itertools import accumulate

from hypothesis import given
from hypothesis import strategies as st

from farmcam.capture.every_nth import EveryNth
from farmcam.capture.passages import Passages
from farmcam.hardware.frames import Frame


@given(st.lists(st.tuples(st.integers(1, 40), st.integers(1, 40)), min_size=1, max_size=20))
def test_only_a_gap_of_the_debounce_time_ends_a_passage(spells):
    passages = Passages(debounce_s=20)
    edges = [0, *accumulate(length for spell in spells for length in spell)]
    ended = sum(passages.see(number % 2 == 0, at) for number, at in enumerate(edges[:-1]))
    ended += passages.see(False, edges[-1] + 100)
    assert ended == 1 + sum(gap >= 20 for _, gap in spells[:-1])
    assert not passages.is_open


def test_a_missed_frame_does_not_shift_the_ones_after_it():
    every = EveryNth(10)
    numbers = [3, 12, 13, 14, 25, 33, 70, 72, 73]
    assert [number for number in numbers if every.picks(Frame(b"", number, 0))] == [3, 13, 25, 33, 70, 73]
