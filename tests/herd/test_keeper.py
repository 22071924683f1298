from datetime import timedelta

import pytest

from farmcam.herd import learning
from farmcam.herd.lookalikes import find_lookalikes
from farmcam.herd.upkeep import tidy
from farmcam.home import Home
from farmcam.store import corrections
from farmcam.store.corrections import Author
from farmcam.store.database import open_database
from farmcam.store.schema import coat_pairs, gallery_photos
from farmcam.store.views import cow_sightings
from tests.herd.vector_farm import MODEL, START, VectorFarm, blend, coat, faintly_like, passing_for

A, B, C = coat(1), coat(2), coat(3)
DOUBTFUL = faintly_like(A, B)


@pytest.fixture
def farm(tmp_path):
    with open_database(Home(tmp_path)) as database:
        yield VectorFarm(database)


def test_strangers_become_unnamed_cows_and_are_then_logged_like_any_other(farm):
    for hours in (0, 8):
        farm.see(hours, farm.glimpse(A), farm.glimpse(B), kind="rail")
    first, second = farm.cow_ids
    assert farm.whose == [first, second, first, second]
    assert farm.column(cow_sightings.c.tag) == [None] * 4


@pytest.mark.parametrize("flaw", [{"plain": True}, {"usable": False}, {"jpeg": None}, {"direction": None}])
def test_a_plain_coat_or_a_poor_view_starts_no_cow(farm, flaw):
    farm.see(0, A, **flaw)
    assert farm.whose == [None] and farm.cow_ids == []


def test_one_cow_split_into_two_tracks_starts_one_cow(farm):
    farm.see(0, farm.glimpse(A), farm.glimpse(A), kind="rail")
    assert len(farm.cow_ids) == 1


def test_a_doubtful_sighting_stays_unknown_with_its_guess(farm):
    cow_id = farm.enrol("0412", A)
    farm.see(0, DOUBTFUL)
    assert farm.whose == [None] and farm.column(cow_sightings.c.guess_cow_id) == [cow_id]


@pytest.mark.parametrize("order", [(A, DOUBTFUL), (DOUBTFUL, A)])
def test_she_is_a_new_cow_once_the_cow_she_resembles_comes_to_the_same_milking(farm, order):
    farm.enrol("0412", A)
    farm.see(0, order[0])
    farm.see(0.1, order[1])
    assert sorted(farm.whose) == farm.cow_ids and len(farm.cow_ids) == 2
    assert tidy(farm.database, MODEL).suggestions == 0


def test_a_second_cow_who_passes_for_an_unnamed_one_at_the_same_milking_gets_her_own(farm):
    for hours, vector in ((0, A), (0.1, passing_for(A, B)), (0.2, farm.glimpse(A))):
        farm.see(hours, vector)
    first, second = farm.cow_ids
    assert farm.whose == [first, second, first]


def test_an_intruder_who_came_first_is_turned_out(farm):
    for hours, vector in ((0, A), (8, passing_for(A, B)), (8.1, farm.glimpse(A))):
        farm.see(hours, vector)
    first, second = farm.cow_ids
    assert farm.whose == [first, second, first]
    assert farm.column(gallery_photos.c.coat_id, gallery_photos.c.sighting_id == 2) == [2]


def test_an_unnamed_cow_joins_the_cow_who_is_enrolled_later(farm):
    farm.see(0, farm.glimpse(A))
    cow_id = farm.enrol("0412", A)
    assert tidy(farm.database, MODEL).merged == 1
    assert farm.whose == farm.cow_ids == [cow_id]
    assert farm.column(gallery_photos.c.source) == ["enrolled"]


def test_a_doubtful_match_is_suggested_until_a_person_says_no(farm):
    farm.see(0, DOUBTFUL)
    farm.enrol("0412", A)
    for _ in range(2):
        assert tidy(farm.database, MODEL).merged == 0
        assert farm.column(coat_pairs.c.kind) == ["suggestion"]
    with farm.database.write() as connection:
        corrections.keep_apart(connection, *farm.cow_ids, Author())
    tidy(farm.database, MODEL)
    assert farm.column(coat_pairs.c.kind) == ["different"]


def test_twins_who_were_seen_together_are_listed_and_never_merged(farm):
    [unnamed] = farm.see(0, farm.glimpse(A))
    [other] = farm.see(0.1, C, usable=False)
    farm.enrol("0412", A)
    with farm.database.write() as connection:
        corrections.name_sighting(farm.database, connection, other, "0412", Author())
    done = tidy(farm.database, MODEL)
    assert (done.merged, done.suggestions, done.lookalikes) == (0, 0, 1)
    assert farm.column(cow_sightings.c.tag, cow_sightings.c.id == unnamed) == [None]
    assert [
        (row["reason"], {row["tag"], row["other_tag"]}) for row in find_lookalikes(farm.database, MODEL)
    ] == [("alike", {None, "0412"})]


def test_a_one_off_is_retired_only_after_her_station_has_seen_others_for_days(farm):
    farm.see(0, A)
    farm.see(0.1, B)
    farm.see(8, farm.glimpse(B))
    farm.see(100, C, kind="rail")
    assert tidy(farm.database, MODEL).retired == 0
    farm.see(100, C)
    assert tidy(farm.database, MODEL).retired == 1
    assert farm.whose[0] is None and None not in farm.whose[1:]


def test_a_one_off_that_a_person_has_touched_is_kept(farm):
    [seen] = farm.see(0, A)
    with farm.database.write() as connection:
        corrections.confirm(farm.database, connection, seen, Author())
    farm.see(100, B)
    assert tidy(farm.database, MODEL).retired == 0


def test_a_sighting_left_in_doubt_joins_an_unnamed_cow_when_her_photos_make_it_sure(farm):
    farm.see(0, A)
    farm.see(8, DOUBTFUL)
    for hours in (16, 24):
        farm.see(hours, farm.glimpse(blend(A, DOUBTFUL, 0.65)))
    assert farm.whose[1] is None
    assert tidy(farm.database, MODEL).regrouped == 1
    assert farm.whose == farm.cow_ids * 4


def test_a_cow_who_has_left_takes_nobody_in(farm):
    cow_id = farm.enrol("0412", A)
    with farm.database.write() as connection:
        corrections.set_departure(connection, cow_id, START.date() - timedelta(days=1), "sold", Author())
    farm.see(0, farm.glimpse(A))
    assert tidy(farm.database, MODEL).merged == 0
    assert farm.column(cow_sightings.c.tag) == [None]


def test_the_gallery_learns_a_photo_a_day_and_stays_bounded(farm):
    farm.enrol("0412", A)
    counts = []
    for half_day in range(2 * learning.MOST_LEARNT + 6):
        farm.see(12 * half_day, farm.glimpse(A))
        counts.append(len(farm.column(gallery_photos.c.id)))
    assert counts[:4] == [2, 2, 3, 3]
    assert farm.column(gallery_photos.c.source) == ["enrolled"] + ["learnt"] * learning.MOST_LEARNT


def test_the_gallery_cannot_be_walked_step_by_step_to_another_cow(farm):
    farm.enrol("0412", A)
    for day in range(20):
        farm.see(24 * day, blend(A, B, 1 - day / 20))
    assert farm.column(cow_sightings.c.tag)[:4] == ["0412"] * 4
    [seen] = farm.see(24 * 21, blend(B, A, 1))
    assert farm.column(cow_sightings.c.tag, cow_sightings.c.id == seen) == [None]


def test_nothing_is_learnt_from_a_cow_who_seems_to_be_in_two_places(farm):
    farm.enrol("0412", A, "back")
    farm.see(0, farm.glimpse(A), farm.glimpse(A), kind="rail")
    assert farm.column(gallery_photos.c.source) == ["enrolled"]


def test_tidying_marks_the_coats_that_the_model_in_use_finds_plain(farm):
    farm.enrol("1", coat(1))
    farm.enrol("2", 0.9 * coat(2))
    tidy(farm.database, MODEL)
    assert [(row["tag"], row["reason"]) for row in find_lookalikes(farm.database, MODEL)] == [("2", "plain")]
