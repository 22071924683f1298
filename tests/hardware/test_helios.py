import numpy as np
import pytest

from farmcam.hardware.calibration import Lens
from farmcam.hardware.contracts import DeviceError
from farmcam.hardware.gige import RawFrame
from farmcam.hardware.helios_pixels import ABCY16, PointImage, Scaling, to_bgr
from farmcam.sim.emulators.gige import abcy16
from tests.hardware.support import run_isolated

SCALING = Scaling((0.25, 0.25, 0.25), (-8192, -8192, 0))


def test_counts_become_millimetres_and_invalid_pixels_nothing():
    counts = np.array([[33168, 32568, 5980, 9], [65535, 65535, 65535, 0], [32768, 32768, 0, 0]], "<u2")
    image = PointImage(RawFrame(counts.tobytes(), ABCY16, 3, 1, 0), SCALING)
    assert image.points_mm()[0, 0].tolist() == [100, -50, 1495]
    assert image.depth_mm().tolist() == [[1495, 0, 0]]
    assert image.fit_lens() is None


@pytest.mark.parametrize("y_sign", [1, -1])
def test_the_lens_fitted_to_a_frame_rebuilds_its_points_from_z(y_sign):
    lens = Lens(235, 236 * y_sign, 162, 117, (-0.12, 0.03, 0, 0))
    depth_mm = np.random.default_rng(0).integers(1500, 5000, (240, 320), np.uint16)
    depth_mm[:60] = 0
    fitted = PointImage(RawFrame(abcy16(depth_mm, lens), ABCY16, 320, 240, 0), SCALING).fit_lens()
    assert np.abs(fitted.rays(240, 320) - lens.rays(240, 320)).max() * 3000 < 2


@pytest.mark.parametrize(
    ("pixel_format", "tile"),
    [(0x01080009, "RGGB"), (0x01080008, "GRBG"), (0x0108000A, "GBRG"), (0x0108000B, "BGGR")],
)
def test_red_stays_red_in_every_bayer_pattern(pixel_format, tile):
    mosaic = np.tile(
        np.array([{"R": 200, "G": 100, "B": 20}[c] for c in tile], np.uint8).reshape(2, 2), (4, 4)
    )
    assert to_bgr(RawFrame(mosaic.tobytes(), pixel_format, 8, 8, 0))[4, 4].tolist() == [20, 100, 200]


@pytest.mark.parametrize(
    "raw", [RawFrame(bytes(63), 0x01080009, 8, 8, 0), RawFrame(bytes(64), 0x01080001, 8, 8, 0)]
)
def test_a_short_frame_or_a_strange_format_is_refused(raw):
    with pytest.raises(DeviceError):
        to_bgr(raw)
    with pytest.raises(DeviceError):
        PointImage(raw, SCALING)


def test_the_kit_over_gige_vision(tmp_path):
    run_isolated("isolated_helios.py", tmp_path)
