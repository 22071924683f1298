"""Picks one frame in N, without touching the others."""

from farmcam.hardware.frames import Frame


class EveryNth:
    """Picks the first frame offered and each Nth after it. If that one was missed, the next stands in."""

    def __init__(self, n: int) -> None:
        self._n = n
        self._due: int | None = None

    def picks(self, frame: Frame) -> bool:
        due = frame.number if self._due is None else self._due
        if frame.number < due:
            return False
        self._due = due + ((frame.number - due) // self._n + 1) * self._n
        return True
