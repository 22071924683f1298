"""What the lane's depth camera adds: how far off a cow is, where the floor lies, and her size."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from farmcam.hardware.calibration import Calibration

Floats = NDArray[np.float32]
DepthMm = NDArray[np.uint16]

_LEAST_POINTS = 12
# Rails cover up to a fifth of a box, and a cow half of its upper part: this share is at her distance.
_NEAR_PERCENTILE = 33
_FLOOR_TOLERANCE_M = 0.02
_MOST_TILT_DEG = 25
_LEAST_FLOOR_SHARE = 0.15
# Thinner things than this are rails, tails and ears.
_THINNEST_BODY_M = 0.075
_STRAY_POINTS = 4
_SLACK = 0.5
# Rump to muzzle, in heights. Outside this she is touching the next cow, or partly hidden.
_LIKELY_LENGTH = (1.3, 2.0)
_BEHIND_FLANK_M, _BEFORE_FLANK_M = 0.6, 0.3
# Where the neck hinges, as shares of her length from the rump and of her height, and how far below that
# hinge her muzzle hangs at ease. She also stretches her head out as she lowers it, by a share of the neck's
# reach for each radian. All are the proportions of the simulated cow.
_NECK_HINGE = (0.571, 0.77)
_EASY_DROOP_RAD, _STRETCH_A_RADIAN = 0.307, 0.116
_MOST_DROOP_CHANGE_RAD = 0.45
# The camera sees the near side of her back, which lies this much before her spine.
_BACK_BEFORE_SPINE_M = 0.058


@dataclass(frozen=True)
class Floor:
    up: tuple[float, float, float]
    """The floor's normal, in the depth camera's frame."""
    camera_height_m: float

    @classmethod
    def level(cls, camera_height_m: float) -> "Floor":
        return cls((0.0, -1.0, 0.0), camera_height_m)

    def heights_m(self, points_m: Floats) -> Floats:
        return points_m @ np.array(self.up, np.float32) + self.camera_height_m


@dataclass(frozen=True)
class BodySize:
    height_m: float
    """From the floor to the top of her back."""
    length_m: float | None
    """From rump to muzzle, with her head at ease. None if she did not fit in the picture."""


class DepthPicture:
    """Every `step`th point of a depth frame, in metres, with where each falls in the colour picture."""

    def __init__(self, depth_mm: DepthMm, calibration: Calibration, step: int) -> None:
        z_mm = depth_mm[::step, ::step]
        points_mm = calibration.depth.rays(*depth_mm.shape)[::step, ::step] * z_mm[..., None]
        self.valid = z_mm > 0
        self.points_m: Floats = points_mm / 1000
        self.pixels = calibration.project(points_mm.reshape(-1, 3)).reshape(*z_mm.shape, 2)
        self._radians_a_step = step / calibration.depth.fx

    def _within(self, x1: float, y1: float, x2: float, y2: float) -> NDArray[np.bool_]:
        x, y = self.pixels[..., 0], self.pixels[..., 1]
        inside: NDArray[np.bool_] = self.valid & (x >= x1) & (x <= x2) & (y >= y1) & (y <= y2)
        return inside

    def distances_m(self, boxes: list[Floats]) -> list[float | None]:
        """How far off the cow in each box of the colour picture is; None where the depth has no reading."""
        distances: list[float | None] = [None] * len(boxes)
        z_m = self.points_m[..., 2]
        taken = np.zeros_like(self.valid)
        for index in sorted(range(len(boxes)), key=lambda index: -(boxes[index][3] - boxes[index][1])):
            x1, y1, x2, y2 = boxes[index].tolist()
            trunk = self._within(x1, y1, x2, y1 + 0.6 * (y2 - y1))
            # A cow seen over the back of a taller one must not take that one's distance.
            own = trunk & ~taken
            if (readings := z_m[own if own.sum() >= _LEAST_POINTS else trunk]).size >= _LEAST_POINTS:
                distances[index] = distance_m = float(np.percentile(readings, _NEAR_PERCENTILE))
                taken |= self._within(x1, y1, x2, y2) & (z_m < distance_m + _BEHIND_FLANK_M)
        return distances

    def floor(self, far_edge_m: float) -> Floor | None:
        """The plane, roughly level, on which most of the lane's low points lie; None if none shows."""
        points = self.points_m[self.valid]
        points = points[(points[:, 2] < far_edge_m) & (points[:, 1] > 0.3)]
        points = points[:: len(points) // 1500 + 1]
        if len(points) < 100:
            return None
        a, b, c = points[np.random.default_rng(0).integers(len(points), size=(3, 400))]
        normals = np.cross(b - a, c - a)
        normals /= np.copysign(np.linalg.norm(normals, axis=1) + 1e-9, -normals[:, 1])[:, None]
        level = -normals[:, 1] > math.cos(math.radians(_MOST_TILT_DEG))
        heights = points @ normals[level].T - (a * normals)[level].sum(axis=1)
        # Nothing lies under the floor, which tells it from a kerb or a plane through the legs.
        support = (np.abs(heights) < _FLOOR_TOLERANCE_M).sum(axis=0) - (heights < -0.1).sum(axis=0)
        if not level.any() or support.max() < _LEAST_FLOOR_SHARE * len(points):
            return None
        on_floor = points[np.abs(heights[:, support.argmax()]) < _FLOOR_TOLERANCE_M]
        middle = on_floor.mean(axis=0)
        up = np.linalg.svd(on_floor - middle, full_matrices=False)[2][2]
        up *= -np.sign(up[1])
        return Floor((float(up[0]), float(up[1]), float(up[2])), float(-middle @ up))

    def body_size(self, xyxy: Floats, distance_m: float, floor: Floor, faces_right: bool) -> BodySize | None:
        """The size of the cow in a box of the colour picture, seen from the side."""
        x1, y1, x2, y2 = xyxy.tolist()
        # A detector's box can leave out her head, so it only says which body is hers.
        along_px, above_px = _SLACK * (x2 - x1), 0.15 * (y2 - y1)
        z_m, heights_m = self.points_m[..., 2], floor.heights_m(self.points_m)
        near = (z_m > distance_m - _BEFORE_FLANK_M) & (z_m < distance_m + _BEHIND_FLANK_M)
        candidates = self._within(x1 - along_px, y1 - above_px, x2 + along_px, y2) & near & (heights_m > 0.1)
        step_m = self._radians_a_step * distance_m
        body = _solid_part(candidates, self._within(x1, y1, x2, y2), round(_THINNEST_BODY_M / step_m))
        if body.sum() * step_m**2 < 0.15:
            return None
        forward = np.array([1, 0, 0]) - floor.up[0] * np.array(floor.up)
        along = self.points_m[body] @ (forward / np.linalg.norm(forward) * (1 if faces_right else -1))
        up = heights_m[body]
        behind, ahead = np.array([0.15, 0.4])[:: 1 if faces_right else -1] * (x2 - x1)
        back = self._within(x1 + behind, y1 - above_px, x2 - ahead, y2)[body]
        if not back.any():
            return None
        # The highest few readings may be stray ones, and the true outline runs between two rows.
        height_m = float(np.sort(up[back])[-_STRAY_POINTS:][0]) + step_m / 2
        # Measured at the pin bones, since a hind leg swings out behind her.
        rump = up > 0.8 * height_m
        if body[:, 0].any() or body[:, -1].any() or not rump.any():
            return BodySize(height_m, None)
        along += step_m / 2 - along[rump].min()
        aside = z_m[body] - np.median(z_m[body][back & (up > height_m - 0.05)]) - _BACK_BEFORE_SPINE_M
        length_m = _length_at_ease(along, up, aside, height_m)
        shortest, longest = _LIKELY_LENGTH
        return BodySize(height_m, length_m if length_m and shortest < length_m / height_m < longest else None)


def _solid_part(mask: NDArray[np.bool_], box: NDArray[np.bool_], thinnest_px: int) -> NDArray[np.bool_]:
    """The one that fills most of the box."""
    # Closing first mends the holes that a black coat leaves, and the cut that a rail in front of her makes.
    side = max(3, thinnest_px | 1)
    closed = cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((side, 1), np.uint8))
    solid = cv2.morphologyEx(
        closed, cv2.MORPH_OPEN, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
    )
    labels = cv2.connectedComponents(solid, connectivity=4)[1]
    hers: NDArray[np.bool_] = mask & (labels == 1 + np.bincount(labels[box], minlength=2)[1:].argmax())
    return hers


def _length_at_ease(along_m: Floats, up_m: Floats, aside_m: Floats, height_m: float) -> float | None:
    """Rump to muzzle, with the neck swung back to where it hangs at ease: a nod changes it by 20 cm."""
    length_m = float(along_m.max())
    for _ in range(2):  # The hinge follows from the length, so the first answer places it for the second.
        hinge_along_m, hinge_up_m = _NECK_HINGE[0] * length_m, _NECK_HINGE[1] * height_m
        head = along_m > hinge_along_m + 0.3 * height_m
        if not head.any():
            return None
        ahead_m, below_m = along_m[head] - hinge_along_m, hinge_up_m - up_m[head]
        reach_m = np.sqrt(ahead_m**2 + below_m**2 + aside_m[head] ** 2)
        muzzle = reach_m >= reach_m.max() - 0.01
        nod_rad = float(np.arctan2(below_m[muzzle], ahead_m[muzzle]).mean()) - _EASY_DROOP_RAD
        neck_m = float(reach_m.max()) / (1 + _STRETCH_A_RADIAN * nod_rad)
        length_m = hinge_along_m + neck_m * math.cos(_EASY_DROOP_RAD)
    return length_m if abs(nod_rad) <= _MOST_DROOP_CHANGE_RAD else None
