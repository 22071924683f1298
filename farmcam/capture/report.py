"""What a station tells the supervisor."""

from pydantic import AwareDatetime

from farmcam.capture.manifest import Record
from farmcam.capture.notes import Cause


class Fault(Record):
    cause: Cause
    reason: str
    blind: bool = True


class StationReport(Record):
    """The station's whole state, sent whenever it changes."""

    ready: bool = False
    faults: tuple[Fault, ...] = ()
    last_cow: AwareDatetime | None = None
