"""A z-buffered scan-line rasteriser in NumPy."""

from dataclasses import dataclass

import numpy as np

from farmcam.sim.camera import Camera
from farmcam.sim.mesh import Mesh
from farmcam.sim.noise import Array

NEAREST_M = 0.15


@dataclass(frozen=True)
class Fragments:
    """The pixels that one mesh covers, each with the nearest of its surfaces there."""

    pixel: Array  # (n,) index into the flattened picture
    nearness: Array  # (n,) 1 / depth
    uv: Array  # (n, 2)
    normals: Array  # (n, 3), in world axes


def _runs(first: Array, count: Array) -> tuple[Array, Array]:
    """For runs of `count` integers from `first`: each member's run, and the member itself."""
    run = np.repeat(np.arange(len(count)), count)
    return run, np.arange(len(run)) - np.repeat(np.cumsum(count) - count - first, count)


def rasterise(mesh: Mesh, camera: Camera) -> Fragments:
    width, height = camera.size
    seen = camera.project(mesh.points)
    corners = seen[mesh.triangles]
    edge1, edge2 = (corners[:, i, :2] - corners[:, 0, :2] for i in (1, 2))
    area = edge1[:, 0] * edge2[:, 1] - edge1[:, 1] * edge2[:, 0]
    facing = (area < -1e-4) & (corners[..., 2].min(1) > NEAREST_M)
    corners, area = corners[facing, :, :2], area[facing, None]
    edge1, edge2 = edge1[facing] / area, edge2[facing] / area

    # Within a triangle every value is a plane over the picture.
    values = np.column_stack([1 / np.maximum(seen[:, 2], NEAREST_M), mesh.uv, mesh.normals])
    first, second, third = values[mesh.triangles[facing].T]
    per_x = (second - first) * edge2[:, 1:] - (third - first) * edge1[:, 1:]
    per_y = (third - first) * edge1[:, :1] - (second - first) * edge2[:, :1]
    at_origin = first - per_x * corners[:, 0, :1] - per_y * corners[:, 0, 1:]

    # One span for each row of each triangle, between its long edge and one of its two short ones.
    corners = np.take_along_axis(corners, corners[..., 1].argsort(1)[..., None], 1)
    top, bottom = np.ceil(corners[:, ::2, 1]).clip(0, height).astype(np.intp).T
    triangle, row = _runs(top, bottom - top)
    (x0, y0), (x1, y1), (x2, y2) = corners[triangle].transpose(1, 2, 0)
    long = x0 + (x2 - x0) * (row - y0) / (y2 - y0)
    upper = row < y1
    short = x1 + np.where(upper, x1 - x0, x2 - x1) * (row - y1) / np.where(upper, y1 - y0, y2 - y1)
    left, right = np.ceil([np.minimum(long, short), np.maximum(long, short)]).clip(0, width).astype(np.intp)
    slope = per_x[triangle]
    start = (at_origin[triangle] + per_y[triangle] * row[:, None] + slope * left[:, None]).astype(np.float32)
    slope = slope.astype(np.float32)

    span, step = _runs(np.zeros_like(left), right - left)
    pixel = (row * width + left)[span] + step
    step = step.astype(np.float32)
    nearness = start[:, 0][span] + slope[:, 0][span] * step
    nearest = np.zeros(width * height, np.float32)
    np.maximum.at(nearest, pixel, nearness)
    shown = np.flatnonzero(nearness >= nearest[pixel])
    span = span[shown]
    surface = start.take(span, 0) + slope.take(span, 0) * step[shown, None]
    return Fragments(pixel[shown], nearness[shown], surface[:, 1:3], surface[:, 3:])
