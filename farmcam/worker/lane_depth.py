"""A lane capture's depth frames: they keep out the pen behind, and give each cow's size."""

from collections.abc import Sequence

import cv2
import numpy as np

from farmcam.capture.manifest import FrameRecord
from farmcam.capture.spool import Capture
from farmcam.hardware.calibration import Calibration
from farmcam.recognition.depth import BodySize, DepthMm, DepthPicture, Floor
from farmcam.recognition.detections import Detections
from farmcam.recognition.glimpses import Glimpse
from farmcam.recognition.quality import Flaw

# About this many points across the picture place a cow, and this many measure her to a centimetre.
_ROUGH_COLUMNS, _FINE_COLUMNS = 80, 320
_MEASURED_VIEWS = 5
# Lower than any calf: a bird close to the lens can fill as many pixels as a cow.
_LEAST_HEIGHT_M = 0.6


def read_depth(capture: Capture, record: FrameRecord) -> DepthMm | None:
    """None if the frame has none, or its file is lost or damaged."""
    try:
        png = capture.read(record.depth) if record.depth else b""
    except FileNotFoundError:
        return None
    depth_mm = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_ANYDEPTH) if png else None
    return None if depth_mm is None or depth_mm.dtype != np.uint16 else np.asarray(depth_mm, np.uint16)


class LaneDepth:
    """On other kinds of capture, and where depth is missing, all passes and nothing is measured."""

    def __init__(self, capture: Capture) -> None:
        self._capture, self._manifest = capture, capture.manifest
        self._is_wanted = (self._manifest.kind, self._manifest.view) == ("lane", "side")
        stored = self._manifest.calibration
        self._calibration = Calibration.from_json(stored) if stored and self._is_wanted else None
        self._frames = self._frames_with_depth = 0
        self._floor: Floor | None = None

    @property
    def note(self) -> str | None:
        """What to say if the capture was handled in colour alone, or partly so."""
        if not self._is_wanted or self._frames_with_depth == self._frames:
            return None
        if self._frames_with_depth:
            return f"no depth in {self._frames - self._frames_with_depth} of {self._frames} frames"
        has_files = any(record.depth for record in self._capture.frames())
        return f"{'no calibration' if has_files and not self._calibration else 'no depth'}: colour only"

    def rough_picture(self, record: FrameRecord) -> DepthPicture | None:
        return self._picture(record, _ROUGH_COLUMNS)

    def in_the_lane(
        self, found: Detections, scale: float, picture: DepthPicture | None
    ) -> tuple[Detections, list[float | None]]:
        """Those that are cows in the lane, and how far off each is. `scale` makes the boxes full size."""
        self._frames += 1
        if picture is None or self._calibration is None:
            return found, [None] * len(found)
        self._frames_with_depth += 1
        boxes = found.xyxy * scale
        distances_m = picture.distances_m(list(boxes))
        far_m, focal_px = self._manifest.far_edge_m or np.inf, self._calibration.colour.lens.fy
        kept = [
            index
            for index, distance_m in enumerate(distances_m)
            if distance_m is None
            or (
                distance_m <= far_m
                and (boxes[index, 3] - boxes[index, 1]) * distance_m / focal_px >= _LEAST_HEIGHT_M
            )
        ]
        return found[np.array(kept, int)], [distances_m[index] for index in kept]

    def size_of(
        self, glimpses: Sequence[Glimpse], records: dict[int, FrameRecord], view: str
    ) -> BodySize | None:
        """The median over her best few views that have depth. `view` is the flank that she shows."""
        whole = [one for one in glimpses if one.distance_m is not None and one.flaw in (None, Flaw.BLURRED)]
        heights_m, lengths_m = [], []
        for glimpse in sorted(whole, key=lambda one: -one.merit)[:_MEASURED_VIEWS]:
            picture = self._picture(records[glimpse.frame], _FINE_COLUMNS)
            if picture is None or glimpse.distance_m is None or (floor := self._floor_in(picture)) is None:
                continue
            size = picture.body_size(glimpse.xyxy, glimpse.distance_m, floor, faces_right=view == "right")
            if size is not None:
                heights_m.append(size.height_m)
                lengths_m += [] if size.length_m is None else [size.length_m]
        if not heights_m:
            return None
        return BodySize(float(np.median(heights_m)), float(np.median(lengths_m)) if lengths_m else None)

    def _floor_in(self, picture: DepthPicture) -> Floor | None:
        """The floor that the depth shows, or else a level one at the mounting height in the settings."""
        self._floor = self._floor or picture.floor(self._manifest.far_edge_m or np.inf)
        height_m = self._manifest.camera_height_m
        return self._floor or (None if height_m is None else Floor.level(height_m))

    def _picture(self, record: FrameRecord, columns: int) -> DepthPicture | None:
        if self._calibration is None or (depth_mm := read_depth(self._capture, record)) is None:
            return None
        if not depth_mm.any():
            return None
        return DepthPicture(depth_mm, self._calibration, max(1, depth_mm.shape[1] // columns))
