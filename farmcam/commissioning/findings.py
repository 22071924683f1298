"""What one of the doctor's checks found."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from farmcam.errors import FarmcamError
from farmcam.hardware.errors import redact


@dataclass(frozen=True)
class Finding:
    check: str
    status: Literal["ok", "warning", "failed"]
    detail: str
    fix: str | None = None
    picture: Path | None = None

    @classmethod
    def failure(cls, check: str, error: FarmcamError | OSError | str, otherwise: str) -> Self:
        """Our errors end with their fix, after a semicolon. `otherwise` is for one that does not."""
        if isinstance(error, OSError) and error.filename:
            error = f"{error.filename}: {error.strerror}"
        detail, _, fix = redact(str(error)).partition("; ")
        return cls(check, "failed", detail, fix or otherwise)
