"""A lane passage as a coloured point cloud."""

from pathlib import Path

import numpy as np

from farmcam.capture.spool import Capture
from farmcam.errors import FarmcamError
from farmcam.files import write_atomically
from farmcam.hardware.calibration import Calibration
from farmcam.pictures import decode_photo
from farmcam.worker.lane_depth import read_depth

_VERTEX = np.dtype([("position_m", "<f4", 3), ("rgb", "u1", 3)])
_HEADER = """\
ply
format binary_little_endian 1.0
comment metres from the depth camera: x right, y down, z ahead
element vertex {count}
property float x
property float y
property float z
property uchar red
property uchar green
property uchar blue
end_header
"""


def write_ply(
    capture: Capture, frame: int | None, out: Path, *, whole_scene: bool = False
) -> tuple[int, int]:
    """Write the frame with depth nearest to `frame`, or the middle one. Returns its index and point count."""
    manifest = capture.manifest
    records = [record for record in capture.frames() if record.depth]
    if not records or manifest.calibration is None:
        raise FarmcamError(
            f"capture {capture.id}: taken in colour only, with no {'calibration' if records else 'depth'}"
        )
    wanted = records[len(records) // 2].index if frame is None else frame
    record = min(records, key=lambda one: abs(one.index - wanted))
    if (depth_mm := read_depth(capture, record)) is None:
        raise FarmcamError(f"{capture.path(record.depth or '')}: missing or damaged")
    photo = decode_photo(capture.read(record.picture), capture.path(record.picture))
    points_mm, pixels = Calibration.from_json(manifest.calibration).register(
        depth_mm, (photo.width, photo.height)
    )
    vertices = np.empty(len(points_mm), _VERTEX)
    vertices["position_m"], vertices["rgb"] = points_mm / 1000, photo.bgr[pixels[:, 1], pixels[:, 0], ::-1]
    if not whole_scene and manifest.far_edge_m is not None:
        vertices = vertices[points_mm[:, 2] <= 1000 * manifest.far_edge_m]
    write_atomically(out, _HEADER.format(count=len(vertices)).encode() + vertices.tobytes())
    return record.index, len(vertices)
