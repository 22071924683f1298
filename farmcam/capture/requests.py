"""Windows opened by hand, with `farmcam capture`."""

from datetime import datetime, timedelta
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from farmcam.capture.schedule import Span
from farmcam.files import write_durably
from farmcam.home import Home

_SPAN = TypeAdapter(Span)


def request_window(home: Home, station: str, now: datetime, length: timedelta) -> Span:
    """Replaces the station's earlier request."""
    span = Span(now, now + length)
    write_durably(_file(home, station), _SPAN.dump_json(span))
    return span


def withdraw_request(home: Home, station: str) -> None:
    _file(home, station).unlink(missing_ok=True)


def requested_window(home: Home, station: str) -> Span | None:
    try:
        return _SPAN.validate_json(_file(home, station).read_bytes())
    except (OSError, ValidationError):
        return None


def _file(home: Home, station: str) -> Path:
    return home.state / "stations" / f"{station}.window"
