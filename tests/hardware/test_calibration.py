import json

import cv2
import numpy as np
import pytest

from farmcam.errors import FarmcamError
from farmcam.hardware.calibration import Calibration, Lens, Orientation

DEPTH = Lens(120, 120, 79.5, 59.5)
DISTORTION = (-0.2, 0.1, 0.001, -0.002, 0.03, 0.01, -0.02, 0.005, 0.001, 0.002, -0.001, 0.003, 0.02, -0.01)


def test_the_check_value():
    calibration = Calibration(DEPTH, Orientation(Lens(1750, 1750, 1024, 768), translation_mm=(-9, 30, 5)))
    pixels = calibration.project(np.array([[100, -50, 1495], [100, -50, -1495]], np.float32))
    assert pixels[0] == pytest.approx((1130.17, 744.67), abs=0.01)
    assert np.isnan(pixels[1]).all()


@pytest.mark.parametrize("length", [4, 5, 8, 12, 14])
def test_a_file_with_any_lens_model_projects_as_opencv_does(tmp_path, length):
    written = Orientation(Lens(1745, 1746, 1024, 797, DISTORTION[:length]), (0.01, -0.02, 0.005), (-9, 31, 5))
    path = tmp_path / "orientation.yml"
    written.write(path)
    path.write_text("%YAML:1.0\n" + path.read_text().split("\n", 1)[1])  # As LUCID's tool begins it.
    stored = json.dumps(Calibration(DEPTH, Orientation.read(path)).to_json())
    calibration = Calibration.from_json(json.loads(stored))
    assert calibration.colour == written
    points = np.random.default_rng(0).uniform((-1000, -800, 2000), (1000, 800, 4000), (50, 3))
    arguments = (written.rotation_rad, written.translation_mm, written.lens.matrix, written.lens.distortion)
    expected = cv2.projectPoints(points, *(np.array(each, float) for each in arguments))[0]
    assert calibration.project(points) == pytest.approx(expected.reshape(-1, 2), abs=0.01)


def test_registration_drops_invalid_pixels_and_those_off_the_picture():
    depth_mm = np.full((120, 160), 2400, np.uint16)
    depth_mm[:10] = 0
    calibration = Calibration(DEPTH, Orientation(DEPTH, translation_mm=(200, 0, 0)))
    points, pixels = calibration.register(depth_mm, (160, 120))
    assert len(points) == 110 * 150
    assert pixels[0].tolist() == [10, 10]
    assert points[0] == pytest.approx((-79.5 * 20, -49.5 * 20, 2400), abs=0.1)


@pytest.mark.parametrize(
    "content", [None, b"", b"\xff\x00[{", b"%YAML:1.0\n---\ncameraMatrix: 3\n", b"%YAML:1.0\n---\na: 3\n"]
)
def test_a_bad_file_is_refused_by_name(tmp_path, content):
    path = tmp_path / "orientation.yml"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(FarmcamError, match=r"orientation\.yml: [^\n]+$"):
        Orientation.read(path)
