"""The two papers' rigs: where their cameras and steelwork stand."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from farmcam.sim.camera import Camera
from farmcam.sim.floors import Ground, Plane, ground_texture
from farmcam.sim.herd import SimCow, make_cow
from farmcam.sim.noise import Array
from farmcam.sim.scene import Bar, Conditions, Picture, Placement, Pose, Thing, render

# Rail: x runs along it. Feeding cows stand at y = 0, facing +y, about 0.85 m apart.
RAIL_HEIGHT_M = 2.9
RAIL_FOV_DEG = 105.0
FEED_FENCE_Y_M = 0.98
# Lane: cows walk along x at y = 0. The camera stands at x = 0 and sees +x to its right.
LANE_DISTANCE_M = 2.8
LANE_CAMERA_HEIGHT_M = 1.2
LANE_FOV_DEG = 69.0  # the Helios2's
LANE_HALF_WIDTH_M = 0.6  # the pen behind begins past this
_WALL_Y_M = 5.0


def rail_camera(position_m: float, size: tuple[int, int] = (640, 360)) -> Camera:
    return Camera((position_m, 0.05, RAIL_HEIGHT_M), size, RAIL_FOV_DEG, tilt_deg=90)


def lane_camera(size: tuple[int, int] = (640, 480)) -> Camera:
    return Camera((0, -LANE_DISTANCE_M, LANE_CAMERA_HEIGHT_M), size, LANE_FOV_DEG)


@lru_cache(maxsize=4)
def _ground(seed: int, ground: Ground) -> Array:
    return ground_texture(np.random.default_rng((seed, 4)), ground)


def _sag_m(conditions: Conditions) -> float:
    """Gates and rails are never hung quite the same two days running."""
    return float(np.random.default_rng((*conditions.seed, 5)).uniform(-0.08, 0.08))


def _near(things: Sequence[Thing], x_m: float, reach_m: float) -> list[Thing]:
    return [thing for thing in things if isinstance(thing, Bar) or abs(thing.x_m - x_m) < reach_m]


def render_rail(
    things: Sequence[Thing],
    rail_position_m: float,
    conditions: Conditions,
    size: tuple[int, int] = (640, 360),
    camera: Camera | None = None,
) -> Picture:
    """Looking down from the rail, or from `camera` if the head is aimed another way."""
    y = FEED_FENCE_Y_M + _sag_m(conditions)
    neck_rail = Bar((rail_position_m - 4, y, 1.36), (rail_position_m + 4, y, 1.36))
    floor = Plane(_ground(conditions.seed[0], Ground.CONCRETE), tile_m=5.0)
    in_view = [*_near(things, rail_position_m, 3.4), neck_rail]
    return render(in_view, [floor], camera or rail_camera(rail_position_m, size), conditions)


def render_lane(
    things: Sequence[Thing],
    conditions: Conditions,
    size: tuple[int, int] = (640, 480),
    camera: Camera | None = None,
) -> Picture:
    """Looking across the lane: a fence behind the cows, and one low rail in front of them."""
    far, sag = LANE_HALF_WIDTH_M + 0.1, _sag_m(conditions)
    fence = [Bar((-3.5, far, z + sag), (3.5, far, z + sag)) for z in (0.5, 0.95, 1.4)]
    fence += [Bar((x, far, 0), (x, far, 1.7), 0.04) for x in (-1.6, 1.5)]
    fence.append(Bar((-2.5, -LANE_HALF_WIDTH_M, 0.62 + sag), (2.5, -LANE_HALF_WIDTH_M, 0.62 + sag), 0.02))
    planes = [
        Plane(_ground(conditions.seed[0], Ground.CONCRETE)),
        Plane(_ground(conditions.seed[0], Ground.BOARDS), tile_m=6.0, wall_y_m=_WALL_Y_M),
    ]
    return render([*_near(things, 0, 6.5), *fence], planes, camera or lane_camera(size), conditions)


def _windowed(camera: Camera, things: Sequence[Thing], long_side_px: int) -> Camera:
    """`camera` turned to the first thing and zoomed in on it."""
    points = things[0].mesh().points
    ahead = (points.min(0) + points.max(0)) / 2 - camera.position_m
    if camera.tilt_deg == 0:
        camera = replace(camera, pan_deg=float(np.degrees(np.arctan2(-ahead[0], ahead[1]))))
    reach = np.abs(camera.project(points)[:, :2] - camera.matrix[:2, 2]).max(0) * 1.05
    width, height = (int(side) for side in reach / reach.max() * long_side_px * 1.15)
    return replace(
        camera, size=(width, height), fov_deg=float(np.degrees(2 * np.arctan(reach[0] / camera.focal_px)))
    )


def render_crop(cow: SimCow, view: str, conditions: Conditions, seed: int, long_side_px: int = 160) -> Array:
    """What a detector would cut out of one frame of her, for a fraction of the cost of the frame.

    `view` is `back` (under the rail, between neighbours), `left` or `right` (that flank, in the lane).
    """
    rng = np.random.default_rng((*cow.seed, *conditions.seed, seed))
    pose = Pose(rng.random(), 0, rng.uniform(0.1, 0.9), rng.normal(0, 0.15), rng.normal(0, 0.25))
    if view == "back":
        things = [Placement(cow, 0, rng.normal(0, 0.06), rng.normal(90, 5), pose)]
        for side in (-1, 1):
            if rng.random() < 0.7:
                neighbour = make_cow(cow.seed[0], 100_000 + int(rng.integers(8)))
                things.append(Placement(neighbour, side * rng.uniform(0.8, 1.0), 0, 90, Pose(head_down=0.8)))
        position_m = rng.uniform(-0.35, 0.35)
        camera = _windowed(rail_camera(position_m), things, long_side_px)
        picture = render_rail(things, position_m, conditions, camera=camera)
    else:
        heading_deg = rng.normal(180 if view == "left" else 0, 3)
        pose = replace(pose, walking=1, head_down=pose.head_down / 2)
        things = [Placement(cow, rng.uniform(-0.4, 0.4), rng.normal(0, 0.08), heading_deg, pose)]
        picture = render_lane(things, conditions, camera=_windowed(lane_camera(), things, long_side_px))
    box = np.array(next(truth.xyxy for truth in picture.truths if truth.cow == cow))
    x1, y1, x2, y2 = (box + rng.normal(0, 0.015 * long_side_px, 4)).clip(0).astype(int)
    return picture.bgr[y1:y2, x1:x2]
