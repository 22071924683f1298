"""Triangle meshes, built from tubes. World axes are in metres, with z up from the floor."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from farmcam.sim.noise import Array


@dataclass(frozen=True)
class Mesh:
    points: Array  # (n, 3)
    normals: Array  # (n, 3)
    uv: Array  # (n, 2): column and row of the texture, 0 to 1
    triangles: Array  # (m, 3) indices

    def placed(self, x_m: float, y_m: float, heading_deg: float) -> "Mesh":
        """Turned so that its +x points `heading_deg` anticlockwise from the world's, and moved."""
        turn = rotation(2, np.radians(heading_deg)).T
        return Mesh(self.points @ turn + (x_m, y_m, 0), self.normals @ turn, self.uv, self.triangles)


def rotation(axis: int, radians: float) -> Array:
    """The right-handed rotation about x (0), y (1) or z (2)."""
    i, j = (axis + 1) % 3, (axis + 2) % 3
    matrix = np.eye(3)
    matrix[i, i] = matrix[j, j] = np.cos(radians)
    matrix[j, i], matrix[i, j] = np.sin(radians), -np.sin(radians)
    return matrix


def joined(meshes: Sequence[Mesh]) -> Mesh:
    starts = np.cumsum([0, *(len(mesh.points) for mesh in meshes[:-1])])
    return Mesh(
        np.concatenate([mesh.points for mesh in meshes]),
        np.concatenate([mesh.normals for mesh in meshes]),
        np.concatenate([mesh.uv for mesh in meshes]),
        np.concatenate([mesh.triangles + start for mesh, start in zip(meshes, starts, strict=True)]),
    )


@cache
def _grid_triangles(parts: int, rings: int, sides: int) -> Array:
    index = np.arange(parts * rings * sides).reshape(parts, rings, sides)
    a, b, c, d = index[:, :-1, :-1], index[:, :-1, 1:], index[:, 1:, 1:], index[:, 1:, :-1]
    return np.stack([a, b, c, a, c, d], -1).reshape(-1, 3)


def _unit(vectors: Array) -> Array:
    scaled: Array = vectors / np.sqrt((vectors * vectors).sum(-1, keepdims=True) + 1e-18)
    return scaled


def skinned(rings: Array, uv: Array) -> Mesh:
    """The surface over (parts, rings, sides, 3) points. Each ring turns right-handed about the next's way."""
    normals = _unit(np.cross(np.gradient(rings, axis=2), np.gradient(rings, axis=1)))
    uv = np.broadcast_to(uv, (*rings.shape[:3], 2))
    return Mesh(
        rings.reshape(-1, 3), normals.reshape(-1, 3), uv.reshape(-1, 2), _grid_triangles(*rings.shape[:3])
    )


def tubes(spines: Array, columns: Array, rows: tuple[float, float] = (0.05, 0.95), sides: int = 8) -> Mesh:
    """Round tubes along `spines`, (parts, joints, 4): x, y, z and radius.

    Each part takes its colour from its (first, last) texture `columns`, and goes once round `rows`.
    """
    centres, radii = spines[..., :3], spines[..., 3]
    forward = _unit(np.gradient(centres, axis=1))
    across = _unit(np.cross(forward, (0.31, 0.93, 0.2)))  # any direction that no tube runs along
    angles = np.linspace(0, 2 * np.pi, sides + 1)[:, None]
    circles = across[:, :, None] * np.cos(angles) + np.cross(forward, across)[:, :, None] * np.sin(angles)
    u = np.linspace(columns[:, 0], columns[:, 1], spines.shape[1], axis=1)[..., None]
    uv = np.stack(np.broadcast_arrays(u, np.linspace(*rows, sides + 1)), -1)
    return skinned(centres[:, :, None] + circles * radii[..., None, None], uv)
