"""Training cows: more varied than any one herd, and never a cow of the demo or the tests."""

from dataclasses import replace

import cv2
import numpy as np

from farmcam.sim.body import Pose
from farmcam.sim.coats import BODY_ROWS, SHOULDER_COLUMN, Coat, Wear, random_coat, random_wear
from farmcam.sim.herd import FIRST_TRAINING_SEED, Breed, SimCow, make_cow
from farmcam.sim.light import Light
from farmcam.sim.noise import Array, Rng, blend, fractal_noise, ramp, smooth_noise
from farmcam.training.shipped.photos import Photo, scenery

TEXTURE_SIZE = (160, 140)


def any_body(rng: Rng) -> SimCow:
    cow = make_cow(FIRST_TRAINING_SEED, int(rng.integers(2**31)))
    return replace(cow, girth=rng.uniform(0.8, 1.22))


def any_pose(rng: Rng, lying: bool) -> Pose:
    return Pose(
        stride_phase=rng.random(),
        walking=float(rng.random() < 0.5),
        head_down=rng.uniform(0, 0.4 if lying else 1),
        head_turn=rng.normal(0, 0.7 if lying else 0.3),
        bend=rng.normal(0, 0.8 if lying else 0.4),
        roll_deg=rng.normal(0, 16 if lying else 3),
        lying=lying,
    )


def any_coat(rng: Rng) -> Coat:
    """Nearly plain coats are common on farms and the hardest to name, so they are drawn often."""
    kind = rng.random()
    if kind < 0.05:
        white_share = float(rng.random() < 0.3)
    elif kind < 0.35:
        white_share = float(np.exp(rng.uniform(np.log(0.01), np.log(0.25))))
    elif kind < 0.47:
        white_share = 1 - float(np.exp(rng.uniform(np.log(0.015), np.log(0.2))))
    else:
        white_share = rng.uniform(0.15, 0.85)
    return random_coat(
        rng, Breed.SIMMENTAL if rng.random() < 0.18 else Breed.HOLSTEIN, white_share, TEXTURE_SIZE[0]
    )


def barely_marked(rng: Rng, white: bool) -> Coat:
    """One colour but for a few small marks, which are all there is to know her by."""
    coat = random_coat(rng, Breed.HOLSTEIN, float(white), TEXTURE_SIZE[0])
    marks = np.zeros(TEXTURE_SIZE[::-1], np.float32)
    for _ in range(rng.integers(2, 8)):
        centre = rng.uniform((0, 0.18 * BODY_ROWS), (SHOULDER_COLUMN + 0.05, 0.82 * BODY_ROWS)) * TEXTURE_SIZE
        radii = rng.uniform(1.3, 3.2, 2) * np.exp(rng.exponential(0.3))
        cv2.ellipse(marks, (centre.tolist(), (2 * radii).tolist(), rng.uniform(0, 180)), [1], -1)
    marks = cv2.blur(marks, (3, 3)) * (1 + 0.3 * smooth_noise(rng, TEXTURE_SIZE, 3))
    return replace(coat, whiteness=coat.whiteness + marks * (-4 if white else 4))


def in_other_light(rng: Rng, coat: Coat) -> Coat:
    """Black hair looks grey, blue or rusty from one hour to the next."""
    pigment = coat.pigment * rng.uniform(0.6, 1.3) + rng.exponential(0.045) * rng.normal(1, 0.14, 3)
    white = coat.white.mean() * rng.uniform(0.85, 1.35) * np.array([rng.uniform(0.82, 1.08), 1, 1.02])
    return Coat(coat.whiteness, pigment.astype(np.float32), white.astype(np.float32))


def any_wear(rng: Rng, photos: list[Photo]) -> Wear:
    """A day's dirt, with the sun-bleached patches, gloss and flecks of bedding that real backs show."""
    wear = random_wear(rng, TEXTURE_SIZE, rng.uniform(0, 1))
    detail = scenery(rng, photos, TEXTURE_SIZE).mean(2)
    detail = ((detail - detail.mean()) / (detail.std() + 0.03)).clip(-2.5, 2.5)
    bleach = ramp(fractal_noise(rng, TEXTURE_SIZE, rng.uniform(12, 50), 0.6), -0.5, 2) * rng.exponential(0.07)
    rust = np.array([1 - rng.uniform(0, 0.6), 1 - rng.uniform(0.1, 0.25), 1])
    gloss = np.abs(smooth_noise(rng, (TEXTURE_SIZE[0] // 4, TEXTURE_SIZE[1]), 4)).repeat(4, 1)
    flecks = ramp(smooth_noise(rng, TEXTURE_SIZE, 1.6), 2.6, 3.0) * 0.35 * (rng.random() < 0.2)
    grey = rng.uniform(0, 0.025) * detail + rng.uniform(0, 0.03) * gloss + flecks
    gain = wear.gain * (1 + rng.uniform(0, 0.05) * detail - bleach)[..., None]
    return Wear(
        gain.astype(np.float32), (wear.offset + bleach[..., None] * rust + grey[..., None]).astype(np.float32)
    )


def any_light(rng: Rng) -> Light:
    return replace(Light.random(rng), direct=rng.uniform(0.05, 0.7), sheen=rng.uniform(0, 0.2))


def in_low_sun(rng: Rng, lit: Array, normals: Array, bumps: Array) -> Array:
    """A low sun turns one side of a black cow tan, nearly as bright as white hair in the shade."""
    bearing, height = rng.uniform(0, 2 * np.pi), rng.uniform(0, 0.55)
    sun = np.array([np.cos(bearing), np.sin(bearing), np.tan(height)], np.float32) * float(np.cos(height))
    edge = rng.uniform(0, 0.45)
    facing = ramp(normals @ sun + rng.uniform(0.06, 0.3) * bumps, edge, edge + rng.uniform(0.1, 0.6))
    warmth, strength = rng.uniform(0, 0.6), rng.uniform(0.12, 0.7)
    glare = np.array([1 - warmth, 1 - 0.45 * warmth, 1], np.float32) * strength * (1.2 - 0.6 * warmth)
    sky = np.array([rng.uniform(0, 0.12), 0, 0], np.float32) + rng.uniform(0, 0.05)
    shade = lit * rng.uniform(0.75, 1.2) + sky
    return blend(shade, lit * rng.uniform(1, 1.5) + glare, facing)
