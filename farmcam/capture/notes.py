"""Window runs and outages, on their way from the supervisor to the database.

They travel through the queue folder, as captures do, so a database that is locked or far away only delays
them. A note is the whole present state of one run or outage: the worker applies notes in order, each
replacing the row with its id, and removes each once committed. It reads them before captures, so that a
capture's window run is usually known; on a full disk the run's note can arrive later.
"""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AwareDatetime, Field, TypeAdapter, ValidationError

from farmcam.capture.manifest import Record, new_id
from farmcam.files import names_in, write_durably
from farmcam.home import Home


class WindowRun(Record):
    """One opening of one station. A restart inside a window reopens the same run."""

    note: Literal["window_run"] = "window_run"
    id: str = Field(default_factory=new_id)
    station: str
    kind: Literal["rail", "lane", "fixed"]
    pens: tuple[str, ...] = ()
    """The pens that the station watches; none means the whole herd."""
    manual: bool = False
    planned_start: AwareDatetime
    planned_end: AwareDatetime
    started_at: AwareDatetime
    ended_at: AwareDatetime | None = None
    clock_suspect: bool = False


Cause = Literal["camera", "depth", "rail", "head", "beams", "disk", "paused", "crash", "daemon"]


class Outage(Record):
    """A time when a station should have been watching and was not, or (`blind` False) not fully."""

    note: Literal["outage"] = "outage"
    id: str = Field(default_factory=new_id)
    station: str
    cause: Cause
    reason: str
    blind: bool = True
    """False when cows were still being captured: depth lost, or one of two beams stuck."""
    started_at: AwareDatetime
    ended_at: AwareDatetime | None = None


Note = WindowRun | Outage
_NOTE: TypeAdapter[Note] = TypeAdapter(Annotated[Note, Field(discriminator="note")])


def post(home: Home, note: Note) -> None:
    """Queue a note behind all earlier ones. One process at a time may post."""
    folder = home.queue / "notes"
    last = int(Path(names[-1]).stem) if (names := _names(folder)) else 0
    write_durably(folder / f"{last + 1:010d}.json", note.model_dump_json().encode())


def pending(home: Home) -> list[tuple[Path, Note]]:
    """The notes not yet in the database, oldest first. Unlink each path, in order, after committing."""
    folder = home.queue / "notes"
    notes = []
    for path in (folder / name for name in _names(folder)):
        try:
            notes.append((path, _NOTE.validate_json(path.read_bytes())))
        except ValidationError:
            path.rename(path.with_suffix(".damaged"))
    return notes


def any_pending(home: Home) -> bool:
    return bool(_names(home.queue / "notes"))


def _names(folder: Path) -> list[str]:
    return [name for name in names_in(folder) if name.endswith(".json") and name[:-5].isdecimal()]
