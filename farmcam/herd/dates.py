"""Dates and times as farms write them. Whether 01/02 is in January is settled once for a whole file."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, time, timedelta
from enum import StrEnum
from pathlib import Path

from farmcam.herd.cells import CellError, is_nothing, quoted
from farmcam.herd.sheets import TableError

EARLIEST_YEAR, LATEST_YEAR = 1950, 2099

_EXCEL_EPOCH = datetime.combine(date(1899, 12, 30), time())
# The start of each month's name in English, Dutch, German, French and Spanish.
_MONTH_STEMS = (
    "jan ene",
    "feb fev",
    "mar mrt maa mrz",
    "apr avr abr",
    "may mei mai",
    "jun juin",
    "jul juil",
    "aug aou ago",
    "sep",
    "oct okt",
    "nov",
    "dec dez dic",
)
_MONTHS = {stem: month for month, stems in enumerate(_MONTH_STEMS, start=1) for stem in stems.split()}
_CLOCK = re.compile(
    r"(?:^|[ T,]+)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?(?:([AP])\.?M\.?)?"
    r" ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?$",
    re.ASCII,
)
_SERIAL = re.compile(r"[0-9]{5}(?:[.,][0-9]+)?")
_DAY_FRACTION = re.compile(r"0[.,][0-9]+")
_UNIX_TIME = re.compile(r"(1[0-9]{9})(?:\.?([0-9]{3})|\.[0-9]+)?")
_PACKED = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:T? ?(\d\d)(\d\d)(\d\d))?", re.ASCII)
_THREE_NUMBERS = re.compile(r"(\d{1,4})[-/. ] ?(\d\d?)[-/. ] ?(\d{1,4})\.?", re.ASCII)
_DAY_MONTH_NAME = re.compile(r"(\d\d?)(?:ST|ND|RD|TH)?[-/. ]*([A-Z]{3,10})[-/., ]*(\d{4}|\d\d)", re.ASCII)
_MONTH_NAME_DAY = re.compile(r"([A-Z]{3,10})[-/. ]*(\d\d?)(?:ST|ND|RD|TH)?[-/., ]+(\d{4}|\d\d)", re.ASCII)


class DateOrder(StrEnum):
    DAY_FIRST = "dmy"
    MONTH_FIRST = "mdy"
    YEAR_FIRST = "ymd"


def is_zero_date(cell: str) -> bool:
    """DairyComp's `00000000`, and what a spreadsheet makes of it."""
    return "0" in cell and not cell.strip("0-/.: ")


def read_moment(cell: str, order: DateOrder, today: date) -> datetime | None:
    """A date with or without a time of day. It is naive unless the cell gives its offset from UTC."""
    if is_nothing(cell) or is_zero_date(cell):
        return None
    try:
        moment = _moment(_plain(cell), order, today)
        if not EARLIEST_YEAR <= moment.year <= LATEST_YEAR:
            raise ValueError(moment)
    except (ValueError, KeyError) as error:
        raise CellError(f"{quoted(cell)} is not a date") from error
    return moment


def read_date(cell: str, order: DateOrder, today: date) -> date | None:
    moment = read_moment(cell, order, today)
    return moment and moment.date()


def read_clock(cell: str) -> time | None:
    """A time of day, if that is all the cell holds."""
    text = _plain(cell)
    try:
        if _DAY_FRACTION.fullmatch(text):
            return (_EXCEL_EPOCH + _days(text)).time()
        clock = _CLOCK.fullmatch(text)
        return _time_of(clock) if clock else None
    except ValueError:
        return None


def has_clock(cell: str) -> bool:
    """Whether the cell gives a time of day as well as a date."""
    text = _plain(cell)
    packed = _PACKED.fullmatch(text)
    fraction = _SERIAL.fullmatch(text) and not text.isdigit()
    return bool(_CLOCK.search(text) or _UNIX_TIME.fullmatch(text) or fraction or (packed and packed[4]))


def settle_order(
    path: Path,
    cells: Iterable[tuple[int, str]],
    today: date,
    expected: Callable[[date], bool] | None = None,
) -> DateOrder:
    """The one order in which all of a file's dates can be read.

    `cells` are (line, text). If they read both ways, `expected` may say which days the file can be about.
    """
    day_first, month_first = DateOrder.DAY_FIRST, DateOrder.MONTH_FIRST
    lines: dict[str, int] = {}
    for line, cell in cells:
        lines.setdefault(_CLOCK.sub("", _plain(cell)), line)
    proof: dict[DateOrder, str] = {}
    doubts: list[tuple[str, date, date]] = []
    for cell, line in lines.items():
        one, other = date_if_valid(cell, day_first, today), date_if_valid(cell, month_first, today)
        if one and other and one != other:
            doubts.append((cell, one, other))
        elif one != other:
            proof.setdefault(day_first if one else month_first, f"{quoted(cell)} on line {line}")
    if len(proof) == 2:
        raise TableError(
            f"{path}: {proof[day_first]} has the day first, but {proof[month_first]} the month. "
            "Mend the file, or give --date-order dmy or mdy."
        )
    # No country puts the month first between dots.
    if proof or all("." in cell for cell, _, _ in doubts):
        return next(iter(proof), day_first)
    if expected:
        fits = any(expected(day) for _, day, _ in doubts), any(expected(day) for _, _, day in doubts)
        if fits[0] != fits[1]:
            return day_first if fits[0] else month_first
    cell, one, other = doubts[0]
    raise TableError(
        f"{path}, line {lines[cell]}: the date {quoted(cell)} is ambiguous: {one.day} {one:%B %Y} or "
        f"{other.day} {other:%B %Y}. Give --date-order dmy (day first) or mdy (month first)."
    )


def _plain(cell: str) -> str:
    letters = unicodedata.normalize("NFKD", cell[:60]).upper()
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def date_if_valid(cell: str, order: DateOrder, today: date) -> date | None:
    try:
        return read_date(cell, order, today)
    except CellError:
        return None


def _moment(text: str, order: DateOrder, today: date) -> datetime:
    if _SERIAL.fullmatch(text):
        return _EXCEL_EPOCH + _days(text)
    if unix := _UNIX_TIME.fullmatch(text):
        return datetime.fromtimestamp(int(unix[1]) + int(unix[2] or 0) / 1000, UTC)
    if packed := _PACKED.fullmatch(text):
        year, month, day, hour, minute, second = map(int, packed.groups("0"))
        return datetime.combine(date(year, month, day), time(hour, minute, second))
    clock = _CLOCK.search(text)
    on = _date(text[: clock.start()] if clock else text, order, today)
    return datetime.combine(on, _time_of(clock) if clock else time())


def _days(number: str) -> timedelta:
    return timedelta(seconds=round(float(number.replace(",", ".")) * 86_400))


def _date(text: str, order: DateOrder, today: date) -> date:
    if numbers := _THREE_NUMBERS.fullmatch(text):
        layout = DateOrder.YEAR_FIRST if len(numbers[1]) == 4 else order
        parts = dict(zip(layout.value, numbers.groups(), strict=True))
        return date(_year(parts["y"], today), int(parts["m"]), int(parts["d"]))
    if named := _DAY_MONTH_NAME.fullmatch(text):
        day, name, year = named.groups()
    elif named := _MONTH_NAME_DAY.fullmatch(text):
        name, day, year = named.groups()
    else:
        raise ValueError(text)
    return date(_year(year, today), _MONTHS.get(name[:4].lower()) or _MONTHS[name[:3].lower()], int(day))


def _year(digits: str, today: date) -> int:
    """Two digits mean the last such year, counting next year: due dates lie a little ahead."""
    if len(digits) != 2:
        return int(digits)
    return today.year + 1 - (today.year + 1 - int(digits)) % 100


def _time_of(clock: re.Match[str]) -> time:
    hours, minute, second, fraction, half, offset = clock.groups()
    hour = int(hours)
    if half and hour <= 12:
        hour = hour % 12 + (12 if half == "P" else 0)
    zone = (offset or "").replace("UTC", "Z")
    return time.fromisoformat(f"{hour:02}:{minute}:{second or '00'}.{fraction or 0}{zone}")
