"""Pauses capture before the disk is quite full, so that the worker and retention can still make room."""

import os
import shutil
from contextlib import suppress

from farmcam.home import Home

_MOST_RESERVED_SHARE = 0.1
# Resuming at the very limit would start and stop the stations for every capture.
_RESUME_AT = 1.5
_MOST_BALLAST_BYTES = 4e6


class DiskGuard:
    """If another program takes the last byte, a ballast file is given up, so that the alert still fits."""

    def __init__(self, home: Home) -> None:
        self._home, self._ballast = home, home.cache / "ballast"
        self._has_ballast = False
        self.problem: str | None = None

    def check(self, min_free_mb: float) -> str | None:
        usage = shutil.disk_usage(self._home.root)
        reserve = min(min_free_mb * 1e6, usage.total * _MOST_RESERVED_SHARE)
        ballast_bytes = int(min(reserve / 4, _MOST_BALLAST_BYTES))
        if usage.free < reserve:
            self.problem = (
                f"the disk of {self._home.root} is full; capture is paused, and resumes by itself "
                f"once {_RESUME_AT * reserve / 1e6:.0f} MB is free"
            )
        elif usage.free >= _RESUME_AT * reserve:
            self.problem = None
        with suppress(OSError):
            if usage.free < ballast_bytes:
                self._has_ballast = False
                self._ballast.unlink()
            elif not self._has_ballast and usage.free >= _RESUME_AT * reserve:
                self._has_ballast = True
                self._home.cache.mkdir(exist_ok=True)
                with self._ballast.open("wb") as file:
                    os.posix_fallocate(file.fileno(), 0, ballast_bytes)
        return self.problem
