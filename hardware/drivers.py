"""From a real device's settings to its driver, not yet open. A driver's libraries load only if it is used.

`base` is the folder that relative paths count from.
"""

from pathlib import Path

from farmcam.hardware import settings as kinds
from farmcam.hardware.contracts import Beams, Camera, DepthCamera, Head, Rail


def make_camera(settings: kinds.RealCameraSettings, base: Path) -> Camera:
    match settings:
        case kinds.FileCameraSettings():
            from farmcam.hardware.cameras.file import FileCamera

            return FileCamera(base / settings.path, settings.loop)
        case kinds.UsbCameraSettings():
            from farmcam.hardware.cameras.usb import UsbCamera

            return UsbCamera(settings)
        case kinds.RtspCameraSettings():
            from farmcam.hardware.cameras.rtsp import RtspCamera

            return RtspCamera(settings)


def make_depth_camera(settings: kinds.RealDepthCameraSettings, base: Path) -> DepthCamera:
    if isinstance(settings, kinds.HeliosSettings):
        from farmcam.hardware.helios import HeliosKit

        return HeliosKit(settings, base)
    from farmcam.hardware.cameras.live import ColourOnly

    return ColourOnly(make_camera(settings, base))


def make_rail(settings: kinds.GrblSettings) -> Rail:
    from farmcam.hardware.grbl import GrblRail

    return GrblRail(settings)


def make_head(settings: kinds.RealHeadSettings) -> Head:
    from farmcam.hardware.pelco_d import PelcoDHead
    from farmcam.hardware.visca import ViscaHead

    return PelcoDHead(settings) if isinstance(settings, kinds.PelcoDSettings) else ViscaHead(settings)


def make_beams(settings: kinds.RealBeamsSettings) -> Beams:
    match settings:
        case kinds.GpioBeamsSettings():
            from farmcam.hardware.beams.gpio import GpioBeams

            return GpioBeams(settings)
        case kinds.SerialBeamsSettings():
            from farmcam.hardware.beams.modem_lines import SerialBeams

            return SerialBeams(settings)
        case kinds.ModbusBeamsSettings():
            from farmcam.hardware.beams.modbus import ModbusBeams

            return ModbusBeams(settings)
