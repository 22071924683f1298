from datetime import date, timedelta

import pytest

from farmcam.errors import FarmcamError
from farmcam.store.cows import add_cow, add_tag, ensure_cow
from farmcam.store.gallery import ensure_coat
from farmcam.store.lookup import AmbiguousTag, find_cows, one_cow
from farmcam.store.queries import (
    SightingFilter,
    find_sightings,
    last_sighting,
    recorded_stations,
    summarise_cows,
)
from farmcam.store.results import record_capture
from farmcam.store.schema import cows
from tests.store.farm import MORNING, capture, enrol, row, see, sighting

DAY = timedelta(1)
TODAY = MORNING.date()


def test_a_tag_is_found_however_it_is_spelt_and_the_exact_one_wins(database):
    with database.write() as connection:
        for tag in ("0412", "NL 6802 5082 9", "7", "007", "5", "5", "100%", "O'Hara"):
            add_cow(connection, "import", tag)
        expected = {
            "412": ["0412"],
            "nl680250829": ["NL 6802 5082 9"],
            "7": ["7"],
            "07": ["7", "007"],
            "5": ["5", "5"],
            "#1": ["0412"],
            "O'Hara": ["O'Hara"],
            **{text: [] for text in ("41", "%", "' OR 1=1 --", "", "\0", "\udcff", ":key")},
        }
        assert {text: [cow.tag for cow in find_cows(connection, text)] for text in expected} == expected
        with pytest.raises(AmbiguousTag, match=r"5 \(#5\) or 5 \(#6\)"):
            one_cow(connection, "5", TODAY)


def test_on_a_day_a_tag_means_who_wore_it_then(database):
    with database.write() as connection:
        sold = add_cow(connection, "import", "9")
        connection.execute(cows.update().values(left_on=TODAY))
        heifer = add_cow(connection, "import")
        add_tag(connection, heifer, "9", from_day=TODAY + 5 * DAY)
        found = [[cow.cow_id for cow in find_cows(connection, "9", TODAY + n * DAY)] for n in (0, 1, 5)]
        assert found == [[sold], [], [heifer]]
        assert ensure_cow(connection, "09", TODAY + 5 * DAY, "enrol") == heifer
        assert ensure_cow(connection, "09", TODAY + 5 * DAY, "enrol", loose=False) not in (sold, heifer)


@pytest.mark.parametrize("tag", ["", " ", "a\nb", "x" * 65])
def test_what_cannot_be_a_tag(sqlite, tag):
    with pytest.raises(FarmcamError, match="cannot be a tag"), sqlite.write() as connection:
        add_cow(connection, "enrol", tag)


def test_a_sighting_shows_her_tag_at_the_time(database):
    cow, coat = enrol(database, None)
    with database.write() as connection:
        add_tag(connection, cow, "11", TODAY, TODAY + DAY)
        add_tag(connection, cow, "22", TODAY + 2 * DAY)
        add_tag(connection, cow, "840003123456789", electronic=True)
    assert [row(database, see(database, coat, MORNING + n * DAY)).tag for n in range(3)] == ["11", "11", "22"]


@pytest.mark.parametrize("newest_first", [False, True])
def test_pages_miss_and_repeat_nothing_when_times_are_equal(database, newest_first):
    record_capture(database, capture(*(sighting(None, MORNING + n % 2 * DAY, jpeg=None) for n in range(7))))
    seen, after = [], None
    with database.read() as connection:
        while page := list(
            find_sightings(connection, SightingFilter(), newest_first=newest_first, after=after, limit=3)
        ):
            seen += [one.id for one in page]
            after = page[-1].started_at, page[-1].id
    assert seen == [1, 3, 5, 7, 2, 4, 6][:: -1 if newest_first else 1]


def test_filters_and_each_cows_summary(database):
    cow, flank = enrol(database, "10")
    enrol(database, "9", born_on=date(2022, 2, 2))
    with database.write() as connection:
        back = ensure_coat(connection, cow, "back")
    see(database, flank)
    see(database, back, MORNING + DAY, "rail", view="back", rail_position_m=12.5)
    see(database, None, MORNING + 2 * DAY)
    with database.read() as connection:
        for chosen, ids in [
            ({"cow_ids": [cow]}, [1, 2]),
            ({"cow_ids": []}, []),
            ({"cow_ids": [cow], "station": "rail"}, [2]),
            ({"station": "lane"}, [1, 3]),
            ({"unknown": True}, [3]),
            ({"view": "side"}, [1, 3]),
            ({"since": MORNING + DAY, "until": MORNING + 2 * DAY}, [2]),
        ]:
            assert [one.id for one in find_sightings(connection, SightingFilter(**chosen))] == ids
        assert recorded_stations(connection) == ["lane", "rail"]
        never, seen = summarise_cows(connection, present_on=TODAY)
        [lately] = summarise_cows(connection, cow_ids=[cow], count_since=MORNING + DAY)
    assert (never.tag, never.born_on, never.last_seen, never.sightings) == ("9", date(2022, 2, 2), None, 0)
    assert (seen.last_seen, seen.station, seen.rail_position_m) == (MORNING + DAY, "rail", 12.5)
    assert (seen.sightings, lately.sightings) == (2, 1)


def test_a_time_that_cannot_be_believed_is_her_last_only_if_she_has_no_other(database):
    cow, flank = enrol(database, "A10")
    other, others_flank = enrol(database, "a9")
    with database.write() as connection:
        back = ensure_coat(connection, cow, "back")
    believed = see(database, flank)
    record_capture(database, capture(sighting(flank, MORNING + 3000 * DAY), clock_suspect=True))
    record_capture(database, capture(sighting(back, MORNING + DAY, view="back"), dated=False))
    record_capture(database, capture(sighting(others_flank, MORNING + DAY), dated=False))
    with database.read() as connection:
        summaries = [(one.tag, one.last_sighting_id, one.sightings) for one in summarise_cows(connection)]
        assert summaries == [("a9", 4, 1), ("A10", believed, 3)]
        assert [last_sighting(connection, ids).id for ids in ([cow], [other], [cow, other])] == [1, 4, 1]
        assert last_sighting(connection, []) is None
