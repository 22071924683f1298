"""A daily window, as written in the settings: "05:00-07:00"."""

import re
from typing import Annotated, NamedTuple

from pydantic import PlainSerializer, PlainValidator

_DAY_MINUTES = 24 * 60
_WINDOW = re.compile(r"\s*(\d{1,2}):([0-5]\d)\s*-\s*(\d{1,2}):([0-5]\d)\s*", re.ASCII)


class Window(NamedTuple):
    """Minutes after midnight on the farm's clocks. One that runs over midnight ends after minute 1440."""

    start_minute: int
    end_minute: int

    def __str__(self) -> str:
        end = self.end_minute - _DAY_MINUTES if self.end_minute > _DAY_MINUTES else self.end_minute
        return "-".join(f"{minute // 60:02d}:{minute % 60:02d}" for minute in (self.start_minute, end))


def parse_window(text: object) -> Window:
    if isinstance(text, Window):
        return text
    match = _WINDOW.fullmatch(text) if isinstance(text, str) else None
    if match:
        start, end = int(match[1]) * 60 + int(match[2]), int(match[3]) * 60 + int(match[4])
        if start == end:
            raise ValueError(f'{text!r} starts when it ends; for all day write "00:00-24:00"')
        if start < _DAY_MINUTES and end <= _DAY_MINUTES:
            return Window(start, end if end > start else end + _DAY_MINUTES)
    raise ValueError(f'{text!r} is not a window; write 24-hour times, such as "05:00-07:00"')


WindowSetting = Annotated[Window, PlainValidator(parse_window), PlainSerializer(str)]
