"""The herd list, the report and its alerts bring their own SQL, which must hold on both engines."""

from farmcam.herd.attendance.report import day_report
from farmcam.integrations.station_alerts import update_station_alerts
from farmcam.settings import load_settings
from farmcam.store.alerts import open_alerts
from farmcam.store.corrections import not_her
from farmcam.store.journal import Author
from tests.herd.attendance.barn import DAY, Barn, states
from tests.herd.test_importing import listed, load


def test_from_a_herd_list_to_a_report(database):
    barn = Barn(database, 3)
    load(database, "Tag,Pen,Status\n1,A,\n2,A,\n3,B,Dry\n", DAY)
    assert listed(database, "pen", "dry_since") == [("A", None), ("A", None), ("B", DAY)]
    barn.milk(["1", "?2"])
    barn.milk([], hour=17)

    def report():
        return day_report(database, load_settings(database.home), DAY, barn.at(48))

    assert states(report().windows[0]) == {"1": "seen", "2": "perhaps"}
    with database.write() as connection:
        not_her(database, connection, 1, Author())
    assert states(report().windows[0])["1"] == "not seen"
    update_station_alerts(database, [report()], barn.at(48))
    with database.read() as connection:
        assert [alert.message for alert in open_alerts(connection)] == ["lane 17:00: nothing was captured"]
