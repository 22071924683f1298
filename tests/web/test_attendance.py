"""The simulator's planted absence, from its rows to the pages."""

from datetime import timedelta

import pytest

from farmcam.demo.history import ensure_herd, write_day
from farmcam.sim.barn.habits import Planted, Routine, Upset
from farmcam.sim.barn.rows import Errors, Timetable, ready_day
from farmcam.sim.herd import make_herd
from farmcam.store.cows import find_cows
from farmcam.store.database import open_database
from farmcam.store.gallery import add_photo
from farmcam.store.schema import PhotoSource
from tests.store.farm import make_home
from tests.web.site import jpeg, visiting

DAYS = 12


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    """One cow missed the first of yesterday's milkings."""
    home = make_home(tmp_path_factory.mktemp("farm"))
    cows = tuple(cow for cow in make_herd(3, 24) if not cow.is_plain)
    routine = Routine(3, cows, [Planted(DAYS, cows[0].tag, Upset.MISSES_MILKING, 0)])
    with open_database(home) as database:
        coat_ids = ensure_herd(database, cows)
        with database.write() as connection:
            for coat_id in coat_ids.values():
                add_photo(connection, coat_id, jpeg(), PhotoSource.ENROLLED)
            [absent] = find_cows(connection, cows[0].tag)
        for day in range(1, DAYS + 1):
            windows = ready_day(routine, day, Timetable(passes=6), Errors(missed=0, unknown=0, wrong=0))
            write_day(database, database.farm_day() - timedelta(DAYS + 1 - day), windows, coat_ids)
    with visiting(home) as visitor:
        yield visitor, absent


def test_before_the_first_window_today_lists_yesterdays_absence(farm):
    visitor, absent = farm
    page = visitor.open("/")
    assert "Needs a look from yesterday" in page.text and f"{absent.tag} Missed milking" in page.text
    assert f"/cows/{absent.cow_id}" in page.addresses("a", "href")


def test_the_day_and_her_page_show_it(farm):
    visitor, absent = farm
    day = visitor.open("/attendance?day=yesterday")
    assert f"saw nothing like her. {absent.tag} " in day.text
    windows = [address for address in day.addresses("a", "href") if "window=" in address]
    in_full = [visitor.open(address) for address in windows]
    assert len(windows) > 1 and all(
        absent.tag in page.text and "The whole day" in page.text for page in in_full
    )
    hers = visitor.open(f"/cows/{absent.cow_id}")
    assert "missed milking." in hers.text and "washed bad" in hers.addresses("rect", "class")


def test_the_api_and_the_download_have_it(farm):
    visitor, absent = farm
    flagged = visitor.get("/api/v1/attendance?day=yesterday&flagged=true").json()["items"]
    assert (absent.tag, "not seen", "missed milking") in {(r["tag"], r["state"], r["flag"]) for r in flagged}
    first = visitor.get("/api/v1/attendance?day=yesterday&limit=60").json()
    rows = first["items"] + visitor.get(first["next"]).json()["items"]
    assert len(rows) == len(visitor.get("/download/attendance.csv?day=yesterday").text.splitlines()) - 1
