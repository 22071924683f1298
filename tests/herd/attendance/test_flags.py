from datetime import timedelta

import pytest
import sqlalchemy as sa

from farmcam.herd.attendance.report import cow_days
from farmcam.integrations.station_alerts import update_station_alerts
from farmcam.settings import load_settings
from farmcam.store.alerts import open_alerts, raise_alert
from farmcam.store.corrections import name_sighting
from farmcam.store.journal import Author
from farmcam.store.results import record_capture
from farmcam.store.schema import sightings, window_runs
from tests.herd.attendance.barn import DAY, Barn, days_before, flagged, states
from tests.store.farm import capture


@pytest.fixture
def barn(sqlite):
    """Thirty cows who have come to milking in tag order for four days."""
    barn = Barn(sqlite, 30)
    for day in days_before(4):
        barn.milk(barn.tags, day)
    return barn


def swapped(order, **instead):
    return [instead.get(f"cow{tag}", tag) for tag in order]


def test_a_cow_who_passed_unnamed_is_not_flagged(barn):
    barn.milk(swapped(barn.tags, cow3="?", cow9="?9", cow20="21"))
    report = barn.report()
    assert states(report.windows[0])["3"] == "not seen"
    assert flagged(report) == [] and report.windows[0].is_judged


def test_when_the_count_is_short_the_order_tells_who_stayed_away(barn):
    barn.milk(swapped(barn.without("25"), cow3="?"))
    report = barn.report()
    assert flagged(report) == [("25", "missed milking")]
    assert report.flags[0].message.startswith("Probably missed the 08:00 milking")


@pytest.mark.parametrize(("seconds", "flags"), [(1, [("25", "missed milking")]), (3, [])])
def test_an_empty_capture_may_be_her_only_if_it_lasts_like_a_cow(barn, seconds, flags):
    barn.milk(barn.without("25"))
    start = barn.at(8) + timedelta(seconds=235)
    record_capture(barn.database, capture(started_at=start, ended_at=start + timedelta(seconds=seconds)))
    assert flagged(barn.report()) == flags


def test_a_cow_known_to_be_away_explains_the_count_and_casts_no_doubt_on_her_neighbours(barn):
    for hour in (8, 12):
        barn.milk(barn.without("25"), hour=hour)
    barn.milk(swapped(barn.without("25"), cow24="?"), hour=17)
    [flag] = barn.report().flags
    assert (flag.tag, flag.message) == ("25", "Not seen at 3 milkings running, the last at 17:00.")


def test_where_people_upset_the_count_it_takes_two_milkings(sqlite):
    barn = Barn(sqlite, 30)
    for people, day in enumerate(days_before(4)):
        barn.milk(barn.tags + ["?"] * people, day)
    barn.milk([*barn.without("25"), "?"])
    assert flagged(barn.report()) == []
    barn.milk([*barn.without("25"), "?"], hour=17)
    assert flagged(barn.report()) == [("25", "missed milking")]


def test_coming_late_takes_two_milkings(barn):
    barn.milk([*barn.without("2"), "2"])
    assert flagged(barn.report()) == []
    barn.milk([*barn.without("2"), "2"], hour=17)
    [flag] = barn.report().flags
    assert (flag.tag, flag.message) == ("2", "Late to two milkings: place 30 of 30; usually about 2.")


def test_feeding_is_judged_by_her_own_habit_and_the_herds_day(sqlite):
    barn = Barn(sqlite, 12)

    def feed(day, herd=10, **own):
        passes = [[tag for tag in barn.tags if n < own.get(f"cow{tag}", herd)] or ["?"] for n in range(12)]
        for hour in (5, 15):
            barn.feed(passes, day, hour)

    for day in days_before(3):
        feed(day, cow3=3)
    feed(DAY, cow1=0, cow2=3, cow3=3)
    assert flagged(barn.report()) == [("1", "off feed"), ("2", "eating less")]
    feed(DAY + timedelta(1), herd=4, cow3=2)
    assert flagged(barn.report(DAY + timedelta(1))) == []


def alerts_after(barn, day=DAY):
    update_station_alerts(barn.database, [barn.report(day)], barn.at(23, day))
    with barn.database.read() as connection:
        return [alert.message for alert in open_alerts(connection)]


def test_a_dirty_lens_is_one_alert_and_no_missing_cow(barn):
    for hour in (8, 17):
        barn.milk(barn.tags[:10] + ["?"] * 14, hour=hour)
    report = barn.report()
    assert flagged(report) == []
    assert set(states(report.windows[0]).values()) == {"seen", "camera was down"}
    [message] = alerts_after(barn)
    assert "only 42% of sightings were named (usually 100%)" in message
    assert alerts_after(barn) == [message]
    with barn.database.read() as connection:
        assert connection.scalar(sa.select(sa.func.count(window_runs.c.unreliable))) == 2
    barn.milk(barn.tags, DAY + timedelta(1))
    assert alerts_after(barn, DAY + timedelta(1)) == []


def test_a_camera_that_has_an_alert_gets_no_second_one(barn):
    barn.milk(["?"] * 30)
    with barn.database.write() as connection:
        raise_alert(connection, "blind:lane", "too dark", kind="blind", station="lane")
    assert alerts_after(barn) == ["too dark"]


def test_a_whole_group_missing_is_one_alert(barn):
    barn.milk(barn.tags[:15])
    assert flagged(barn.report()) == []
    [message] = alerts_after(barn)
    assert "15 cows at once" in message


def test_a_correction_or_a_late_capture_reaches_a_day_already_reported(barn):
    def her_states():
        settings = load_settings(barn.database.home)
        days = cow_days(barn.database, settings, barn.ids["3"], DAY, 2, barn.at(48))
        return [cow.state.value for day in days for window in day.windows for cow in window.cows]

    barn.milk(swapped(barn.tags, cow3="?"))
    assert her_states() == ["seen", "not seen"]
    with barn.database.write() as connection:
        unknown = connection.scalar(sa.select(sightings.c.id).where(sightings.c.coat_id.is_(None)))
        name_sighting(barn.database, connection, unknown, "3", Author())
    assert her_states() == ["seen", "seen"]
    barn.milk(["?3"], hour=17)
    assert her_states() == ["seen", "seen", "perhaps"]
