"""The settings of each device, told apart by `driver`. Relative paths count from the farm's home."""

from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

Text = Annotated[str, Field(min_length=1)]
Address = Annotated[str, Field(pattern=r"^((25[0-5]|2[0-4]\d|1?\d?\d)\.){3}(25[0-5]|2[0-4]\d|1?\d?\d)$")]
Baud = Annotated[int, Field(ge=300, le=1_000_000)]
# Kept well under the time after which the supervisor takes a station for hung.
Timeout = Annotated[float, Field(gt=0, le=15)]
PanDegrees = Annotated[float, Field(ge=-180, le=360)]
TiltDegrees = Annotated[float, Field(ge=-90, le=180)]
# Higher numbers flip the head, or start menus and self-tests.
MAX_PRESET = 32
Preset = Annotated[int, Field(ge=1, le=MAX_PRESET)]
# Twice a walking cow: anything faster is a slip of the units.
MAX_RAIL_SPEED_M_S = 2.0
RailSpeed = Annotated[float, Field(gt=0, le=MAX_RAIL_SPEED_M_S)]


class DeviceSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True, allow_inf_nan=False)

    def claims(self) -> dict[str, str]:
        """What no other device may use (a port, a pin, an address), each with the key that names it."""
        return {}


class SerialSettings(DeviceSettings):
    port: Text

    def claims(self) -> dict[str, str]:
        return {self.port: "port"}


class Simulated(DeviceSettings):
    """Devices with one seed share one simulated barn."""

    driver: Literal["sim"] = "sim"
    seed: int = Field(0, ge=0)


class SimCameraSettings(Simulated):
    pass


class FileCameraSettings(DeviceSettings):
    """A video played at its own frame rate, as if it were live."""

    driver: Literal["file"] = "file"
    path: Path
    loop: bool = False

    @field_validator("path", mode="before")
    @classmethod
    def _is_no_url(cls, path: object) -> object:
        # As a path it would lose a slash, and its password would then not be known for one.
        if "://" in str(path):
            raise ValueError('this is a URL; for a network camera write driver = "rtsp" and url = "..."')
        return path


class UsbCameraSettings(DeviceSettings):
    driver: Literal["usb"] = "usb"
    device: Text
    width: int = Field(3840, ge=16, le=16384)
    height: int = Field(2160, ge=16, le=16384)
    fps: int = Field(30, ge=1, le=240)
    timeout_s: Timeout = 5

    def claims(self) -> dict[str, str]:
        return {self.device: "device"}


class RtspCameraSettings(DeviceSettings):
    driver: Literal["rtsp"] = "rtsp"
    url: str = Field(repr=False)
    transport: Literal["tcp", "udp"] = "tcp"
    timeout_s: Timeout = 5

    @field_validator("url")
    @classmethod
    def _is_rtsp(cls, url: str) -> str:
        try:
            parts = urlsplit(url)
            is_rtsp = parts.scheme in ("rtsp", "rtsps") and parts.hostname and parts.port != 0
        except ValueError:  # Its message would quote the password.
            is_rtsp = False
        if not is_rtsp or len(url.split()) > 1:
            raise ValueError("write it as rtsp://host:554/path, percent-encoding signs in the password")
        return url


class HeliosSettings(DeviceSettings):
    """A Helios2 depth camera with a Triton colour camera."""

    driver: Literal["helios"] = "helios"
    depth_address: Address
    colour_address: Address
    calibration: Path | None = None
    operating_mode: Text = "Distance6000mmSingleFreq"
    depth_exposure: Literal["Exp62_5Us", "Exp250Us", "Exp1000Us"] = "Exp1000Us"
    colour_format: Literal["BayerRG8", "BayerGR8", "BayerGB8", "BayerBG8", "RGB8", "BGR8"] = "BayerRG8"
    # A cow at 1.3 m/s moves 5 mm in this time. Gain follows the light.
    colour_exposure_us: float = Field(4000, ge=10, le=100_000)
    packet_size: int = Field(1500, ge=576, le=9000)
    packet_delay_ns: int = Field(0, ge=0, le=1_000_000)
    timeout_s: Timeout = 1
    # Any other GenICam node by name, written last at each connect.
    depth_nodes: dict[str, bool | int | float | str] = {}
    colour_nodes: dict[str, bool | int | float | str] = {}

    @model_validator(mode="after")
    def _two_cameras(self) -> Self:
        if self.depth_address == self.colour_address:
            raise ValueError("depth_address and colour_address are the same; give each camera its own")
        return self

    def claims(self) -> dict[str, str]:
        return {self.depth_address: "depth_address", self.colour_address: "colour_address"}


class SimRailSettings(Simulated):
    length_m: float = Field(5, gt=0, le=500)
    speed_m_s: RailSpeed = 0.5


class GrblSettings(SerialSettings):
    driver: Literal["grbl"] = "grbl"
    length_m: float = Field(gt=0, le=500)
    speed_m_s: RailSpeed = 0.17
    baud: Baud = 115200
    # The way machine X runs away from the switch. None: as the controller's homing mask, $23, says.
    direction: Literal[1, -1] | None = None
    # Machine X at position 0. None: wherever homing ends.
    origin_mm: float | None = None
    tolerance_mm: float = Field(1, gt=0, le=100)
    # How long to wait for the banner of a board that reboots when its port is opened.
    boot_s: float = Field(2.5, ge=0, le=10)
    # Stock GRBL asks for at most five status reports a second.
    poll_s: float = Field(0.2, ge=0.01, le=0.2)
    timeout_s: Timeout = 3


class AimedSettings(DeviceSettings):
    """Where the head points while its station captures: `preset` if there is one, else the angles."""

    pan_deg: PanDegrees = 0
    tilt_deg: TiltDegrees = 90
    preset: Preset | None = None


class SimHeadSettings(Simulated, AimedSettings):
    pass


class SerialHeadSettings(SerialSettings, AimedSettings):
    """The head's own angle is `zero + sign * ours`."""

    baud: Baud = 9600
    pan_zero_deg: float = Field(0, ge=-360, le=360)
    tilt_zero_deg: float = Field(0, ge=-360, le=360)
    pan_sign: Literal[1, -1] = 1
    tilt_sign: Literal[1, -1] = 1
    # None: find out. A move of a head that never answers is taken to last `settle_s`.
    answers: bool | None = None
    settle_s: float = Field(8, ge=0, le=120)
    tolerance_deg: float = Field(1, gt=0, le=20)
    move_timeout_s: float = Field(60, gt=0, le=600)
    timeout_s: Timeout = 1


class PelcoDSettings(SerialHeadSettings):
    driver: Literal["pelco-d"] = "pelco-d"
    address: int = Field(1, ge=1, le=255)
    baud: Baud = 2400
    # Silence after each command. Some heads drop one that comes sooner than 0.3 s after the last.
    gap_s: float = Field(0.05, ge=0, le=1)


class ViscaSettings(SerialHeadSettings):
    driver: Literal["visca"] = "visca"
    address: int = Field(1, ge=1, le=7)
    tilt_sign: Literal[1, -1] = -1  # VISCA counts upward.
    counts_per_deg: float = Field(14.4, gt=0, le=1000)
    pan_nibbles: Literal[4, 5] = 4
    pan_speed: int = Field(0x18, ge=1, le=0x18)
    tilt_speed: int = Field(0x14, ge=0, le=0x17)


class SimBeamsSettings(Simulated):
    pass


class WiredBeamsSettings(DeviceSettings):
    """An active input is a broken beam, unless `invert` says otherwise, for all beams or for each."""

    invert: bool | tuple[bool, ...] = False

    @property
    def wires(self) -> tuple[int, ...] | tuple[str, ...]:
        raise NotImplementedError

    @property
    def inverted(self) -> tuple[bool, ...]:
        return (self.invert,) * len(self.wires) if isinstance(self.invert, bool) else self.invert

    @model_validator(mode="after")
    def _one_wire_a_beam(self) -> Self:
        if len(set(self.wires)) < len(self.wires):
            raise ValueError("two beams share one input; give each its own")
        if len(self.inverted) != len(self.wires):
            raise ValueError("invert must be true, false, or a list with one of those for each beam")
        return self


class GpioBeamsSettings(WiredBeamsSettings):
    """With `pull_up` an input is active when low, without it when high."""

    driver: Literal["gpio"] = "gpio"
    pins: tuple[Annotated[int, Field(ge=0, le=53)], ...] = Field(min_length=1, max_length=2)
    pull_up: bool = True
    # A remote Raspberry Pi that runs pigpiod.
    host: Text | None = None
    host_port: int = Field(8888, ge=1, le=65535)

    @property
    def wires(self) -> tuple[int, ...]:
        return self.pins

    def claims(self) -> dict[str, str]:
        return {f"GPIO {pin} of {self.host or 'this machine'}": "pins" for pin in self.pins}


class SerialBeamsSettings(SerialSettings, WiredBeamsSettings):
    driver: Literal["serial"] = "serial"
    lines: tuple[Literal["cts", "dsr", "cd", "ri"], ...] = Field(("cts", "dsr"), min_length=1, max_length=2)

    @property
    def wires(self) -> tuple[str, ...]:
        return self.lines


class ModbusBeamsSettings(SerialSettings, WiredBeamsSettings):
    driver: Literal["modbus"] = "modbus"
    address: int = Field(1, ge=1, le=247)
    inputs: tuple[Annotated[int, Field(ge=0, le=1999)], ...] = Field((0, 1), min_length=1, max_length=2)
    baud: Baud = 9600
    parity: Literal["N", "E", "O"] = "N"
    timeout_s: Timeout = 0.5

    @property
    def wires(self) -> tuple[int, ...]:
        return self.inputs


RealCameraSettings = FileCameraSettings | UsbCameraSettings | RtspCameraSettings
RealDepthCameraSettings = HeliosSettings | RealCameraSettings
RealHeadSettings = PelcoDSettings | ViscaSettings
RealBeamsSettings = GpioBeamsSettings | SerialBeamsSettings | ModbusBeamsSettings

_BY_DRIVER = Field(discriminator="driver")
CameraSettings = Annotated[SimCameraSettings | RealCameraSettings, _BY_DRIVER]
# A lane also works with a plain camera, in colour only.
DepthCameraSettings = Annotated[SimCameraSettings | RealDepthCameraSettings, _BY_DRIVER]
RailSettings = Annotated[SimRailSettings | GrblSettings, _BY_DRIVER]
HeadSettings = Annotated[SimHeadSettings | RealHeadSettings, _BY_DRIVER]
BeamsSettings = Annotated[SimBeamsSettings | RealBeamsSettings, _BY_DRIVER]
