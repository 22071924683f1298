"""A camera beside a lane: while either beam is broken, it takes colour and depth."""

import math
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from farmcam.capture.devices import LaneDevices, blame
from farmcam.capture.lane_recorder import LaneRecorder
from farmcam.capture.manifest import Ending
from farmcam.capture.passages import Passages
from farmcam.capture.run import StationRun
from farmcam.capture.shift import Shift
from farmcam.capture.stuck import Look, StuckBeams
from farmcam.hardware.contracts import BeamLevels
from farmcam.hardware.frames import DepthFrame
from farmcam.settings import LaneStation

# Seldom enough that under one cow in a hundred breaks a beam while the camera is busy with a check.
CHECK_CAMERA_EVERY_S = 15.0
# Raw pairs are 5.6 MB each. A disk further behind than this slows the triggers instead.
_MOST_UNWRITTEN = 8
_LONGEST_WAIT_S = 0.2
_MOST_HELD = 2


class LaneRun(StationRun):
    """This thread reads beams and triggers. Encoding and the disk are on another, and cannot delay it."""

    def __init__(self, shift: Shift, station: LaneStation, devices: LaneDevices) -> None:
        super().__init__(shift)
        self._station, self._devices = station, devices
        self._recorder = LaneRecorder(shift, station)
        self._stuck = StuckBeams(station.stuck_minutes * 60)
        self._unwritten: deque[tuple[float, Future[Look | None]]] = deque()

    def watch(self) -> None:
        ending: Ending = "fault"
        try:
            with (
                ThreadPoolExecutor(1, "recorder") as self._writer,
                self.using("camera", self._devices.camera),
                self.using("beams", self._devices.beams),
            ):
                self._follow_beams()
                self._collect(leave=0)
            ending = "stopped"
        finally:
            self._unwritten.clear()
            self._recorder.end_passage(ending)

    def _follow_beams(self) -> None:
        clock, recorder = self.shift.clock, self._recorder
        passages = Passages(self._station.debounce_s)
        # The first frames of a passage wait here until it proves to be more than a glitch.
        held: deque[tuple[DepthFrame, tuple[bool, ...]]] = deque(maxlen=_MOST_HELD)
        frame_due_s = check_due_s = -math.inf
        while not self.shift.is_over:
            self.shift.beat()
            due_s = (
                frame_due_s if passages.is_broken else passages.ends_at_s if passages.is_open else check_due_s
            )
            levels = self._read(min(max(due_s - clock.monotonic(), 0.0), _LONGEST_WAIT_S))
            stuck = self._stuck.stuck
            all_stuck = len(stuck) == len(levels.broken)
            broken = all_stuck or any(level for beam, level in enumerate(levels.broken) if beam not in stuck)
            if passages.see(broken, levels.at_s):
                held.clear()
                frame_due_s = -math.inf
                self._write(partial(recorder.end_passage, "complete"), levels.at_s)

            now_s = clock.monotonic()
            if passages.is_broken and now_s >= frame_due_s:
                period_s = 1 / self._station.frames_per_s
                frame_due_s = (frame_due_s if now_s - frame_due_s < period_s else now_s) + period_s
                check_due_s = now_s + CHECK_CAMERA_EVERY_S
                held.append((self._trigger(), levels.broken))
            elif not passages.is_open and now_s >= check_due_s:
                check_due_s = now_s + CHECK_CAMERA_EVERY_S
                self._write(partial(recorder.check, self._trigger(), lane_is_clear=not stuck), now_s)
            while held and passages.is_real:
                pair, beams = held.popleft()
                self._write(partial(recorder.record, pair, beams, all_stuck=all_stuck), pair.colour.at_s)
            self._collect(leave=_MOST_UNWRITTEN)
            self._report_stuck(all_stuck)

    def _read(self, timeout_s: float) -> BeamLevels:
        with blame("beams"):
            levels = self._devices.beams.read(timeout_s)
        self._stuck.see_levels(levels.broken, levels.at_s)
        return levels

    def _trigger(self) -> DepthFrame:
        with blame("camera"):
            return self._devices.camera.trigger()

    def _write(self, job: Callable[[], Look | None], at_s: float) -> None:
        self._unwritten.append((at_s, self._writer.submit(job)))

    def _collect(self, leave: int) -> None:
        """Hear what the recorder saw, or how it failed."""
        while self._unwritten and (self._unwritten[0][1].done() or len(self._unwritten) > leave):
            at_s, job = self._unwritten.popleft()
            if (look := job.result()) is not None:
                self._stuck.see_lane(look, at_s)

    def _report_stuck(self, all_stuck: bool) -> None:
        names = " and ".join(f"beam {beam + 1}" for beam in self._stuck.stuck)
        reason = f"{names} stuck: clean and align the sensor, and check its cable and `invert`"
        self.shift.set_fault("beams", reason if names else None, blind=all_stuck)
