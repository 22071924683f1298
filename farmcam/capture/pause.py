"""A paused station moves nothing and holds no device, across reboots, until a person resumes it."""

from datetime import UTC, datetime
from pathlib import Path

from pydantic import AwareDatetime, ValidationError

from farmcam.capture.manifest import Record
from farmcam.files import sync_folder, write_durably
from farmcam.home import Home


class Pause(Record):
    reason: str = "paused by hand"
    since: AwareDatetime | None = None
    for_safety: bool = False
    """The station paused itself: a hard limit, an emergency stop or a stall."""


def pause(home: Home, station: str, reason: str = "paused by hand", *, for_safety: bool = False) -> None:
    """The station stops within a second: `locks.station_is_busy` says when. Check the name beforehand."""
    record = Pause(reason=reason, since=datetime.now(UTC), for_safety=for_safety)
    try:
        write_durably(_file(home, station), record.model_dump_json().encode())
    except OSError:  # A full disk must not keep a rail moving, and an empty file still fits.
        _file(home, station).touch()


def resume(home: Home, station: str) -> bool:
    """Say whether the station was paused."""
    try:
        _file(home, station).unlink()
    except FileNotFoundError:
        return False
    sync_folder(_file(home, station).parent)
    return True


def paused(home: Home, station: str) -> Pause | None:
    try:
        return Pause.model_validate_json(_file(home, station).read_bytes())
    except FileNotFoundError:
        return None
    except (OSError, ValidationError):
        return Pause()


def _file(home: Home, station: str) -> Path:
    return home.state / "stations" / f"{station}.paused"
