import csv
import json
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, timedelta

import openpyxl
import pytest

from farmcam.store.corrections import Author, set_departure
from farmcam.store.database import open_database
from tests.store.farm import MORNING, enrol, make_home, see


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    with open_database(make_home(tmp_path_factory.mktemp("farm"))) as database:
        sold, sold_coat = enrol(database, "0412", born_on=date(2019, 1, 1))
        see(database, sold_coat)
        with database.write() as connection:
            set_departure(connection, sold, MORNING.date(), "sold", Author())
        see(database, enrol(database, "0412")[1], MORNING + timedelta(40), "rail", rail_position_m=3.25)
        see(database, enrol(database, "[red]Bella")[1], MORNING + timedelta(41))
        see(database, None, datetime.now(UTC), "clip\x1b[2J")
    return database.home


def objects(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_sightings_has_the_rows_and_columns_of_the_view(farmcam, home):
    listed = objects(farmcam("sightings", "--json", "--home", home.root))
    with closing(sqlite3.connect(home.database_file)) as connection:
        connection.row_factory = sqlite3.Row
        view = connection.execute("SELECT * FROM cow_sightings").fetchall()
    assert [one["tag"] for one in listed] == ["0412", "0412", "[red]Bella", None]
    assert listed[0]["started_at"] == "2026-03-02T07:00:00+01:00"
    for one, row in zip(listed, view, strict=True):
        for key, value in one.items():
            read = datetime.fromisoformat if key.endswith("_at") else lambda same: same
            assert read(value) == read(row[key])


def test_a_number_worn_twice_lists_both_cows_and_says_so(farmcam, home):
    result = farmcam("sightings", "--cow", "412", "--csv", "--home", home.root)
    rows = csv.DictReader(result.stdout.splitlines())
    assert [(row["cow_id"], row["tag"]) for row in rows] == [("1", "0412"), ("2", "0412")]
    assert "0412 (#1, born 2019-01-01, left 2026-03-02), 0412 (#2)" in result.stderr


def test_the_table_shows_text_as_text(farmcam, home):
    table = farmcam("sightings", "--since", "2026-04-12", "--home", home.root).stdout
    assert len(table.splitlines()) == 3
    assert "[red]Bella" in table
    assert r"clip\x1b[2J" in table


def test_cows_says_when_where_and_how_often(farmcam, home):
    here = objects(farmcam("cows", "--json", "--home", home.root))
    assert [(cow["cow_id"], cow["station"], cow["rail_position_m"], cow["sightings"]) for cow in here] == [
        (2, "rail", 3.25, 1),
        (3, "lane", None, 1),
    ]


def test_a_spreadsheet_keeps_leading_zeros(farmcam, home, tmp_path):
    farmcam("cows", "--all", "--out", tmp_path / "cows.xlsx", "--home", home.root)
    column = openpyxl.load_workbook(tmp_path / "cows.xlsx").active["B"]
    assert [cell.value for cell in column] == ["tag", "0412", "0412", "[red]Bella"]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("sightings --since lately", "'lately' is not a time"),
        ("sightings --since today --until 2026-01-01", "is before"),
        ("sightings --cow 77", "no cow has the tag '77'"),
        ("sightings --out /absent/out.csv", "/absent/out.csv: No such file"),
        ("restore /absent.zip", "/absent.zip: No such file"),
    ],
)
def test_a_mistake_is_one_line(farmcam, home, arguments, reason):
    result = farmcam(*arguments.split(), "--home", home.root, check=False)
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (1, "", 1)
    assert reason in result.stderr


def test_backup_status_and_restore(farmcam, home, tmp_path):
    [made] = objects(farmcam("backup", tmp_path / "stick", "--json", "--home", home.root))
    [status] = objects(farmcam("status", "--json", "--home", home.root))
    assert (status["running"], status["cows"], status["backup_file"]) == (False, 2, made["file"])
    assert [station["today"] for station in status["stations"]] == [1, 0, 0]
    assert ["local" in problem for problem in status["problems"]] == [True]
    farmcam("restore", tmp_path / "stick", "--home", tmp_path / "new")
    assert "2 on the farm, 2 enrolled" in farmcam("status", "--home", tmp_path / "new").stdout


def test_a_snapshot_stands_alone_and_has_no_half_made_change(farmcam, home, tmp_path):
    with open_database(home) as database, database.write() as connection:
        connection.exec_driver_sql("DELETE FROM sightings")
        farmcam("snapshot", tmp_path / "farm.db", "--home", home.root)
        connection.rollback()
    assert [path.name for path in tmp_path.iterdir()] == ["farm.db"]
    with closing(sqlite3.connect(f"file:{tmp_path}/farm.db?mode=ro", uri=True)) as connection:
        assert connection.execute("PRAGMA journal_mode").fetchone() == ("delete",)
        assert connection.execute("SELECT count(*) FROM cow_sightings").fetchone() == (4,)
