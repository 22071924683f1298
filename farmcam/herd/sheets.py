"""A CSV or XLSX file as grids of text, within limits. Finding the table in a grid is `tables`' job."""

import csv
import io
import re
import stat
import warnings
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, time, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from farmcam.errors import FarmcamError

MAX_FILE_BYTES = 100_000_000
MAX_UNPACKED_BYTES = 300_000_000
MAX_ROWS = 1_048_576  # A full Excel sheet.
MAX_COLUMNS = 1_000

SEPARATORS = ",;\t|"
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # What Excel's three kinds of "save as text" write in the West.
EXCEL_DIGITS = 15  # Excel keeps no more of a number.

_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

Line = tuple[int, list[str]]


class TableError(FarmcamError):
    """A file that cannot be read as the table it should be."""


@dataclass(frozen=True)
class Grid:
    """One way to read a file: a workbook's sheet, or text split at one separator."""

    sheet: str | None
    lines: Callable[[], Iterator[Line]]


def open_grids(path: Path, encoding: str | None = None) -> list[Grid]:
    """Every way to read the file. Its content decides whether it is a workbook, not its name."""
    data = _read_within_limit(path)
    if data.startswith(_OLD_OFFICE):
        raise TableError(f"{path}: an old or password-protected Excel file. Save it as plain .xlsx or .csv.")
    if data.startswith(_ZIP):
        return [Grid(sheet.title, partial(_sheet_lines, path, sheet)) for sheet in _sheets(path, data)]
    text = _text(path, data, encoding)
    if max(text.count("\n"), text.count("\r")) > MAX_ROWS:
        raise _too_many_rows(path)
    return [Grid(None, partial(_text_lines, path, text, separator)) for separator in SEPARATORS]


def _read_within_limit(path: Path) -> bytes:
    too_large = TableError(f"{path}: larger than the limit of {MAX_FILE_BYTES // 10**6} MB. Split it.")
    try:
        facts = path.stat()
        if stat.S_ISREG(facts.st_mode) and facts.st_size > MAX_FILE_BYTES:
            raise too_large
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise TableError(f"{path}: {error.strerror}.") from error
    if len(data) > MAX_FILE_BYTES:
        raise too_large
    if not data.strip():
        raise TableError(f"{path}: the file is empty. Export it again.")
    return data


def _too_many_rows(path: Path) -> TableError:
    return TableError(f"{path}: more than the limit of {MAX_ROWS:,} rows. Split it.")


def _text(path: Path, data: bytes, encoding: str | None) -> str:
    from charset_normalizer import from_bytes

    text = from_bytes(data, cp_isolation=[encoding] if encoding else ENCODINGS, threshold=1.0).best()
    if text is None:
        if encoding:
            raise TableError(f"{path}: not text in an encoding called {encoding!r}. Check --encoding.")
        raise TableError(f"{path}: not CSV text or an XLSX workbook. Save it as one, or give --encoding.")
    return str(text)


def _text_lines(path: Path, text: str, separator: str) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    line, width = 1, 1
    try:
        for cells in reader:
            if len(cells) > MAX_COLUMNS:
                raise TableError(f"{path}, line {line}: more than the limit of {MAX_COLUMNS:,} columns.")
            # A note may hold a line break, but one that holds a whole row has swallowed the rows below it.
            if reader.line_num > line and any(_holds_a_row(cell, separator, width) for cell in cells):
                raise TableError(f'{path}, line {line}: a quotation mark (") is never closed. Remove it.')
            yield line, cells
            line, width = reader.line_num + 1, len(cells) or width
    except csv.Error as error:
        raise TableError(f"{path}, line {line}: not readable as CSV ({error}).") from error


def _holds_a_row(cell: str, separator: str, width: int) -> bool:
    return width > 1 and any(part.count(separator) >= width - 1 for part in cell.split("\n")[1:])


def _sheets(path: Path, data: bytes) -> list[Any]:
    import openpyxl

    # openpyxl warns of every style and extension that it skips; none of them holds a value.
    warnings.filterwarnings("ignore", module="openpyxl")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked <= MAX_UNPACKED_BYTES:
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            return [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    except Exception as error:  # A damaged workbook surfaces as whatever zip, zlib or XML happen to raise.
        raise _damaged(path) from error
    raise TableError(f"{path}: unpacks to more than the limit of {MAX_UNPACKED_BYTES // 10**6} MB. Split it.")


def _damaged(path: Path) -> TableError:
    return TableError(f"{path}: not an XLSX workbook, or a damaged one. Save it again as .xlsx or .csv.")


def _sheet_lines(path: Path, sheet: Any) -> Iterator[Line]:
    sheet.reset_dimensions()  # Exporters often declare the wrong size, which would cut the table short.
    try:
        for line, cells in enumerate(sheet.iter_rows(), start=1):
            if line > MAX_ROWS:
                raise _too_many_rows(path)
            yield line, [_cell_text(cell) for cell in cells[:MAX_COLUMNS]]
    except TableError:
        raise
    except Exception as error:
        raise _damaged(path) from error


def _cell_text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return str(value)
    if isinstance(value, bool) or not isinstance(value, int | float) or not float(value).is_integer():
        return str(value)
    if abs(value) >= 10**EXCEL_DIGITS:
        return f"{value:.5E}"
    # Format 0000 is how a spreadsheet shows the number 412 as the tag 0412.
    padded = re.fullmatch("0+", cell.number_format or "")
    return str(int(value)).zfill(padded.end() if padded else 0)
