"""Draws cows and props as a camera sees them, and says what it drew."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import cv2
import numpy as np

from farmcam.sim.body import Pose, body_mesh
from farmcam.sim.camera import Camera
from farmcam.sim.coats import coat_of, random_wear, texture
from farmcam.sim.floors import Plane
from farmcam.sim.herd import SimCow
from farmcam.sim.light import Light
from farmcam.sim.mesh import Mesh
from farmcam.sim.noise import Array
from farmcam.sim.props import Bar, Bird, Person
from farmcam.sim.raster import NEAREST_M, rasterise

__all__ = ["Bar", "Bird", "Conditions", "Person", "Picture", "Placement", "Pose", "Thing", "Truth", "render"]

FURTHEST_MM = 8300  # the Helios2's longest range


@dataclass(frozen=True)
class Placement:
    """A cow with the middle of her torso over (x, y). Heading 0 faces +x, and 90 faces +y."""

    cow: SimCow
    x_m: float
    y_m: float
    heading_deg: float
    pose: Pose = field(default_factory=Pose)

    def mesh(self) -> Mesh:
        return _body_mesh(self.cow, self.pose).placed(self.x_m, self.y_m, self.heading_deg)


_body_mesh = lru_cache(maxsize=32)(body_mesh)

Thing = Placement | Person | Bird | Bar


@dataclass(frozen=True)
class Conditions:
    """What changes from day to day."""

    seed: tuple[int, ...] = (0,)  # the barn, then the day: decides its floors and where the muck lies
    light: Light = field(default_factory=Light)
    dirt: float = 0.3  # 0 clean, 1 caked
    blur_px: float = 0.6  # at 640 pixels wide
    noise: float = 2.0  # grey levels

    @classmethod
    def of_day(cls, seed: int, day: int) -> "Conditions":
        day %= 2**32
        rng = np.random.default_rng((seed, day, 3))
        return cls(
            (seed, day), Light.random(rng), rng.uniform(0.1, 0.8), rng.uniform(0.5, 1.2), rng.uniform(1, 4)
        )


@dataclass(frozen=True)
class Truth:
    """One cow in one picture."""

    cow: SimCow
    xyxy: tuple[float, float, float, float]  # around what shows of her
    visible_share: float  # of her whole outline: 1 unless hidden or cut by the edge


@dataclass(frozen=True)
class Picture:
    bgr: Array
    depth_mm: Array  # uint16 along the camera's axis; 0 where nothing is in range
    truths: tuple[Truth, ...]


@lru_cache(maxsize=24)
def coat_on_the_day(cow: SimCow, conditions: Conditions) -> Array:
    coat, rng = coat_of(cow), np.random.default_rng((*cow.seed, *conditions.seed))
    return texture(coat, random_wear(rng, coat.size, conditions.dirt))


def sample(picture: Array, uv: Array) -> Array:
    """The colours at (n, 2) texture coordinates."""
    # remap takes fewer than 32,767 points a side, so fold the list into rows.
    folded = np.zeros((len(uv) // 256 + 1, 256, 2), np.float32)
    folded.reshape(-1, 2)[: len(uv)] = uv * np.array(picture.shape[1::-1], np.float32) - 0.5
    colours = cv2.remap(
        picture, folded[..., 0], folded[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    return colours.reshape(-1, 3)[: len(uv)]


def _shadows(meshes: Sequence[Mesh], camera: Camera, light: Light) -> Array:
    """How much of the light reaches the floor at each pixel."""
    shrink = max(camera.size) / 96
    cover = np.zeros((int(camera.size[1] / shrink) + 1, 97), np.float32)
    for mesh in meshes:
        cast = camera.project(mesh.points - mesh.points[:, 2:] * np.array(light.sun) / light.sun[2])
        if cast[:, 2].min() > NEAREST_M:
            cv2.fillConvexPoly(cover, cv2.convexHull((cast[::3, :2] / shrink).astype(np.int32)), 1)
    blurred = cv2.GaussianBlur(cover[:, : int(camera.size[0] / shrink) + 1], (0, 0), 1.5)
    return 1 - (0.15 + 0.7 * light.direct) * cv2.resize(blurred, camera.size)


def _share_in_frame(outline: Array, size: tuple[int, int]) -> float:
    """How much of the hull around (n, 2) pixels lies inside the picture."""
    hull = cv2.convexHull(outline.astype(np.float32))
    frame = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32) * np.array(size, np.float32)
    return min(1.0, cv2.intersectConvexConvex(hull, frame)[0] / max(cv2.contourArea(hull), 1))


def render(
    things: Sequence[Thing],
    planes: Sequence[Plane],
    camera: Camera,
    conditions: Conditions,
    coat: Callable[[SimCow, Conditions], Array] = coat_on_the_day,
) -> Picture:
    """The same arguments always give the same picture."""
    width, height = camera.size
    meshes = [thing.mesh() for thing in things]
    brightness, nearness = planes[0].draw(camera)
    brightness *= _shadows(meshes, camera, conditions.light)[..., None]
    for plane in planes[1:]:
        albedo, plane_nearness = plane.draw(camera)
        cv2.copyTo(albedo, (plane_nearness > nearness).view(np.uint8), brightness)
        nearness = np.maximum(nearness, plane_nearness)

    nearness = nearness.ravel()
    drawn = [rasterise(mesh, camera) for mesh in meshes]
    for fragments in drawn:
        nearness[fragments.pixel] = np.maximum(nearness[fragments.pixel], fragments.nearness)

    truths = []
    for thing, mesh, fragments in zip(things, meshes, drawn, strict=True):
        shown = np.flatnonzero(fragments.nearness >= nearness[fragments.pixel])
        if not len(shown):
            continue
        pixel = fragments.pixel[shown]
        skin = coat(thing.cow, conditions) if isinstance(thing, Placement) else thing.texture()
        to_camera = camera.position_m - mesh.points.mean(0)
        brightness.reshape(-1, 3)[pixel] = conditions.light.shade(
            sample(skin, fragments.uv[shown]), fragments.normals[shown], to_camera / np.linalg.norm(to_camera)
        )
        if isinstance(thing, Placement):
            rows, columns = np.divmod(pixel, width)
            xyxy = (float(columns.min()), float(rows.min()), columns.max() + 1.0, rows.max() + 1.0)
            in_frame = _share_in_frame(camera.project(mesh.points)[:, :2], camera.size)
            truths.append(Truth(thing.cow, xyxy, in_frame * len(shown) / len(fragments.pixel)))

    depth_mm = 1000 / np.maximum(nearness, 1e-3)
    depth_mm = np.where(depth_mm < FURTHEST_MM, depth_mm + 0.5, 0).astype(np.uint16)
    # The grain follows from what is in view, so that any movement changes it.
    grain = np.random.default_rng((*conditions.seed, int(depth_mm.sum()), abs(hash(camera.position_m))))
    bgr = conditions.light.expose(
        brightness, grain, conditions.blur_px * max(width, height) / 640, conditions.noise
    )
    return Picture(bgr, depth_mm.reshape(height, width), tuple(truths))
