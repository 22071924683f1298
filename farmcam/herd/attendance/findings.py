"""What a report says."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum
from typing import Any


class State(StrEnum):
    SEEN = "seen"
    NOT_SEEN = "not seen"
    PERHAPS = "perhaps"  # an unknown resembles her, or too few rail passes agree
    NOT_ENROLLED = "not enrolled"  # in this station's view
    PROCESSING = "still processing"  # or the window is still open
    CAMERA_DOWN = "camera was down"  # or could not see well
    HEAD_COUNT = "in a head count"  # she cannot be told from some others


class Coverage(StrEnum):
    """Only in a watched window does it mean anything that a cow was not seen."""

    WATCHED = "watched"
    OPEN = "open"
    PROCESSING = "processing"
    DOWN = "down"
    UNRELIABLE = "unreliable"


class Concern(StrEnum):
    MISSED_MILKING = "missed milking"
    OFF_FEED = "off feed"
    EATING_LESS = "eating less"
    LATE = "late to milking"


@dataclass(frozen=True, slots=True)
class CowInWindow:
    cow_id: int
    tag: str | None
    label: str
    state: State
    passes: int
    """The captures that named her."""
    presence: float | None
    """Rail: the share of passes that found her at the fence."""
    place: int | None
    """Lane: her place in the milking order, from 1 to the window's `passages`."""


@dataclass(frozen=True)
class HeadCount:
    """Cows that cannot be told apart. On a rail, `counted` is the most that one pass found."""

    reason: str  # "plain coats" or "lookalikes"
    cow_ids: tuple[int, ...]
    labels: tuple[str, ...]
    counted: int

    @property
    def expected(self) -> int:
        return len(self.cow_ids)


@dataclass(frozen=True)
class WindowReport:
    station: str
    kind: str  # rail, lane, fixed, replay
    started_at: datetime
    ended_at: datetime
    label: str
    """Such as `parlour-lane 08:30`."""
    coverage: Coverage
    note: str | None
    """Why it was not watched, or what befell the herd as a whole."""
    passages: int
    """A rail's passes, or the animals that went through a lane."""
    unknown: int
    """Sightings with no name."""
    cows: tuple[CowInWindow, ...]
    """Those expected here, and any others who were seen."""
    head_counts: tuple[HeadCount, ...]
    is_routine: bool = True
    """False if it was opened by hand, or is replayed footage."""
    is_judged: bool = False
    """Whether cows were compared with their habits here, so that having no flag means something."""

    @property
    def counts(self) -> Counter[State]:
        return Counter(cow.state for cow in self.cows)


@dataclass(frozen=True)
class Flag:
    """A cow has departed from her own habit."""

    cow_id: int
    tag: str | None
    label: str
    station: str
    concern: Concern
    message: str
    """A sentence without its subject: `At the feed rail on 10% of passes; usually 60%.`"""
    at: datetime
    """The start of the last window that shows it."""


@dataclass(frozen=True)
class DayReport:
    day: date
    windows: tuple[WindowReport, ...]
    """Those that have begun, in time order."""
    flags: tuple[Flag, ...]
    """Who needs a look, absences first. A cow may have several."""
    learning: tuple[str, ...] = ()
    """Stations with too few earlier days to know anyone's habit."""

    def rows(self) -> list[dict[str, Any]]:
        """One for each cow in each window, with `ROW_KEYS`, for JSON and spreadsheets."""
        rows = []
        flags = {(flag.cow_id, flag.station, flag.at): flag for flag in reversed(self.flags)}
        for window in self.windows:
            for cow in window.cows:
                flag = flags.get((cow.cow_id, window.station, window.started_at))
                where = (self.day, window.station, window.started_at, window.ended_at)
                what = (cow.cow_id, cow.tag, cow.state.value, cow.passes, cow.presence, cow.place)
                why = (flag.concern.value, flag.message) if flag else (None, None)
                rows.append(dict(zip(ROW_KEYS, (*where, *what, *why), strict=True)))
        return rows


ROW_KEYS = (
    *("day", "station", "started_at", "ended_at"),
    *("cow_id", "tag", "state", "passes", "presence", "place"),
    *("flag", "flag_message"),
)
