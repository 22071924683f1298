"""Rendered barns for the detector: the views from above that photographs of cows hardly ever show."""

from dataclasses import dataclass, replace

import numpy as np

from farmcam.sim.camera import Camera
from farmcam.sim.coats import random_coat, texture
from farmcam.sim.floors import Ground, Plane, ground_texture
from farmcam.sim.herd import FIRST_TRAINING_SEED, Breed, SimCow
from farmcam.sim.noise import Array, Rng, blend, fractal_noise, ramp
from farmcam.sim.props import Colour
from farmcam.sim.rigs import render_lane, render_rail
from farmcam.sim.scene import Bar, Bird, Conditions, Person, Picture, Placement, Thing, render
from farmcam.training.shipped.animals import (
    TEXTURE_SIZE,
    any_body,
    any_coat,
    any_light,
    any_pose,
    any_wear,
    in_other_light,
)
from farmcam.training.shipped.photos import Photo, scenery

_SIZE = (320, 256)


@dataclass(frozen=True)
class Layout:
    things: list[Thing]
    camera: Camera


def _colour(rng: Rng) -> Colour:
    kind = rng.random()
    hue = rng.uniform(0.1, 1, 3) if kind < 0.25 else (0.5, 0.72, 1) if kind < 0.5 else np.ones(3)
    blue, green, red = np.multiply(hue, rng.uniform(0.08, 0.9) * rng.normal(1, 0.06, 3))
    return blue, green, red


def _cow(rng: Rng, x_m: float, y_m: float, heading_deg: float, lying: bool = False) -> Placement:
    body = replace(any_body(rng), horn_m=rng.uniform(0.15, 0.6) * (rng.random() < 0.15))
    return Placement(body, x_m, y_m, heading_deg, any_pose(rng, lying))


def _person(rng: Rng, x_m: float, y_m: float) -> Person:
    return Person(x_m, y_m, rng.uniform(0, 360), rng.random(), _colour(rng), _colour(rng))


def _clutter(rng: Rng, reach_m: float) -> list[Thing]:
    """People, pipes, posts, beams and drums."""
    things: list[Thing] = [_person(rng, *rng.uniform(-reach_m, reach_m, 2)) for _ in range(rng.poisson(0.4))]
    for _ in range(rng.poisson(1.5)):
        (x, y), (run_x, run_y), z = (
            rng.uniform(-reach_m, reach_m, 2),
            rng.normal(0, 2.5, 2),
            rng.uniform(0, 1.9),
        )
        if rng.random() < 0.7:
            things.append(
                Bar(
                    (x - run_x, y - run_y, z),
                    (x + run_x, y + run_y, z),
                    rng.uniform(0.015, 0.06),
                    _colour(rng),
                )
            )
        else:
            things.append(
                Bar((x, y, 0.1), (x + run_x / 3, y + run_y / 3, z / 2), rng.uniform(0.08, 0.35), _colour(rng))
            )
    return things


def _aimed(rng: Rng, height_m: float, tilt_deg: float, pan_deg: float, fov_deg: float) -> Camera:
    """Looking at about the origin, at the height of a cow's ribs."""
    back = (height_m - 0.8) / np.tan(np.radians(tilt_deg))
    x, y = rng.normal(0, 0.3, 2) + back * np.array(
        [np.sin(np.radians(pan_deg)), -np.cos(np.radians(pan_deg))]
    )
    return Camera((x, y, height_m), _SIZE, fov_deg, tilt_deg, pan_deg, rng.normal(0, 4))


def _cubicles(rng: Rng) -> Layout:
    pitch, colour, filled = rng.uniform(1.05, 1.35), _colour(rng), rng.uniform(0.1, 0.85)
    things: list[Thing] = [Bar((-4, 0.75, 1.25), (4, 0.75, 1.25), 0.03, colour)]
    for x in np.arange(-3, 4) * pitch + rng.uniform(-0.6, 0.6):
        things += [Bar((x, -1, z), (x, 1.5, z), 0.028, colour) for z in (0.5, 1.1)]
        if rng.random() < filled:
            lying = rng.random() < 0.75
            things.append(
                _cow(rng, x + pitch / 2 + rng.normal(0, 0.1), rng.normal(-0.1, 0.2), rng.normal(90, 9), lying)
            )
    pan_deg = 90 * rng.integers(4) + rng.normal(0, 8)
    camera = _aimed(rng, rng.uniform(3.3, 5.5), rng.uniform(65, 90), pan_deg, rng.uniform(60, 88))
    return Layout(things + _clutter(rng, 3), camera)


def _pen(rng: Rng) -> Layout:
    height_m = rng.uniform(2.8, 6.5)
    tilt_deg = rng.uniform(65, 90) if rng.random() < 0.45 else rng.uniform(20, 65)
    reach_m, drift_deg, cows = height_m * (0.55 if tilt_deg > 65 else 0.9), rng.uniform(0, 360), []
    scatter_deg = rng.choice([12, 180])
    for _ in range(rng.choice([0, 1, 2, 4, 6, 10, 14])):
        x, y = rng.uniform(-reach_m, reach_m, 2)
        cows.append(_cow(rng, x, y, rng.normal(drift_deg, scatter_deg), rng.random() < 0.2))
        spines = [
            np.outer([-0.6, 0.1, 0.8], [np.cos(np.radians(c.heading_deg)), np.sin(np.radians(c.heading_deg))])
            + np.array([c.x_m, c.y_m])
            for c in cows
        ]
        if any(np.linalg.norm(other[:, None] - spines[-1], axis=2).min() < 0.72 for other in spines[:-1]):
            cows.pop()
    camera = _aimed(rng, height_m, tilt_deg, rng.uniform(0, 360), rng.uniform(55, 100))
    return Layout([*cows, *_clutter(rng, reach_m)], camera)


def _race(rng: Rng) -> Layout:
    """Single file between boards, from close above."""
    half_width, colour, board_m = rng.uniform(0.48, 0.7), _colour(rng), rng.uniform(0.03, 0.13)
    things: list[Thing] = [
        Bar((side * (half_width + board_m), -4, z), (side * (half_width + board_m), 6, z), board_m, colour)
        for side in (-1, 1)
        for z in np.linspace(0.2, rng.uniform(1.2, 1.7), 5)
    ]
    heading_deg = rng.choice([-90, 90])
    for y in (0, 2.6, -2.6):
        if rng.random() < (0.8 if y == 0 else 0.25):
            things.append(_cow(rng, rng.normal(0, 0.05), y + rng.normal(0, 0.3), rng.normal(heading_deg, 4)))
    things += [
        _person(rng, side * (half_width + 0.55), rng.normal(0, 1.2)) for side in (-1, 1) if rng.random() < 0.3
    ]
    camera = _aimed(rng, rng.uniform(2.1, 3.8), rng.uniform(35, 90), rng.normal(0, 12), rng.uniform(55, 85))
    return Layout(things, replace(camera, position_m=(camera.position_m[0] / 2, *camera.position_m[1:])))


def _feed_rail(rng: Rng, conditions: Conditions) -> Picture:
    places = np.cumsum(rng.uniform(0.74, 1.05, 8)) - rng.uniform(3.4, 4.4)
    filled = rng.uniform(0.4, 1.2)
    cows = [_cow(rng, x, rng.normal(0, 0.1), rng.normal(90, 4)) for x in places if rng.random() < filled]
    feeding = [replace(c, pose=replace(c.pose, bend=c.pose.bend / 2, walking=0)) for c in cows]
    return render_rail(feeding, 0, conditions, (320, 180))


def _lane(rng: Rng, conditions: Conditions) -> Picture:
    heading_deg, x = 180 * rng.integers(2), rng.uniform(-2.2, 2.2)
    places = [x + gap for gap, chance in ((0, 0.85), (-2.55, 0.35), (2.55, 0.35)) if rng.random() < chance]
    things: list[Thing] = [_cow(rng, x, rng.normal(0, 0.12), rng.normal(heading_deg, 4)) for x in places]
    things += [
        _cow(rng, rng.uniform(-4, 4), rng.uniform(1.8, 4), rng.uniform(0, 360))
        for _ in range(rng.poisson(0.6))
    ]
    if rng.random() < (0.15 if places else 0.8):
        things.append(_person(rng, rng.uniform(-1.8, 1.8), rng.uniform(-0.5, 0.2)))
    if rng.random() < 0.15:
        things.append(
            Bird(rng.uniform(-1, 1), rng.uniform(-1.5, 0), rng.uniform(0.5, 1.8), rng.uniform(0, 360))
        )
    return render_lane(things, conditions, (320, 240))


class Barns:
    """Draws scenes from a stock of floors and coats."""

    def __init__(self, rng: Rng, photos: list[Photo], stock: int) -> None:
        self._floors = [
            scenery(rng, photos, (256, 256))
            if rng.random() < 0.35
            else ground_texture(rng, list(Ground)[rng.integers(len(Ground))], 320)
            for _ in range(stock)
        ]
        self._skins = [self._skin(rng, photos) for _ in range(2 * stock)]

    @staticmethod
    def _skin(rng: Rng, photos: list[Photo]) -> Array:
        wear = any_wear(rng, photos)
        if rng.random() < 0.7:
            return texture(in_other_light(rng, any_coat(rng)), wear)
        # Beef breeds: one colour from red through tan to cream, shading softly into a paler one.
        coat = random_coat(rng, Breed.HOLSTEIN, 0, TEXTURE_SIZE[0])
        pale = rng.random()
        pigment = np.array([0.25 + 0.6 * pale, 0.5 + 0.4 * pale, 1]) * rng.uniform(0.3 + 0.35 * pale, 0.9)
        skin = texture(replace(coat, pigment=pigment.astype(np.float32)), wear)
        return blend(
            skin, coat.white, rng.uniform(0, 0.7) * ramp(fractal_noise(rng, TEXTURE_SIZE, 45), -0.3, 1.5)
        )

    def scene(self, rng: Rng) -> Picture:
        seed = (FIRST_TRAINING_SEED + int(rng.integers(2**31)), 0)
        conditions = Conditions(seed, any_light(rng), rng.uniform(0, 0.9), blur_px=rng.uniform(0.9, 1.4))
        kind = rng.random()
        if kind < 0.22:
            return (_feed_rail if kind < 0.11 else _lane)(rng, conditions)
        layout = (_cubicles if kind < 0.5 else _pen if kind < 0.82 else _race)(rng)

        def any_skin(cow: SimCow, _: Conditions) -> Array:
            return self._skins[cow.seed[1] % len(self._skins)]

        floor = Plane(self._floors[rng.integers(len(self._floors))], tile_m=rng.uniform(3, 9))
        return render(layout.things, [floor], layout.camera, conditions, any_skin)
