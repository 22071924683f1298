import cv2
import numpy as np
import pytest

from farmcam.recognition.detector import Detector
from farmcam.recognition.embedder import Embedder

pytest.importorskip("torch")

from farmcam.training.shipped import coat_nets, coat_recipe, detector_recipe, torso_recipe
from farmcam.training.shipped.photos import read_photos


def test_the_recipes_make_models_that_the_daemon_can_run(tmp_path, monkeypatch):
    monkeypatch.setattr(coat_nets, "COHORT_SIZE", 60)
    picture = np.random.default_rng(0).integers(0, 256, (240, 320, 3), np.uint8)
    for part in ("images", "labels", "detector", "torso", "coat"):
        (tmp_path / part).mkdir()
    cv2.imwrite(str(tmp_path / "images/a.jpg"), picture)
    (tmp_path / "labels/a.txt").write_text("0 0.8 0.5 0.2 0.3\n")
    for name, recipe in {"detector": detector_recipe, "torso": torso_recipe, "coat": coat_recipe}.items():
        recipe.train(read_photos(tmp_path), tmp_path / name, 2, 0, "cpu", iter).rename(
            tmp_path / f"{name}.onnx"
        )

    assert len(Detector(tmp_path / "detector.onnx").detect(picture, score_threshold=0)) > 0
    (coat_print,) = Embedder(tmp_path).embed([picture], "back")
    assert np.linalg.norm(coat_print.vector) == pytest.approx(1, abs=0.4)
