"""A parlour's RFID log: when each tag was read."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo
from pathlib import Path

from farmcam.herd import column_names
from farmcam.herd.cells import CellError, is_total, quoted, read_tag
from farmcam.herd.dates import DateOrder, date_if_valid, has_clock, read_clock, read_moment, settle_order
from farmcam.herd.sheets import TableError
from farmcam.herd.tables import Row, SkippedRow, Table, TableOptions

# In the hour that autumn repeats, a step back this long is the clock changing, not two readers' jitter.
CLOCK_CHANGE_STEP = timedelta(minutes=20)


@dataclass(frozen=True)
class RfidRead:
    at: datetime
    tag: str
    line: int


@dataclass(frozen=True)
class RfidLog:
    reads: tuple[RfidRead, ...]
    """In time order, repeats kept."""
    skipped: tuple[SkippedRow, ...]


def read_rfid_log(
    path: Path,
    zone: tzinfo,
    *,
    tag_column: str | None = None,
    time_column: str | None = None,
    date_order: DateOrder | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    expected: Callable[[date], bool] | None = None,
) -> RfidLog:
    """Read a log whose times are in `zone` unless they say otherwise.

    A log of one milking often reads both day first and month first. `expected` says which days the log can
    be about, such as those with lane passages; by default, any day that has come.
    """
    options = TableOptions({"tag": tag_column, "time": time_column}, sheet, encoding)
    table = Table(path, column_names.RFID_LOG, options)
    skipped: list[SkippedRow] = []
    today = datetime.now(zone).date()
    rows = list(table.rows(_columns(table, today), skipped))
    cells = ((row.line, row.cells[name]) for row in rows for name in ("date", "time"))
    order = date_order or settle_order(path, cells, today, expected or (lambda day: day <= today))
    reads: list[RfidRead] = []
    for row in rows:
        try:
            tag = read_tag(row.cells["tag"]) or read_tag(row.cells["eid"])
            if any(map(is_total, row.cells.values())):
                skipped.append(SkippedRow(row.line, "a totals row", damaged=False))
            elif tag is None:
                skipped.append(SkippedRow(row.line, "no tag", damaged=False))
            else:
                at = _in_utc(_moment(row, order, today), zone, reads[-1].at if reads else None)
                reads.append(RfidRead(at, tag, row.line))
        except CellError as error:
            skipped.append(SkippedRow(row.line, str(error)))
    if not reads:
        cause = f" Line {skipped[0].line}: {skipped[0].reason}." if skipped else ""
        raise TableError(f"{path}: no row has both a time and a tag.{cause}")
    return RfidLog(
        tuple(sorted(reads, key=lambda read: read.at)), tuple(sorted(skipped, key=lambda row: row.line))
    )


def _columns(table: Table, today: date) -> dict[str, int | None]:
    """Columns by name or, since many readers write no header, by what they hold."""

    def is_date(cell: str) -> bool:
        return not cell.isdigit() and any(date_if_valid(cell, order, today) for order in DateOrder)

    def holding(test: Callable[[str], object], columns: Iterable[int]) -> list[int]:
        return [
            n for n in columns if sum(bool(test(cell)) for cell in table.sample(n)) * 2 > len(table.sample(n))
        ]

    everything = range(len(table.names))
    clocks = holding(lambda cell: ":" in cell and (read_clock(cell) is not None or is_date(cell)), everything)
    time = table.only("time")
    if time is None:
        time = clocks[0] if len(clocks) == 1 else table.first("date") if not clocks else None
    if time is None:
        raise table.lacks("time")
    day = table.first("date")
    if day is None:
        day = next(iter(holding(is_date, (n for n in everything if n != time))), None)
    tag, eid = table.only("tag"), table.first("eid")
    if tag is None and eid is None:
        others = [n for n in everything if n not in (time, day) and table.sample(n)]
        if len(others) != 1:
            raise table.lacks("tag")
        tag = others[0]
    return {"tag": tag, "eid": eid, "time": time, "date": day}


def _moment(row: Row, order: DateOrder, today: date) -> datetime:
    cell = row.cells["time"]
    clock = read_clock(cell)
    if clock is not None:
        day = read_moment(row.cells["date"], order, today)
        if day is None:
            raise CellError(f"the time {quoted(cell)} has no date")
        return datetime.combine(day.date(), clock)
    moment = read_moment(cell, order, today)
    if moment is None or not has_clock(cell):
        raise CellError(f"{quoted(cell)} gives no time of day")
    return moment


def _in_utc(moment: datetime, zone: tzinfo, previous: datetime | None) -> datetime:
    if moment.tzinfo:
        return moment.astimezone(UTC)
    first, second = (moment.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))
    repeated_hour = second > first and previous and CLOCK_CHANGE_STEP < previous - first < timedelta(hours=2)
    return second if repeated_hour else first
