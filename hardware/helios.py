"""LUCID's RGB-D kit: a Helios2 and a Triton, triggered together.

Colour is what names a cow, so it never waits long for depth. The depth camera is served by a thread of its
own, which also reconnects it.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from farmcam.errors import FarmcamError
from farmcam.hardware.calibration import Calibration, Lens, Orientation
from farmcam.hardware.contracts import DepthCamera, DepthFrame, DeviceError, Frame
from farmcam.hardware.gige import GigeCamera, IncompleteFrame, Node, RawFrame
from farmcam.hardware.helios_pixels import PointImage, Scaling, to_bgr
from farmcam.hardware.settings import HeliosSettings

T = TypeVar("T")

_COLOUR_ATTEMPTS = 3
_FIRST_RETRY_S, _LAST_RETRY_S = 1.0, 30.0
# A lens fitted to part of the view is fitted again when this many times as many pixels are valid.
_BETTER_COVER = 1.25


def _in_background(work: Callable[[], T]) -> Future[T]:
    """Unlike an executor's, this thread cannot hold up the exit of the process."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="helios", daemon=True).start()
    return outcome


def _connect(address: str, settings: HeliosSettings, prepare: Callable[[GigeCamera], None]) -> GigeCamera:
    """Settings outlive a connection, so all that we rely on is written each time."""
    camera = GigeCamera(address, settings.timeout_s)
    try:
        camera.stop()
        prepare(camera)
        camera.start(settings.packet_size, settings.packet_delay_ns)
    except BaseException:
        camera.close()
        raise
    return camera


class _Helios:
    """The depth camera through its comings and goings. One thread at a time calls it."""

    def __init__(self, settings: HeliosSettings) -> None:
        self._settings = settings
        self._camera: GigeCamera | None = None
        self._scaling = Scaling((), ())
        self._fitted_pixels = 0
        self._retry_s = _FIRST_RETRY_S
        self.retry_at = 0.0
        self.lens: Lens | None = None
        self.problem = f"{settings.depth_address}: slow to answer"

    @property
    def is_connected(self) -> bool:
        return self._camera is not None

    def connect(self) -> None:
        try:
            self._camera = _connect(self._settings.depth_address, self._settings, self._prepare)
        except DeviceError as error:
            self._lost(error)

    def close(self) -> None:
        camera, self._camera = self._camera, None
        if camera:
            camera.close()

    def take(self) -> NDArray[np.uint16] | None:
        if self._camera is None:
            return None
        self.problem = f"{self._settings.depth_address}: slow to answer"
        try:
            image = PointImage(self._camera.take(), self._scaling)
        except IncompleteFrame as error:
            self.problem = str(error)
            return None
        except DeviceError as error:
            self._lost(error)
            return None
        self._retry_s = _FIRST_RETRY_S
        valid_pixels = int(np.count_nonzero(image.valid))
        if valid_pixels > _BETTER_COVER * self._fitted_pixels and (lens := image.fit_lens()):
            self.lens, self._fitted_pixels = lens, valid_pixels
        return image.depth_mm()

    def _lost(self, error: DeviceError) -> None:
        self.problem = str(error)
        self.close()
        self.retry_at = time.monotonic() + self._retry_s
        self._retry_s = min(2 * self._retry_s, _LAST_RETRY_S)

    def _prepare(self, camera: GigeCamera) -> None:
        settings = self._settings
        camera.write({"Scan3dOperatingMode": settings.operating_mode, "PixelFormat": "Coord3D_ABCY16"})
        tuning: dict[str, Node] = {
            "ExposureTimeSelector": settings.depth_exposure,
            "Scan3dImageAccumulation": 1,  # Averaging frames smears a walking cow.
            "Scan3dConfidenceThresholdEnable": True,
            "Scan3dFlyingPixelsRemovalEnable": True,
        }
        camera.write(tuning, optional=True)
        camera.write(settings.depth_nodes)
        # These depend on the format and the mode, so they are read last.
        scale, offset = [], []
        for axis in "ABC":
            camera.write({"Scan3dCoordinateSelector": f"Coordinate{axis}"})
            scale.append(camera.read_float("Scan3dCoordinateScale"))
            offset.append(camera.read_float("Scan3dCoordinateOffset"))
        self._scaling = Scaling(tuple(scale), tuple(offset))


class HeliosKit(DepthCamera):
    def __init__(self, settings: HeliosSettings, base: Path) -> None:
        self._settings = settings
        self._calibration_file = base / settings.calibration if settings.calibration else None
        self._colour: GigeCamera | None = None
        self._depth = _Helios(settings)
        self._depth_job: Future[NDArray[np.uint16] | None] | Future[None] | None = None
        self._orientation: Orientation | str = ""
        self._number = 0

    def open(self) -> None:
        self.close()
        self._orientation, self._number = self._read_orientation(), 0
        self._depth = _Helios(self._settings)
        self._depth_job = connecting = _in_background(self._depth.connect)
        try:
            self._colour = _connect(self._settings.colour_address, self._settings, self._prepare_colour)
            wait([connecting], timeout=5)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        colour, depth, job = self._colour, self._depth, self._depth_job
        self._colour = self._depth_job = None

        def close_depth() -> None:
            if job:
                job.exception()
                depth.close()

        # Letting go of a camera that has gone takes five seconds, which need not be ours.
        if colour or job:
            wait(
                [_in_background(close_depth), *([_in_background(colour.close)] if colour else [])], timeout=2
            )

    def trigger(self) -> DepthFrame:
        if self._colour is None:
            raise DeviceError(f"{self._settings.colour_address}: not open")
        taking = self._start_depth()
        try:
            raw, is_paired = self._colour.take(), True
        except IncompleteFrame:
            raw, is_paired = self._take_colour_again(self._colour), False
        colour = Frame(partial(to_bgr, raw), self._number, raw.at_s)
        self._number += 1
        depth_mm = None
        if taking and wait([taking], raw.at_s + self._settings.timeout_s - time.monotonic()).done:
            depth_mm = taking.result()
        if not is_paired:
            return DepthFrame(colour, problem="no depth: colour arrived incomplete and was taken again")
        if depth_mm is None:
            return DepthFrame(colour, problem=f"no depth: {self._depth.problem}")
        calibration = self._calibration(raw)
        if isinstance(calibration, str):
            return DepthFrame(colour, depth_mm, problem=f"depth is not used: {calibration}")
        return DepthFrame(colour, depth_mm, calibration)

    def _start_depth(self) -> Future[NDArray[np.uint16] | None] | None:
        if self._depth_job and not self._depth_job.done():
            return None
        if self._depth.is_connected:
            self._depth_job = taking = _in_background(self._depth.take)
            return taking
        if time.monotonic() >= self._depth.retry_at:
            self._depth_job = _in_background(self._depth.connect)
        return None

    def _take_colour_again(self, camera: GigeCamera) -> RawFrame:
        for _ in range(_COLOUR_ATTEMPTS - 2):
            try:
                return camera.take()
            except IncompleteFrame:
                continue
        return camera.take()

    def _prepare_colour(self, camera: GigeCamera) -> None:
        camera.write({"PixelFormat": self._settings.colour_format})
        # In a dark barn automatic exposure can pass a second, so it is the gain that follows the light.
        tuning: dict[str, Node] = {
            "ExposureAuto": "Off",
            "ExposureTime": self._settings.colour_exposure_us,
            "GainAuto": "Continuous",
        }
        camera.write(tuning, optional=True)
        camera.write(self._settings.colour_nodes)

    def _read_orientation(self) -> Orientation | str:
        if self._calibration_file is None:
            return "there is no calibration; name the kit's orientation.yml in the camera's settings"
        try:
            return Orientation.read(self._calibration_file)
        except FarmcamError as error:
            return str(error)

    def _calibration(self, colour: RawFrame) -> Calibration | str:
        """The calibration, or why there is none."""
        if isinstance(self._orientation, str):
            return self._orientation
        lens = self._orientation.lens
        if abs(lens.cx / colour.width - 0.5) > 0.15 or abs(lens.cy / colour.height - 0.5) > 0.15:
            return f"{self._calibration_file} was not made at {colour.width}x{colour.height}; calibrate again"
        if self._depth.lens is None:
            return (
                "the depth camera sees almost nothing; clean it, shade it, or choose a longer operating_mode"
            )
        return Calibration(self._depth.lens, self._orientation)
