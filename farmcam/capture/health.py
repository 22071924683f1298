"""How the daemon is doing, for `farmcam status`, the web pages and metrics. Needs no database."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, ValidationError

from farmcam.capture.locks import daemon_is_up
from farmcam.capture.manifest import Record
from farmcam.capture.notes import Outage
from farmcam.capture.pause import Pause, paused
from farmcam.capture.schedule import Span, next_span, open_span
from farmcam.capture.spool import Spool
from farmcam.clock import doubt
from farmcam.files import write_atomically
from farmcam.home import Home
from farmcam.settings import Settings


class StationPulse(Record):
    window: Span | None = None
    """The opening that the station is in, with any extension."""
    ready: bool = False
    outages: tuple[Outage, ...] = ()
    unmended: tuple[str, ...] = ()
    """Faults that were still there when its last window closed."""


class ProcessPulse(Record):
    pid: int | None
    """None while it waits to be started again."""
    restarts: int = 0


class Pulse(Record):
    """What the supervisor knows. It rewrites this whenever something changes."""

    pid: int
    started_at: AwareDatetime
    stations: dict[str, StationPulse]
    processes: dict[str, ProcessPulse]
    """`worker`, `web`, `station NAME`, and any housekeeping job under way."""
    problems: tuple[str, ...] = ()


State = Literal["off", "waiting", "starting", "capturing", "fault", "paused", "stopped"]
"""`off`: switched off in the settings. `waiting`: between windows. `stopped`: there is no daemon."""


class StationHealth(Record):
    name: str
    kind: str
    state: State
    faults: tuple[str, ...]
    """One line each. A station that is `capturing` may have some, such as lost depth."""
    pause: Pause | None
    window: Span | None
    """The opening that it is in, or would be in if the daemon ran."""
    next_window: Span | None
    picture: Path | None
    """Its latest picture, a JPEG. It may be old: show `picture_at` with it."""
    picture_at: AwareDatetime | None


class Health(Record):
    daemon_is_up: bool
    pid: int | None
    started_at: AwareDatetime | None
    stations: tuple[StationHealth, ...]
    processes: dict[str, ProcessPulse]
    problems: tuple[str, ...]
    """What is wrong with the machine as a whole, one line each: clock, disk, settings, a failing job."""
    clock_doubt: str | None
    captures_waiting: int
    captures_aside: int


def read_health(home: Home, settings: Settings, now: datetime | None = None) -> Health:
    now = now or datetime.now(UTC)
    is_up = daemon_is_up(home)
    pulse = read_pulse(home) if is_up else None
    spool = Spool(home)
    clock_doubt = doubt(home, now)
    return Health(
        daemon_is_up=is_up,
        pid=pulse.pid if pulse else None,
        started_at=pulse.started_at if pulse else None,
        stations=tuple(_station_health(home, settings, name, pulse, now) for name in settings.stations),
        processes=pulse.processes if pulse else {},
        problems=(*(pulse.problems if pulse else ()), *([clock_doubt] if clock_doubt else ())),
        clock_doubt=clock_doubt,
        captures_waiting=spool.depth(),
        captures_aside=len(spool.aside()),
    )


def _station_health(
    home: Home, settings: Settings, name: str, pulse: Pulse | None, now: datetime
) -> StationHealth:
    station = settings.stations[name]
    windows = station.windows if station.enabled else ()
    own = pulse.stations.get(name, StationPulse()) if pulse else StationPulse()
    pause = paused(home, name)
    state: State
    if not station.enabled:
        state = "off"
    elif pause:
        state = "paused"
    elif pulse is None:
        state = "stopped"
    elif any(outage.blind for outage in own.outages):
        state = "fault"
    elif own.window is None:
        state = "waiting"
    else:
        state = "capturing" if own.ready else "starting"
    if pause is not None:
        faults = [pause.reason] if pause.for_safety else []
    else:
        faults = [outage.reason for outage in own.outages if outage.cause != "paused"]
        faults += [f"in its last window, {fault}" for fault in own.unmended]
    picture = latest_picture(home, name)
    picture_at = datetime.fromtimestamp(picture.stat().st_mtime, UTC) if picture.exists() else None
    return StationHealth(
        name=name,
        kind=station.kind,
        state=state,
        faults=tuple(faults),
        pause=pause,
        window=own.window if pulse else open_span(windows, settings.zone, now),
        next_window=next_span(windows, settings.zone, now),
        picture=picture if picture_at else None,
        picture_at=picture_at,
    )


def latest_picture(home: Home, station: str) -> Path:
    return home.state / "stations" / f"{station}.jpg"


def read_pulse(home: Home) -> Pulse | None:
    try:
        return Pulse.model_validate_json((home.state / "pulse.json").read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


def write_pulse(home: Home, pulse: Pulse) -> None:
    write_atomically(home.state / "pulse.json", pulse.model_dump_json().encode())
