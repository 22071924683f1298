"""Floors and walls: flat, endless, and tiled with a texture."""

from dataclasses import dataclass
from enum import Enum

import cv2
import numpy as np

from farmcam.sim.camera import Camera
from farmcam.sim.noise import Array, Rng, blend, fractal_noise, ramp, smooth_noise


class Ground(Enum):
    """Kinds of floor, with their BGR albedo."""

    CONCRETE = (0.36, 0.38, 0.39)
    SLATS = (0.3, 0.33, 0.35)
    RUBBER = (0.15, 0.15, 0.15)
    SAND = (0.46, 0.52, 0.58)
    STRAW = (0.22, 0.42, 0.54)
    GRASS = (0.13, 0.36, 0.2)
    BOARDS = (0.22, 0.31, 0.42)


def ground_texture(rng: Rng, ground: Ground, side_px: int = 384) -> Array:
    size = (side_px, side_px)
    shade = 1 + rng.uniform(0.05, 0.2) * fractal_noise(rng, size, side_px / 4, 0.7)
    if ground in (Ground.GRASS, Ground.STRAW):
        shade += rng.uniform(0.1, 0.3) * smooth_noise(rng, size, rng.uniform(1.2, 4))
    elif ground is Ground.SAND:
        # Hoof prints, lit from one side.
        prints = np.abs(fractal_noise(rng, size, side_px * rng.uniform(0.03, 0.08), 0.45))
        shade += rng.uniform(0.2, 0.7) * (np.roll(prints, 2, int(rng.integers(2))) - prints)
    elif ground in (Ground.SLATS, Ground.BOARDS) or rng.random() < 0.4:
        pitch = side_px * rng.uniform(0.025, 0.07)
        groove = np.arange(side_px) % pitch < pitch * rng.uniform(0.1, 0.3)
        shade[groove] *= rng.uniform(0.2, 0.8)
    colour = (np.array(ground.value) * rng.uniform(0.7, 1.25) * rng.normal(1, 0.05, 3)).astype(np.float32)
    muck = ramp(fractal_noise(rng, size, side_px / 7, 0.65), 0.5, 1.8) * rng.uniform(0, 0.8)
    return blend(shade[..., None] * colour, np.array([0.08, 0.13, 0.16], np.float32), muck)


@dataclass(frozen=True, eq=False)
class Plane:
    """The floor, or with `wall_y_m` an upright wall along x."""

    texture: Array
    tile_m: float = 4.0
    wall_y_m: float | None = None

    def draw(self, camera: Camera) -> tuple[Array, Array]:
        """Its albedo at each pixel, and 1 / depth, which is negative where the camera looks away from it."""
        x, y, z = np.eye(3)
        texel_m = self.tile_m / self.texture.shape[1]
        origin, second_axis = (0 * y, y) if self.wall_y_m is None else (self.wall_y_m * y, z)
        to_texels = np.linalg.inv(camera.plane_to_pixels(origin, x * texel_m, second_axis * texel_m))
        per_column, per_row, corner = to_texels[2].astype(np.float32)
        columns, rows = (np.arange(side, dtype=np.float32) for side in camera.size)
        nearness = per_column * columns + (per_row * rows + corner)[:, None]
        # Toward the horizon the tiles run out of range: hold them at 40 m.
        scale = 1 / np.maximum(nearness, 1 / 40)
        period = 2 * self.texture.shape[0]
        u, v = (
            (a * columns + (b * rows + c)[:, None]) * scale for a, b, c in to_texels[:2].astype(np.float32)
        )
        u, v = (texels - np.floor(texels / period) * period for texels in (u, v))
        return cv2.remap(self.texture, u, v, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT), nearness
