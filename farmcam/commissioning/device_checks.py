"""Opens each of a station's devices in turn and says how it is. Nothing is made to move."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2

from farmcam.capture.devices import LaneDevices, RailDevices
from farmcam.capture.glance import Glance
from farmcam.commissioning.findings import Finding
from farmcam.daemon.devices import devices_for
from farmcam.errors import FarmcamError
from farmcam.files import make_folder, write_atomically
from farmcam.hardware.contracts import Beams, Camera, DepthCamera, Frame, Head, Rail
from farmcam.hardware.grbl import GrblRail
from farmcam.home import Home
from farmcam.settings import Station

# Long enough for automatic exposure to settle, and to count frames.
_WATCH_S = 1.0
_DARK_LEVEL = 20
_FARTHEST_SHOWN_MM = 6000
_LEAST_VALID_DEPTH = 0.2


def check_devices(home: Home, name: str, station: Station, pictures: Path) -> Iterator[Finding]:
    devices = devices_for(station, home)
    picture = pictures / f"{name}.jpg"
    checks: dict[str, Callable[[str], Iterator[Finding]]] = {}
    if isinstance(devices, LaneDevices):
        checks["camera"] = partial(_depth_camera, devices.camera, picture)
        checks["beams"] = partial(_beams, devices.beams)
    else:
        checks["camera"] = partial(_camera, devices.camera, picture)
    if isinstance(devices, RailDevices):
        checks["rail"] = partial(_rail, devices.rail)
        if devices.head:
            checks["head"] = partial(_head, devices.head)
    for role, check in checks.items():
        try:
            yield from check(f"{name} {role}")
        except (FarmcamError, OSError) as error:
            yield Finding.failure(f"{name} {role}", error, f"check it against stations.{name}.{role}")


def _camera(camera: Camera, picture: Path, check: str) -> Iterator[Finding]:
    with camera:
        first = last = camera.grab()
        while last.at_s - first.at_s < _WATCH_S:
            last = camera.grab()
    fps = (last.number - first.number) / (last.at_s - first.at_s)
    yield _judge_picture(check, last, picture, f" at {fps:.0f} frames a second")


def _depth_camera(camera: DepthCamera, picture: Path, check: str) -> Iterator[Finding]:
    with camera:
        first = pair = camera.trigger()
        while pair.colour.at_s - first.colour.at_s < _WATCH_S:
            time.sleep(_WATCH_S / 5)
            pair = camera.trigger()
    yield _judge_picture(check, pair.colour, picture)
    check = f"{check.removesuffix(' camera')} depth"
    if pair.depth_mm is None:
        if pair.problem:
            yield Finding.failure(check, pair.problem, "check the depth camera's PoE+, cable and address")
        return
    shades = cv2.convertScaleAbs(pair.depth_mm, alpha=255 / _FARTHEST_SHOWN_MM)
    shown = cv2.applyColorMap(shades, cv2.COLORMAP_TURBO)
    shown[pair.depth_mm == 0] = 0
    picture = _save(picture.with_suffix(".depth.jpg"), cv2.imencode(".jpg", shown)[1].tobytes())
    valid = float((pair.depth_mm > 0).mean())
    detail = f"{valid:.0%} of pixels valid"
    if pair.problem:
        problem = Finding.failure(check, pair.problem, "calibrate the kit again")
        yield Finding(check, "warning", f"{detail}, but {problem.detail}", problem.fix, picture)
    elif valid < _LEAST_VALID_DEPTH:
        yield Finding(check, "warning", detail, "shade the lane from the sun, and clean the camera", picture)
    else:
        yield Finding(check, "ok", f"{detail}, calibrated", picture=picture)


def _judge_picture(check: str, frame: Frame, picture: Path, rate: str = "") -> Finding:
    height, width = frame.bgr().shape[:2]
    detail, glance = f"{width}x{height}{rate}", Glance.at(frame)
    _save(picture, frame.jpeg())
    if glance.grey.mean() < _DARK_LEVEL or glance.is_featureless:
        fix = "uncover and clean the lens, and light the barn"
        return Finding(check, "warning", f"{detail}, but dark or blank", fix, picture)
    return Finding(check, "ok", detail, picture=picture)


def _save(picture: Path, jpeg: bytes) -> Path:
    make_folder(picture.parent)
    write_atomically(picture, jpeg)
    return picture


def _rail(rail: Rail, check: str) -> Iterator[Finding]:
    with rail:
        rail.status()
        advice = rail.advice() if isinstance(rail, GrblRail) else []
    yield Finding(check, "ok", "answers; not moved")
    for detail, fix in advice:
        yield Finding(check, "warning", detail, fix)


def _head(head: Head, check: str) -> Iterator[Finding]:
    with head:
        aim = head.position()
    if aim:
        yield Finding(check, "ok", f"points at pan {aim.pan_deg:g}, tilt {aim.tilt_deg:g}")
    else:
        fix = "many heads never do: see that `farmcam aim` turns it, and if not check power, address and baud"
        yield Finding(check, "warning", "does not answer", fix)


def _beams(beams: Beams, check: str) -> Iterator[Finding]:
    with beams:
        broken = beams.read(0).broken
    detail = ", ".join(f"beam {at} {'broken' if level else 'clear'}" for at, level in enumerate(broken, 1))
    if any(broken):
        fix = "if the lane is empty, clean and align the sensor, or change its `invert`"
        yield Finding(check, "warning", detail, fix)
    else:
        yield Finding(check, "ok", detail)
