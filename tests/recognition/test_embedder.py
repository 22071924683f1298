import cv2
import numpy as np
import pytest

from farmcam.recognition.embedder import Embedder
from farmcam.recognition.gallery import Gallery
from farmcam.recognition.model_file import SHIPPED_WEIGHTS
from farmcam.sim.herd import make_herd
from farmcam.sim.rigs import render_crop
from farmcam.sim.scene import Conditions

HERD = make_herd(11, 30)
PATTERNED = [cow for cow in HERD if not cow.is_plain][:6]
MONDAY, TUESDAY = (Conditions.of_day(11, day) for day in (0, 1))


@pytest.fixture(scope="module")
def embedder():
    return Embedder()


def turned(crop, degrees):
    height, width = crop.shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), -degrees, 1)
    size = np.abs(matrix[:, :2]) @ (width, height) * 0.9
    matrix[:, 2] += (size - (width, height)) / 2
    return cv2.warpAffine(crop, matrix, size.astype(int).tolist(), borderValue=(90, 95, 100))


def test_the_shipped_models_fit_in_15_mb():
    assert sum(path.stat().st_size for path in SHIPPED_WEIGHTS.glob("*.onnx")) < 15_000_000


@pytest.mark.parametrize("degrees", [0, 50, 90, 180, 230])
def test_a_back_is_known_on_another_day_at_any_heading(embedder, degrees):
    gallery = Gallery()
    for index, cow in enumerate(PATTERNED):
        gallery.add(index, embedder.embed([render_crop(cow, "back", MONDAY, 0)], "back")[0].vector)
    prints = embedder.embed(
        [turned(render_crop(cow, "back", TUESDAY, 1), degrees) for cow in PATTERNED], "back"
    )
    assert [gallery.match([one]).coat_id for one in prints] == list(range(len(PATTERNED)))
    errors = [(one.heading_deg - (270 + degrees) + 180) % 360 - 180 for one in prints]
    assert np.median(np.abs(errors)) < 12


@pytest.mark.parametrize("flank", ["left", "right"])
def test_the_flank_follows_from_where_her_head_points(embedder, flank):
    prints = embedder.embed([render_crop(cow, flank, MONDAY, 0) for cow in PATTERNED], "side")
    assert {(one.view, one.flank_in_doubt) for one in prints} == {(flank, False)}


def test_the_flank_of_a_cow_with_two_rumps_is_in_doubt(embedder):
    crop = render_crop(PATTERNED[0], "right", MONDAY, 0)
    rump = crop[:, : crop.shape[1] // 3]
    assert embedder.embed([np.hstack([rump, rump[:, ::-1]])], "side")[0].flank_in_doubt


def test_a_plain_cow_is_not_taken_for_another(embedder):
    plain = [cow for cow in HERD if cow.is_plain]
    prints = embedder.embed([render_crop(cow, "back", MONDAY, 0) for cow in plain], "back")
    assert len(prints) > 2
    for index, one in enumerate(prints):
        gallery = Gallery()
        gallery.add(0, [other.vector for other in prints[:index] + prints[index + 1 :]])
        assert not gallery.match([one]).sure


@pytest.mark.parametrize("shape", [(1, 1, 3), (2, 900, 3), (2000, 1500, 3)])
def test_any_crop_gives_a_finite_vector(embedder, shape):
    assert np.isfinite(embedder.embed([np.zeros(shape, np.uint8)], "back")[0].vector).all()
