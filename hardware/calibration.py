"""The geometry of a depth and colour pair: depth to points, and points onto the colour picture.

Points are in millimetres in the depth camera's frame: X right, Y down, Z forward.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from farmcam.errors import FarmcamError

Floats = NDArray[np.float32]
_DISTORTION_LENGTHS = (4, 5, 8, 12, 14)


@dataclass(frozen=True)
class Lens:
    """A pinhole in pixels, with pixel centres on whole numbers, and OpenCV's distortion coefficients."""

    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0)

    @property
    def matrix(self) -> NDArray[np.float64]:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], np.float64)

    def rays(self, rows: int, columns: int) -> Floats:
        """(rows, columns, 3), read-only: the point that each pixel sees at Z = 1."""
        return _rays(self, rows, columns)


@lru_cache(maxsize=4)
def _rays(lens: Lens, rows: int, columns: int) -> Floats:
    pixels = np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), axis=-1).astype(np.float32)
    flat = cv2.undistortPoints(pixels.reshape(-1, 1, 2), lens.matrix, np.array(lens.distortion))
    rays = np.ones((rows, columns, 3), np.float32)
    rays[..., :2] = flat.reshape(rows, columns, 2)
    rays.flags.writeable = False
    return rays


@dataclass(frozen=True)
class Orientation:
    """What `orientation.yml` holds: the colour lens, and the move from the depth frame to its own."""

    lens: Lens
    rotation_rad: tuple[float, ...] = (0.0, 0.0, 0.0)
    translation_mm: tuple[float, ...] = (0.0, 0.0, 0.0)

    @classmethod
    def read(cls, path: Path) -> Self:
        """`FarmcamError` if the file is missing or is not a calibration."""
        try:
            text = path.read_text(errors="replace")
            storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
            keys = ("cameraMatrix", "distCoeffs", "rotationVector", "translationVector")
            found = {key: storage.getNode(key).mat() for key in keys}
        except OSError as error:
            raise FarmcamError(f"{path}: {error.strerror}; calibrate the kit to get this file") from None
        except (cv2.error, SystemError):
            raise FarmcamError(f"{path}: not an OpenCV calibration file") from None

        def numbers(key: str, lengths: tuple[int, ...]) -> tuple[float, ...]:
            values = found[key]
            if values is None or values.size not in lengths or not np.isfinite(values).all():
                raise FarmcamError(f"{path}: {key} must hold {' or '.join(map(str, lengths))} numbers")
            return tuple(map(float, values.ravel()))

        fx, _, cx, _, fy, cy, *_ = numbers("cameraMatrix", (9,))
        if min(fx, fy) <= 0:
            raise FarmcamError(f"{path}: cameraMatrix must have positive focal lengths")
        lens = Lens(fx, fy, cx, cy, numbers("distCoeffs", _DISTORTION_LENGTHS))
        return cls(lens, numbers("rotationVector", (3,)), numbers("translationVector", (3,)))

    def write(self, path: Path) -> None:
        storage = cv2.FileStorage(".yml", cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
        storage.write("cameraMatrix", self.lens.matrix)
        storage.write("distCoeffs", np.array(self.lens.distortion, float)[:, None])
        storage.write("rotationVector", np.array(self.rotation_rad, float)[:, None])
        storage.write("translationVector", np.array(self.translation_mm, float)[:, None])
        path.write_text(storage.releaseAndGetString())


@dataclass(frozen=True)
class Calibration:
    """All that is needed to use a stored depth picture. `to_json()` goes with each capture."""

    depth: Lens
    colour: Orientation

    def points_mm(self, depth_mm: NDArray[np.uint16], step: int = 1) -> Floats:
        """(N, 3): the valid pixels of every `step`th row and column, in row order."""
        z = depth_mm[::step, ::step]
        valid = z > 0
        points: Floats = self.depth.rays(*depth_mm.shape)[::step, ::step][valid] * z[valid][:, None]
        return points

    def project(self, points_mm: Floats) -> Floats:
        """(N, 2): each point's column and row in the full-size colour picture; NaN if it is behind it."""
        rotation = cv2.Rodrigues(np.array(self.colour.rotation_rad, float))[0]
        x, y, z = rotation @ points_mm.T + np.array(self.colour.translation_mm)[:, None]
        z = np.where(z > 0, z, np.nan)
        lens = self.colour.lens
        x, y = _distort(x / z, y / z, lens.distortion)
        return np.stack([lens.fx * x + lens.cx, lens.fy * y + lens.cy], axis=1).astype(np.float32)

    def register(
        self, depth_mm: NDArray[np.uint16], colour_size: tuple[int, int], step: int = 1
    ) -> tuple[Floats, NDArray[np.intp]]:
        """The points that land on a colour picture of (width, height), and the (column, row) of each."""
        points = self.points_mm(depth_mm, step)
        pixels = np.rint(self.project(points))
        inside = ((pixels >= 0) & (pixels < colour_size)).all(axis=1)
        return points[inside], pixels[inside].astype(np.intp)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        def lens(fields: Mapping[str, Any]) -> Lens:
            return Lens(fields["fx"], fields["fy"], fields["cx"], fields["cy"], tuple(fields["distortion"]))

        colour = stored["colour"]
        return cls(
            lens(stored["depth"]),
            Orientation(lens(colour["lens"]), tuple(colour["rotation_rad"]), tuple(colour["translation_mm"])),
        )


def _distort(
    x: NDArray[np.float64], y: NDArray[np.float64], distortion: tuple[float, ...]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """OpenCV's lens model. `cv2.projectPoints` also works out a Jacobian, which costs many times as much."""
    if not any(distortion):
        return x, y
    k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4, tilt_x, tilt_y = (*distortion, *[0.0] * 10)[:14]
    r2 = x * x + y * y
    radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
    x, y = (
        x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x) + r2 * (s1 + r2 * s2),
        y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y) + r2 * (s3 + r2 * s4),
    )
    if not (tilt_x or tilt_y):
        return x, y
    turn = cv2.Rodrigues(np.array([0, -tilt_y, 0]))[0] @ cv2.Rodrigues(np.array([-tilt_x, 0, 0]))[0]
    onto_sensor = np.array([[turn[2, 2], 0, -turn[0, 2]], [0, turn[2, 2], -turn[1, 2]], [0, 0, 1]])
    x, y, w = onto_sensor @ turn @ np.stack([x, y, np.ones_like(x)])
    return x / w, y / w
