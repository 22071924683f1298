"""What a capture says about itself, so that the worker needs nothing but its folder."""

import uuid
from datetime import datetime, timedelta
from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field


def new_id() -> str:
    return uuid.uuid4().hex


class Record(BaseModel):
    """Unknown keys are ignored, so a queue outlives a downgrade."""

    model_config = ConfigDict(frozen=True)


class Manifest(Record):
    """What is known when a capture begins."""

    id: str = Field(default_factory=new_id, pattern=r"^[0-9A-Za-z_-]{1,64}$")
    station: str
    kind: Literal["rail", "lane", "fixed", "replay"]
    view: Literal["back", "side"]
    started_at: AwareDatetime
    dated: bool = True
    """False for footage whose date nobody gave: it never counts as attendance."""
    clock_suspect: bool = False
    window_run_id: str | None = None
    source: str | None = None
    """The replayed file or folder."""
    detector: str | None = None
    """The station's own model file, absolute or relative to the home. None is the default detector."""
    follows: str | None = None
    """The capture that this one continues without a gap, its bound having been reached. A cow in that
    one's last frames and this one's first is the same cow, on the same visit."""

    pen: str | None = None
    """The stretch of rail that this pass covers."""
    view_width_m: float | None = None
    """Rail: how many metres the picture's width spans at the height of a cow's back, if set."""

    direction: Literal["left-to-right", "right-to-left"] | None = None
    """Lane: the way, in the picture, that cows walk when they are counted. None is either."""
    far_edge_m: float | None = None
    """Lane: whatever is further than this from the camera is outside the lane."""
    camera_height_m: float | None = None
    calibration: dict[str, Any] | None = None
    """Lane: for `farmcam.hardware.calibration.Calibration.from_json`. Without it, depth cannot be used."""

    def time_of(self, frame: "FrameRecord") -> datetime:
        return self.started_at + timedelta(seconds=frame.offset_s)


class FrameRecord(Record):
    """One frame. Its files are named relative to the capture's folder."""

    index: int
    offset_s: float
    """Since the capture's `started_at`, on the monotonic clock."""
    picture: str
    rail_position_m: float | None = None
    beams: tuple[bool, ...] | None = None
    """True where a beam is broken."""
    depth: str | None = None
    """A 16-bit PNG of Z in mm (0 is no reading), in the depth camera's own frame."""
    source: str | None = None
    """The replayed photo."""


Ending = Literal["complete", "bounded", "stopped", "fault", "recovered"]
"""`bounded`: the next capture follows on. `stopped`: the window closed. `recovered`: cut by a crash."""
