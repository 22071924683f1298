import json
from datetime import timedelta

import pytest

from farmcam.capture.manifest import Manifest
from farmcam.capture.spool import Spool
from farmcam.herd import register, upkeep
from farmcam.store.corrections import name_sighting, set_departure, undo
from farmcam.store.cows import add_cow, get_cow
from farmcam.store.gallery import ensure_coat
from farmcam.store.journal import Author
from farmcam.store.results import record_capture
from farmcam.store.schema import coat_pairs
from farmcam.store.watching import record_outage, record_window_run
from tests.herd.attendance.barn import DAY, LANE, Barn, days_before, states
from tests.store.farm import capture, sighting


def test_a_milking_tells_the_states_apart(sqlite):
    barn = Barn(sqlite, 6, plain=("5", "6"))
    with sqlite.write() as connection:
        ensure_coat(connection, add_cow(connection, "enrol", "other flank"), "right")
    barn.milk(["2", "1", "?3", "plain"])
    [window] = barn.report().windows
    assert states(window) == {
        **{"1": "seen", "2": "seen", "3": "perhaps", "4": "not seen"},
        **{"5": "in a head count", "6": "in a head count", "other flank": "not enrolled"},
    }
    assert [cow.place for cow in window.cows[:3]] == [2, 1, None]
    assert [(one.labels, one.counted) for one in window.head_counts] == [(("5", "6"), 1)]


def test_on_the_rail_one_wrong_name_does_not_make_her_present(sqlite):
    barn = Barn(sqlite, 4)
    barn.feed([["1", "2", "3"], ["1", "2"], ["1", "2"], *[["1"]] * 7])
    [window] = barn.report().windows
    assert states(window) == {"1": "seen", "2": "seen", "3": "perhaps", "4": "not seen"}
    assert [cow.presence for cow in window.cows] == [1, 0.3, 0.1, 0]


def test_lookalikes_are_counted(sqlite):
    barn = Barn(sqlite, 3)
    with sqlite.write() as connection:
        pair = {"coat_id": barn.coats["1", "left"], "other_coat_id": barn.coats["2", "left"]}
        connection.execute(coat_pairs.insert().values(kind="lookalike", noted_at=barn.at(0), **pair))
    barn.milk(["?1", "3", "?1"])
    [window] = barn.report().windows
    assert states(window)["2"] == "in a head count"
    assert [(one.reason, one.counted, one.expected) for one in window.head_counts] == [("lookalikes", 2, 2)]


def test_cows_not_expected_there_are_left_out_unless_they_came(sqlite):
    barn = Barn(sqlite, 6)
    with sqlite.write() as connection:
        cows = {tag: get_cow(connection, cow_id) for tag, cow_id in barn.ids.items()}
        register.dry_off(connection, cows["2"], DAY)
        register.move(connection, cows["3"], "heifers", DAY)
        register.move(connection, cows["4"], "heifers", DAY)
        register.move(connection, cows["5"], "heifers", DAY + timedelta(1))
        set_departure(connection, barn.ids["6"], DAY - timedelta(1), "sold", Author())
        add_cow(connection, "import", "7", arrived_on=DAY + timedelta(1))
    barn.feed([["1"]] * 6)
    barn.milk(["1", "4"], pens=["Milkers"])
    rail, lane = barn.report().windows
    assert list(states(rail)) == ["1", "2", "3", "4", "5"]
    assert states(lane) == {"1": "seen", "4": "seen", "5": "not seen"}


def test_a_dry_cow_whose_calving_was_never_entered_is_expected_once_she_is_back(sqlite):
    barn = Barn(sqlite, 3)
    with sqlite.write() as connection:
        for tag in ("2", "3"):
            register.dry_off(connection, get_cow(connection, barn.ids[tag]), DAY - timedelta(70))
    for day in days_before(3):
        barn.milk(["1", "2"], day)
    barn.milk(["1"])
    assert states(barn.report().windows[0]) == {"1": "seen", "2": "not seen"}


@pytest.mark.parametrize(
    ("run", "outage", "state"),
    [
        ({}, {"blind": True}, "camera was down"),
        ({}, {"blind": False}, "not seen"),
        ({"unreliable": "dark"}, None, "camera was down"),
        ({"ended_at": None}, None, "camera was down"),
    ],
)
def test_nobody_is_missing_while_the_camera_cannot_see(sqlite, run, outage, state):
    barn = Barn(sqlite, 2)
    barn.milk(["1"], **run)
    if outage:
        record_outage(sqlite, "o", "lane", barn.at(8.5), barn.at(8.6), cause="camera", **outage)
    assert states(barn.report().windows[0]) == {"1": "seen", "2": state}


def test_an_open_window_and_a_queue_are_still_processing(sqlite):
    barn = Barn(sqlite, 2)
    barn.milk(["1"])
    assert states(barn.report(hour=8.5).windows[0])["2"] == "still processing"
    spool = Spool(sqlite.home)
    with spool.begin(Manifest(station="lane", kind="lane", view="side", started_at=barn.at(8.9))) as writer:
        writer.add(b"picture", 0)
    assert states(barn.report().windows[0])["2"] == "still processing"
    spool.finish(spool.waiting()[0])
    assert states(barn.report().windows[0])["2"] == "not seen"


def test_a_scheduled_window_that_never_ran_is_reported_but_not_one_before_the_first(sqlite):
    barn = Barn(sqlite, 1)
    barn.configure(LANE)
    barn.milk(["1"], DAY - timedelta(2))
    assert not barn.report(hour=7).windows
    [window] = barn.report().windows
    assert (states(window), window.note) == ({"1": "camera was down"}, "the station was not running")
    assert not barn.report(DAY - timedelta(3), hour=48).windows


def test_a_window_over_midnight_belongs_to_the_day_it_opened(sqlite):
    barn = Barn(sqlite, 1)
    barn.milk(["?"] * 7 + ["1"], hour=23.99)
    assert states(barn.report(hour=30).windows[0]) == {"1": "seen"}
    assert not barn.report(DAY + timedelta(1)).windows


def test_only_dated_footage_counts(sqlite):
    barn = Barn(sqlite, 2)
    for tag, dated in (("1", True), ("2", False)):
        seen = sighting(barn.coats[tag, "left"], barn.at(12))
        record_capture(sqlite, capture(seen, station="replay", kind="replay", dated=dated))
    assert states(barn.report().windows[0]) == {"1": "seen", "2": "not seen"}


def add_unnamed(barn, name):
    """An unnamed cow, whom the barn's lists call `name`."""
    with barn.database.write() as connection:
        barn.ids[name] = add_cow(connection, "group")
        barn.coats[name, "left"] = ensure_coat(connection, barn.ids[name], "left")
    barn.tags.append(name)


def test_an_unnamed_cow_is_not_missed_before_her_first_sighting(sqlite):
    barn = Barn(sqlite, 1)
    add_unnamed(barn, "new")
    days = days_before(3)
    for day, order in zip(days, (["1"], ["1", "new"], ["1"]), strict=True):
        barn.milk(order, day)
    hers = [states(barn.report(day).windows[0]).get(None) for day in days]
    assert hers == [None, "seen", "not seen"]


def test_a_finished_day_follows_a_correction_and_its_undo(sqlite):
    barn = Barn(sqlite, 2)
    barn.milk(["1"])
    assert states(barn.report(hour=30).windows[0]) == {"1": "seen", "2": "not seen"}
    with sqlite.write() as connection:
        mistake = name_sighting(sqlite, connection, 1, "2", Author())
    assert states(barn.report(hour=30).windows[0]) == {"1": "not seen", "2": "seen"}
    with sqlite.write() as connection:
        undo(connection, mistake.id, Author())
    assert states(barn.report(hour=30).windows[0]) == {"1": "seen", "2": "not seen"}


def test_a_finished_day_follows_an_unnamed_cow_whom_housekeeping_merges(sqlite):
    barn = Barn(sqlite, 1)
    add_unnamed(barn, "double")
    barn.milk(["double"])
    assert states(barn.report(hour=30).windows[0]) == {"1": "not seen", None: "seen"}
    with sqlite.write() as connection:
        assert upkeep._unmake(connection, *upkeep._unnamed(connection), barn.coats["1", "left"])
    assert states(barn.report(hour=30).windows[0]) == {"1": "seen"}


def test_a_finished_day_follows_a_run_and_an_outage_that_are_recorded_late(sqlite):
    barn = Barn(sqlite, 2)
    barn.milk(["1"], ended_at=None)
    assert states(barn.report(hour=30).windows[0])["2"] == "camera was down"
    record_window_run(sqlite, f"lane-{barn.at(8)}", "lane", barn.at(8), barn.at(9), kind="lane")
    assert states(barn.report(hour=30).windows[0])["2"] == "not seen"
    record_outage(sqlite, "late", "lane", barn.at(8.5), barn.at(8.6), cause="camera")
    assert states(barn.report(hour=30).windows[0])["2"] == "camera was down"


def test_from_the_command_line(sqlite, farmcam):
    barn = Barn(sqlite, 3)
    barn.feed([["1"]] * 6)
    barn.milk(["1", "?2"])
    text = farmcam("report", DAY, "--home", sqlite.home.root).stdout
    assert "lane 08:00-09:00: 1 seen, 1 perhaps, 1 not seen (2 passages)\n  Not seen: 3\n" in text
    assert "Still learning" in text and "Nobody needs a look" not in text
    lines = farmcam("report", DAY, "--window", "08:30", "--json", "--home", sqlite.home.root).stdout
    rows = [json.loads(line) for line in lines.splitlines()]
    assert [(row["tag"], row["state"]) for row in rows] == [
        ("1", "seen"),
        ("2", "perhaps"),
        ("3", "not seen"),
    ]
