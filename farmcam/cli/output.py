"""Printing rows as a table, JSON lines or CSV. Every command that prints data goes through here."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, time, tzinfo
from itertools import chain, islice
from pathlib import PurePath
from typing import Any

from farmcam.errors import FarmcamError

Row = Mapping[str, Any]

# A table takes its widths from this many rows, and streams the rest.
MEASURED_ROWS = 1000
ROWS_PER_WRITE = 500


def print_rows(
    rows: Iterable[Row],
    columns: Sequence[str] | None = None,
    *,
    as_json: bool = False,
    as_csv: bool = False,
    zone: tzinfo | None = None,
    empty: str = "Nothing to show.",
    csv_columns: Sequence[str] | None = None,
) -> None:
    """Stream rows to stdout in constant memory.

    JSON has every key of a row; so has CSV, unless `csv_columns` names them (which gives an empty result
    its header). The table has `columns`. Times are shown in `zone`. `empty` goes to stderr in place of a
    table with no rows.
    """
    if as_json and as_csv:
        raise FarmcamError("choose one of --json and --csv")
    if as_json:
        _write(map(_encoder(zone), rows))
        return
    rest = iter(rows)
    first = list(islice(rest, MEASURED_ROWS))
    if as_csv:
        from farmcam.store.spreadsheets import write_csv

        write_csv(
            sys.stdout, csv_columns or (list(first[0]) if first else columns or ()), chain(first, rest), zone
        )
    elif first:
        _print_table(columns or list(first[0]), first, rest, zone)
    else:
        note(empty)


def print_json(row: Row, zone: tzinfo | None = None) -> None:
    """One object on one line, at once."""
    print(_encoder(zone)(row), flush=True)


def print_stored_json(rows: Iterable[Row]) -> None:
    """JSON lines of rows from the database, which can be millions. Times are written in their own zones."""
    import orjson

    _write(orjson.dumps(row).decode() for row in rows)


def note(message: str) -> None:
    """A remark for the person, on stderr so that stdout stays data."""
    print(printable(message), file=sys.stderr)


def printable(text: str) -> str:
    """Text that cannot move a terminal's cursor or break a line."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def cell(value: object, zone: tzinfo | None = None) -> str:
    """A value as a person reads it."""
    if value is None:
        return "-"
    if isinstance(value, str):
        return printable(value)
    if isinstance(value, datetime):
        return value.astimezone(zone).isoformat(" ")[:19]
    if isinstance(value, float):
        return f"{value:.2f}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, (list, tuple)):
        return ", ".join(cell(item, zone) for item in value) or "-"
    return printable(str(value))


def _encoder(zone: tzinfo | None) -> Callable[[Row], str]:
    def plain(value: Any) -> Any:
        if isinstance(value, datetime):
            return (value.astimezone(zone) if zone else value).isoformat()
        if isinstance(value, date | time | PurePath):
            return str(value)
        if isinstance(value, Mapping):
            return dict(value)
        return value.tolist()  # NumPy's numbers and arrays

    return json.JSONEncoder(default=plain, separators=(",", ":")).encode


def _print_table(columns: Sequence[str], first: list[Row], rest: Iterator[Row], zone: tzinfo | None) -> None:
    def cells(rows: list[Row], column: str) -> list[str]:
        values = [row[column] for row in rows]
        kinds = set(map(type, values))
        # Most columns are plain text or whole numbers, and need no look at each value.
        if kinds == {int} or (kinds == {str} and "".join(values).isprintable()):
            return list(map(str, values))
        return [cell(value, zone) for value in values]

    top = [[column.replace("_", " ").upper(), *cells(first, column)] for column in columns]
    sides = ["" if any(type(row[column]) in (int, float) for row in first) else "-" for column in columns]
    layout = "  ".join(f"%{side}{max(map(len, texts))}s" for side, texts in zip(sides, top, strict=True))
    while top[0]:
        _write((layout % line).rstrip() for line in zip(*top, strict=True))
        batch = list(islice(rest, ROWS_PER_WRITE))
        top = [cells(batch, column) for column in columns]


def _write(lines: Iterator[str]) -> None:
    while batch := list(islice(lines, ROWS_PER_WRITE)):
        sys.stdout.write("\n".join(batch) + "\n")
