import csv
import json
from collections import Counter
from datetime import date, timedelta

import pytest

from farmcam.errors import FarmcamError
from farmcam.herd import register
from farmcam.herd.herd_file import read_herd_file
from farmcam.herd.importing import apply_import, plan_import
from farmcam.herd.periods import Period
from farmcam.herd.tables import TableOptions
from farmcam.store.corrections import set_departure
from farmcam.store.cows import find_cows, one_cow
from farmcam.store.journal import Author
from farmcam.store.schema import dry_periods, metadata, pen_stays
from tests.store.farm import MORNING, enrol, row, see

TODAY = date(2026, 3, 10)
EVENTS = """\
"ID","PEN","BIRTH","FDAT","Event","Date","Remark",
  25 ,  7 ,10/01/19,09/08/21,DRY  ,07/13/22,CLOX ,
  25 ,  8 ,10/01/19,09/06/22,DRY  ,06/28/23,CLOX ,
  25 , 99 ,00000000,00000000,SOLD ,09/30/23,     ,
  50 ,  0 ,06/16/15,06/26/20,SOLD ,08/28/20,     ,
  50 ,  0 ,06/16/15,06/26/20,DIED ,07/28/20,     ,
  50 ,  3 ,01/20/20,00000000,FRESH,02/14/22,     ,
  75 , 99 ,00000000,00000000,DRY  ,09/30/20,     ,
"""


def load(database, content, as_of=TODAY):
    path = content
    if isinstance(content, str):
        path = database.home.root / "herd.csv"
        path.write_text(content)
    with database.write() as connection:
        plan = plan_import(connection, read_herd_file(path, TODAY, TableOptions()), as_of)
        apply_import(connection, plan)
    return plan


def listed(database, *keys, everyone=True):
    with database.read() as connection:
        rows = register.list_herd(connection, TODAY, everyone)
    return [tuple(one[key] for key in keys) for one in rows]


def periods(database, table, cow_id):
    with database.read() as connection:
        return register.read_periods(connection, table)[cow_id]


def everything(database):
    with database.read() as connection:
        return [connection.execute(table.select()).all() for table in metadata.sorted_tables]


def test_an_animal_is_her_number_and_her_birth_date(sqlite):
    plan = load(sqlite, EVENTS)
    assert listed(sqlite, "tag", "born_on", "left_on", "left_reason") == [
        ("25", date(2019, 10, 1), None, None),
        ("50", date(2015, 6, 16), date(2020, 7, 28), "died"),
        ("50", date(2020, 1, 20), None, None),
    ]
    assert [(one.line, "no birth date" in one.reason) for one in plan.skipped] == [(4, True), (8, True)]
    assert periods(sqlite, dry_periods, 1) == [
        Period(date(2022, 7, 13), date(2022, 9, 5)),
        Period(date(2023, 6, 28), None),
    ]
    assert periods(sqlite, pen_stays, 1) == [
        Period(date(2022, 7, 13), date(2023, 6, 27), "7"),
        Period(date(2023, 6, 28), None, "8"),
    ]


@pytest.mark.parametrize(
    "content",
    [
        EVENTS,
        "Tag,Pen,Status,EID\n0412,3,Dry,840003123456789\n412,4,,\n7,,Sold,\n",
        "Tag,Left,Arrived\n5,2020-01-01,\n5,2024-01-01,2020-06-01\n5,,2024-02-01\n",
        "Tag,Born,Pen,Died\n5,2020-01-01,1,2025-01-01\n5,2021-01-01,2,\n",
    ],
    ids=["events", "states", "reused", "dated"],
)
def test_importing_again_changes_nothing_even_days_later(sqlite, content):
    load(sqlite, content)
    before = everything(sqlite)
    for as_of in (TODAY, TODAY + timedelta(3)):
        assert {change.action for change in load(sqlite, content, as_of).changes} == {"keep"}
        assert everything(sqlite) == before


def test_a_later_export_adds_to_an_earlier_one_and_an_earlier_one_undoes_nothing(sqlite):
    load(sqlite, EVENTS)
    load(sqlite, "Date,Event,FDAT,BDAT,ID\n01/15/24,SOLD,08/20/23,10/01/19,25\n")
    load(sqlite, EVENTS)
    assert listed(sqlite, "tag", "left_on")[0] == ("25", date(2024, 1, 15))
    assert periods(sqlite, dry_periods, 1)[-1] == Period(date(2023, 6, 28), date(2023, 8, 19))


def test_the_present_wearer_adopts_the_enrolled_cow(sqlite):
    cow_id, _ = enrol(sqlite, "0412")
    load(sqlite, "Tag,Born,Left\n412,2012-01-01,2019-01-01\n412,2020-01-01,\n")
    assert listed(sqlite, "cow_id", "tag", "born_on", everyone=False) == [(cow_id, "0412", date(2020, 1, 1))]


def test_a_sale_entered_late_reopens_her_later_sightings_and_frees_her_number(sqlite):
    cow_id, coat = enrol(sqlite, "0412")
    before, after = see(sqlite, coat), see(sqlite, coat, MORNING + timedelta(5))
    load(sqlite, "Tag,Born,Sold\n0412,2020-01-01,2026-03-04\n")
    load(sqlite, "Tag,Born,Sold\n0412,2020-01-01,2026-03-04\n0412,2024-05-01,\n")
    assert (row(sqlite, before).cow_id, row(sqlite, after).cow_id) == (cow_id, None)
    with sqlite.read() as connection:
        assert one_cow(connection, "412", TODAY).born_on == date(2024, 5, 1)
        assert len(find_cows(connection, "412")) == 2


def test_an_old_sale_does_not_take_the_cow_who_wears_the_number_now(sqlite):
    cow_id, coat = enrol(sqlite, "0412")
    seen = see(sqlite, coat)
    load(sqlite, "Tag,Born,Sold\n0412,2012-01-01,2019-03-04\n")
    assert row(sqlite, seen).cow_id == cow_id
    assert listed(sqlite, "cow_id", everyone=False) == [(cow_id,)]


def test_a_stale_list_does_not_bring_a_sold_cow_back(sqlite):
    load(sqlite, "Tag\n0412\n")
    with sqlite.write() as connection:
        set_departure(connection, 1, date(2026, 3, 1), "sold", Author())
    assert "add her birth or arrival date" in load(sqlite, "Tag\n0412\n").skipped[0].reason
    load(sqlite, "Tag,Arrived\n0412,2026-03-05\n")
    assert listed(sqlite, "cow_id", "left_on") == [(1, date(2026, 3, 1)), (2, None)]


def test_a_heifer_does_not_inherit_the_past_of_a_cow_sold_by_hand(sqlite):
    cow_id, _ = enrol(sqlite, "0412")
    with sqlite.write() as connection:
        set_departure(connection, cow_id, date(2026, 3, 1), "sold", Author())
    load(sqlite, "Tag,Born\n0412,2024-01-01\n")
    assert listed(sqlite, "born_on", "left_on") == [(None, date(2026, 3, 1)), (date(2024, 1, 1), None)]


def test_her_transponder_carries_her_over_to_a_new_ear_tag(sqlite):
    load(sqlite, "Tag,EID\n0412,840003123456789\n", TODAY - timedelta(9))
    load(sqlite, "Tag,EID\n0900,840003123456789\n")
    assert listed(sqlite, "cow_id", "tag", "eid") == [(1, "0900", "840003123456789")]


def test_changes_by_hand_are_dated_and_can_be_taken_back(sqlite):
    cow_id, coat = enrol(sqlite, "0412")
    earlier, later = see(sqlite, coat), see(sqlite, coat, MORNING + timedelta(5))
    with sqlite.write() as connection:
        cow = one_cow(connection, "412", TODAY)
        register.retag(connection, cow_id, "0901", date(2026, 3, 5))
        register.retag(connection, cow_id, "0900", date(2026, 3, 5))
        register.move(connection, cow, "B", date(2026, 3, 8))
        register.move(connection, cow, "A", date(2026, 3, 1))
        register.dry_off(connection, cow, date(2026, 1, 1))
        register.calve(connection, cow, date(2026, 2, 20))
        register.dry_off(connection, cow, TODAY)
        register.calve(connection, cow, TODAY)
        with pytest.raises(FarmcamError, match="not dry"):
            register.calve(connection, cow, TODAY)
        assert not find_cows(connection, "0901")
    assert (row(sqlite, earlier).tag, row(sqlite, later).tag) == ("0412", "0900")
    assert [(stay.pen, stay.until_day) for stay in periods(sqlite, pen_stays, cow_id)] == [
        ("A", date(2026, 3, 7)),
        ("B", None),
    ]
    assert periods(sqlite, dry_periods, cow_id) == [Period(date(2026, 1, 1), date(2026, 2, 19))]


def test_the_real_dairycomp_export(sqlite, real_data, tmp_path):
    path = real_data / "herd" / "dairycomp-events.csv"
    assert len(load(sqlite, path).skipped) == 84
    wearers = Counter(tag for (tag,) in listed(sqlite, "tag"))
    assert (wearers.total(), sum(count > 1 for count in wearers.values())) == (381, 51)
    before = everything(sqlite)
    header, *rows = csv.reader(path.read_text().replace("BDAT", "BIRTH").splitlines())
    with (tmp_path / "other.csv").open("w") as file:
        csv.writer(file, delimiter=";").writerows(line[::-1] for line in [header, *reversed(rows)])
    load(sqlite, tmp_path / "other.csv")
    assert everything(sqlite) == before


def test_from_the_command_line(farmcam, tmp_path):
    home, path = tmp_path / "farm", tmp_path / "herd.csv"
    path.write_text("Tag,Born\n0412,2020-03-14\n[red]7,2021-01-01\n8.40003E+14,2021-01-01\n")
    preview = farmcam("herd", "import", path, "--dry-run", "--home", home, check=False)
    assert "[red]7" in preview.stdout and not home.exists()
    result = farmcam("herd", "import", path, "--home", home, check=False)
    assert result.returncode == 1 and "line 4 skipped: a spreadsheet rounded the tag" in result.stderr
    farmcam("herd", "leave", "412", "--on", "2025-01-31", "--home", home)
    rows = map(json.loads, farmcam("herd", "list", "--all", "--json", "--home", home).stdout.splitlines())
    assert [(one["tag"], one["born_on"], one["left_on"]) for one in rows] == [
        ("0412", "2020-03-14", "2025-01-31"),
        ("[red]7", "2021-01-01", None),
    ]
