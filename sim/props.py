"""Things in a barn that are not cows."""

from dataclasses import dataclass

import numpy as np

from farmcam.sim.mesh import Mesh, tubes
from farmcam.sim.noise import Array

Point = tuple[float, float, float]
Colour = tuple[float, float, float]  # BGR albedo

STEEL: Colour = (0.46, 0.45, 0.43)


def _swatches(*colours: Colour) -> Array:
    """A texture with a band of columns for each colour."""
    return np.array([colours], np.float32).repeat(8, axis=1)


@dataclass(frozen=True)
class Bar:
    """A length of pipe or timber."""

    start: Point
    end: Point
    radius_m: float = 0.025
    colour: Colour = STEEL

    def mesh(self) -> Mesh:
        # Short sections, since a triangle that reaches behind the camera is dropped whole.
        spine = np.linspace((*self.start, self.radius_m), (*self.end, self.radius_m), 9)
        return tubes(spine[None], np.array([[0.5, 0.5]]), sides=6)

    def texture(self) -> Array:
        return _swatches(self.colour)


@dataclass(frozen=True)
class Person:
    x_m: float
    y_m: float
    heading_deg: float = 0.0
    stride_phase: float = 0.0
    jacket: Colour = (0.3, 0.16, 0.08)
    trousers: Colour = (0.1, 0.16, 0.1)
    skin: Colour = (0.35, 0.44, 0.62)

    def mesh(self) -> Mesh:
        swing = 0.3 * np.sin(2 * np.pi * self.stride_phase)
        head = [[0, 0, 1.48, 0.05], [0, 0, 1.58, 0.095], [0, 0, 1.72, 0.095], [0, 0, 1.78, 0.005]]
        chest = [[0, 0, 0.85, 0.17], [0, 0, 1.15, 0.18], [0, 0, 1.43, 0.2], [0, 0, 1.52, 0.04]]
        arms = [np.linspace((0, s * 0.22, 1.45, 0.06), (-s * swing, s * 0.28, 0.8, 0.04), 4) for s in (1, -1)]
        legs = [np.linspace((0, s * 0.09, 0.95, 0.1), (s * swing, s * 0.11, 0, 0.06), 4) for s in (1, -1)]
        swatch = (np.array([0, 1, 1, 1, 2, 2]) + 0.5) / 3
        mesh = tubes(np.array([head, chest, *arms, *legs]), np.column_stack([swatch, swatch]))
        return mesh.placed(self.x_m, self.y_m, self.heading_deg)

    def texture(self) -> Array:
        return _swatches(self.skin, self.jacket, self.trousers)


@dataclass(frozen=True)
class Bird:
    x_m: float
    y_m: float
    z_m: float
    heading_deg: float = 0.0

    def mesh(self) -> Mesh:
        body = [[-0.17, 0, 0, 0.01], [-0.04, 0, 0, 0.055], [0.08, 0, 0.02, 0.04], [0.15, 0, 0.03, 0.004]]
        wings = [np.linspace((0, 0, 0, 0.045), (-0.05, s * 0.25, 0.14, 0.008), 4) for s in (1, -1)]
        spines = np.array([body, *wings]) + np.array([0, 0, self.z_m, 0])
        return tubes(spines, np.full((3, 2), 0.5)).placed(self.x_m, self.y_m, self.heading_deg)

    def texture(self) -> Array:
        return _swatches((0.2, 0.18, 0.17))
