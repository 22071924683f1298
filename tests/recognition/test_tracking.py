import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from farmcam.recognition.presence import real_cows
from farmcam.recognition.rail import rail_drift
from farmcam.recognition.tracking import follow
from tests.worker.painted import glimpsed, paint, rail_pass

SMALL = (70, 42)


def lengths(tracks):
    return [len(track.glimpses) for track in tracks]


@pytest.mark.parametrize("step_m", [0.23, 0.6, -0.6])
def test_the_rails_scale_is_found_even_when_a_neighbour_lands_nearer_than_she_does(step_m):
    pictures, positions_m = rail_pass(range(6), step_m)
    frames = glimpsed(pictures, "back", positions_m=positions_m)
    assert rail_drift(frames) == pytest.approx([-80 / 320, 0], abs=0.005)
    assert rail_drift(frames, view_width_m=5) == pytest.approx([-1 / 5, 0], abs=0.005)
    assert len(follow(frames, 30, rail_drift(frames))) == 6


def test_a_rail_with_no_cows_has_no_scale():
    assert rail_drift(glimpsed([paint()] * 3, "back", positions_m=[0, 0.2, 0.4])) is None


def test_a_cow_who_strides_her_own_length_between_frames_keeps_her_track():
    assert lengths(follow(glimpsed([paint((1, x, 100, SMALL)) for x in range(45, 300, 75)]), 60)) == [4]


def test_a_cow_is_waited_for_only_so_long():
    frames = glimpsed([paint((1, 100, 100, SMALL))] * 2 + [paint()] * 5 + [paint((1, 100, 100, SMALL))])
    assert (lengths(follow(frames, 60)), lengths(follow(frames, 5))) == ([3], [2, 1])


def test_a_flicker_on_one_spot_is_no_cow_but_one_hurrying_through_is():
    others = {
        3: (2, 250, 200, SMALL),
        9: (2, 250, 200, SMALL),
        15: (3, 50, 40, SMALL),
        16: (3, 110, 40, SMALL),
    }
    frames = glimpsed(
        [paint((1, 100, 130, SMALL), *filter(None, [others.get(index)])) for index in range(20)]
    )
    assert [track.glimpses[0].frame for track in real_cows(follow(frames, 60), frames)] == [0, 15]


@settings(max_examples=25)
@given(
    st.lists(
        st.lists(st.tuples(st.integers(0, 3), st.integers(0, 320), st.integers(0, 240)), max_size=4),
        max_size=6,
    )
)
def test_every_glimpse_is_on_one_track_and_no_track_is_twice_in_a_frame(scenes):
    frames = glimpsed([paint(*((*cow, SMALL) for cow in scene)) for scene in scenes])
    tracks = follow(frames, 60)
    assert sorted(id(one) for track in tracks for one in track.glimpses) == sorted(
        id(one) for frame in frames for one in frame
    )
    for track in tracks:
        indices = [glimpse.frame for glimpse in track.glimpses]
        assert indices == sorted(set(indices))
