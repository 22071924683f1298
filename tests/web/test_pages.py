import shutil
from datetime import UTC, date, datetime, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from farmcam.capture.health import latest_picture
from farmcam.capture.locks import station_lock
from farmcam.capture.pause import pause, paused
from farmcam.files import write_atomically
from farmcam.store.database import open_database
from farmcam.store.results import record_capture
from farmcam.store.watching import record_window_run
from tests.store.farm import capture, make_home, see, sighting
from tests.store.postgres import Cluster
from tests.web.site import PAGES, STATIONS, add, jpeg, stock, visiting


def every_page(herd):
    cows = [
        f"/cows/{cow.id}{tail}" for cow in (herd.daisy, herd.stray, herd.steer) for tail in ("", "/split")
    ]
    return [*PAGES, *cows, f"/sightings/{herd.daisy.seen[0]}", f"/sightings/{herd.unsure}"]


def assert_whole(visitor, addresses):
    """Each page opens, and so does everything that it loads."""
    loads = set()
    for address in addresses:
        page = visitor.open(address)
        assert page.status == 200, address
        loads.update(
            page.addresses("img", "src"), page.addresses("script", "src"), page.addresses("link", "href")
        )
    for address in loads:
        assert address.startswith("/") and not address.startswith("//")
        assert visitor.get(address).status_code == 200, address
    return loads


def test_an_empty_farm_says_what_to_do_on_every_page(home):
    home.settings_file.unlink()
    with visiting(home) as visitor:
        assert_whole(visitor, PAGES)
        assert all("card empty" in visitor.open(page).html for page in PAGES if page != "/data")


def test_pages_outlive_removed_photos_and_a_renamed_station(home, herd, visitor):
    write_atomically(latest_picture(home, "rail"), jpeg())
    kinds = {address.split("/")[2] for address in assert_whole(visitor, every_page(herd))}
    assert kinds >= {"sightings", "gallery", "stations"}
    for folder in (home.photos, home.state):
        shutil.rmtree(folder)
    home.settings_file.write_text(home.settings_file.read_text().replace("[stations.", "[stations.new-"))
    with visiting(home) as later:
        assert_whole(later, every_page(herd))
        assert later.get(f"/photos/sightings/{herd.unsure}.jpg").status_code == 404
        assert "rail, 0.8" in later.open("/sightings?station=rail").text


def test_every_page_and_call_works_on_postgresql(tmp_path):
    cluster = Cluster()
    try:
        home = make_home(tmp_path / "shared", cluster.new_database(), STATIONS)
        with open_database(home) as database, visiting(home) as visitor:
            herd = stock(database)
            assert "new to the herd" in visitor.press(visitor.open("/review"), "Name her", tag="0900").text
            calls = ["sightings?cow=900&station=lane", "cows", "attendance", "corrections", "status"]
            assert_whole(visitor, [*every_page(herd), "/herd?q=4%00", *(f"/api/v1/{call}" for call in calls)])
            assert visitor.get("/download/sightings.xlsx").content.startswith(b"PK")
    finally:
        cluster.remove()


def test_no_query_breaks_a_page(herd, visitor):
    keys = [
        "q",
        "page",
        "cow",
        "cow_id",
        "station",
        "since",
        "until",
        "day",
        "window",
        "cursor",
        "done",
        "tag",
    ]
    edges = [
        "1900-01-01",
        "8999-12-31",
        "0001-01-01",
        "-9999999999999_1",
        "9999999999999_1",
        "9" * 19,
        "#0",
        "²",
    ]
    paths = ["/herd", "/sightings", "/attendance", "/review", f"/cows/{herd.daisy.id}/split"]
    paths += ["/api/v1/sightings", "/api/v1/cows", "/api/v1/attendance"]

    @settings(max_examples=25)
    @given(st.dictionaries(st.sampled_from(keys), st.sampled_from(edges) | st.text(max_size=8), max_size=4))
    def ask(query):
        for path in paths:
            assert visitor.get(path, params=query).status_code < 500

    ask()


def test_what_people_typed_stays_text(database, herd, visitor):
    typed = "\"'><script>alert(1)</script>{{7*7}}%_"
    cow = add(database, typed, name=typed)
    seen = see(database, cow.coat, herd.at, station=typed, jpeg=jpeg(), rail_position_m=1.0)
    visitor.press(visitor.open(f"/sightings/{seen}"), "Yes, it is her")
    for address in [f"/cows/{cow.id}", f"/sightings/{seen}", "/herd", "/sightings", "/changes"]:
        page = visitor.open(address)
        assert typed in page.text
        assert [name for name, _ in page.elements].count("script") == 1
    assert "<script>alert" not in visitor.get("/sightings", params={"since": f"`{typed}`"}).text
    assert "0412" not in visitor.open("/herd?q=%25").text


def test_herd_search(database, herd, visitor):
    near, gone = add(database, "14120"), add(database, "412")
    for typed, found in [
        ("412", [herd.daisy.id, gone.id, near.id]),
        ("dai", [herd.daisy.id]),
        (f"%23{herd.stray.id}", [herd.stray.id]),
        ("999", []),
    ]:
        links = [a for a in visitor.open(f"/herd?q={typed}").addresses("a", "href") if a.startswith("/cows/")]
        assert links == [f"/cows/{cow_id}" for cow_id in found]


def test_a_late_sighting_shows_on_the_farms_day(database, visitor):
    cow = add(database, "0412")
    see(database, cow.coat, datetime(2025, 3, 2, 23, 30, tzinfo=UTC))
    assert "3 Mar 2025 00:30" in visitor.open("/sightings?since=2025-03-03&until=2025-03-03").text
    assert "No sighting matches" in visitor.open("/sightings?until=2025-03-02").text


def test_her_page_charts_her_days_and_her_place_at_the_rail(database, herd, visitor):
    record_window_run(database, "run", "rail", herd.at, herd.at + timedelta(minutes=5))
    page = visitor.open(f"/cows/{herd.steer.id}")
    assert "last at 0.8 m" in page.text
    assert {"band", "toned hue-1"} <= set(page.addresses("rect", "class"))


def test_the_walk_is_in_rail_order_and_holds_still_while_it_is_named(database, herd, visitor):
    page = visitor.open("/walk")
    assert page.text.index("At 0.8") < page.text.index("At 1.6") < page.text.index("At 2.4")
    turned = visitor.open("/walk?reverse=true")
    assert turned.text.index("At 2.4") < turned.text.index("At 0.8")
    newer = sighting(None, herd.at + timedelta(minutes=5), view="back", rail_position_m=9.9)
    record_capture(database, capture(newer, station="rail", kind="rail", view="back"))
    page = visitor.press(page, "Name her", "/cows/", tag="S1")
    page = visitor.press(page, "Name her", "/sightings/", tag="S2")
    assert "2 of 3 named" in page.text and "Newest pass" in page.text
    assert "At 9.9" in visitor.open("/walk").text


def test_pause_says_when_the_rail_is_still_busy_and_keeps_a_safety_reason(home, visitor):
    with station_lock(home, "rail"):
        page = visitor.press(visitor.open("/"), "Pause", "/rail/")
    assert paused(home, "rail") and not paused(home, "lane")
    assert "may still move" in page.text and "may still move" not in visitor.open("/").text
    stale = visitor.press(page, "All clear, resume")
    assert not paused(home, "rail")
    pause(home, "rail", "the emergency stop was pressed", for_safety=True)
    assert "emergency stop" in visitor.press(stale, "Pause", "/rail/").text
    assert "paused again" in visitor.press(page, "All clear, resume").text and paused(home, "rail")


def test_stations_can_be_paused_while_the_database_is_damaged(home, visitor):
    home.database_file.write_bytes(b"not a database" * 500)
    page = visitor.press(visitor.open("/"), "Pause", "/rail/")
    assert paused(home, "rail") and "out of reach" in page.text
    assert visitor.open("/herd").status == 503
    assert "farmcam_database_up 0" in visitor.get("/metrics").text


def test_bad_addresses_get_a_plain_page(herd, visitor):
    for address, status in [
        ("/nowhere", 404),
        ("/cows/999", 404),
        ("/cows/abc", 404),
        (f"/sightings/{10**30}", 404),
        ("/photos/stations/..%2F..%2Ffarmcam.jpg", 404),
        ("/static/..%2Fapp.py", 404),
        ("/sightings?since=soon", 400),
        ("/sightings?cow=nobody", 400),
        ("/sightings?cursor=1", 400),
        ("/attendance?day=never", 400),
        ("/review?show=all", 422),
        ("/herd?page=-4&q=%00&done=x", 200),
        (f"/walk?capture=gone&done={10**30}", 200),
    ]:
        page = visitor.open(address)
        assert (page.status, "Barn walk" in page.text) == (status, True), address


def test_a_number_that_two_cows_wear_asks_which(database, herd, visitor):
    add(database, "0412", born_on=date(2021, 5, 1))
    page = visitor.press(visitor.open("/review"), "Name her", tag="412")
    assert page.status == 409 and "Born 1 May 2021" in page.text
    assert "as 0412" in visitor.press(page, "This one").text
    assert visitor.get(f"/api/v1/sightings/{herd.stray.seen[0]}").json()["cow_id"] == herd.daisy.id
