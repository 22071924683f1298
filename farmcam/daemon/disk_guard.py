"""Pauses capture before the disk is quite full, so that the worker and retention can still make room."""

import shutil

from farmcam.home import Home

_MOST_RESERVED_SHARE = 0.1
# Resuming at the very limit would start and stop the stations for every capture.
_RESUME_AT = 1.5


class DiskGuard:
    def __init__(self, home: Home) -> None:
        self._home = home
        self.problem: str | None = None

    def check(self, min_free_mb: float) -> str | None:
        usage = shutil.disk_usage(self._home.queue)
        reserve = min(min_free_mb * 1e6, usage.total * _MOST_RESERVED_SHARE)
        if usage.free < reserve:
            self.problem = (
                f"the disk of {self._home.root} is full; capture is paused, and resumes by itself "
                f"once {_RESUME_AT * reserve / 1e6:.0f} MB is free"
            )
        elif usage.free >= _RESUME_AT * reserve:
            self.problem = None
        return self.problem
