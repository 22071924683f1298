"""Devices on a virtual clock, over a scene cheap enough to watch for an hour."""

from datetime import UTC, datetime, timedelta

import cv2
import numpy as np

from farmcam.capture.shift import Shift
from farmcam.clock import Clock
from farmcam.hardware.contracts import BeamLevels, Beams, Camera, DepthCamera, DepthFrame, DeviceError, Frame
from farmcam.settings import parse_settings

HEIGHT, WIDTH, PIXELS_PER_M = 72, 128, 32
_rng = np.random.default_rng(0)
FLOOR = cv2.resize(_rng.integers(60, 190, (HEIGHT // 3, 700, 1), np.uint8), None, fx=3, fy=3)
COAT = cv2.resize(_rng.integers(0, 2, (5, 8), np.uint8) * 245, (64, 40), interpolation=cv2.INTER_NEAREST)


def picture(position_m=0.0, cows_x_m=(), noise=True):
    """The floor from `position_m` on, with a cow's middle at each x, counted from the picture's middle."""
    left = round(position_m * PIXELS_PER_M)
    canvas = np.pad(FLOOR[:, left : left + WIDTH], ((0, 0), (64, 64)))
    for x_m in cows_x_m:
        if 0 <= (start := round(96 + x_m * PIXELS_PER_M)) <= WIDTH + 64:
            canvas[20:60, start : start + 64] = COAT
    grey = canvas[:, 64:-64] + (_rng.integers(0, 6, (HEIGHT, WIDTH), np.uint8) if noise else 0)
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)


def station(text):
    return parse_settings(f"[stations.a]\n{text}").stations["a"]


class VirtualClock(Clock):
    """Sleeping moves it on, and sets off whatever was due."""

    def __init__(self):
        self.seconds, self._events = 0.0, []

    def now(self):
        return datetime(2026, 3, 1, tzinfo=UTC) + timedelta(seconds=self.seconds)

    def monotonic(self):
        return self.seconds

    def sleep(self, seconds):
        self.seconds += seconds
        while self._events and self._events[0][0] <= self.seconds:
            self._events.pop(0)[1]()

    def when(self, at_s, action):
        self._events = sorted([*self._events, (at_s, action)], key=lambda event: event[0])


class WatchedShift(Shift):
    """Closes after `for_s`, and remembers what it reported and when."""

    def __init__(self, home, for_s):
        self.history = []
        super().__init__(home, "a", VirtualClock(), window_run_id="run", tell=self._remember)
        self.clock.when(for_s, self.close)

    def _remember(self, report):
        self.history.append((self.clock.seconds, report))

    def faults(self):
        """Each change in the set of faults, as (seconds, causes)."""
        changes = [(0, ())]
        for at_s, report in self.history:
            if (causes := tuple(fault.cause for fault in report.faults)) != changes[-1][1]:
                changes.append((at_s, causes))
        return changes[1:]


class _Pluggable:
    def __init__(self, clock, scene):
        self.clock, self.scene = clock, scene
        self.is_plugged, self.is_open, self.opened_at_s = True, False, []

    def open(self):
        self.opened_at_s.append(self.clock.seconds)
        self._need_plug()
        self.is_open, self._number = True, -1

    def close(self):
        self.is_open = False

    def unplugged_between(self, from_s, to_s):
        self.is_plugged = from_s > 0
        self.clock.when(from_s, lambda: setattr(self, "is_plugged", False))
        self.clock.when(to_s, lambda: setattr(self, "is_plugged", True))

    def _need_plug(self):
        if not self.is_plugged:
            raise DeviceError("rtsp://admin:hunter2@camera.invalid/live does not answer")


class FakeCamera(_Pluggable, Camera):
    """`scene(seconds)` gives the pixels, or a JPEG's bytes if `sends_jpeg`."""

    sends_jpeg = False
    drawn = 0

    def grab(self):
        self.clock.sleep(1 / 30)
        self._need_plug()
        self._number += 1
        at_s = self.clock.seconds
        return Frame(self.scene(at_s) if self.sends_jpeg else lambda: self._draw(at_s), self._number, at_s)

    def _draw(self, at_s):
        self.drawn += 1
        return self.scene(at_s)


class FakeDepthCamera(_Pluggable, DepthCamera):
    def __init__(self, clock, scene):
        super().__init__(clock, scene)
        self.problem, self.triggered_at_s = None, []

    def trigger(self):
        self._need_plug()
        self.triggered_at_s.append(at_s := self.clock.seconds)
        pixels = self.scene(at_s)
        depth = None if self.problem else np.full((6, 8), 2800, np.uint16)
        return DepthFrame(Frame(lambda: pixels, 0, at_s), depth, problem=self.problem)


class FakeBeams(_Pluggable, Beams):
    """`scene` has, for each beam, the (from, to) seconds during which it is broken."""

    def read(self, timeout_s):
        self._need_plug()
        now_s = self.clock.seconds
        edges = [edge for spells in self.scene for spell in spells for edge in spell if edge > now_s]
        self.clock.seconds = min([now_s + timeout_s, *edges])
        self.clock.sleep(0)
        at_s = self.clock.seconds
        return BeamLevels(tuple(any(a <= at_s < b for a, b in spells) for spells in self.scene), at_s)
