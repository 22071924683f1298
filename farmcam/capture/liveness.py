"""Keeps damaged and frozen frames from passing for live ones."""

from farmcam.capture.devices import DeviceFault
from farmcam.capture.glance import Glance
from farmcam.hardware.errors import DeviceError
from farmcam.hardware.frames import Frame

# A CCTV encoder may repeat a still scene exactly until its next key frame, some seconds on.
FROZEN_AFTER_S = 30.0
_MOST_DAMAGED_IN_A_ROW = 5


class Liveness:
    """Outlives a reopening of the camera, so that the same frozen picture is not taken for news."""

    def __init__(self) -> None:
        self._checksum: int | None = None
        self._fresh_at_s = 0.0
        self._damaged = 0

    def intact(self, frame: Frame) -> Glance | None:
        """None for a damaged frame. `DeviceFault` if the camera sends nothing else."""
        try:
            glance = Glance.at(frame)
        except DeviceError as error:
            self._damaged += 1
            if self._damaged >= _MOST_DAMAGED_IN_A_ROW:
                raise DeviceFault("camera", f"the camera sends damaged frames: {error}") from error
            return None
        self._damaged = 0
        return glance

    def fresh(self, frame: Frame) -> Glance | None:
        """None for a damaged or repeated frame. `DeviceFault` once the stream has frozen."""
        glance = self.intact(frame)
        return glance if glance is not None and self.is_news(glance, frame.at_s) else None

    def is_news(self, glance: Glance, at_s: float) -> bool:
        # Pitch black repeats too. It shows no cow, and the worker needs it to report a blind camera.
        if glance.checksum != self._checksum or glance.is_featureless:
            self._checksum, self._fresh_at_s = glance.checksum, at_s
            return True
        if at_s - self._fresh_at_s >= FROZEN_AFTER_S:
            raise DeviceFault("camera", "the camera's picture has frozen; restart it if this lasts")
        return False
