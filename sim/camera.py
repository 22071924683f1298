"""A pinhole camera, in OpenCV's convention: x right, y down, z ahead."""

from dataclasses import dataclass

import numpy as np

from farmcam.sim.mesh import rotation
from farmcam.sim.noise import Array

# Camera axes, as rows, when it is level and looks along the world's +y.
_LEVEL = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])


@dataclass(frozen=True)
class Camera:
    position_m: tuple[float, float, float]
    size: tuple[int, int]  # width, height
    fov_deg: float  # across the width
    tilt_deg: float = 0.0  # 0 level, 90 straight down
    pan_deg: float = 0.0  # 0 looks along +y; positive turns left
    roll_deg: float = 0.0

    @property
    def focal_px(self) -> float:
        return float(self.size[0] / 2 / np.tan(np.radians(self.fov_deg / 2)))

    @property
    def matrix(self) -> Array:
        """The intrinsics."""
        (width, height), focal = self.size, self.focal_px
        return np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])

    @property
    def axes(self) -> Array:
        """The rotation from world to camera."""
        tilt, pan, roll = np.radians([self.tilt_deg, self.pan_deg, self.roll_deg])
        turned: Array = rotation(2, roll) @ _LEVEL @ rotation(0, tilt) @ rotation(2, -pan)
        return turned

    def project(self, points: Array) -> Array:
        """World points to column, row and depth. Only a positive depth is in front of the camera."""
        seen: Array = (points - self.position_m) @ (self.matrix @ self.axes).T
        seen[..., :2] /= np.maximum(seen[..., 2:], 1e-3)
        return seen

    def plane_to_pixels(self, origin: Array, x_axis: Array, y_axis: Array) -> Array:
        """The homography from (a, b, 1) on the plane origin + a·x_axis + b·y_axis. Its scale is depth."""
        homography: Array = (
            self.matrix @ self.axes @ np.column_stack([x_axis, y_axis, origin - self.position_m])
        )
        return homography
