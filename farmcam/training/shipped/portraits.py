"""Close pictures of one cow, quick enough to draw afresh for every training step.

Bodies are rasterised once. Each picture then paints any coat on one of them, in new light and surroundings.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from farmcam.recognition.detector import PAD_GREY
from farmcam.recognition.torso import Torso, unit_to_pixels
from farmcam.sim.body import body_mesh, torso_points
from farmcam.sim.camera import Camera
from farmcam.sim.coats import Coat, texture
from farmcam.sim.floors import Ground, ground_texture
from farmcam.sim.mesh import rotation
from farmcam.sim.noise import Array, Rng, fractal_noise
from farmcam.sim.raster import Fragments, rasterise
from farmcam.sim.scene import sample
from farmcam.training.shipped.animals import (
    any_body,
    any_coat,
    any_light,
    any_pose,
    any_wear,
    in_low_sun,
    in_other_light,
)
from farmcam.training.shipped.exposure import degrade
from farmcam.training.shipped.photos import Photo, scenery

CANVAS = (208, 160)
_TORSO_PX = 92
_LOW_SUN_SHARE = 0.35
VIEWS = ("back", "left", "right")


@dataclass(frozen=True)
class Body:
    """A cow without her coat, lying along the canvas."""

    view: str
    fragments: Fragments
    to_camera: Array
    outline: Array  # (n, 2) pixels around all of her
    torso_outline: Array
    torso: Array  # 3x3: from (-1 rump to 1 shoulder, -1 to 1 across) to canvas pixels


def _looking_at(target: Array, position: Array) -> Camera:
    ahead = target - position
    tilt, pan = np.degrees([np.arctan2(-ahead[2], np.hypot(*ahead[:2])), np.arctan2(-ahead[0], ahead[1])])
    return Camera(tuple(position), CANVAS, 60, tilt, pan)


def _spine(camera: Camera, torso: Array) -> Array:
    """The step, in pixels, from the middle of her rump to the middle of her shoulders."""
    rump, shoulders = camera.project(torso[[2, -2]].mean(1))[:, :2]
    step: Array = shoulders - rump
    return step


def _random_body(rng: Rng, view: str, harsh: bool) -> Body:
    mesh = body_mesh(any_body(rng), any_pose(rng, lying=rng.random() < 0.08))
    torso = torso_points(mesh)
    centre = torso.mean((0, 1))
    if view == "back":
        to_camera = np.array([rng.normal(0, 0.25), rng.normal(0, 0.3 if harsh else 0.24), 1])
    else:
        height = rng.normal(0.08, 0.1) if rng.random() < 0.65 else rng.uniform(0.1, 0.8)
        to_camera = np.array([rng.normal(0, 0.28), 1 if view == "left" else -1, height])
    to_camera /= np.linalg.norm(to_camera)
    camera = _looking_at(centre, centre + to_camera / rng.uniform(0.1, 0.58 if view == "back" else 0.42))
    spine = _spine(camera, torso)
    focal_px = camera.focal_px * 0.88 * _TORSO_PX / np.hypot(*spine)
    camera = replace(
        camera,
        fov_deg=np.degrees(2 * np.arctan(CANVAS[0] / 2 / focal_px)),
        roll_deg=-np.degrees(np.arctan2(spine[1], spine[0])) if view == "back" else 0,
    )

    spine = _spine(camera, torso)
    axes = rotation(2, np.arctan2(spine[1], spine[0]))
    torso_pixels = camera.project(torso.reshape(-1, 3))[:, :2]
    along_axes = torso_pixels @ axes[:2, :2]
    low, high = along_axes.min(0), along_axes.max(0)
    frame = axes @ np.vstack([np.column_stack([np.diag(high - low) / 2, (high + low) / 2]), (0, 0, 1)])
    outline, torso_outline = (
        cv2.convexHull(pixels.astype(np.float32))[:, 0]
        for pixels in (camera.project(mesh.points)[:, :2], torso_pixels)
    )
    return Body(view, rasterise(mesh, camera), to_camera, outline, torso_outline, frame)


@dataclass(frozen=True)
class Framing:
    """How a box is drawn around a body, and letterboxed into the square from -1 to 1."""

    to_square: Array  # 3x3, from canvas pixels
    half_size: Array  # of the box in the square


def random_framing(rng: Rng, body: Body, careless: bool = False) -> Framing:
    """At any heading from above; around all of her as a detector draws it, or around the torso alone.

    `careless` boxes are sometimes loose, and from the side often end at her neck, as at a feed fence.
    """
    if body.view != "back":
        angle = rng.normal(0, 0.1)
    else:
        angle = (
            rng.uniform(0, 2 * np.pi)
            if rng.random() < 0.6
            else np.pi / 2 * rng.integers(4) + rng.normal(0, 0.15)
        )
    stretch = np.diag([1, np.exp(rng.normal(0, 0.08)), 1])
    turn = rotation(2, angle) @ stretch
    torso_only = rng.random() < (0.6 if body.view == "back" else 0.2)
    outline = (body.torso_outline if torso_only else body.outline) @ turn[:2, :2].T
    low, high = outline.min(0), outline.max(0)
    if careless and body.view != "back" and rng.random() < 0.4:
        ends = body.torso_outline @ turn[0, :2]
        low[0], high[0] = max(low[0], ends.min() - 6), min(high[0], ends.max() + 6)
    slack = rng.normal(0, 0.05 if torso_only else 0.035, (2, 2)) * (high - low)
    if careless and rng.random() < 0.15:
        slack += rng.uniform(0, 0.14, (2, 2)) * (high - low)
    if rng.random() < 0.12:  # cut by the frame's edge
        slack[rng.integers(2), np.argmax(high - low)] -= rng.uniform(0.05, 0.25) * (high - low).max()
    low, high = low - slack[0], high + slack[1]
    half = (high - low).max() / 2
    centring = np.vstack([np.column_stack([np.eye(2), -(low + high) / 2]) / half, (0, 0, 1)])
    return Framing(centring @ turn, (high - low) / 2 / half)


def torso_in(framing: Framing, body: Body) -> Torso:
    (along_x, across_x, x), (along_y, across_y, y), _ = framing.to_square @ body.torso
    length = np.hypot(along_x, along_y)
    width = abs(along_x * across_y - along_y * across_x) / length
    return Torso((x, y), length, width, np.arctan(along_y / along_x), np.sign(along_x))


class Studio:
    """A `harsh` one adds a low sun, and looks at backs from further to one side."""

    def __init__(self, seed: int, photos: list[Photo], bodies: int = 4000, harsh: bool = False) -> None:
        rng = np.random.default_rng((seed, harsh))
        self.harsh = harsh
        self.bodies = {
            view: [_random_body(rng, view, harsh) for _ in range(int(bodies * share))]
            for view, share in zip(VIEWS, (0.6, 0.2, 0.2), strict=True)
        }
        self._wears = [any_wear(rng, photos) for _ in range(bodies // 4)]
        self._backdrops = {
            view: [self._random_backdrop(rng, view, photos) for _ in range(len(self.bodies[view]) // 2)]
            for view in VIEWS
        }

    def random_body(self, rng: Rng, view: str) -> Body:
        return self.bodies[view][rng.integers(len(self.bodies[view]))]

    def _painted(self, rng: Rng, body: Body, coat: Coat) -> Array:
        skin = texture(in_other_light(rng, coat), self._wears[rng.integers(len(self._wears))])
        lit = any_light(rng).shade(sample(skin, body.fragments.uv), body.fragments.normals, body.to_camera)
        if self.harsh and rng.random() < _LOW_SUN_SHARE:
            ridges = cv2.resize(fractal_noise(rng, (CANVAS[0] // 4, CANVAS[1] // 2), 5, 0.7), CANVAS)
            lit = in_low_sun(rng, lit, body.fragments.normals, ridges.ravel()[body.fragments.pixel])
        colours: Array = (lit * 255).clip(0, 255).astype(np.uint8)
        return colours

    def _random_backdrop(self, rng: Rng, view: str, photos: list[Photo]) -> Array:
        """Floor or scenery, often with neighbours pressed close."""
        if rng.random() < 0.45:
            ground = scenery(rng, photos, CANVAS)
        else:
            kind = list(Ground)[rng.integers(len(Ground))]
            ground = np.rot90(ground_texture(rng, kind, CANVAS[0]), int(rng.integers(4)))[: CANVAS[1]]
        canvas: Array = np.ascontiguousarray((ground * rng.uniform(130, 320)).clip(0, 255), np.uint8)
        for side in (-1, 1):
            if rng.random() < 0.3:
                body = self.random_body(rng, view)
                layer = np.zeros((*canvas.shape[:2], 4), np.uint8)
                layer.reshape(-1, 4)[body.fragments.pixel] = np.insert(
                    self._painted(rng, body, any_coat(rng)), 3, 1, 1
                )
                if view == "back":
                    turn, scale = rng.normal(180 * rng.integers(2), 8), 1.0
                    shift = (rng.normal(0, 25), side * rng.uniform(36, 55))
                else:
                    turn, scale = 0, rng.uniform(0.55, 1)
                    shift = (side * rng.uniform(40, 130), rng.uniform(-15, 0))
                move = cv2.getRotationMatrix2D((CANVAS[0] / 2, CANVAS[1] / 2), turn, scale)
                move = move + np.column_stack([np.zeros((2, 2)), shift])
                moved = cv2.warpAffine(layer, move, CANVAS, flags=cv2.INTER_NEAREST)
                canvas = np.where(moved[..., 3:] > 0, moved[..., :3], canvas)
        return canvas

    def portrait(self, rng: Rng, body: Body, coat: Coat) -> Array:
        """The whole canvas, sometimes behind bars."""
        backdrops = self._backdrops[body.view]
        canvas: Array = cv2.flip(backdrops[rng.integers(len(backdrops))], int(rng.integers(-1, 2)))
        canvas.reshape(-1, 3)[body.fragments.pixel] = self._painted(rng, body, coat)
        for _ in range(rng.choice(4, p=(0.66, 0.2, 0.09, 0.05))):
            angle = np.pi / 2 * rng.integers(2) + rng.normal(0, 0.15)
            through, reach = rng.normal(0.5, 0.18, 2) * CANVAS, 300 * np.array([np.cos(angle), np.sin(angle)])
            start, end = (through - reach).astype(int), (through + reach).astype(int)
            grey = rng.uniform(40, 220) * rng.normal(1, 0.06, 3)
            cv2.line(
                canvas, start.tolist(), end.tolist(), grey.tolist(), int(rng.integers(1, 4)), cv2.LINE_AA
            )
        return canvas


def cut(rng: Rng, canvas: Array, framing: Framing, to_unit: Array, size: tuple[int, int]) -> Array:
    """The part of the canvas that `to_unit` maps onto -1 to 1, with what lies outside the box padded."""
    to_pixels = unit_to_pixels(size) @ to_unit
    picture = cv2.warpAffine(canvas, to_pixels[:2], size, borderMode=cv2.BORDER_REFLECT)
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * framing.half_size
    corners = cv2.transform(corners[None], (to_pixels @ np.linalg.inv(framing.to_square))[:2])[0]
    inside = np.zeros(size[::-1], np.uint8)
    cv2.fillConvexPoly(inside, (corners * 16).astype(np.int32), 1, shift=4)
    return cv2.copyTo(degrade(rng, picture, extreme_share=0.06), inside, np.full_like(picture, PAD_GREY))


def torso_mask(body: Body, to_unit: Array, side: int) -> Array:
    """Where her torso lies in such a cut, from 0 to 1."""
    outline = cv2.transform(body.torso_outline[None], (unit_to_pixels((side, side)) @ to_unit)[:2])[0]
    mask = np.zeros((side, side), np.uint8)
    cv2.fillConvexPoly(mask, (outline * 16).astype(np.int32), 255, cv2.LINE_AA, shift=4)
    return mask.astype(np.float32) / 255
