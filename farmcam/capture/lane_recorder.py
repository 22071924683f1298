"""Decides which of a lane's frames are worth keeping, and spools them in bounded captures."""

import math
from collections import deque

import cv2

from farmcam.capture.glance import Glance
from farmcam.capture.liveness import Liveness
from farmcam.capture.manifest import Ending
from farmcam.capture.shift import Shift
from farmcam.capture.spool import CaptureWriter
from farmcam.capture.stuck import Look
from farmcam.hardware.frames import DepthFrame
from farmcam.settings import LaneStation

# A walking cow is through in this time, and all her frames are kept. Only one who lingers is thinned.
UNTHINNED_S = 4.0
# One step of a walking cow changes more of the picture than this; a swishing tail, less.
MOVED_SHARE = 0.02
# So that a standing cow's track, and her sighting's end, stay up to date.
STILL_FRAME_EVERY_S = 10.0
# A cow in the beams fills a fifth of the picture or more.
_OCCUPIED_SHARE = 0.08
_EMPTY_LANES_REMEMBERED = 4


class LaneRecorder:
    def __init__(self, shift: Shift, station: LaneStation) -> None:
        self._shift, self._station = shift, station
        self._liveness = Liveness()
        self._empty_lanes: deque[Glance] = deque(maxlen=_EMPTY_LANES_REMEMBERED)
        self._capture: CaptureWriter | None = None
        self._follows: str | None = None
        self._capture_began_s = 0.0
        self._passage_began_s: float | None = None
        self._last_kept: Glance | None = None
        self._last_kept_s = -math.inf

    def check(self, pair: DepthFrame, *, lane_is_clear: bool) -> None:
        """Take a frame from between passages: proof that the camera lives, and a look at the empty lane."""
        if (glance := self._liveness.fresh(pair.colour)) is not None:
            if lane_is_clear:
                self._empty_lanes.append(glance)
            self._shift.show(pair.colour.jpeg())
            self._note_working(pair)

    def record(self, pair: DepthFrame, beams: tuple[bool, ...], *, all_stuck: bool) -> Look | None:
        """Take a frame of a passage, and say how the lane looks. With no good beam, only movement is kept."""
        at_s = pair.colour.at_s
        if self._capture is not None and at_s - self._capture_began_s >= self._station.max_capture_s:
            self._publish("bounded")
        glance = self._liveness.fresh(pair.colour)
        if glance is None:
            return None
        if self._passage_began_s is None and not glance.repeats(self._last_kept):
            self._passage_began_s = at_s
        moved = self._last_kept is None or glance.changed_share(self._last_kept) >= MOVED_SHARE
        is_due = at_s - self._last_kept_s >= STILL_FRAME_EVERY_S
        began_s = self._passage_began_s
        if began_s is not None and (moved or (not all_stuck and (is_due or at_s - began_s < UNTHINNED_S))):
            self._spool(pair, beams)
            self._last_kept, self._last_kept_s = glance, at_s
        elif is_due:
            self._publish("complete")
        if moved:
            self._shift.saw_cow()
        self._note_working(pair)
        if not self._empty_lanes:
            return Look.MOVING if moved else Look.STILL
        is_empty = any(glance.changed_share(empty) < _OCCUPIED_SHARE for empty in self._empty_lanes)
        return Look.EMPTY if is_empty else Look.OCCUPIED

    def end_passage(self, ending: Ending) -> None:
        self._passage_began_s = None
        self._publish(ending)

    def _spool(self, pair: DepthFrame, beams: tuple[bool, ...]) -> None:
        at_s, jpeg = pair.colour.at_s, pair.colour.jpeg()
        if self._capture is None:
            calibration = pair.calibration.to_json() if pair.calibration else None
            self._capture = self._shift.begin(
                self._station, at_s, follows=self._follows, calibration=calibration
            )
            self._capture_began_s = at_s
        depth_png = None if pair.depth_mm is None else cv2.imencode(".png", pair.depth_mm)[1].tobytes()
        self._capture.add(jpeg, at_s - self._capture_began_s, beams=beams, depth_png=depth_png)
        self._shift.show(jpeg)

    def _publish(self, ending: Ending) -> None:
        capture, self._capture = self._capture, None
        self._follows = capture.manifest.id if capture and ending == "bounded" else None
        if capture is not None:
            capture.publish(ending)

    def _note_working(self, pair: DepthFrame) -> None:
        self._shift.working("depth", "beams")
        self._shift.set_fault("depth", pair.problem and f"{pair.problem}; carrying on in colour")
