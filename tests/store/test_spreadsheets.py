import csv
import gc
import io
import tracemalloc
from zoneinfo import ZoneInfo

import openpyxl
import pytest

from farmcam.errors import FarmcamError
from farmcam.store import spreadsheets
from farmcam.store.spreadsheets import csv_chunks, save_spreadsheet
from tests.store.farm import MORNING

ZONE = ZoneInfo("Europe/Amsterdam")
TAGS = ["0412", "840003123456789", "412", "12E3", "=1+1", "@SUM(A1)", 'a,"b"', "Blümchen", "#N/A"]
ROWS = [{"tag": tag, "at": MORNING, "place": -1.5} for tag in TAGS]
COLUMNS = ["tag", "at", "place"]


def test_csv_for_programs_has_the_tags_as_they_are_and_no_formula():
    rows = list(csv.DictReader(io.StringIO("".join(csv_chunks(COLUMNS, ROWS, ZONE)))))
    assert [row["tag"] for row in rows] == [*TAGS[:4], "'=1+1", "'@SUM(A1)", *TAGS[6:]]
    assert (rows[0]["at"], rows[0]["place"]) == ("2026-03-02T07:00:00+01:00", "-1.5")


def test_csv_for_excel_guards_the_tags_that_it_would_change(tmp_path):
    save_spreadsheet(tmp_path / "out.csv", COLUMNS, ROWS)
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        tags = [row["tag"] for row in csv.DictReader(file)]
    assert tags[:5] == ['="0412"', '="840003123456789"', "412", '="12E3"', "'=1+1"]


def test_xlsx_keeps_text_as_text_and_goes_on_to_a_new_sheet(tmp_path, monkeypatch):
    monkeypatch.setattr(spreadsheets, "ROWS_PER_SHEET", 5)
    save_spreadsheet(tmp_path / "out.xlsx", COLUMNS, [*ROWS, ROWS[0] | {"tag": "bell\x07"}], ZONE)
    rows = [
        row for sheet in openpyxl.load_workbook(tmp_path / "out.xlsx") for row in sheet.iter_rows(min_row=2)
    ]
    assert [(row[0].value, row[0].data_type) for row in rows] == [(tag, "s") for tag in [*TAGS, "bell\ufffd"]]
    assert (rows[0][1].value.hour, rows[0][2].value) == (7, -1.5)


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_memory_does_not_grow_with_the_rows(tmp_path, monkeypatch, name):
    monkeypatch.setattr(spreadsheets, "ROWS_PER_CHUNK", 50)

    def peak(count):
        tracemalloc.start()
        save_spreadsheet(tmp_path / name, ["tag"], ({"tag": f"{n:01000d}"} for n in range(count)))
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(1)
    assert peak(2000) < peak(200) + 500_000


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_an_export_that_fails_leaves_the_old_file(tmp_path, name):
    def rows():
        yield ROWS[0]
        raise FarmcamError("the database went away")

    (tmp_path / name).write_text("old")
    with pytest.raises(FarmcamError):
        save_spreadsheet(tmp_path / name, COLUMNS, rows())
    gc.collect()
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(name, "old")]
