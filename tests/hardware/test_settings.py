import pytest
from pydantic import TypeAdapter, ValidationError

from farmcam.hardware.settings import BeamsSettings, CameraSettings, DepthCameraSettings, RailSettings


@pytest.mark.parametrize(
    ("kind", "table", "problem"),
    [
        (BeamsSettings, {"driver": "gpio", "pins": [17, 17]}, "share one input"),
        (BeamsSettings, {"driver": "serial", "port": "a", "invert": [True]}, "for each beam"),
        (RailSettings, {"driver": "grbl", "port": "a", "length_m": float("inf")}, "length_m"),
        (RailSettings, {"driver": "grbl", "port": "a", "length_m": 30, "speed_m_s": 170}, "speed_m_s"),
        (DepthCameraSettings, {"driver": "helios", "depth_address": "x", "colour_address": "y"}, "address"),
        (CameraSettings, {"driver": "rtsp", "url": "http://admin:s3cret@cam/"}, "rtsp://"),
        (CameraSettings, {"driver": "rtsp", "url": "rtsp://admin:s3cret/x@cam/"}, "percent-encoding"),
        (CameraSettings, {"driver": "file", "path": "rtsp://admin:s3cret@cam/"}, "is a URL"),
    ],
)
def test_bad_settings_are_refused_without_quoting_a_password(kind, table, problem):
    with pytest.raises(ValidationError) as caught:
        TypeAdapter(kind).validate_python(table)
    described = str([(error["loc"], error["msg"]) for error in caught.value.errors()])
    assert problem in described and "s3cret" not in described


def test_a_url_is_not_in_the_settings_repr():
    settings = TypeAdapter(CameraSettings).validate_python({"driver": "rtsp", "url": "rtsp://a:s3cret@cam/"})
    assert "s3cret" not in repr(settings)
