from farmcam.demo.scoring import Logged, Tally, mark_lane, mark_rail
from farmcam.sim.barn.chance import dice
from farmcam.sim.barn.feeding import Feeding, Meal
from farmcam.sim.barn.lane import Drover, Intruder
from farmcam.sim.herd import make_herd

A, B, C = make_herd(0, 3)
LANE = Drover(dice(0)).send(A, B).wait(10).send(Intruder.PERSON).wait(10).send(C).lane()
# A camera at 0.4 m/s is over the three places at 1, 3 and 5 s, and on the way back at 11, 9 and 7 s.
MEALS = Feeding([Meal(A, 0, -60, 60), Meal(B, 1, -60, 60), Meal(C, 2, -60, 9.5)], 3)


def in_lane(number, tag):
    return Logged(LANE.passages[number].started_s, LANE.passages[number].ended_s, tag)


def test_names_swapped_between_cows_nose_to_tail_are_both_wrong():
    marked = mark_lane(LANE, [in_lane(0, B.tag), in_lane(1, A.tag), in_lane(2, C.tag)])
    assert marked.tally([A, B, C]) == Tally(appearances=3, named_right=1, named_wrong=2, missed=0, doubled=0)


def test_a_double_earns_nothing_and_a_missed_cow_still_counts():
    marked = mark_lane(LANE, [in_lane(0, A.tag), in_lane(0, A.tag), in_lane(1, None)])
    assert marked.tally([A, B, C]) == Tally(appearances=3, named_right=1, named_wrong=0, missed=1, doubled=1)


def test_a_name_for_a_person_is_wrong():
    at_s = next(walk for walk in LANE.walks if walk.who is Intruder.PERSON).reaches(0)
    marked = mark_lane(LANE, [Logged(at_s, at_s, C.tag), Logged(at_s, at_s, None)])
    assert (marked.named_wrong, len(marked.phantoms), marked.tally([C]).named_right) == (1, 2, 0)


def test_on_the_rail_a_name_must_be_in_her_place_and_a_cow_on_her_way_out_is_not_due():
    out = [Logged(0, 2, A.tag, 0.5), Logged(2, 4, C.tag, 1.3)]
    back = [Logged(6, 8, C.tag, 2.0), Logged(8, 10, B.tag, 1.1), Logged(11, 12, A.tag, -1)]
    marked = mark_rail(MEALS, 0.4, 0, [out, back])
    assert marked.tally([A, B, C]) == Tally(appearances=5, named_right=2, named_wrong=1, missed=2, doubled=0)
    assert marked.named_wrong == 2
