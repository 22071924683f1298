import json
from datetime import UTC, date, datetime, timedelta

import pytest

from farmcam.herd.link_log import link_log
from farmcam.herd.rfid_log import RfidRead
from farmcam.home import Home
from farmcam.settings import load_settings
from farmcam.sim.barn import lane, rfid
from farmcam.sim.barn.habits import Routine
from farmcam.sim.herd import make_herd
from farmcam.store import corrections, cows, gallery
from farmcam.store.corrections import Author
from farmcam.store.database import open_database
from farmcam.store.results import CaptureResult, SightingResult, record_captures
from farmcam.store.views import cow_sightings

COWS = make_herd(6, 20)
TAGS = [cow.tag for cow in COWS]
SETTINGS = """timezone = "Europe/Amsterdam"
[stations.lane]
kind = "lane"
direction = "left-to-right"
camera = { driver = "sim" }
beams = { driver = "sim" }
"""


def moment(at_s):
    return datetime.fromtimestamp(at_s, UTC)


class Parlour:
    """Twenty cows, whom the camera already knows as twenty unnamed ones."""

    def __init__(self, database):
        self.database, self.cow_ids, self.coat_ids = database, {}, {}
        with database.write() as connection:
            for tag in TAGS:
                self.cow_ids[tag] = cows.add_cow(connection, "group")
                self.coat_ids[tag] = gallery.ensure_coat(connection, self.cow_ids[tag], "right")

    def milk(self, day, taken_for=None, direction="right"):
        """Record a day's three milkings, and return the reader's log."""
        start_s, routine = datetime(2026, 3, 14 + day, 5, tzinfo=UTC).timestamp(), Routine(6, COWS)
        lanes = [
            lane.milking((day, n), routine.milking_order(day, n), start_s + n * 15_000, lane.ORDERLY)
            for n in range(3)
        ]
        passages, captures = [passage for one in lanes for passage in one.passages], []
        for passage in passages:
            times = {"started_at": moment(passage.started_s), "ended_at": moment(passage.ended_s)}
            coat_id = self.coat_ids[(taken_for or {}).get(passage.cow.tag, passage.cow.tag)]
            seen = SightingResult(
                view="right", guess_coat_id=coat_id, guess_sure=True, direction=direction, **times
            )
            where = {"station": "lane", "kind": "lane", "view": "side", "model": "none"}
            captures.append(CaptureResult(id=str(passage.started_s), sightings=[seen], **where, **times))
        record_captures(self.database, captures)
        return rfid.reads(6, passages, rfid.Reader(missed=0, dawdles=0))

    def link(self, log, **options):
        reads = [RfidRead(moment(at_s), tag, 0) for at_s, tag in log]
        return link_log(self.database, load_settings(self.database.home), "lane", reads, "log", **options)

    def tag_of(self, true_tag):
        with self.database.read() as connection:
            hers = cow_sightings.select().where(cow_sightings.c.coat_id == self.coat_ids[true_tag])
            return connection.execute(hers).first().tag

    def dump(self):
        with self.database.read() as connection:
            return list(connection.connection.driver_connection.iterdump())


@pytest.fixture
def parlour(tmp_path):
    (tmp_path / "farmcam.toml").write_text(SETTINGS)
    with open_database(Home(tmp_path)) as database:
        yield Parlour(database)


def test_the_command_names_the_herd_and_the_next_log_shows_whom_the_camera_mistakes(
    parlour, farmcam, tmp_path
):
    log = tmp_path / "parlour.csv"
    rfid.write_log(log, parlour.milk(0), parlour.database.zone)
    first = farmcam("herd", "link", log, "--home", tmp_path)
    assert "Named 20 cows" in first.stderr and "agreed with" not in first.stderr
    assert [parlour.tag_of(tag) for tag in TAGS] == TAGS

    rfid.write_log(log, parlour.milk(1, taken_for={"0105": "0106"}), parlour.database.zone)
    second = farmcam("herd", "link", log, "--home", tmp_path, "--json")
    worst, *rest = map(json.loads, second.stdout.splitlines())
    assert (worst["tag"], worst["reads"], worst["disagreed"], worst["agreement"]) == ("0105", 3, 3, 0)
    assert [row["agreement"] for row in rest] == [1] * 19


def test_a_log_of_another_day_is_refused_in_one_line(parlour, farmcam, tmp_path):
    log = tmp_path / "parlour.csv"
    rfid.write_log(log, [(at_s + 86_400, tag) for at_s, tag in parlour.milk(0)], parlour.database.zone)
    before = parlour.dump()
    result = farmcam("herd", "link", log, "--home", tmp_path, check=False)
    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    assert "parlour.csv" in line and "saw no cow" in line
    assert parlour.dump() == before


def test_a_dry_run_and_a_second_run_change_nothing(parlour):
    log, before = parlour.milk(0), parlour.dump()
    assert len(parlour.link(log, dry_run=True).named) == 20
    assert parlour.dump() == before
    parlour.link(log)
    after = parlour.dump()
    assert parlour.link(log).named == [] and parlour.dump() == after != before


def test_cows_walking_the_other_way_do_not_count(parlour):
    assert parlour.link(parlour.milk(0, direction="left")).named == []


def test_the_herd_lists_cow_gets_the_history_unless_two_wear_the_number(parlour):
    with parlour.database.write() as connection:
        cows.add_cow(connection, "import", "101")
        for year in (2020, 2023):
            cows.add_cow(connection, "import", "0102", born_on=date(year, 1, 1))
    linked = parlour.link(parlour.milk(0))
    assert [parlour.tag_of(tag) for tag in TAGS[:3]] == ["101", None, "0103"]
    assert [(link.tag, "could be" in reason) for link, reason in linked.withheld] == [("0102", True)]


def test_a_name_that_a_person_undid_is_not_given_again(parlour):
    log = parlour.milk(0)
    parlour.link(log)
    with parlour.database.write() as connection:
        [naming] = corrections.history(connection, cow_id=parlour.cow_ids["0107"])
        corrections.undo(connection, naming.id, Author())
    assert len(parlour.link(log).withheld) == 1
    assert parlour.tag_of("0107") is None


def test_a_tag_that_a_person_gave_to_another_cow_at_the_same_milkings_is_not_given_twice(parlour):
    log = parlour.milk(0)
    with parlour.database.write() as connection:
        corrections.name_cow(parlour.database, connection, parlour.cow_ids["0101"], "0102", Author())
    linked = parlour.link(log)
    assert [parlour.tag_of(tag) for tag in TAGS[:2]] == ["0102", None]
    assert [row.tag for row in linked.agreements if row.disagreed] == ["0101"]


def test_a_log_hours_out_needs_its_offset(parlour):
    late = timedelta(hours=30).total_seconds()
    log = [(at_s + late, tag) for at_s, tag in parlour.milk(0)]
    assert parlour.link(log, dry_run=True).named == []
    assert len(parlour.link(log, offset_s=late).named) == 20
