"""A cow's body as a posed mesh: head toward +x, the middle of her torso over the origin."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from farmcam.sim import coats
from farmcam.sim.herd import Breed, SimCow
from farmcam.sim.mesh import Mesh, joined, rotation, skinned, tubes
from farmcam.sim.noise import Array, ramp

# Cross-sections of an average cow, rump to muzzle: x, top, bottom, half width, and how flat the top is.
_SECTIONS = np.array([
    [-0.86, 1.27, 1.20, 0.005, 0.0], [-0.85, 1.38, 1.00, 0.15, 0.9], [-0.77, 1.425, 0.85, 0.225, 0.9],
    [-0.62, 1.445, 0.77, 0.27, 0.7], [-0.45, 1.45, 0.73, 0.305, 1.1], [-0.29, 1.435, 0.66, 0.31, 0.0],
    [-0.09, 1.42, 0.60, 0.355, -0.1], [0.11, 1.41, 0.59, 0.345, -0.2], [0.31, 1.42, 0.62, 0.29, -0.4],
    [0.49, 1.45, 0.64, 0.255, -0.6], [0.65, 1.43, 0.68, 0.22, -0.6], [0.79, 1.39, 0.79, 0.145, -0.4],
    [0.93, 1.37, 0.92, 0.105, -0.2], [1.10, 1.38, 1.01, 0.095, 0.0], [1.22, 1.42, 1.06, 0.115, 0.5],
    [1.34, 1.40, 1.05, 0.13, 0.6], [1.48, 1.34, 1.09, 0.098, 0.2], [1.62, 1.28, 1.10, 0.08, 0.2],
    [1.70, 1.26, 1.10, 0.082, 0.3], [1.73, 1.19, 1.16, 0.005, 0.0],
])  # fmt: skip
_RING_X = np.sort(np.concatenate([_SECTIONS[:, 0], (_SECTIONS[2:12, 0] + _SECTIONS[3:13, 0]) / 2]))
_SIDES = 24
_HEIGHT_M = 1.45
_NECK, _POLL = np.array([0.62, 0, 1.12]), np.array([1.2, 0, 1.27])

# Joints as x, y, z and radius, for her left side.
_FORELEG = np.array([
    [0.52, 0.11, 1.05, 0.11], [0.50, 0.15, 0.74, 0.10], [0.51, 0.15, 0.46, 0.052],
    [0.51, 0.15, 0.36, 0.054], [0.51, 0.15, 0.13, 0.04], [0.53, 0.15, 0.0, 0.062],
])  # fmt: skip
_HIND_LEG = np.array([
    [-0.60, 0.07, 1.20, 0.15], [-0.58, 0.13, 0.86, 0.16], [-0.72, 0.16, 0.57, 0.065],
    [-0.76, 0.16, 0.46, 0.056], [-0.73, 0.17, 0.13, 0.042], [-0.69, 0.17, 0.0, 0.062],
])  # fmt: skip
_TAIL = np.array([
    [-0.70, 0, 1.39, 0.045], [-0.86, 0, 1.37, 0.04], [-0.895, 0, 1.1, 0.022],
    [-0.89, 0, 0.75, 0.018], [-0.89, 0, 0.55, 0.045], [-0.89, 0, 0.38, 0.005],
])  # fmt: skip
_UDDER = np.array([
    [-0.45, 0, 0.9, 0.17], [-0.45, 0, 0.72, 0.2], [-0.45, 0, 0.6, 0.19],
    [-0.45, 0, 0.53, 0.15], [-0.45, 0, 0.5, 0.08], [-0.45, 0, 0.49, 0.005],
])  # fmt: skip
_EAR = np.column_stack(
    [np.linspace([1.23, 0.09, 1.33], [1.19, 0.32, 1.35], 6), [0.025, 0.04, 0.055, 0.055, 0.04, 0.005]]
)
_LEFT_TO_RIGHT = np.array([1, -1, 1, 1])
_LIMB_COLUMNS = np.array(
    [coats.LEG_COLUMNS] * 4
    + [coats.TAIL_COLUMNS, coats.UDDER_COLUMNS]
    + [coats.EAR_COLUMNS] * 2
    + [coats.HORN_COLUMNS] * 2
)


@dataclass(frozen=True)
class Pose:
    stride_phase: float = 0.0  # one whole stride, about 1.4 m, from 0 to 1
    walking: float = 0.0  # 0 standing, 1 at full stride
    head_down: float = 0.25  # 0 head level with her back, 1 muzzle at the floor
    head_turn: float = 0.0  # -1 far right, 1 far left
    bend: float = 0.0  # of the spine: -1 curled right, 1 curled left
    roll_deg: float = 0.0
    lying: bool = False


@lru_cache(maxsize=256)
def _trunk(cow: SimCow) -> Array:
    """Torso, neck and head at the average cow's scale, as (rings, sides, 3)."""
    rng = np.random.default_rng((*cow.seed, 2))
    sections = _SECTIONS.copy()
    sections[:, 3] *= 1 + rng.normal(0, 0.035, len(sections))
    sections[:12, 3] *= cow.girth
    sections[:12, 4] *= 0.5 if cow.breed is Breed.SIMMENTAL else rng.uniform(0.7, 1.2)
    top, bottom, half_width, flat = (np.interp(_RING_X, sections[:, 0], c)[:, None] for c in sections.T[1:])
    angle = np.linspace(0, 2 * np.pi, _SIDES + 1)
    up = -np.cos(angle)
    y = half_width * np.sin(angle) * (1 + flat * np.maximum(up, 0) ** 2 * 0.55)
    z = (top + bottom) / 2 + (top - bottom) / 2 * up
    return np.stack(np.broadcast_arrays(_RING_X[:, None], y, z), -1)


def _trunk_uv() -> Array:
    u = (_RING_X - _RING_X[0]) / np.ptp(_RING_X)
    return np.stack(
        np.broadcast_arrays(u[:, None], np.linspace(0.005, coats.BODY_ROWS - 0.01, _SIDES + 1)), -1
    )


def _limbs(cow: SimCow, pose: Pose) -> Array:
    """Spines of the legs, tail, udder, ears and horns, in the order of `_LIMB_COLUMNS`."""
    legs = np.stack([_FORELEG, _FORELEG * _LEFT_TO_RIGHT, _HIND_LEG, _HIND_LEG * _LEFT_TO_RIGHT])
    drop = ramp(legs[..., 2], 1.1, 0)
    tail = _TAIL.copy()
    tail[:, 1] += 0.12 * np.sin(2 * np.pi * pose.stride_phase) * ramp(tail[:, 2], 1.37, 0.4)
    if pose.lying:
        legs[..., 0] += drop * np.array([0.25, 0.1, 0.6, 0.45])[:, None]
        legs[2:, :, 1] += drop[2:] * np.copysign(0.45, pose.roll_deg)
    else:
        phase = 2 * np.pi * (pose.stride_phase + np.array([0.25, 0.75, 0, 0.5]))[:, None]
        legs[..., 0] += drop * (0.04 + 0.25 * pose.walking) * np.sin(phase)
        legs[..., 2] += drop * 0.08 * pose.walking * np.maximum(np.cos(phase), 0)
    udder = _UDDER * (1, 1, 1, 1 if cow.breed is Breed.HOLSTEIN else 0.3)
    out = np.linspace(0, 1, 6)[:, None]
    curve = np.hstack([0.35 * out**2, 0.8 * out - 0.25 * out**2, 0.6 * out**2])
    horn = np.hstack([(1.25, 0.07, 1.37) + cow.horn_m * curve, 0.035 * (1.1 - out) * (cow.horn_m > 0)])
    return np.stack([*legs, tail, udder, _EAR, _EAR * _LEFT_TO_RIGHT, horn, horn * _LEFT_TO_RIGHT])


def _swung(points: Array, pivot: Array, share: Array, pitch: float, yaw: float) -> Array:
    """Turn each point about `pivot`, down by its `share` of `pitch` and then left by that of `yaw`."""
    x, y, z = (points - pivot).T
    x, z = (
        x * np.cos(share * pitch) + z * np.sin(share * pitch),
        z * np.cos(share * pitch) - x * np.sin(share * pitch),
    )
    x, y = (
        x * np.cos(share * yaw) - y * np.sin(share * yaw),
        y * np.cos(share * yaw) + x * np.sin(share * yaw),
    )
    swung: Array = np.column_stack([x, y, z]) + pivot
    return swung


def _posed(points: Array, pose: Pose) -> Array:
    """Pose (n, 3) points of the average cow."""
    x = points[:, 0]
    points = _swung(points, _POLL, ramp(x, 1.05, 1.25), 0.65 - 0.5 * pose.head_down, 0.4 * pose.head_turn)
    points = _swung(points, _NECK, ramp(x, 0.55, 1.0), 1.05 * pose.head_down - 0.1, pose.head_turn)
    points = _swung(points, np.zeros(3), np.clip(x, -0.9, 0.9), 0, 0.22 * pose.bend)
    points = (points - (0, 0, 1)) @ rotation(0, np.radians(pose.roll_deg)).T + (0, 0, 1)
    if pose.lying:
        points[:, 1] *= 1 + 0.3 * ramp(x, 0.7, 0.2)
        points[:, 2] = np.maximum(points[:, 2] - 0.62, 0.07 + 0.01 * points[:, 2])
    return points


_MUZZLE_X = _posed(np.array([[1.70, 0, 1.26], [1.73, 0, 1.19]]), Pose())[:, 0].max()


def body_mesh(cow: SimCow, pose: Pose) -> Mesh:
    trunk, limbs = _trunk(cow), _limbs(cow, pose)
    rise = cow.height_m / _HEIGHT_M
    scale = np.array([cow.length_m / (_MUZZLE_X - _RING_X[0]), rise, rise])
    points = _posed(np.concatenate([trunk.reshape(-1, 3), limbs[..., :3].reshape(-1, 3)]), pose) * scale
    trunk_points = trunk.size // 3
    limbs[..., :3] = points[trunk_points:].reshape(len(limbs), -1, 3)
    return joined([
        skinned(points[:trunk_points].reshape(1, *trunk.shape), _trunk_uv()),
        tubes(limbs, _LIMB_COLUMNS, (coats.BODY_ROWS + 0.02, 0.98), sides=6),
    ])  # fmt: skip


def torso_points(mesh: Mesh) -> Array:
    """The part of a `body_mesh` from rump to shoulder, as (rings, sides, 3)."""
    rings = int((_RING_X <= 0.79).sum())
    return mesh.points[: rings * (_SIDES + 1)].reshape(rings, _SIDES + 1, 3)
