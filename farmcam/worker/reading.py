"""Goes through a capture's frames, and keeps of each only what deciding on its cows will need."""

import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass

from farmcam.capture.manifest import FrameRecord
from farmcam.capture.spool import Capture
from farmcam.errors import FarmcamError
from farmcam.pictures import Bgr, Photo, decode_photo
from farmcam.recognition.camera_faults import SAMPLE_LONG_SIDE_PX, Grey
from farmcam.recognition.depth import DepthPicture
from farmcam.recognition.detections import Detections
from farmcam.recognition.detector import Detector
from farmcam.recognition.glimpses import Glimpse, cut_out, glimpses_in, is_too_reduced, long_side_for
from farmcam.recognition.quality import small_grey
from farmcam.recognition.scales import with_large_cows, with_small_cows
from farmcam.worker.ahead import ahead
from farmcam.worker.lane_depth import LaneDepth
from farmcam.worker.recogniser import decode_for

# A rail pass fits. Past this, the few crops that turn out to be wanted are cut from their frames again.
_CROP_BUDGET_BYTES = 40_000_000
_MOST_SAMPLES = 8
# Zooming in costs five frames' worth, so while it finds nobody it is tried on one frame in this many.
_ZOOM_EVERY = 10


@dataclass(frozen=True)
class _Decoded:
    photo: Photo
    checksum: int
    depth: DepthPicture | None


class Reading:
    """One capture, as far as it has been read. It may still be open."""

    def __init__(self, capture: Capture, detector: Detector) -> None:
        self.capture, self.detector = capture, detector
        self.manifest = capture.manifest
        self.depth = LaneDepth(capture)
        self.records: dict[int, FrameRecord] = {}
        """The frames that could be read, by index."""
        self.frames: list[list[Glimpse]] = []
        self.samples: list[Grey] = []
        """Small pictures from all through the capture, to judge the camera by."""
        self.checksums: set[int] = set()
        self.damage: list[str] = []
        self.is_complete = False
        # A rail and a lane fix how large a cow is in the picture. Any other camera may see her at any size.
        self._is_any_size = self.manifest.kind in ("fixed", "replay") and not detector.names_cows
        self._frames_without_distant = 0
        self._next_index = 0
        self._sample_every = 1
        self._crop_bytes = 0

    def advance(self, must_yield: Callable[[], bool] = lambda: False) -> bool:
        """Read the frames that have come, until `must_yield`. Returns whether there were any."""
        has_ended = self.capture.ending is not None
        unread = [record for record in self.capture.frames() if record.index >= self._next_index]
        # Decoding, detecting and judging the cows each work on a different frame at once.
        with (
            closing(ahead(self._decode, unread)) as decoding,
            closing(ahead(self._find, decoding)) as finding,
        ):
            for (record, _), outcome in finding:
                try:
                    frame, found = outcome.result()
                except (FarmcamError, OSError) as error:
                    self.damage.append(str(error))
                else:
                    self._take(record, frame, found)
                self._next_index = record.index + 1
                if must_yield() and record is not unread[-1]:
                    return True
        self.is_complete = has_ended
        return bool(unread)

    def has_unread_frames(self) -> bool:
        return any(record.index >= self._next_index for record in self.capture.frames()[-1:])

    def crops(self, glimpses: Sequence[Glimpse]) -> list[Bgr]:
        """Those not kept are cut again, from frames decoded as large as they need."""
        missing: dict[int, list[Glimpse]] = {}
        for glimpse in glimpses:
            if glimpse.crop is None:
                missing.setdefault(glimpse.frame, []).append(glimpse)
        again: dict[Glimpse, Bgr] = {}
        for index, wanted in missing.items():
            name = self.records[index].picture
            photo = decode_photo(self.capture.read(name), name, max(map(long_side_for, wanted)))
            again |= {glimpse: cut_out(photo, glimpse.xyxy) for glimpse in wanted}
        return [again[glimpse] if glimpse.crop is None else glimpse.crop for glimpse in glimpses]

    def _decode(self, record: FrameRecord) -> _Decoded:
        data = self.capture.read(record.picture)
        photo = decode_for(self.detector, data, record.source or record.picture, zoomed=self._is_any_size)
        return _Decoded(photo, zlib.crc32(data), self.depth.rough_picture(record))

    def _find(self, decoding: tuple[FrameRecord, Future[_Decoded]]) -> tuple[_Decoded, Detections]:
        frame = decoding[1].result()
        return frame, self._detect(frame.photo.bgr)

    def _detect(self, bgr: Bgr) -> Detections:
        found = self.detector.detect(bgr)
        if self._is_any_size:
            found = with_large_cows(self.detector, bgr, found, self.manifest.view)
            has_distant = False
            if self._frames_without_distant < 3 or self._frames_without_distant % _ZOOM_EVERY == 0:
                found, has_distant = with_small_cows(self.detector, bgr, found)
            self._frames_without_distant = 0 if has_distant else self._frames_without_distant + 1
        return found

    def _take(self, record: FrameRecord, frame: _Decoded, found: Detections) -> None:
        photo = frame.photo
        found, distances_m = self.depth.in_the_lane(found, photo.scale, frame.depth)
        glimpses = glimpses_in(photo, found, self.manifest.view, record.index, record.offset_s)
        for glimpse, distance_m in zip(glimpses, distances_m, strict=True):
            glimpse.rail_position_m, glimpse.distance_m = record.rail_position_m, distance_m
            if not (glimpse.flaw or self._crop_bytes > _CROP_BUDGET_BYTES or is_too_reduced(photo, glimpse)):
                glimpse.crop = cut_out(photo, glimpse.xyxy)
                self._crop_bytes += glimpse.crop.nbytes
        if len(self.frames) % self._sample_every == 0:
            self.samples.append(small_grey(photo.bgr, SAMPLE_LONG_SIDE_PX))
            if len(self.samples) == _MOST_SAMPLES:
                self.samples, self._sample_every = self.samples[::2], 2 * self._sample_every
        self.records[record.index] = record
        self.frames.append(glimpses)
        self.checksums.add(frame.checksum)
