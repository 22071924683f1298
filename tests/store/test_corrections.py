import random
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest
import sqlalchemy as sa

from farmcam.errors import FarmcamError
from farmcam.herd import register
from farmcam.herd.periods import Period
from farmcam.store import corrections as fix
from farmcam.store import schema
from farmcam.store.corrections import Author, CorrectionRefused, Source
from farmcam.store.cows import AmbiguousTag, add_cow, find_cows, get_cow
from farmcam.store.errors import NotFound
from farmcam.store.feed import GalleryFeed
from farmcam.store.gallery import absent_coats, add_sighting_photo, find_coat, pack, photos_of
from farmcam.store.results import assign_group, record_capture, revise_capture
from farmcam.store.schema import PhotoSource
from farmcam.store.views import cow_sightings, herd
from tests.store.farm import MODEL, MORNING, capture, enrol, row, see, sighting

ME = Author(name="test")
LOG = Author(Source.RFID, "parlour.csv")
DAY = timedelta(days=1)
NEEDS_FILES = (fix.name_cow, fix.name_sighting, fix.name_sightings, fix.confirm, fix.not_her, fix.split)


def do(database, correction, *arguments, by=ME):
    with database.write() as connection:
        return correction(*([database] if correction in NEEDS_FILES else []), connection, *arguments, by)


class Worker:
    """What a running worker would be matching against: how many photos each coat has."""

    def __init__(self, database):
        self.feed = GalleryFeed(database, MODEL, embed=None)
        self.vectors = {}
        self.gallery()

    def gallery(self):
        self.vectors |= {coat.coat_id: coat.vectors for coat in self.feed.poll()}
        return {coat_id: len(vectors) for coat_id, vectors in self.vectors.items() if len(vectors)}


def test_naming_an_unnamed_cow_names_her_history(database):
    cow, coat = enrol(database, None)
    seen = see(database, coat)
    assert row(database, seen).tag is None
    naming = do(database, fix.name_cow, cow, " 0412 ")
    assert (row(database, seen).cow_id, row(database, seen).tag) == (cow, "0412")
    do(database, fix.undo, naming.id)
    assert (row(database, seen).cow_id, row(database, seen).tag) == (cow, None)


def test_naming_hands_her_coat_to_the_tagged_cow_who_keeps_one_coat_a_view(database):
    tagged, tagged_coat = enrol(database, "0412")
    unnamed, unnamed_coat = enrol(database, None)
    seen, worker = see(database, unnamed_coat), Worker(database)
    naming = do(database, fix.name_cow, unnamed, "412")
    assert (row(database, seen).cow_id, row(database, seen).tag) == (tagged, "0412")
    assert worker.gallery() == {tagged_coat: 2}
    with database.read() as connection:
        assert get_cow(connection, unnamed).cow_id == tagged
    do(database, fix.undo, naming.id)
    assert row(database, seen).cow_id == unnamed
    assert worker.gallery() == {tagged_coat: 1, unnamed_coat: 1}


def test_a_shared_number_is_refused_with_both_cows_and_an_id_settles_it(database):
    first, _ = enrol(database, "7", born_on=date(2020, 1, 1))
    second, _ = enrol(database, "7", born_on=date(2024, 1, 1))
    unnamed, _ = enrol(database, None, "back")
    with pytest.raises(AmbiguousTag, match=r"born 2020-01-01.*born 2024-01-01") as refusal:
        do(database, fix.name_cow, unnamed, "7")
    assert [cow.cow_id for cow in refusal.value.candidates] == [first, second]
    assert do(database, fix.name_cow, unnamed, f"#{second}").cow_id == second


def test_a_sold_cows_number_goes_to_a_heifer(database):
    sold, sold_coat = enrol(database, "0412")
    old = see(database, sold_coat)
    do(database, fix.set_departure, sold, MORNING.date(), "sold")
    heifer, heifer_coat = enrol(database, None)
    new = see(database, heifer_coat, MORNING + 30 * DAY)
    do(database, fix.name_cow, heifer, "0412")
    assert [(row(database, one).cow_id, row(database, one).tag) for one in (old, new)] == [
        (sold, "0412"),
        (heifer, "0412"),
    ]


def test_renaming_a_tagged_cow_moves_her_pictures_and_leaves_her_in_the_herd(database):
    cow, coat = enrol(database, "11")
    seen = see(database, coat)
    do(database, fix.name_cow, cow, "12")
    assert row(database, seen).tag == "12"
    with database.read() as connection:
        assert get_cow(connection, cow).tag == "11"
        assert photos_of(connection, cow) == []


def test_merging_two_entries_keeps_the_survivors_tag_and_both_find_her(database):
    with database.write() as connection:
        listed = add_cow(connection, "import", "NL 6802")
    enrolled, coat = enrol(database, "Bella", born_on=date(2021, 5, 1))
    seen = see(database, coat)
    do(database, fix.merge, enrolled, listed)
    assert row(database, seen).tag == "NL 6802"
    with database.read() as connection:
        [cow] = find_cows(connection, "Bella")
    assert (cow.cow_id, cow.tag, cow.born_on) == (listed, "NL 6802", date(2021, 5, 1))


def test_relabelling_one_sighting_moves_nothing_else_and_keeps_the_guess(database):
    wrong, wrong_coat = enrol(database, "1")
    _, right_coat = enrol(database, "2")
    seen, other = see(database, wrong_coat), see(database, wrong_coat)
    with database.write() as connection:
        add_sighting_photo(database, connection, wrong_coat, seen, PhotoSource.LEARNT)
    worker = Worker(database)
    correction = do(database, fix.name_sighting, seen, "2")
    now = row(database, seen)
    assert (now.tag, now.decided_by, now.guess_cow_id, now.score) == ("2", "person", wrong, 0.9)
    assert row(database, other).tag == "1"
    assert worker.gallery() == {wrong_coat: 1, right_coat: 2}
    do(database, fix.undo, correction.id)
    assert (row(database, seen).tag, row(database, seen).decided_by) == ("1", "model")
    assert worker.gallery() == {wrong_coat: 2, right_coat: 1}


def test_confirming_a_doubtful_guess_names_it_and_teaches_unless_the_photo_is_poor(database):
    _, coat = enrol(database, "1")
    good, blurred = see(database, coat, guess_sure=False), see(database, coat, usable=False)
    worker = Worker(database)
    for seen in (good, blurred):
        do(database, fix.confirm, seen)
        assert (row(database, seen).tag, row(database, seen).decided_by) == ("1", "person")
    assert worker.gallery() == {coat: 2}


def test_not_her_gives_the_gallery_a_rival_and_undoing_returns_all_it_drew(database):
    cow, coat = enrol(database, "1")
    seen, worker = see(database, coat), Worker(database)
    denial = do(database, fix.not_her, seen)
    rival = row(database, seen).coat_id
    assert (row(database, seen).cow_id, row(database, seen).tag) == (denial.cow_id, None)
    assert worker.gallery() == {coat: 1, rival: 1}
    later = see(database, rival)
    do(database, fix.undo, denial.id)
    assert [row(database, one).cow_id for one in (seen, later)] == [cow, cow]
    assert worker.gallery() == {coat: 1}


def test_a_denied_guess_is_never_offered_or_grouped_again(database):
    _, coat = enrol(database, "1")
    seen = see(database, coat, guess_sure=False)
    do(database, fix.not_her, seen)
    with database.write() as connection:
        assert assign_group(connection, [seen], coat) == 0
    with pytest.raises(CorrectionRefused, match="no name and no guess"):
        do(database, fix.confirm, seen)
    assert row(database, seen).cow_id is None


def test_corrections_survive_reprocessing_whether_or_not_the_cow_is_found_again(database):
    _, first = enrol(database, "1")
    _, second = enrol(database, "2")
    seen = [sighting(first, rail_position_m=place) for place in (1.0, 2.0, 3.0, 4.0)]
    rail_pass = capture(*seen)
    record_capture(database, rail_pass)
    do(database, fix.confirm, 1)
    do(database, fix.confirm, 2)
    again = [sighting(second, rail_position_m=place) for place in (5.0, 3.1, 0.9)]
    revise_capture(database, replace(rail_pass, sightings=again, model="better"))
    with database.read() as connection:
        now = connection.execute(sa.select(cow_sightings.c.id, cow_sightings.c.tag).order_by("id")).all()
    assert now == [(1, "1"), (2, "1"), (3, "2"), (5, "2")]


def test_a_person_outranks_the_log(database):
    first, coat = enrol(database, "1")
    second, _ = enrol(database, "2")
    settled, open_one = see(database, coat), see(database, coat)
    do(database, fix.confirm, settled)
    do(database, fix.name_sightings, [settled, open_one], second, by=LOG)
    assert (row(database, settled).cow_id, row(database, settled).decided_by) == (first, "person")
    assert (row(database, open_one).cow_id, row(database, open_one).decided_by) == (second, "rfid")


def test_a_late_sale_reopens_later_guesses_and_mending_the_date_returns_them(database):
    cow, coat = enrol(database, "1")
    # 23:30 in Amsterdam is still her last day; an hour later is not.
    evening = MORNING.replace(hour=22, minute=30)
    last, after, later = (see(database, coat, evening + timedelta(hours=h)) for h in (0, 1, 49))
    with database.write() as connection:
        add_sighting_photo(database, connection, coat, later, PhotoSource.LEARNT)
    worker = Worker(database)
    do(database, fix.set_departure, cow, MORNING.date(), "sold")
    assert [row(database, one).tag for one in (last, after, later)] == ["1", None, None]
    assert (row(database, after).decided_by, row(database, after).guess_cow_id) == ("departure", cow)
    assert worker.gallery() == {coat: 1}
    with database.read() as connection:
        assert [absent_coats(connection, MORNING.date() + n * DAY) for n in (0, 1)] == [set(), {coat}]
    assert do(database, fix.set_departure, cow, MORNING.date(), "sold") is None
    do(database, fix.name_sighting, later, "2")
    do(database, fix.set_departure, cow, None, None)
    assert [row(database, one).tag for one in (last, after, later)] == ["1", "1", "2"]


def test_mending_a_departure_returns_the_sightings_that_were_grouped_as_hers(database):
    cow, coat = enrol(database, "1")
    grouped = see(database, None, MORNING + DAY)
    with database.write() as connection:
        assign_group(connection, [grouped], coat)
    do(database, fix.set_departure, cow, MORNING.date(), "sold")
    assert row(database, grouped).cow_id is None
    do(database, fix.set_departure, cow, None, None)
    assert (row(database, grouped).cow_id, row(database, grouped).decided_by) == (cow, "group")


def test_undoing_a_merge_after_the_pens_were_rewritten_leaves_other_cows_alone(sqlite):
    double, kept, bystander = (enrol(sqlite, tag)[0] for tag in "123")

    def move(cow_id, pen, day):
        with sqlite.write() as connection:
            register.move(connection, get_cow(connection, cow_id), pen, day)

    move(double, "A", MORNING.date())
    merging = do(sqlite, fix.merge, double, kept)
    with sqlite.write() as connection:
        stays = {bystander: [Period(MORNING.date(), None, "C")], kept: [Period(MORNING.date(), None, "B")]}
        register.write_periods(connection, schema.pen_stays, stays)
    do(sqlite, fix.undo, merging.id)
    with sqlite.read() as connection:
        assert [get_cow(connection, cow_id).pen for cow_id in (kept, bystander)] == ["B", "C"]
        assert [cow.cow_id for cow in find_cows(connection, "1", date(2099, 1, 1))] == [double]


@pytest.mark.parametrize("view", ["left", None])
def test_undoing_a_mistyped_tag_leaves_her_enrolled_only_where_she_was(database, view):
    enrol(database, "1", "back")

    def views():
        with database.read() as connection:
            return register.list_herd(connection, MORNING.date())[0]["views"]

    mistake = do(database, fix.name_sighting, see(database, None, view=view), "1")
    assert views() == (["back", "left"] if view else ["back"])
    do(database, fix.undo, mistake.id)
    assert views() == ["back"]


def test_undo_waits_for_a_later_correction_that_builds_on_it(database):
    _, coat = enrol(database, "1")
    enrol(database, "2")
    seen = see(database, coat)
    first, second = do(database, fix.confirm, seen), do(database, fix.name_sighting, seen, "2")
    with pytest.raises(CorrectionRefused, match=f"undo correction {second.id} first"):
        do(database, fix.undo, first.id)
    do(database, fix.undo, second.id)
    do(database, fix.undo, first.id)
    with pytest.raises(CorrectionRefused, match="already undone"):
        do(database, fix.undo, first.id)
    with database.read() as connection:
        told = [(one.kind, one.undone) for one in fix.history(connection)]
    assert told == [("undo", False), ("undo", False), ("name_sighting", True), ("confirm", True)]


def test_undoing_a_mistyped_tag_takes_back_the_names_it_led_to(database):
    cow, _ = enrol(database, "1", "back")
    mistake = do(database, fix.name_sighting, see(database, None), "1")
    with database.read() as connection:
        flank = find_coat(connection, cow, "left")
    later = see(database, flank, datetime.now(UTC) + DAY)
    with database.write() as connection:
        add_sighting_photo(database, connection, flank, later, PhotoSource.LEARNT)
    do(database, fix.undo, mistake.id)
    assert row(database, later).cow_id is None
    assert flank not in Worker(database).gallery()


def test_undoing_a_wrong_merge_reopens_the_later_sightings_of_the_other_animal_only(database):
    tagged, coat = enrol(database, "1")
    unnamed, _ = enrol(database, None)
    looks = {tagged: np.array([1, 0, 0, 0]), unnamed: np.array([0, 1, 0, 0])}
    with database.write() as connection:
        for cow, vector in looks.items():
            hers = schema.gallery_vectors.c.photo_id == photos_of(connection, cow)[0].id
            connection.execute(schema.gallery_vectors.update().where(hers).values(vector=pack(vector)))
    mistake = do(database, fix.merge, unnamed, tagged)
    later = [see(database, coat, datetime.now(UTC) + DAY, vector=vector) for vector in looks.values()]
    do(database, fix.undo, mistake.id)
    assert [row(database, one).tag for one in later] == ["1", None]


@pytest.mark.parametrize("number", [99, 0, -1, 10**30])
def test_an_id_that_does_not_exist_is_one_line(sqlite, number):
    for correction in (fix.confirm, fix.not_her, fix.dismiss, fix.remove_photo, fix.undo):
        with pytest.raises(NotFound, match=str(number)):
            do(sqlite, correction, number)


def state(database):
    photo = schema.gallery_photos.c
    with database.read() as connection:
        queries = (
            cow_sightings.select().order_by("id"),
            herd.select().order_by("cow_id"),
            sa.select(photo.id, photo.coat_id, photo.source).order_by("id"),
            schema.coat_pairs.select(),
        )
        return [connection.execute(query).all() for query in queries]


@pytest.mark.parametrize("seed", range(3))
def test_any_run_of_corrections_undoes_to_where_it_began(database, seed):
    dice = random.Random(seed)
    coats = [
        (enrol(database, tag, view)[1], view) for tag in ("1", "2", None, None) for view in ("left", "back")
    ]
    for day in range(12):
        coat, view = dice.choice(coats)
        see(database, coat, MORNING + day * DAY, view=view, guess_sure=day % 4 > 0)
    worker, made = Worker(database), []
    while len(made) < 15:
        cow, other, seen, tag = (
            dice.randint(1, 10),
            dice.randint(1, 10),
            dice.randint(1, 12),
            dice.choice("1234"),
        )
        step = dice.choice(
            [
                (fix.name_cow, cow, tag),
                (fix.merge, cow, other),
                (fix.name_sighting, seen, tag),
                (fix.confirm, seen),
                (fix.not_her, seen),
                (fix.split, [seen]),
                (fix.keep_apart, cow, other),
                (fix.dismiss, cow),
                (fix.set_departure, cow % 2 + 1, MORNING.date() + seen * DAY, "sold"),
                (fix.remove_photo, cow),
            ]
        )
        before = state(database), worker.gallery()
        try:
            if correction := do(database, *step):
                made.append((correction, before))
        except FarmcamError:
            assert state(database) == before[0]
    assert worker.gallery() == Worker(database).gallery()
    for correction, before in reversed(made):
        do(database, fix.undo, correction.id)
        assert (state(database), worker.gallery()) == before, correction.summary
