"""What the supervisor can tell a running station, short of stopping it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Close:
    """Publish what is open, park, and exit."""


@dataclass(frozen=True)
class JoinRun:
    """One window has run into the next. Later captures belong to this run."""

    window_run_id: str
