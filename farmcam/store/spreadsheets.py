"""CSV and XLSX out, in constant memory. Tags keep their digits, and no cell becomes a formula."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from datetime import datetime, tzinfo
from itertools import islice
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

from farmcam.errors import FarmcamError
from farmcam.store.outputs import appearing

Rows = Iterable[Mapping[str, Any]]

ROWS_PER_CHUNK = 1000
ROWS_PER_SHEET = 1_048_575  # Excel's limit, less the header
_FORMULA_START = ("=", "+", "-", "@", "\t", "\r")
# Text that a spreadsheet would take for a number or a date and change: 0412, 840003123456789, 12E3, 3-12.
_MANGLED = re.compile(r"0[0-9]+|[0-9]{12,}|[0-9]+[Ee][0-9]+|[0-9]{1,4}[-/.][0-9]{1,4}")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def csv_chunks(
    columns: Sequence[str], rows: Rows, zone: tzinfo | None = None, *, for_excel: bool = False
) -> Iterator[str]:
    """CSV text, piece by piece. Text that begins like a formula gets a leading apostrophe.

    Tags are written as they are, which every program but a spreadsheet reads rightly. `for_excel` is for a
    file that will be opened by a double click: it adds a byte-order mark, and writes 0412 as ="0412".
    """

    def field(value: object) -> object:
        if isinstance(value, list | tuple):
            value = ", ".join(map(str, value))
        if isinstance(value, str):
            if value.startswith(_FORMULA_START):
                return f"'{value}"
            return f'="{value}"' if for_excel and _MANGLED.fullmatch(value) else value
        if isinstance(value, datetime):
            return (value.astimezone(zone) if zone else value).isoformat()
        return value

    remaining = iter(rows)
    lines: list[Sequence[object]] = [[field(column) for column in columns]]
    if for_excel:
        yield "\ufeff"
    while lines:
        chunk = io.StringIO()
        csv.writer(chunk).writerows(lines)
        yield chunk.getvalue()
        lines = [[field(row[column]) for column in columns] for row in islice(remaining, ROWS_PER_CHUNK)]


def write_csv(
    file: IO[str], columns: Sequence[str], rows: Rows, zone: tzinfo | None = None, *, for_excel: bool = False
) -> None:
    file.writelines(csv_chunks(columns, rows, zone, for_excel=for_excel))


def save_spreadsheet(
    path: Path, columns: Sequence[str], rows: Rows, zone: tzinfo | None = None, *, title: str = "farmcam"
) -> None:
    """Write a .xlsx or .csv file, which appears only once it is whole."""
    kind = path.suffix.lower()
    if kind not in (".xlsx", ".csv"):
        raise FarmcamError(f"{path}: name the file .xlsx or .csv")
    with appearing(path) as partial, partial.open("wb") as file:
        if kind == ".xlsx":
            write_xlsx(file, columns, rows, zone, title=title)
        else:
            file.writelines(chunk.encode() for chunk in csv_chunks(columns, rows, zone, for_excel=True))


def write_xlsx(
    file: IO[bytes], columns: Sequence[str], rows: Rows, zone: tzinfo | None = None, *, title: str = "farmcam"
) -> None:
    """A workbook where text is text and times are the farm's. Rows past Excel's limit start a sheet."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter
    from openpyxl.writer.excel import ExcelWriter

    book = Workbook(write_only=True)

    def new_sheet() -> Any:
        number = len(book.worksheets) + 1
        sheet = book.create_sheet(title if number == 1 else f"{title} {number}")
        sheet.freeze_panes = "A2"
        for index, column in enumerate(columns, 1):
            wide = column == "tag" or column.endswith(("_at", "_seen"))
            sheet.column_dimensions[get_column_letter(index)].width = 20 if wide else max(12, len(column) + 2)
        sheet.append([cell(sheet, column) for column in columns])
        return sheet

    def cell(sheet: Any, value: object) -> object:
        if isinstance(value, list | tuple):
            value = ", ".join(map(str, value))
        if isinstance(value, str):
            text = WriteOnlyCell(sheet, _NOT_XML.sub("\ufffd", value))
            text.data_type, text.number_format = "s", "@"
            return text
        return value.astimezone(zone).replace(tzinfo=None) if isinstance(value, datetime) else value

    # Left to the collector, these would print a traceback after a full disk or a lost database.
    with ExitStack() as sheets:
        sheet = sheets.enter_context(closing(new_sheet()))
        for count, row in enumerate(rows):
            if count and count % ROWS_PER_SHEET == 0:
                sheet = sheets.enter_context(closing(new_sheet()))
            sheet.append([cell(sheet, row[column]) for column in columns])
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        ExcelWriter(book, archive).write_data()
