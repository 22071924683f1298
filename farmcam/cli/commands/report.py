"""`farmcam report`."""

from dataclasses import asdict, fields, replace
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from farmcam.cli.options import CsvOption, HomeOption, JsonOption, chosen_home
from farmcam.cli.output import note, print_rows, printable
from farmcam.errors import FarmcamError

if TYPE_CHECKING:
    from datetime import datetime, tzinfo

    from farmcam.herd.attendance.findings import DayReport

app = typer.Typer()

MOST_DAYS = 366
COW_DAYS = 14


@app.command()
def report(
    day: Annotated[str, typer.Argument(metavar="[DAY]", help="Such as yesterday or 2027-03-01.")] = "today",
    on: Annotated[str | None, typer.Option("--day", "--on", metavar="DAY", help="The same as DAY.")] = None,
    window: Annotated[
        str | None, typer.Option(metavar="HH:MM", help="Only the windows that were open at this time.")
    ] = None,
    station: Annotated[str | None, typer.Option(metavar="NAME", help="Only this station.")] = None,
    cow: Annotated[str | None, typer.Option(metavar="TAG", help="One cow, window by window.")] = None,
    days: Annotated[
        int | None,
        typer.Option(min=1, max=MOST_DAYS, metavar="N", help=f"Days up to DAY: 1, or {COW_DAYS} with --cow."),
    ] = None,
    everyone: Annotated[bool, typer.Option("--all", help="A row for each cow in each window.")] = False,
    flags: Annotated[bool, typer.Option("--flags", help="A row for each cow who needs a look.")] = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
) -> None:
    """Who came to milking and to feed, and who needs a look."""
    from farmcam.herd.attendance.findings import ROW_KEYS, Flag
    from farmcam.herd.attendance.report import cow_days, recent_days
    from farmcam.herd.attendance.wording import report_lines
    from farmcam.settings import load_settings
    from farmcam.store.cows import one_cow
    from farmcam.store.database import open_database
    from farmcam.times import parse_day

    farm = chosen_home(home)
    settings = load_settings(farm)
    zone, last = settings.zone, parse_day(on or day, settings.zone)
    with open_database(farm, create=False) as database:
        if cow is None:
            reports = recent_days(database, settings, last, days or 1)
        else:
            with database.read() as connection:
                cow_id = one_cow(connection, cow, last).cow_id
            reports = cow_days(database, settings, cow_id, last, days or COW_DAYS)
    if station and not any(window.station == station for one in reports for window in one.windows):
        settings.station(station)
    reports = [_narrowed(one, station, _moment(window, one, zone) if window else None) for one in reports]

    nothing = f"No {'such ' if station or window else ''}window was open on {last}."
    if flags:
        keys = ["day", *(field.name for field in fields(Flag))]
        rows = ({"day": one.day} | asdict(flag) for one in reports for flag in one.flags)
        columns = ["day", "label", "station", "message"]
        print_rows(
            rows, columns, as_json=as_json, as_csv=as_csv, zone=zone, empty="No flags.", csv_columns=keys
        )
    elif everyone or cow or as_json or as_csv:
        columns = [
            "started_at",
            "station",
            "cow_id",
            "tag",
            "state",
            "passes",
            "presence",
            "place",
            "flag_message",
        ]
        rows = (row for one in reports for row in one.rows())
        empty = "She was not expected in any window." if cow else nothing
        print_rows(
            rows, columns, as_json=as_json, as_csv=as_csv, zone=zone, empty=empty, csv_columns=ROW_KEYS
        )
    elif pages := [one for one in reports if one.windows]:
        for one in pages:
            title = f"{one.day:%A} {one.day}"
            print(
                *map(printable, [*[""] * (one is not pages[0]), title, "", *report_lines(one, zone)]),
                sep="\n",
            )
    else:
        note(nothing)


def _moment(clock: str, report: "DayReport", zone: "tzinfo") -> "datetime":
    from farmcam.times import BadTime, day_span, parse_time

    try:
        return parse_time(clock, zone, day_span(report.day, zone)[0])
    except BadTime:
        raise FarmcamError(f"--window takes a time of day, such as 08:30, not {clock[:60]!r}") from None


def _narrowed(report: "DayReport", station: str | None, moment: "datetime | None") -> "DayReport":
    def was_open(start: "datetime", end: "datetime") -> bool:
        # A window that runs over midnight belongs to the day on which it opens.
        since = start.replace(second=0, microsecond=0)
        return moment is None or any(since <= moment + timedelta(days) < end for days in (0, 1))

    windows = [
        one
        for one in report.windows
        if station in (None, one.station) and was_open(one.started_at, one.ended_at)
    ]
    stations = {one.station for one in windows}
    return replace(
        report,
        windows=tuple(windows),
        flags=tuple(flag for flag in report.flags if flag.station in stations),
        learning=tuple(name for name in report.learning if name in stations),
    )
