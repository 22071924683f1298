"""How surfaces are lit, and what a lens and sensor make of it."""

from dataclasses import dataclass

import cv2
import numpy as np

from farmcam.sim.noise import Array, Rng


@dataclass(frozen=True)
class Light:
    sun: tuple[float, float, float] = (0.3, -0.4, 0.87)  # unit vector toward the main light
    direct: float = 0.5  # its share of all the light; the rest comes from the whole roof
    sheen: float = 0.06  # how strongly hair mirrors it
    tint: tuple[float, float, float] = (1.0, 1.0, 1.0)  # BGR gain, exposure included

    @classmethod
    def random(cls, rng: Rng) -> "Light":
        bearing, height = rng.uniform(0, 2 * np.pi), rng.uniform(0.5, 1.4)
        warmth, exposure = rng.normal(0, 0.07), rng.uniform(0.8, 1.35)
        return cls(
            sun=(np.cos(bearing) * np.cos(height), np.sin(bearing) * np.cos(height), np.sin(height)),
            direct=rng.uniform(0.15, 0.65),
            sheen=rng.uniform(0.02, 0.12),
            tint=(exposure * (1 - warmth), exposure, exposure * (1 + warmth)),
        )

    def shade(self, albedo: Array, normals: Array, to_camera: Array) -> Array:
        """The brightness of surfaces with the given (..., 3) albedo and normals."""
        sun = np.array(self.sun, np.float32)
        halfway = sun + to_camera.astype(np.float32)
        lit = self.direct * np.maximum(normals @ sun, 0) + (1 - self.direct) * (0.72 + 0.33 * normals[..., 2])
        gloss = np.maximum(normals @ (halfway / np.linalg.norm(halfway)), 0)
        for _ in range(4):
            gloss *= gloss
        shaded: Array = albedo * lit[..., None] + (self.sheen * gloss)[..., None]
        return shaded

    def expose(self, brightness: Array, rng: Rng, blur_px: float, noise: float) -> Array:
        """The 8-bit picture, softened by the lens and with `noise` grey levels of grain."""
        picture = cv2.transform(brightness, np.diag(np.array(self.tint, np.float32) * 255))
        if blur_px > 0:
            picture = cv2.GaussianBlur(picture, (0, 0), blur_px)
        grain = (rng.random(picture.shape[:2], dtype=np.float32) - 0.5) * (3.5 * noise)
        return cv2.add(picture, cv2.merge([grain] * 3), dtype=cv2.CV_8U)
