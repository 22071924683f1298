"""The `[stations.NAME]` tables."""

import re
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from farmcam.hardware import settings as devices
from farmcam.settings.section import Section
from farmcam.settings.windows import WindowSetting

Text = Annotated[str, Field(min_length=1, max_length=200)]
EveryNth = Annotated[int, Field(ge=1, le=10_000)]


def _usable_as_a_file_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w -]{0,59}", name):
        raise ValueError("name a station with at most 60 letters, digits, spaces, '-' and '_'")
    return name


StationName = Annotated[str, AfterValidator(_usable_as_a_file_name)]


class AnyStation(Section):
    device_keys: ClassVar[tuple[str, ...]]

    enabled: bool = True
    # With none, the station opens only for `farmcam capture`.
    windows: tuple[WindowSetting, ...] = Field((), max_length=200)
    # The pens whose cows pass this station. None listed means the whole herd.
    pens: tuple[Text, ...] = ()
    # A model file of the station's own, absolute or relative to the home.
    detector: Text | None = None

    @property
    def devices(self) -> dict[str, devices.DeviceSettings]:
        return {key: device for key in self.device_keys if (device := getattr(self, key)) is not None}

    @property
    def watched_pens(self) -> tuple[str, ...]:
        return self.pens


class Stretch(Section):
    """A part of the rail, with its own aim. What it leaves out of its aim comes from the head's settings."""

    pen: Text | None = None
    from_m: float = Field(ge=0)
    to_m: float = Field(ge=0)
    pan_deg: devices.PanDegrees | None = None
    tilt_deg: devices.TiltDegrees | None = None
    preset: devices.Preset | None = None


class RailStation(AnyStation):
    device_keys = ("camera", "rail", "head")

    kind: Literal["rail"]
    view: Literal["back"] = "back"
    camera: devices.CameraSettings
    rail: devices.RailSettings
    head: devices.HeadSettings | None = None
    every_nth_frame: EveryNth = 40
    stretches: tuple[Stretch, ...] = ()
    park_m: float = Field(0, ge=0)
    # Stop if the controller counts this far while the picture stays the same. 0 turns the check off.
    stall_m: float = Field(0.6, ge=0)
    # How many metres the picture's width spans at the height of a cow's back. None: found from the pictures.
    view_width_m: float | None = Field(None, gt=0, le=100)

    @property
    def route(self) -> tuple[Stretch, ...]:
        return self.stretches or (Stretch(from_m=0, to_m=self.rail.length_m),)

    @property
    def can_stall(self) -> bool:
        """A simulated rail carries no real camera, whose picture therefore says nothing about it."""
        return self.rail.driver != "sim" or self.camera.driver == "sim"

    @property
    def watched_pens(self) -> tuple[str, ...]:
        return self.pens or tuple(dict.fromkeys(stretch.pen for stretch in self.stretches if stretch.pen))

    @model_validator(mode="after")
    def _stays_on_the_rail(self) -> Self:
        length_m = self.rail.length_m
        if self.park_m > length_m:
            raise ValueError(f"park_m is beyond the rail's end; make it at most {length_m:g}")
        for number, stretch in enumerate(self.stretches):
            if not stretch.from_m < stretch.to_m <= length_m:
                raise ValueError(f"stretches[{number}] must have from_m < to_m <= the rail's {length_m:g} m")
            if self.head is None and (stretch.pan_deg, stretch.tilt_deg, stretch.preset) != (None,) * 3:
                raise ValueError(f"stretches[{number}] has an aim, but there is no head; add one")
        return self


class LaneStation(AnyStation):
    device_keys = ("camera", "beams")

    kind: Literal["lane"]
    view: Literal["side", "back"] = "side"
    camera: devices.DepthCameraSettings
    beams: devices.BeamsSettings
    # The way, in the picture, that cows walk when they count as having passed. None is either.
    direction: Literal["left-to-right", "right-to-left"] | None = None
    # From the camera to the lane's far rail. The default suits a lane whose middle is 2.8 m off.
    far_edge_m: float = Field(3.6, gt=0, le=20)
    camera_height_m: float = Field(1.2, gt=0, le=10)
    frames_per_s: float = Field(6, ge=1, le=30)
    # The beams must stay clear this long to end a passage: a leg or a tail leaves shorter gaps.
    debounce_s: float = Field(0.2, ge=0, le=5)
    # Milking runs late: the window stays open until no cow has passed for `quiet_minutes`, up to the cap.
    quiet_minutes: float = Field(10, gt=0, le=240)
    max_extension_minutes: float = Field(60, ge=0, le=720)
    # A beam broken this long with nothing moving in the picture is stuck.
    stuck_minutes: float = Field(5, gt=0, le=1440)
    # A longer passage goes on in a new capture.
    max_capture_s: float = Field(120, ge=1, le=3600)


class FixedStation(AnyStation):
    device_keys = ("camera",)

    kind: Literal["fixed"]
    view: Literal["back", "side"] = "side"
    camera: devices.CameraSettings
    every_nth_frame: EveryNth = 40
    segment_s: float = Field(60, ge=1, le=3600)


Station = Annotated[RailStation | LaneStation | FixedStation, Field(discriminator="kind")]
