"""Notices a camera that has stopped seeing well, so that its cows are not reported missing.

One odd capture proves nothing: a cow can lick the lens. A fault that lasts raises one alert and marks each
window that it touches unreliable.
"""

import logging
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError

from farmcam.files import write_atomically
from farmcam.recognition.camera_faults import SCENE_SIZE, CameraFault, has_moved
from farmcam.store.alerts import raise_alert, resolve_alert
from farmcam.store.database import Database
from farmcam.store.results import CaptureResult
from farmcam.store.watching import mark_unreliable
from farmcam.worker.conclusion import Conclusion

log = logging.getLogger(__name__)

# A fault, or its end, counts after this many captures running, or this long in fewer.
_LASTING_CAPTURES, _LASTING_S = 3, 45.0
_FEWEST_FROZEN_FRAMES = 3
_SCENE_CAPTURES = 10
# The rail's picture runs a quarter of a right angle off its usual line, or half as fast again.
_MOST_DRIFT_CHANGE = 0.4

_ADVICE: dict[str, str] = {
    CameraFault.DARK: "the picture is dark; check the lights",
    CameraFault.BLURRED: "the picture is blurred; clean the lens and check its focus",
    CameraFault.COVERED: "the picture shows nothing; check for a covered lens or glare",
    CameraFault.FROZEN: "the picture is frozen; restart the camera",
    CameraFault.MOVED: "the camera has moved; check its aim, which counts as right from the next window",
}


class _Memory(BaseModel):
    """What one station usually sees, and what it has seen lately."""

    last_capture_id: str = ""
    last_checksum: int | None = None
    window_run_id: str | None = None
    fault: str | None = None
    streak: int = 0
    streak_s: float = 0.0
    """The captures running that disagree with `fault`."""
    scene: list[int] = []
    scene_captures: int = 0
    drifts: dict[str, list[float]] = {}


class CameraWatch:
    """Judges one capture of a live station. Record `result`, and then call `remember`."""

    def __init__(
        self, database: Database, conclusion: Conclusion, checksums: set[int], follows: bool
    ) -> None:
        self._database, self._conclusion = database, conclusion
        self.result: CaptureResult = conclusion.result
        self._path: Path = database.home.state / "cameras" / f"{self.result.station}.json"
        self._memory = memory = _Memory()
        with suppress(FileNotFoundError, ValidationError):
            self._memory = memory = _Memory.model_validate_json(self._path.read_bytes())
        if memory.fault == CameraFault.MOVED and memory.window_run_id != self.result.window_run_id:
            memory.scene, memory.scene_captures, memory.drifts = [], 0, {}
        # No real sensor gives the same bytes twice.
        is_still = len(checksums) == 1 and self.result.frames >= _FEWEST_FROZEN_FRAMES and not follows
        if self.result.problem is None and is_still:
            # The cows in a frozen picture were logged when it was new.
            sightings = () if memory.last_checksum in checksums else self.result.sightings
            self.result = replace(self.result, problem=CameraFault.FROZEN, sightings=sightings)
        elif self.result.problem is None and self._has_moved():
            self.result = replace(self.result, problem=CameraFault.MOVED)
        memory.last_checksum = next(iter(checksums)) if len(checksums) == 1 else None

    def remember(self) -> None:
        memory, result = self._memory, self.result
        if memory.last_capture_id == result.id:
            return
        earlier = memory.fault
        self._count_fault()
        if memory.fault or earlier:
            self._report(memory.fault, is_news=memory.fault != earlier)
        memory.last_capture_id, memory.window_run_id = result.id, result.window_run_id
        write_atomically(self._path, memory.model_dump_json().encode())

    def _has_moved(self) -> bool:
        """If not, what it saw becomes part of what it usually sees."""
        memory, drift = self._memory, self._conclusion.rail_drift
        if self.result.kind == "rail":
            if drift is None or len(self.result.sightings) < 3:
                return False
            usual_drift = np.array(memory.drifts.setdefault(self.result.stretch or "", drift.tolist()))
            return bool(
                np.linalg.norm(drift - usual_drift) > _MOST_DRIFT_CHANGE * np.linalg.norm(usual_drift)
            )
        scene = self._conclusion.sight.scene
        usual = np.array(memory.scene, np.float32).reshape(SCENE_SIZE[::-1]) / 100 if memory.scene else scene
        if memory.scene_captures >= _LASTING_CAPTURES and has_moved(usual.astype(np.float32), scene):
            return True
        memory.scene_captures = min(memory.scene_captures + 1, _SCENE_CAPTURES)
        usual = usual + (scene - usual) / memory.scene_captures
        memory.scene = np.rint(100 * usual).astype(int).ravel().tolist()
        return False

    def _count_fault(self) -> None:
        memory, result = self._memory, self.result
        if (result.problem is None) == (memory.fault is None):
            memory.streak, memory.streak_s = 0, 0.0
            return
        memory.streak += 1
        memory.streak_s += (result.ended_at - result.started_at).total_seconds()
        if memory.streak >= _LASTING_CAPTURES or memory.streak_s >= _LASTING_S:
            memory.fault, memory.streak, memory.streak_s = result.problem, 0, 0.0

    def _report(self, trouble: str | None, *, is_news: bool) -> None:
        station, key = self.result.station, f"blind:{self.result.station}"
        if is_news:
            log.warning("%s: %s", station, _ADVICE[trouble] if trouble else "the camera sees well again")
        with self._database.write() as connection:
            if trouble is None:
                resolve_alert(connection, key)
                return
            message = f"{station}: {_ADVICE[trouble]}"
            raise_alert(connection, key, message, kind="blind", station=station, node=self._database.node)
            # The good captures that end a fault do not spoil the window in which they fall.
            if self.result.window_run_id is not None and self.result.problem:
                mark_unreliable(connection, self.result.window_run_id, trouble)
