"""Printing rows as a table, JSON lines or CSV. Every command that prints data goes through here."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime, tzinfo
from itertools import chain, islice
from pathlib import PurePath
from typing import Any

from farmcam.errors import FarmcamError

Row = Mapping[str, Any]

# A table takes its widths from this many rows, and streams the rest.
MEASURED_ROWS = 1000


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
        encode = _encoder(zone).encode
        sys.stdout.writelines(encode(row if isinstance(row, dict) else dict(row)) + "\n" for row in rows)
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
    print(_encoder(zone).encode(dict(row)), flush=True)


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
    match value:
        case str():
            return printable(value)
        case None:
            return "-"
        case bool():
            return "yes" if value else "no"
        case datetime():
            return value.astimezone(zone).isoformat(" ", "seconds")[:19]
        case float():
            return f"{value:.2f}"
        case list() | tuple():
            return ", ".join(cell(item, zone) for item in value) or "-"
        case _:
            return printable(str(value))


def _encoder(zone: tzinfo | None) -> json.JSONEncoder:
    def plain(value: Any) -> Any:
        if isinstance(value, datetime):
            return (value.astimezone(zone) if zone else value).isoformat("T", "milliseconds")
        if isinstance(value, date | PurePath):
            return str(value)
        return value.tolist()  # NumPy's numbers and arrays

    return json.JSONEncoder(default=plain, check_circular=False)


def _print_table(columns: Sequence[str], first: list[Row], rest: Iterable[Row], zone: tzinfo | None) -> None:
    def cells(row: Row) -> list[str]:
        return [cell(row[column], zone) for column in columns]

    top = [[column.replace("_", " ").upper() for column in columns], *map(cells, first)]
    sides = [">" if any(type(row[column]) in (int, float) for row in first) else "<" for column in columns]
    widths = [max(map(len, texts)) for texts in zip(*top, strict=True)]
    layout = "  ".join(f"{{:{side}{width}}}" for side, width in zip(sides, widths, strict=True))
    sys.stdout.writelines(layout.format(*line).rstrip() + "\n" for line in chain(top, map(cells, rest)))
