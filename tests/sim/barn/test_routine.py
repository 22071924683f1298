from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from farmcam.sim.barn import rfid
from farmcam.sim.barn.feeding import feeding
from farmcam.sim.barn.habits import Planted, Routine, Upset, plant
from farmcam.sim.barn.lane import ORDERLY, milking
from farmcam.sim.barn.rows import Errors, ready_day
from farmcam.sim.herd import make_herd

COWS = make_herd(2, 60)
ROUTINE = Routine(2, COWS)


def rows(windows, kind):
    return [row for window in windows if window.kind == kind for one in window.captures for row in one.rows]


def test_the_milking_order_is_a_habit_but_not_a_rule():
    places = [[ROUTINE.milking_order(day, 0).index(cow) for cow in COWS] for day in (0, 1)]
    assert 0.6 < np.corrcoef(places)[0, 1] < 0.95


def test_no_place_is_shared_and_no_cow_is_in_two():
    meals = feeding(ROUTINE, 0, 0, 7200).meals
    assert {meal.cow for meal in meals} == set(COWS)
    for one, other in combinations(meals, 2):
        if one.place == other.place or one.cow == other.cow:
            assert one.ended_s <= other.started_s


def test_planted_upsets_show_in_the_rows_on_their_day_only():
    first = min(COWS, key=lambda cow: -ROUTINE.habits[cow.tag].eagerness)
    away, fasting, picky = [cow for cow in COWS if cow != first][:3]
    upsets = {away: Upset.MISSES_MILKING, fasting: Upset.OFF_FEED, picky: Upset.EATS_LESS}
    planted = [Planted(1, cow.tag, upset) for cow, upset in (upsets | {first: Upset.COMES_LAST}).items()]
    routine = Routine(2, COWS, planted)
    assert ready_day(routine, 0) == ready_day(ROUTINE, 0)
    usual, upset = (ready_day(routine, day, errors=Errors(0, 0, 0)) for day in (0, 1))
    fed, fed_now = (Counter(row.cow for row in rows(day, "rail")) for day in (usual, upset))
    assert fed[fasting] > 0 == fed_now[fasting]
    assert fed_now[picky] < 0.6 * fed[picky]
    assert sum(row.cow == away and row.direction == "right" for row in rows(upset, "lane")) == 2
    assert routine.milking_order(0, 0).index(first) < 10 < 45 < routine.milking_order(1, 0).index(first)


def test_planting_takes_each_kind_in_turn_and_a_new_cow_each_time():
    planted = plant(2, COWS, range(10))
    assert Counter(event.upset for event in planted) == dict.fromkeys(Upset, 5)
    assert len({event.tag for event in planted}) == 20


def test_rows_err_at_the_given_rates_and_never_name_a_plain_cow():
    seen = rows(ready_day(ROUTINE, 0, errors=Errors(unknown=0.2, wrong=0.05)), "rail")
    patterned = [row for row in seen if not row.cow.is_plain]
    assert not any(row.sure for row in seen if row.cow.is_plain)
    assert np.mean([not row.sure for row in patterned]) == pytest.approx(0.22, abs=0.06)
    assert 0 < sum(row.sure and row.guess != row.cow for row in patterned) < 0.05 * len(patterned)


def test_a_dirty_lens_spoils_only_its_own_window():
    windows = [window for window in ready_day(ROUTINE, 0, dirty={("lane", 1)}) if window.kind == "lane"]
    named = [sum(row.sure for row in rows([window], "lane")) for window in windows]
    assert named[1] < 12 and min(named[0], named[2]) > 40


def test_the_reader_is_late_misses_some_and_repeats_some():
    passages = milking(0, make_herd(2, 400), traffic=ORDERLY).passages
    log = rfid.reads(0, passages, rfid.Reader())
    first = {tag: at_s for at_s, tag in reversed(log)}
    late_s = [first[one.cow.tag] - one.ended_s for one in passages if one.cow.tag in first]
    assert 0.92 < len(first) / 400 < 0.98
    assert len(log) > 1.05 * len(first)
    assert np.median(late_s) == pytest.approx(93, abs=1)
