"""Both stations' devices, emulated, looking into one simulated barn; and the settings that reach them."""

import json
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self, cast

import cv2
import numpy as np

from farmcam.files import write_atomically
from farmcam.hardware.frames import Frame, Pixels
from farmcam.sim.barn.barn import Barn
from farmcam.sim.camera import Camera
from farmcam.sim.emulators import genicam
from farmcam.sim.emulators.gige import GigeEmulator, abcy16, bayer_rg8
from farmcam.sim.emulators.grbl import GrblEmulator
from farmcam.sim.emulators.heads import PelcoDEmulator, ViscaEmulator
from farmcam.sim.emulators.mjpeg import MjpegEmulator
from farmcam.sim.emulators.modbus import ModbusEmulator
from farmcam.sim.emulators.namespace import COLOUR_ADDRESS, DEPTH_ADDRESS
from farmcam.sim.rigs import rail_camera

RAIL_STATION, LANE_STATION = "feed-rail", "parlour-lane"
# Every frame has to be drawn, so these cameras are slower than real ones.
CAMERA_FPS = 6
_NOISE_LEVELS = 3


@dataclass(frozen=True)
class LaneView:
    """What the lane's devices sense now. The barn's time is 0 once `start_file` holds an epoch time.

    It is copied to the GigE cameras' processes, so the file is how they all learn when the story starts.
    """

    barn: Barn
    start_file: Path

    def now_s(self) -> float:
        start = self.start_file.read_text()
        return time.time() - float(start) if start else 0.0

    def beams(self) -> tuple[bool, ...]:
        return self.barn.beams(self.now_s())

    def jpeg(self) -> bytes:
        return _jpeg(self.barn.lane_picture(self.now_s()).bgr)

    def bayer(self) -> bytes:
        return bayer_rg8(_with_noise(self.barn.lane_picture(self.now_s()).bgr))

    def points(self) -> bytes:
        return abcy16(self.barn.lane_picture(self.now_s()).depth_mm, self.barn.calibration.depth)


class EmulatedRig:
    """Its ports and sockets are in `folder`. Without `origin_s` the barn stands still until `start`.

    With `helios` it must run in the namespace of `namespace.isolated`. Without, the lane has a USB camera.
    """

    def __init__(
        self,
        folder: Path,
        barn: Barn,
        *,
        rail_length_m: float = 5,
        head: Literal["pelco-d", "visca"] = "pelco-d",
        helios: bool = False,
        origin_s: float | None = None,
    ) -> None:
        self._folder, self._barn, self._origin_s = folder, barn, origin_s
        self._rail_length_m, self._head_driver = rail_length_m, head
        self._view = view = LaneView(barn, folder / "start")
        self.rail = GrblEmulator(folder / "rail", rail_length_m, carriage_m=0.3)
        self.head = (ViscaEmulator if head == "visca" else PelcoDEmulator)(folder / "head", angles=(10, 80))
        self.rail_camera = MjpegEmulator(folder / "rail-camera", self._under_the_rail, CAMERA_FPS)
        self.beams = ModbusEmulator(folder / "beams", view.beams)
        self.lane_camera: GigeEmulator | MjpegEmulator
        self.depth_camera: GigeEmulator | None = None
        if helios:
            self.lane_camera = GigeEmulator(COLOUR_ADDRESS, genicam.triton(barn.lane_size), view.bayer)
            self.depth_camera = GigeEmulator(DEPTH_ADDRESS, genicam.helios(barn.lane_size), view.points)
        else:
            self.lane_camera = MjpegEmulator(folder / "lane-camera", view.jpeg, CAMERA_FPS)

    def __enter__(self) -> Self:
        self._view.start_file.write_text("" if self._origin_s is None else repr(self._origin_s))
        self._barn.calibration.colour.write(self._folder / "orientation.yml")
        with ExitStack() as plugged:
            for device in (self.rail, self.head, self.rail_camera, self.beams, self.lane_camera):
                plugged.enter_context(device)
            if self.depth_camera:
                plugged.enter_context(self.depth_camera)
            self._plugged = plugged.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._plugged.close()

    def start(self, origin_s: float) -> None:
        """Let the barn's time run, with its 0 at `origin_s` after the epoch."""
        write_atomically(self._view.start_file, repr(origin_s).encode())

    def settings(self, rail_speed_m_s: float = 0.3, every_nth_frame: int = 4) -> str:
        """The two stations, always open, as they go in farmcam.toml."""
        lane_camera = self._table("usb", "device", "lane-camera")
        if self.depth_camera:
            addresses = f'depth_address = "{DEPTH_ADDRESS}", colour_address = "{COLOUR_ADDRESS}"'
            lane_camera = self._table(
                "helios", "calibration", "orientation.yml", addresses, "packet_size = 8000, timeout_s = 4"
            )
        travel = f"length_m = {self._rail_length_m:g}, speed_m_s = {rail_speed_m_s:g}"
        return f"""\
[stations.{RAIL_STATION}]
kind = "rail"
windows = ["00:00-24:00"]
every_nth_frame = {every_nth_frame}
camera = {self._table("usb", "device", "rail-camera")}
rail = {self._table("grbl", "port", "rail", travel)}
head = {self._table(self._head_driver, "port", "head", "pan_deg = 0, tilt_deg = 90")}

[stations.{LANE_STATION}]
kind = "lane"
windows = ["00:00-24:00"]
camera = {lane_camera}
beams = {self._table("modbus", "port", "beams")}
"""

    def _table(self, driver: str, key: str, file: str, *more: str) -> str:
        path = json.dumps(str(self._folder / file), ensure_ascii=False)
        return "{ " + ", ".join([f'driver = "{driver}"', f"{key} = {path}", *more]) + " }"

    def _under_the_rail(self) -> bytes:
        picture = self._barn.rail_picture(self._view.now_s(), self.rail.carriage_m).bgr
        return _jpeg(_turned(picture, *self.head.angles))


def _turned(downward: Pixels, pan_deg: float, tilt_deg: float) -> Pixels:
    """The picture from a head that is aimed another way. What lies outside the downward view is black."""
    if (pan_deg, tilt_deg) == (0, 90):
        return downward
    size = downward.shape[1], downward.shape[0]
    down = rail_camera(0, size)
    aimed = Camera(down.position_m, size, down.fov_deg, tilt_deg, -pan_deg)
    warp = aimed.matrix @ aimed.axes @ down.axes.T @ np.linalg.inv(down.matrix)
    return cast(Pixels, cv2.warpPerspective(downward, warp, size))


def _with_noise(bgr: Pixels) -> Pixels:
    """No two frames from a live sensor are the same."""
    return cast(
        Pixels, cv2.add(bgr, np.random.default_rng().integers(_NOISE_LEVELS, size=bgr.shape, dtype=np.uint8))
    )


def _jpeg(bgr: Pixels) -> bytes:
    return Frame(lambda: _with_noise(bgr), 0, 0).jpeg()
