"""What can go wrong with the record."""

from farmcam.errors import FarmcamError


class DatabaseUnavailable(FarmcamError):
    """Locked, full, damaged or out of reach. The work in hand is not at fault: keep it, and try again."""


class NotFound(FarmcamError):
    """No cow, sighting or correction has that tag or id."""
