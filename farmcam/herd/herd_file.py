"""The animals in a herd list (a row for each) or in an event export such as DairyComp's (a row an event)."""

from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from farmcam.herd import column_names
from farmcam.herd.cells import CellError, is_nothing, is_total, quoted, read_label, read_tag
from farmcam.herd.dates import DateOrder, is_zero_date, read_date, settle_order
from farmcam.herd.sheets import TableError
from farmcam.herd.tables import Row, SkippedRow, Table, TableOptions, name_key

MAX_ANIMALS = 200_000
MAX_NAME_LENGTH = 100

_DATES = ("born", "arrived", "left", "left too", "dried", "calved", "date")
_LEAVING = {
    **dict.fromkeys(("sold", "cull", "culled"), "sold"),
    **dict.fromkeys(("died", "dead"), "died"),
    **dict.fromkeys(("slddie", "left", "gone"), "left"),
}
_DRYING = ("dry", "dryoff", "dried", "driedoff")
_CALVING = ("fresh", "calved", "calving")


@dataclass
class Animal:
    tag: str
    born_on: date | None
    line: int
    eid: str | None = None
    name: str | None = None
    arrived_on: date | None = None
    left_on: date | None = None
    left_reason: str | None = None
    """With no `left_on`: the list says that she has gone, but not when."""
    pen: str | None = None
    is_dry: bool = False
    """These two are as of the day of the list."""
    pens: dict[date, str] = field(default_factory=dict)
    dry_offs: set[date] = field(default_factory=set)
    calvings: set[date] = field(default_factory=set)

    @property
    def has_left(self) -> bool:
        return bool(self.left_on or self.left_reason)

    def leave(self, day: date, reason: str | None) -> None:
        """A cow who died may be entered as sold later, when she is collected. The first date is true."""
        if self.left_on is None or day < self.left_on or (day == self.left_on and reason == "died"):
            self.left_on, self.left_reason = day, reason


@dataclass(frozen=True)
class HerdFile:
    path: Path
    animals: list[Animal]
    rows: int
    skipped: list[SkippedRow]
    columns: dict[str, str]
    """Which column each field was read from."""
    notes: list[str]


def read_herd_file(
    path: Path, today: date, options: TableOptions, order: DateOrder | None = None
) -> HerdFile:
    table = Table(path, column_names.HERD, options)
    columns = _columns(table)
    skipped: list[SkippedRow] = []
    rows = list(table.rows(columns, skipped))
    total = len(rows) + len(skipped)
    order = order or settle_order(
        path, ((row.line, row.cells[name]) for row in rows for name in _DATES), today
    )
    reader = _Reader(order, today, is_events=columns["event"] is not None)
    for row in rows:
        try:
            if reason := reader.add(row):
                skipped.append(SkippedRow(row.line, reason, damaged=False))
        except CellError as error:
            skipped.append(SkippedRow(row.line, str(error)))
        if len(reader.animals) > MAX_ANIMALS:
            raise TableError(f"{path}: more than the limit of {MAX_ANIMALS:,} animals. Split it.")
    dated = {animal.tag for animal in reader.animals.values() if animal.born_on}
    animals = []
    for animal in reader.animals.values():
        if animal.born_on is None and animal.tag in dated:
            skipped.append(SkippedRow(animal.line, "no birth date, and another row has this tag", False))
        else:
            animals.append(animal)
    if not total:
        raise TableError(f"{path}: there are no rows below the header. Export it again.")
    if table.unread_sheets:
        others = ", ".join(map(repr, table.unread_sheets))
        reader.notes.append(f"Only the sheet {table.sheet!r} was read. For {others}, give --sheet.")
    used = {name: table.names[column] for name, column in columns.items() if column is not None}
    return HerdFile(path, animals, total, sorted(skipped, key=lambda row: row.line), used, reader.notes)


def _columns(table: Table) -> dict[str, int | None]:
    columns = {name: table.first(name) for name in column_names.HERD}
    columns |= {name: table.only(name) for name in ("tag", "born", "pen")}
    if columns["tag"] is None:
        columns["tag"], columns["eid"] = columns["eid"], None
    if columns["tag"] is None:
        if len(table.names) > 1:
            raise table.lacks("tag")
        columns["tag"] = 0
    if columns["event"] is None:
        # A list may keep sales and deaths in a column each.
        return columns | {"date": None, "left too": next(iter(table.candidates("left")[1:]), None)}
    if columns["date"] is None:
        raise TableError(f"{table.path}: it has events but no Date column. Export it again with one.")
    if columns["born"] is None:
        raise TableError(
            f"{table.path}: it has events but no birth dates, and numbers are reused. "
            "Export it again with BDAT, or give --born-column."
        )
    return columns | {"left too": None, "status": None}


class _Reader:
    def __init__(self, order: DateOrder, today: date, is_events: bool) -> None:
        self._order, self._today, self._is_events = order, today, is_events
        self._dates: dict[str, date | None] = {}
        self.animals: dict[tuple[str, date | None, date | None], Animal] = {}
        self.notes: list[str] = []

    def add(self, row: Row) -> str | None:
        """Take in a row, or say why it is of no use. Raises CellError, having taken nothing."""
        cells = row.cells
        if is_total(cells["tag"]):
            return "a totals row"
        tag = read_tag(cells["tag"]) or read_tag(cells["eid"])
        if tag is None:
            return "no tag"
        born, arrived, dried, calved, day = (
            self._date(cells[name]) for name in ("born", "arrived", "dried", "calved", "date")
        )
        left = min(filter(None, (self._date(cells["left"]), self._date(cells["left too"]))), default=None)
        if born is None and (self._is_events or is_zero_date(cells["born"])):
            return "no birth date, so it cannot be told which animal with that number is meant"
        if born and born > self._today:
            raise CellError(f"the birth date {quoted(cells['born'])} is in the future")
        if self._is_events and day is None:
            raise CellError("the event has no date")
        if born and min(left or born, day or born) < born:
            raise CellError("it is dated before her birth")

        key = (tag, born, None if born else left)
        if key in self.animals and not self._is_events:
            return f"the same animal as on line {self.animals[key].line}"
        animal = self.animals.setdefault(key, Animal(tag, born, row.line))
        eid, pen = self._extra(row, "eid"), self._extra(row, "pen")
        animal.eid = eid if eid and eid != tag and eid.strip("0") else animal.eid
        animal.name = animal.name if is_nothing(cells["name"]) else cells["name"][:MAX_NAME_LENGTH]
        animal.arrived_on = arrived or animal.arrived_on
        animal.dry_offs.update(filter(None, [dried]))
        animal.calvings.update(filter(None, [calved]))
        status, event = name_key(cells["status"]), name_key(cells["event"])
        if left:
            animal.leave(left, _LEAVING.get(status))
        if day is None:
            animal.pen, animal.is_dry, animal.left_reason = pen, status in _DRYING, _LEAVING.get(status)
            return None
        if pen and pen != "0":  # DairyComp's pen 0 is no pen.
            animal.pens[day] = pen
        if event in _LEAVING:
            animal.leave(day, _LEAVING[event])
        elif event in _DRYING:
            animal.dry_offs.add(day)
        elif event in _CALVING:
            animal.calvings.add(day)
        return None

    def _date(self, cell: str) -> date | None:
        if cell not in self._dates:
            self._dates[cell] = read_date(cell, self._order, self._today)
        return self._dates[cell]

    def _extra(self, row: Row, name: str) -> str | None:
        """A cell that she can be entered without."""
        try:
            return read_label(row.cells[name])
        except CellError as error:
            self.notes.append(f"Line {row.line}: the {name} was left out: {error}.")
            return None
