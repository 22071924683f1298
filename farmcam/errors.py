"""The one root error."""


class FarmcamError(Exception):
    """Something a user can mend. The message is one line: what, where, and what to do next."""
