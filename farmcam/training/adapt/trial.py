"""What an attempt to adapt one model came to."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from farmcam.errors import FarmcamError

_HELD_BACK_SHARE = 0.25


class TooLittleData(FarmcamError):
    """The farm has not yet gathered enough to train on and to judge by."""


@dataclass(frozen=True)
class Trial:
    """The figures of the model in use and of the new one, on the same held-back days."""

    before: dict[str, Any]
    after: dict[str, Any]
    is_better: bool


def first_held_back(days: set[date], what: str) -> date:
    """The last quarter of the days is held back."""
    if len(days) < 2:
        raise TooLittleData(f"needs {what} from two days or more, and has {len(days)}")
    return sorted(days)[-max(1, round(_HELD_BACK_SHARE * len(days)))]
