"""Carries a simulated camera along with a real rail."""

from farmcam.hardware.grbl import GrblRail
from farmcam.hardware.settings import SimRailSettings
from farmcam.sim.devices import SimRail


class RailShadow(SimRail):
    """Is wherever the station last heard the rail to be.

    A camera that asked the controller itself would use up faults meant for the station, and would talk over
    a stop sent from another thread.
    """

    def __init__(self, rail: GrblRail) -> None:
        super().__init__(SimRailSettings())
        self._rail = rail

    def position_at(self, at_s: float) -> float:
        return self._rail.last_position_m
