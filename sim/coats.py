"""Coats, as textures for the body.

A texture's columns run from rump to muzzle. Its upper rows wrap once around the body, from the belly over
the left flank, the spine and the right flank; the strip below them colours legs, tail, ears and horns.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

from farmcam.sim.herd import Breed, CoatClass, SimCow
from farmcam.sim.noise import Array, Rng, blend, fractal_noise, ramp, smooth_noise

BODY_ROWS = 0.875  # share of the rows that wrap the body
SHOULDER_COLUMN = 0.64  # where the torso ends and the neck begins
HEAD_COLUMN = 0.81
# Columns of the lower strip, each from the root of the part to its tip.
LEG_COLUMNS, TAIL_COLUMNS, EAR_COLUMNS = (0.02, 0.48), (0.52, 0.68), (0.72, 0.78)
UDDER_COLUMNS, HORN_COLUMNS = (0.82, 0.88), (0.92, 0.98)

_WHITE_SHARE = {
    CoatClass.DARK_SOLID: (0.0, 0.0),
    CoatClass.LIGHT_SOLID: (1.0, 1.0),
    CoatClass.DARK_PATTERNED: (0.05, 0.3),
    CoatClass.LIGHT_PATTERNED: (0.68, 0.94),
    CoatClass.COMPLEX: (0.3, 0.68),
}
_MUCK = np.array([0.10, 0.17, 0.22], np.float32)


@dataclass(frozen=True)
class Coat:
    """A piebald pattern. The hair is white where `whiteness` is positive. Colours are BGR albedo."""

    whiteness: Array
    pigment: Array
    white: Array

    @property
    def size(self) -> tuple[int, int]:
        return self.whiteness.shape[1], self.whiteness.shape[0]


def _axes(size: tuple[int, int]) -> tuple[Array, Array]:
    """Distance along the body, 0 to 1, and down from the spine, 0 to 1 at the belly."""
    along = np.linspace(0, 1, size[0], dtype=np.float32)[None]
    around = np.linspace(0, 1 / BODY_ROWS, size[1], dtype=np.float32)[:, None]
    return along, np.abs(2 * around - 1)


def _bump(values: Array, centre: float, width: float) -> Array:
    bell: Array = np.exp(-(((values - centre) / width) ** 2))
    return bell


def random_coat(rng: Rng, breed: Breed, white_share: float, width_px: int = 256) -> Coat:
    """A coat with `white_share` of the back and upper flanks white."""
    size = (width_px, width_px * 7 // 8)
    along, down = _axes(size)
    body_rows = round(size[1] * BODY_ROWS)

    patches = fractal_noise(rng, size, width_px * rng.uniform(0.07, 0.24), rng.uniform(0.33, 0.6))
    # Pigment cells spread down both sides from the spine, so the two flanks rhyme without matching.
    patches[:body_rows] += rng.uniform(0, 0.7) * patches[body_rows - 1 :: -1]
    # They arrive last at the belly, the withers and the hips, which is where white shows first.
    field = patches + rng.uniform(0.3, 2.6) * down**2
    for place in (0.55, 0.13):
        band = _bump(along, place + rng.normal(0, 0.035), rng.uniform(0.04, 0.09))
        field += rng.uniform(-0.3, 2.2) * band * (1 - rng.uniform(0, 1.2) * down)
    field -= rng.uniform(0, 2) * _bump(along, 0.78, 0.12)

    torso = field[int(body_rows * 0.22) : int(body_rows * 0.78) : 2, : int(width_px * SHOULDER_COLUMN) : 2]
    field -= float(np.quantile(torso, 1 - white_share))
    if white_share in (0, 1):
        field[:] = 4 * white_share - 2
    elif rng.random() < 0.45:
        spots = smooth_noise(rng, size, width_px * rng.uniform(0.018, 0.05))
        field = np.minimum(field, rng.uniform(1.3, 2.3) - spots)

    # Head markings, and the strip: dark thighs above white socks, a white switch, dark ears.
    if breed is Breed.SIMMENTAL:
        field += 8 * ramp(along, HEAD_COLUMN - 0.02, HEAD_COLUMN + 0.04)
    elif white_share > 0:
        field += rng.uniform(0, 8) * _bump(along, 0.9, 0.06) * _bump(down, 0, 0.2)
    socks = np.interp(along[0], [0, 0.48, 0.5, 0.7, 0.71], [-1, 3, -1.5, 2, -3]).astype(np.float32)
    field[body_rows:] = socks + 0.5 * patches[body_rows:] + 4 * (white_share - 0.3) - 4 * (white_share == 0)

    if breed is Breed.SIMMENTAL or rng.random() < 0.06:
        pigment = np.array([0.2, rng.uniform(0.4, 0.62), 1]) * rng.uniform(0.22, 0.6)
    else:
        pigment = rng.uniform(0.035, 0.085) * (1 + rng.normal(0, 0.04, 3))
    white = rng.uniform(0.78, 0.92) * np.array([rng.uniform(0.82, 1), rng.uniform(0.95, 1), 1])
    return Coat(field, pigment.astype(np.float32), white.astype(np.float32))


def near_twin(rng: Rng, coat: Coat) -> Coat:
    """Another cow whose coat has much the same layout."""
    change = fractal_noise(rng, coat.size, coat.size[0] * rng.uniform(0.06, 0.16), 0.5)
    return replace(coat, whiteness=0.8 * coat.whiteness + rng.uniform(0.4, 0.8) * change)


@lru_cache(maxsize=64)
def coat_of(cow: SimCow) -> Coat:
    rng = np.random.default_rng((*cow.seed, 1))
    return random_coat(rng, cow.breed, rng.uniform(*_WHITE_SHARE[cow.coat_class]))


@dataclass(frozen=True)
class Wear:
    """What a day does to any coat, and the bare parts: albedo = hair * gain + offset."""

    gain: Array
    offset: Array


def random_wear(rng: Rng, size: tuple[int, int], dirt: float) -> Wear:
    width, height = size
    along, down = _axes(size)
    body_rows = round(height * BODY_ROWS)
    bare = np.zeros((height, width, 3), np.float32)
    for (start, end), colour in (
        ((LEG_COLUMNS[1] - 0.03, LEG_COLUMNS[1]), (0.1, 0.11, 0.12)),
        (UDDER_COLUMNS, (0.56, 0.6, 0.75)),
        (HORN_COLUMNS, (0.42, 0.52, 0.6)),
    ):
        bare[body_rows:, int((start - 0.015) * width) : int((end + 0.015) * width)] = colour
    bare[:body_rows, int(0.975 * width) :] = (0.12, 0.12, 0.16)  # the muzzle
    for side in (0.33, 0.67):
        eye = (int(0.875 * width), int(side * body_rows))
        cv2.ellipse(bare, eye, (width // 110, width // 60), 0, 0, 360, (0.02, 0.02, 0.02), -1)

    # Bones show as light and shade: the ridge of the spine, the hollows before the hooks, the ribs.
    relief = 1 + rng.uniform(0.04, 0.13) * fractal_noise(rng, size, width * 0.07, 0.75)
    relief += rng.uniform(-0.1, 0.3) * _bump(down, 0, 0.025)
    relief -= rng.uniform(0, 0.3) * _bump(along, 0.24, 0.04) * _bump(down, 0.27, 0.1)
    ribs = np.sin(170 * along + 6 * down) * _bump(along, 0.37, 0.1) * _bump(down, 0.4, 0.2)
    relief += rng.uniform(0, 0.1) * ribs

    muck = dirt * ramp(fractal_noise(rng, size, width * 0.15, 0.7) + 1.6 * down - 1.5 * along, 0.2, 3.0)
    gain = ((1 - muck) * relief)[..., None] * (bare == 0)
    return Wear(gain, blend(bare, _MUCK * rng.uniform(0.8, 2.2), muck))


def texture(coat: Coat, wear: Wear) -> Array:
    """The albedo of a coat on one day."""
    hair = cv2.transform(
        ramp(coat.whiteness, -0.04, 0.04), np.column_stack([coat.white - coat.pigment, coat.pigment])
    )
    albedo: Array = hair * wear.gain + wear.offset
    return albedo
