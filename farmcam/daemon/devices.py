"""From a station's settings to its devices, not yet open. The simulator loads only for a `sim` device."""

from pathlib import Path

from farmcam.capture.devices import FixedDevices, LaneDevices, RailDevices
from farmcam.hardware import drivers
from farmcam.hardware import settings as kinds
from farmcam.hardware.contracts import Beams, Camera, DepthCamera, Head, Rail
from farmcam.home import Home
from farmcam.settings import FixedStation, LaneStation, RailStation, Station


def devices_for(station: Station, home: Home) -> RailDevices | LaneDevices | FixedDevices:
    match station:
        case RailStation():
            rail = rail_for(station.rail)
            camera = _camera(station, home.root, rail, station.rail.length_m)
            return RailDevices(camera, rail, head_for(station.head) if station.head else None)
        case LaneStation():
            return LaneDevices(_depth_camera(station.camera, home.root), beams_for(station.beams))
        case FixedStation():
            return FixedDevices(_camera(station, home.root))


def rail_for(settings: kinds.RailSettings) -> Rail:
    if isinstance(settings, kinds.SimRailSettings):
        from farmcam.sim.devices import make_rail

        return make_rail(settings)
    return drivers.make_rail(settings)


def head_for(settings: kinds.HeadSettings) -> Head:
    if isinstance(settings, kinds.SimHeadSettings):
        from farmcam.sim.devices import make_head

        return make_head(settings)
    return drivers.make_head(settings)


def beams_for(settings: kinds.BeamsSettings) -> Beams:
    if isinstance(settings, kinds.SimBeamsSettings):
        from farmcam.sim.devices import make_beams

        return make_beams(settings)
    return drivers.make_beams(settings)


def _camera(
    station: RailStation | FixedStation, base: Path, rail: Rail | None = None, rail_length_m: float = 0.0
) -> Camera:
    if isinstance(station.camera, kinds.SimCameraSettings):
        from farmcam.hardware.grbl import GrblRail
        from farmcam.sim.devices import make_camera
        from farmcam.sim.emulators.shadow import RailShadow

        if isinstance(rail, GrblRail):
            rail = RailShadow(rail)
        return make_camera(station.camera, station.view, rail, rail_length_m)
    return drivers.make_camera(station.camera, base)


def _depth_camera(settings: kinds.DepthCameraSettings, base: Path) -> DepthCamera:
    if isinstance(settings, kinds.SimCameraSettings):
        from farmcam.sim.devices import make_depth_camera

        return make_depth_camera(settings)
    return drivers.make_depth_camera(settings, base)
