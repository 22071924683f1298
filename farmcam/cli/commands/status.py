"""One look at the whole farm: daemon, stations, queue, herd, disk and backups."""

from datetime import UTC, datetime, tzinfo
from typing import TYPE_CHECKING, Any

import typer

from farmcam.cli.options import HomeOption, JsonOption, chosen_home
from farmcam.cli.output import cell, print_json, print_rows, printable

if TYPE_CHECKING:
    from farmcam.capture.health import Health
    from farmcam.store.status import Status

app = typer.Typer()

STATION_TABLE = (
    "station",
    "kind",
    "state",
    "open_until",
    "next_window",
    "last_sighting",
    "today",
    "recognised",
)


@app.command()
def status(as_json: JsonOption = False, home: HomeOption = None) -> None:
    """Show the daemon, each station, the queue, the herd, the disk and the last backup."""
    from farmcam.capture.health import read_health
    from farmcam.settings import load_settings
    from farmcam.store.database import open_database
    from farmcam.store.errors import DatabaseUnavailable
    from farmcam.store.status import read_status
    from farmcam.web.server import served_at

    farm, now = chosen_home(home), datetime.now(UTC)
    settings = load_settings(farm)
    record, failure = None, None
    try:
        with open_database(farm, create=False) as database:
            record = read_status(database, settings, now)
    except DatabaseUnavailable as error:  # The stations carry on without it, and the user needs to see that.
        failure = error
    report = {"home": farm.root, **_report(read_health(farm, settings, now), record)}
    report["pages"] = served_at(farm) if report["running"] else None
    if as_json:
        print_json(report, settings.zone)
    else:
        _print(report, settings.zone, now)
    if failure:
        raise failure


def _report(health: "Health", record: "Status | None") -> dict[str, Any]:
    stations = {
        station.name: {
            "kind": station.kind,
            "state": station.state,
            "faults": station.faults,
            "open_until": station.window.end if station.window else None,
            "next_window": station.next_window.start if station.next_window else None,
        }
        for station in health.stations
    }
    recorded = record.stations if record else {}
    rows = []
    for name in stations | recorded:
        seen = recorded.get(name)
        elsewhere = {"kind": None, "state": None, "faults": (), "open_until": None, "next_window": None}
        rows.append(
            {
                "station": name,
                **stations.get(name, elsewhere),
                "last_sighting": seen.last_sighting_at if seen else None,
                "today": seen.sightings_today if seen else 0,
                "recognised": seen.recognised_today if seen else 0,
            }
        )
    problems = [
        *health.problems,
        *(f"{one.name}: {fault}" for one in health.stations for fault in one.faults),
    ]
    if health.captures_aside:
        problems.append(
            f"{health.captures_aside} captures kept failing and are set aside; see `farmcam queue`"
        )
    report = {
        "running": health.daemon_is_up,
        "pid": health.pid,
        "started_at": health.started_at,
        "stations": rows,
        "captures_waiting": health.captures_waiting,
        "captures_aside": health.captures_aside,
    }
    if record is None:
        return report | {"problems": problems}
    return report | {
        "database": record.database,
        "cows": record.cows,
        "unnamed_cows": record.unnamed_cows,
        "enrolled_cows": record.enrolled_cows,
        "disk_free_bytes": record.disk_free_bytes,
        "disk_total_bytes": record.disk_total_bytes,
        "backup_file": record.backup.file if record.backup else None,
        "backup_at": record.backup.made_at if record.backup else None,
        "problems": list(dict.fromkeys([*problems, *record.alerts, *record.backup_warnings])),
    }


def _print(report: dict[str, Any], zone: tzinfo, now: datetime) -> None:
    from farmcam.times import ago

    since = f" since {cell(report['started_at'], zone)} (pid {report['pid']})" if report["pid"] else ""
    lines = {
        "Home": report["home"],
        "Daemon": f"running{since}" if report["running"] else "not running",
        "Pages": report["pages"] or "not served by the daemon; `farmcam web` opens them",
        "Queue": f"{report['captures_waiting']} waiting, {report['captures_aside']} set aside",
    }
    if "database" in report:
        lines |= {
            "Database": report["database"],
            "Herd": "{cows} on the farm, {enrolled_cows} enrolled, {unnamed_cows} unnamed".format_map(report),
            "Disk": f"{report['disk_free_bytes'] / 1e9:,.1f} GB free",
            "Backup": f"{ago(report['backup_at'], now)}, {report['backup_file']}"
            if report["backup_at"]
            else "none",
        }
    for label, text in lines.items():
        print(f"{label:<10}{cell(text)}")
    print(flush=True)
    print_rows(report["stations"], STATION_TABLE, zone=zone, empty="No station is set up in farmcam.toml.")
    if report["problems"]:
        print("\nNeeds a look:", *(f"- {printable(problem)}" for problem in report["problems"]), sep="\n")
