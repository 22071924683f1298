"""Values as the pages say them."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, tzinfo
from typing import NamedTuple

from markupsafe import Markup

from farmcam.herd.attendance.findings import Coverage, State

VIEWS = {"back": "From above", "left": "Left side", "right": "Right side"}
DECIDERS = {
    "model": "Recognised by the camera",
    "group": "Grouped with her other sightings",
    "rfid": "Named from the RFID log",
    "person": "Settled by a person",
    "departure": "Reopened: the cow it was given to had left",
}


class Look(NamedTuple):
    """How an attendance state is shown. `listed`: its cows are named without being asked for."""

    name: str
    tone: str
    mark: str
    meaning: str = ""
    listed: bool = False


STATES = {
    State.SEEN: Look("seen", "good", "✓"),
    State.NOT_SEEN: Look("not seen", "bad", "✕", "The camera watched, and saw nothing like her.", True),
    State.PERHAPS: Look("perhaps", "doubt", "?", "Something like her, but too little to be sure.", True),
    State.HEAD_COUNT: Look("counted as a group", "busy", "≈", "The camera cannot tell them apart."),
    State.NOT_ENROLLED: Look("not enrolled", "idle", "·", "This camera has no photo to know them by."),
    State.PROCESSING: Look("still to come", "pale", "…", "The window is open, or being processed."),
    State.CAMERA_DOWN: Look("camera was down", "pale", "/", "Nothing is known about them."),
}
UNWATCHED = {
    Coverage.OPEN: ("busy", "Open now"),
    Coverage.PROCESSING: ("busy", "Still processing"),
    Coverage.DOWN: ("doubt", "Camera was down"),
    Coverage.UNRELIABLE: ("doubt", "Camera saw badly"),
}


def counted(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def capitalize_first(text: str) -> str:
    return text[:1].upper() + text[1:]


def with_code(text: str) -> Markup:
    """Escaped text, with its `commands` set as code."""
    pieces = enumerate(text.split("`"))
    return Markup().join(Markup("<code>%s</code>") % piece if index % 2 else piece for index, piece in pieces)


def all_numbers(tags: Sequence[str]) -> bool:
    return bool(tags) and all(tag.isdecimal() for tag in tags)


def sentence(text: str) -> str:
    """A message from the lower layers, with a capital and a full stop."""
    starts_with_word = text.partition(" ")[0].isalpha()  # A path or a tag stays as it is.
    return (capitalize_first(text) if starts_with_word else text) + ("" if text.endswith((".", "?")) else ".")


class Calendar:
    """Dates and times on the farm's clock, wherever the phone thinks it is."""

    def __init__(self, zone: tzinfo) -> None:
        self._zone = zone

    def clock(self, moment: datetime) -> str:
        return f"{moment.astimezone(self._zone):%H:%M}"

    def day(self, day: date) -> str:
        today = datetime.now(UTC).astimezone(self._zone).date()
        near = {0: "today", -1: "yesterday", 1: "tomorrow"}
        return near.get((day - today).days) or (
            f"{day:%a %-d %b}" if abs((day - today).days) < 180 else self.date(day)
        )

    def date(self, day: date) -> str:
        return f"{day:%-d %b %Y}"

    def when(self, moment: datetime) -> str:
        return f"{self.day(moment.astimezone(self._zone).date())} {self.clock(moment)}"
