"""The one reader of farm tables: finds the header under any titles, and the columns by their usual names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from farmcam.herd.sheets import Grid, Line, TableError, open_grids

HEADER_SEARCH_ROWS = 60

# For each field, the names its column goes by.
Vocabulary = Mapping[str, Iterable[str]]

_FREE_TEXT = {"remark", "remarks", "note", "notes", "comment", "comments"}
_UNPRINTABLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f-\x9f\ufeff\u200b\ud800-\udfff]")


@dataclass(frozen=True)
class TableOptions:
    """What a user may say about a file when it does not speak for itself."""

    columns: Mapping[str, str | None] = field(default_factory=dict)
    """Field to column: its name, or its number from 1."""
    sheet: str | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class SkippedRow:
    line: int
    reason: str
    damaged: bool = True
    """The row held something that could not be read, rather than nothing of use."""


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]


class Table:
    """The table in a CSV or XLSX file."""

    def __init__(self, path: Path, vocabulary: Vocabulary, options: TableOptions) -> None:
        self.path = path
        self._chosen = {name: column for name, column in options.columns.items() if column}
        self._fields = {name_key(alias): name for name, aliases in vocabulary.items() for alias in aliases}
        known = {*self._fields, *map(name_key, self._chosen.values())} - {""}
        layouts = _layouts(path, known, options)
        self._layout = max(layouts, key=lambda layout: (layout.score, layout.width))
        self.sheet = self._layout.grid.sheet
        self.unread_sheets = [
            layout.grid.sheet
            for layout in layouts
            if layout.grid.sheet and layout is not self._layout and layout.score > 0 and not options.sheet
        ]
        self.has_header = bool(self._layout.header)
        self.names = self._layout.header or [str(n + 1) for n in range(self._layout.width)]

    def sample(self, column: int) -> list[str]:
        """A column's first few values."""
        return [cells[column] for cells in self._layout.body if column < len(cells) and cells[column]]

    def candidates(self, name: str) -> list[int]:
        """The column that the user chose for a field, or else every column named like it."""
        if name in self._chosen:
            return [self._column_called(self._chosen[name])]
        taken = {self._column_called(column) for column in self._chosen.values()}
        return [
            column
            for column, title in enumerate(self.names)
            if self._fields.get(name_key(title)) == name and column not in taken
        ]

    def only(self, name: str) -> int | None:
        """The field's column, if it has one. Where two could be meant, the user must choose."""
        found = self.candidates(name)
        if len(found) > 1:
            titles = " or ".join(repr(self.names[column]) for column in found)
            raise TableError(f"{self.path}: the {name} could be in {titles}. Choose with --{name}-column.")
        return found[0] if found else None

    def first(self, name: str) -> int | None:
        return next(iter(self.candidates(name)), None)

    def lacks(self, name: str) -> TableError:
        return TableError(f"{self.path}: no {name} column found {self._among()}. Give --{name}-column.")

    def rows(self, columns: Mapping[str, int | None], skipped: list[SkippedRow]) -> Iterator[Row]:
        """Each row that has anything in it, with "" for a field that has no column."""
        layout = self._layout
        wanted = {name: column for name, column in columns.items() if column is not None}
        blank = dict.fromkeys(columns, "")
        titles = blank | {name: self.names[column] for name, column in wanted.items()}
        free_text = next((n for n, title in enumerate(self.names) if name_key(title) in _FREE_TEXT), None)
        # Herd programs do not quote their remarks, so a comma in one shifts every column after it.
        shift_is_harmless = layout.grid.sheet or (free_text or 0) > max(wanted.values())
        for line, cells in layout.grid.lines():
            if line <= layout.header_line or not "".join(cells).strip():
                continue
            surplus = cells[layout.width :]
            if surplus and not shift_is_harmless and (free_text is not None or "".join(surplus).strip()):
                skipped.append(SkippedRow(line, f"{len(cells)} values for {layout.width} columns"))
                continue
            values = blank | {name: clean(cells[n]) for name, n in wanted.items() if n < len(cells)}
            if self.has_header and values == titles:
                skipped.append(SkippedRow(line, "the header again", damaged=False))
            else:
                yield Row(line, values)

    def _column_called(self, column: str) -> int:
        for key in (str, name_key):
            found = [n for n, title in enumerate(self.names) if key(title) == key(column)]
            if len(found) == 1:
                return found[0]
        if re.fullmatch("[0-9]{1,4}", column) and 1 <= int(column) <= len(self.names):
            return int(column) - 1
        raise TableError(f"{self.path}: no single column {column!r} {self._among()}. Give a name or number.")

    def _among(self) -> str:
        if not self.has_header:
            return f"among {len(self.names)} columns with no header"
        titles = [title[:30] for title in self.names if title]
        return "among " + ", ".join(map(repr, titles[:15])) + (", ..." if len(titles) > 15 else "")


def clean(cell: str) -> str:
    """A cell without padding, line breaks, control codes or a spreadsheet's guard for leading zeros."""
    text = " ".join(unicodedata.normalize("NFC", _UNPRINTABLE.sub("", cell)).split())
    if len(text) > 2 and text.startswith('="') and text.endswith('"'):
        return text[2:-1].strip()
    return text.removeprefix("'") if text[1:2].isdigit() else text


def name_key(title: str) -> str:
    """`Ear-Tag No.`, `ear tag no` and `EarTagNo (official)` are one name."""
    bare = re.sub(r"[(\[][^(\[]*[)\]]$", "", title).replace("#", "no")
    return "".join(letter for letter in unicodedata.normalize("NFKD", bare).casefold() if letter.isalnum())


@dataclass(frozen=True)
class _Layout:
    grid: Grid
    score: float
    header: list[str]
    header_line: int
    width: int
    body: list[list[str]]


def _layouts(path: Path, known: set[str], options: TableOptions) -> list[_Layout]:
    grids = open_grids(path, options.encoding)
    sheets = [grid.sheet for grid in grids if grid.sheet]
    if options.sheet and sheets:
        grids = [grid for grid in grids if (grid.sheet or "").casefold() == options.sheet.casefold()]
        if not grids:
            raise TableError(f"{path}: no sheet {options.sheet!r} among {', '.join(map(repr, sheets))}.")
    layouts, problem = [], TableError(f"{path}: the file has no rows. Export it again.")
    for grid in grids:
        top: list[Line] = []
        try:
            filled = (line for line in grid.lines() if "".join(line[1]).strip())
            for line, cells in islice(filled, HEADER_SEARCH_ROWS):
                top.append((line, [clean(cell) for cell in cells]))
        except TableError as error:  # It may only be the wrong separator; if not, `rows` meets it again.
            problem = error
        if top:
            layouts.append(_layout(grid, top, known))
    if not layouts:
        raise problem
    return layouts


def _layout(grid: Grid, top: list[Line], known: set[str]) -> _Layout:
    scores = [_header_score(cells, known) for _, cells in top]
    score = max(scores)
    usual = Counter(len(cells) for _, cells in reversed(top)).most_common(1)[0][0]
    if score > 0:
        # A title such as "Cows" is a known name too, so the fuller row wins a tie.
        start = max(range(len(top)), key=lambda n: (scores[n], sum(map(bool, top[n][1]))))
    else:
        start = next(n for n, (_, cells) in enumerate(top) if len(cells) == usual)
    line, cells = top[start]
    if score <= 0 and any(letter.isdigit() for letter in "".join(cells)):
        return _Layout(grid, 0, [], line - 1, usual, [cells for _, cells in top[start:]])
    body = [cells for _, cells in top[start + 1 :]]
    width = max(len(cells), usual) if body else len(cells)
    return _Layout(grid, max(score, 0), cells, line, width, body)


def _header_score(cells: list[str], known: set[str]) -> float:
    """Known names speak for a header; numbers and dates, as in `Printed, 2024-05-01`, against it."""
    figures = sum(bool(re.fullmatch(r"[-0-9/.:T ]*[0-9]", cell[:40])) for cell in cells)
    return len({name_key(cell[:80]) for cell in cells} & known) - min(figures, 2) * 0.75
