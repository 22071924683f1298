"""The one reader, through the two things that it reads."""

import contextlib
import io
import zipfile
from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from farmcam.herd import sheets
from farmcam.herd.cells import CellError, read_tag
from farmcam.herd.dates import DateOrder, read_moment
from farmcam.herd.herd_file import read_herd_file
from farmcam.herd.rfid_log import read_rfid_log
from farmcam.herd.sheets import TableError
from farmcam.herd.tables import TableOptions

TODAY = date(2026, 3, 2)
AMSTERDAM = ZoneInfo("Europe/Amsterdam")
PLAIN = "Tag,Name,Born\n0412,Zoë,2020-03-14\nNL 6802 5082 9,Bella,2019-11-02\n"
COWS = [("0412", "Zoë", date(2020, 3, 14)), ("NL 6802 5082 9", "Bella", date(2019, 11, 2))]


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "list.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def herd(path, order=None, sheet=None, encoding=None, **columns):
    return read_herd_file(path, TODAY, TableOptions(columns, sheet, encoding), order)


def workbook(**tables):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in tables.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def bytes_of(book):
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("cp1252"),
        PLAIN.replace(",", "\t").encode("utf-16"),
        PLAIN.replace("\n", "\r"),
        "sep=;\r\n" + PLAIN.replace(",", ";").replace("\n", ";\r\n") + ";;;\r\n",
        "Cows\nDate,2026-03-01\n\n" + PLAIN + "Total,2,\n",
        "Date of birth,Milk,Ear-Tag No.,NAME\n14/03/20,31,'0412,Zoë\n02/11/19,28,NL 6802 5082 9,Bella\n",
        'Tag,Name,Born\n"=""0412""",Zoe\u0308,43904\nTag,Name,Born\n NL 6802 5082 9 ,Bella\0,2 Nov 2019\n',
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(saved, content):
    read = herd(saved(content))
    assert [(one.tag, one.name, one.born_on) for one in read.animals] == COWS
    assert not any(row.damaged for row in read.skipped)


def test_other_alphabets_need_only_their_encoding(saved):
    path = saved("Tag,Name\n1,Зорька\n".encode("cp1251"))
    assert herd(path, encoding="cp1251").animals[0].name == "Зорька"


def test_a_bare_column_of_tags_keeps_its_first_row(saved):
    assert [one.tag for one in herd(saved("0412\n0413\n")).animals] == ["0412", "0413"]


def test_a_workbook_keeps_zeros_and_long_tags_and_says_which_sheet_it_read(saved):
    rows = [["Tag", "Born"], [412, date(2020, 3, 14)], [840003123456789], [8400031234567891], ["007"]]
    book = workbook(About=[["Printed by the herd program"]], Cows=rows, Heifers=[["Tag"], ["9"]])
    book["Cows"]["A2"].number_format = "0000"
    path = saved(bytes_of(book))
    read = herd(path)
    assert [one.tag for one in read.animals] == ["0412", "840003123456789", "007"]
    assert read.animals[0].born_on == date(2020, 3, 14)
    assert [(row.line, "digits are lost" in row.reason) for row in read.skipped] == [(4, True)]
    assert "'Heifers'" in read.notes[0]
    assert [one.tag for one in herd(path, sheet="heifers").animals] == ["9"]


@pytest.mark.parametrize(
    ("cell", "tag"),
    [
        ("0412", "0412"),
        ("412.0", "412"),
        ("4.12E+02", "412"),
        ("8.40003123456789E+14", "840003123456789"),
        ("840,003,123,456,789", "840003123456789"),
        ("12E3", "12E3"),
        ("UK230011200123", "UK230011200123"),
        ("000000", None),
        ("n/a", None),
    ],
)
def test_tags(cell, tag):
    assert read_tag(cell) == tag


@pytest.mark.parametrize("cell", ["8.40003E+14", "8,40003E+14", "840003000000000", "#REF!", "9" * 65])
def test_a_ruined_tag_is_refused(cell):
    with pytest.raises(CellError):
        read_tag(cell)


@pytest.mark.parametrize(
    ("cell", "meant"),
    [
        ("07/08/83", "1983-07-08T00:00:00"),
        ("1/31/2024 12:05 AM", "2024-01-31T00:05:00"),
        ("2024-01-31T08:30:01.250+01:00", "2024-01-31T08:30:01.250000+01:00"),
        ("14-mrt-20", "2020-03-14T00:00:00"),
        ("July 4th, 2021", "2021-07-04T00:00:00"),
        ("20240131", "2024-01-31T00:00:00"),
        ("45322.5", "2024-01-31T12:00:00"),
        ("1706689801", "2024-01-31T08:30:01+00:00"),
        ("00000000", None),
    ],
)
def test_dates(cell, meant):
    moment = read_moment(cell, DateOrder.MONTH_FIRST, TODAY)
    assert (moment and moment.isoformat()) == meant


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("Tag,Born\n1,01/02/2020\n", "line 2: the date '01/02/2020' is ambiguous.*--date-order"),
        ("Tag,Born\n1,13/02/2020\n2,02/13/2020\n", "line 2 has the day first.*line 3 the month"),
        ("ID,Ear tag\n1,2\n", "'ID' or 'Ear tag'.*--tag-column"),
        ("Colour,Size\nred,4\n", "no tag column found among 'Colour', 'Size'"),
        ("ID,Event,Date\n1,SOLD,01/31/20\n", "no birth dates"),
        ('Tag,Name\n1,"Bella\n2,Daisy\n3,Rose\n', "line 2: a quotation mark"),
        ("Tag,Name\n", "no rows below the header"),
        ("", "empty"),
        (b"\xd0\xcf\x11\xe0 old", "old or password-protected Excel"),
        (bytes_of(workbook(Cows=[["Tag"], [1]]))[:-200], "damaged"),
    ],
    ids=lambda value: str(value)[:30] if isinstance(value, str) else "bytes",
)
def test_what_cannot_be_known_is_refused_with_the_fix(saved, content, complaint):
    with pytest.raises(TableError, match=f"list.csv.*{complaint}"):
        herd(saved(content))


def test_options_settle_what_a_file_leaves_open(saved):
    path = saved("ID,Ear tag,Born\n1,0412,01/02/2020\n")
    for column, order, born in (("ear tag", "dmy", date(2020, 2, 1)), ("2", "mdy", date(2020, 1, 2))):
        [animal] = herd(path, DateOrder(order), tag=column).animals
        assert (animal.tag, animal.born_on) == ("0412", born)


def test_a_comma_in_a_remark_costs_a_row_only_if_it_shifts_a_column_in_use(saved):
    after = "ID,BDAT,Event,Date,Remark,\n1,01/31/20,SOLD,02/01/23,LAME, OLD,\n2,01/31/20,DRY,02/01/23,,\n"
    assert herd(saved(after + "3,01/31/20,DRY,02/01/23,,\n")).animals[0].left_on == date(2023, 2, 1)
    before = "Remark,ID,Pen\nLAME, OLD,1,4\n,2,4\n,3,4\n"
    read = herd(saved(before))
    assert ([one.tag for one in read.animals], read.skipped[0].line) == (["2", "3"], 2)


def test_limits(saved, tmp_path):
    path = saved("Tag\n")
    with path.open("ab") as file:
        file.truncate(sheets.MAX_FILE_BYTES + 1)
    with pytest.raises(TableError, match="limit of 100 MB"):
        herd(path)
    with pytest.raises(TableError, match="limit of 1,048,576 rows"):
        herd(saved("Tag\n" + "1\n" * sheets.MAX_ROWS))
    with pytest.raises(TableError, match="limit of 1,000 columns"):
        herd(saved("Tag,Pen\n" + "1," * 2000))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("sheet.xml", b"0")
        archive.filelist[0].file_size = sheets.MAX_UNPACKED_BYTES + 1
    with pytest.raises(TableError, match="unpacks to more"):
        herd(path)


@pytest.mark.parametrize(
    "content",
    [
        "Time,Tag\n2024-01-25 08:30:01,0412\n",
        "Datum;Zeit;Transponder\n25.01.2024;08:30:01;0412\n",
        "25/01/2024;08:30:01;0412\n",
        "0412\t2024-01-25T07:30:01Z\n",
        "Cow No,Transponder,Date,Time,Duration\n0412,276000912345678,1/25/24,8:30:01 AM,0:06:10\n",
        bytes_of(workbook(Log=[["Date", "Time", "Cow"], [date(2024, 1, 25), time(8, 30, 1), "0412"]])),
    ],
    ids=range(6),
)
def test_an_rfid_log_is_on_the_farms_clock(saved, content):
    [read] = read_rfid_log(saved(content), AMSTERDAM).reads
    assert (read.tag, read.at) == ("0412", datetime(2024, 1, 25, 7, 30, 1, tzinfo=UTC))


def test_an_rfid_log_through_the_repeated_autumn_hour(saved):
    lines = "".join(f"2024-10-27 {clock},{n}\n" for n, clock in enumerate(["02:50", "02:10", "03:10"], 1))
    reads = read_rfid_log(saved(lines), AMSTERDAM).reads
    assert [f"{read.at:%H:%M}" for read in reads] == ["00:50", "01:10", "02:10"]


def test_one_milkings_dates_are_settled_by_the_days_that_had_one(saved):
    path = saved("time;tag\n03/04/2024 08:30;1\n03/04/2024;2\n03/04/2024 08:32;8.40003E+14\n")
    with pytest.raises(TableError, match="ambiguous"):
        read_rfid_log(path, AMSTERDAM)
    log = read_rfid_log(path, AMSTERDAM, expected=lambda day: day == date(2024, 4, 3))
    assert [read.at.date() for read in log.reads] == [date(2024, 4, 3)]
    assert [row.line for row in log.skipped] == [3, 4]


CELLS = st.one_of(
    st.text(max_size=12),
    st.sampled_from(
        ["0412", "SOLD", "DRY", "00000000", "13/13/13", "31.12.99 24:00", "1E+999", "99999", '"']
    ),
    st.from_regex(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}( \d{1,2}:\d\d([-+]\d\d)?)?", fullmatch=True),
)
HEADERS = st.sampled_from(["", "ID,BDAT,Event,Date\n", "Tag,Left,Status,EID\n", "Date,Time,Tag\n"])
ROWS = st.lists(st.lists(CELLS, max_size=5).map(",".join), max_size=5).map("\n".join)
WORKBOOK = bytes_of(workbook(Cows=[["Tag", "Time"], [1, "2024-01-25 08:30"]]))
GARBAGE = st.one_of(
    st.binary(max_size=200),
    st.tuples(HEADERS, ROWS).map(lambda parts: "".join(parts).encode()),
    st.tuples(st.integers(4, len(WORKBOOK)), st.binary(min_size=1, max_size=4)).map(
        lambda cut: WORKBOOK[: cut[0]] + cut[1] + WORKBOOK[cut[0] + len(cut[1]) :]
    ),
)


@settings(max_examples=200, suppress_health_check=list(HealthCheck))
@given(content=GARBAGE)
def test_garbage_is_read_or_refused_in_one_line(saved, content):
    path = saved(content)
    for read in (lambda: herd(path).animals, lambda: read_rfid_log(path, AMSTERDAM).reads):
        try:
            assert all(0 < len(one.tag) <= 64 for one in read())
        except TableError as error:
            assert str(error).startswith(str(path)) and "\n" not in str(error)


@given(CELLS, st.sampled_from(DateOrder))
def test_any_cell_is_a_plausible_date_or_none(cell, order):
    with contextlib.suppress(CellError):
        moment = read_moment(cell, order, TODAY)
        assert moment is None or 1950 <= moment.year < 2100
