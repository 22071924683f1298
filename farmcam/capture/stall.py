"""A stepper's position is counted, not measured. Only the picture can show that the carriage is stuck."""

from farmcam.capture.glance import Glance

# `benchmarks/stall_margin.py` prints the scores on either side of this.
IN_PLACE_SCORE = 0.4
# Headlocks repeat along a pen, so one step can look like none. Several in a row cannot.
_STEPS = 3


class StallWatch:
    """Watches one move. A picture with nothing in it, as in the dark, is evidence of nothing."""

    def __init__(self, stall_m: float) -> None:
        self._step_m = stall_m / _STEPS
        self._last: tuple[float, Glance] | None = None
        self._steps_in_place = 0

    @property
    def is_doubtful(self) -> bool:
        """The last step did not move the picture, so the rail position may be wrong."""
        return self._steps_in_place > 0

    @property
    def has_stalled(self) -> bool:
        return self._steps_in_place >= _STEPS

    def see(self, position_m: float, glance: Glance) -> None:
        if self._step_m == 0:
            return
        if self._last is not None:
            last_m, last_glance = self._last
            if abs(position_m - last_m) < self._step_m:
                return
            in_place = not glance.is_featureless and glance.edges_in_place(last_glance) >= IN_PLACE_SCORE
            self._steps_in_place = self._steps_in_place + 1 if in_place else 0
        self._last = position_m, glance
