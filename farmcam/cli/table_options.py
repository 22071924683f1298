"""Options and messages shared by the commands that read a farm's CSV or XLSX files."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from farmcam.herd.tables import SkippedRow

TagColumnOption = Annotated[
    str | None,
    typer.Option("--tag-column", metavar="COLUMN", help="The column of tags, by name or number from 1."),
]
DateOrderOption = Annotated[
    Literal["dmy", "mdy", "ymd"] | None,
    typer.Option("--date-order", help="How to read a date such as 01/02/24, if the file does not show it."),
]
SheetOption = Annotated[str | None, typer.Option("--sheet", metavar="NAME", help="The workbook's sheet.")]
EncodingOption = Annotated[
    str | None,
    typer.Option(
        "--encoding", metavar="NAME", help="For text not in UTF-8, UTF-16 or Windows-1252: cp1251, ..."
    ),
]


def print_skipped(path: Path, skipped: Iterable["SkippedRow"]) -> None:
    """Say on stderr why each row was skipped, giving each reason once."""
    import textwrap

    lines = defaultdict(list)
    for row in skipped:
        lines[row.reason].append(str(row.line))
    for reason, numbers in lines.items():
        if len(numbers) == 1:
            typer.echo(f"{path}, line {numbers[0]} skipped: {reason}.", err=True)
        else:
            typer.echo(f"{path}, {len(numbers):,} rows skipped: {reason}.", err=True)
            typer.echo(textwrap.indent(textwrap.fill("Lines " + ", ".join(numbers), 96), "  "), err=True)
