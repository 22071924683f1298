"""What can go wrong with the record."""

from farmcam.errors import FarmcamError


class DatabaseUnavailable(FarmcamError):
    """Locked, full, damaged or out of reach. The work in hand is not at fault: keep it, and try again."""


class NotFound(FarmcamError):
    """No cow, sighting or correction has that tag or id."""


def unavailable(database: object, cause: object, *, damaged: bool) -> DatabaseUnavailable:
    advice = "; bring back a backup with `farmcam restore`" if damaged else ""
    first_line = str(cause).partition("\n")[0]
    return DatabaseUnavailable(f"{database}: {first_line}{advice}")
