import os
import subprocess
import sys

import numpy as np
import pytest

from farmcam.files import locked
from farmcam.recognition.detector import MOST_DETECTIONS, PAD_GREY, chosen, letterbox
from farmcam.recognition.model_file import SHIPPED_WEIGHTS, ModelError, ModelFile

SHIPPED = SHIPPED_WEIGHTS / "detector.onnx"


@pytest.mark.parametrize(
    ("spoil", "kind", "message"),
    [
        (None, "detector", "No such file"),
        (lambda content: b"", "detector", "damaged"),
        (lambda content: content[: len(content) // 2], "detector", "damaged"),
        (lambda content: content.replace(b'"format": 1', b'"format": 9'), "detector", "upgrade"),
        (lambda content: content.replace(b'"kind"', b'"sort"'), "detector", "not a farmcam model"),
        (lambda content: content, "embedder", "kind is detector"),
    ],
)
def test_a_bad_model_is_named_in_one_line(tmp_path, capfd, spoil, kind, message):
    path = tmp_path / "model.onnx"
    if spoil:
        path.write_bytes(spoil(SHIPPED.read_bytes()))
    with pytest.raises(ModelError, match=rf"^{path}: .*{message}.*$"):
        ModelFile(path, kind)
    assert capfd.readouterr() == ("", "")


def test_detecting_needs_no_torch_and_starts_no_telemetry(tmp_path):
    script = """
import sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "urllib.Request", "os.fork"):
        print(event)
        raise OSError(event)
sys.addaudithook(refuse)
import numpy as np
from farmcam.recognition.detector import Detector
found = Detector().detect(np.zeros((1, 700, 3), np.uint8), 0.99)
print(found.xyxy.shape, {"torch", "onnx"} & set(sys.modules))
"""
    inherited = {key: value for key, value in os.environ.items() if key != "CI" and "TELEMETRY" not in key}
    environment = inherited | {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / ".cache")}
    result = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("(0, 4) set()\n", "")
    written = {path.parents[1] for path in tmp_path.rglob("*") if path.is_file()}
    assert written == {tmp_path / ".cache/farmcam"}


@pytest.mark.parametrize(
    ("size", "padded"), [((360, 640), (384, 640)), ((2160, 3840), (384, 640)), ((100, 50), (640, 320))]
)
def test_letterbox_pads_right_and_below(size, padded):
    bgr, scale_xy = letterbox(np.zeros((*size, 3), np.uint8), 640)
    assert bgr.shape[:2] == padded
    assert np.count_nonzero(bgr[..., 0] != PAD_GREY) == round(np.prod(scale_xy) * np.prod(size))
    assert bgr[0, 0, 0] == 0


def test_boxes_are_cut_to_the_picture_and_those_in_the_padding_go():
    xyxy = np.array([[-5, 10, 50, 120], [0, 105, 50, 125], [60, 0, 90, 30]], np.float32)
    found = chosen(xyxy, np.array([[0.1, 0.8], [0.9, 0], [0.2, 0.3]], np.float32), (100, 100), 0.5, 0.5)
    assert (found.xyxy.tolist(), found.class_id.tolist()) == ([[0, 10, 50, 100]], [1])


def test_of_too_many_boxes_the_best_are_kept():
    lefts = 10 * np.arange(MOST_DETECTIONS + 5, dtype=np.float32)[:, None]
    scores = np.linspace(0.6, 0.9, len(lefts), dtype=np.float32)
    found = chosen(lefts * (1, 0, 1, 0) + (0, 0, 8, 8), scores[:, None], (2000, 10), 0.5, 0.5)
    assert found.score.tolist() == scores[:4:-1].tolist()


def test_a_damaged_busy_or_unwritable_cache_changes_no_answer(tmp_path, monkeypatch):
    def numbers(cache):
        monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
        return ModelFile(SHIPPED_WEIGHTS / "torso.onnx", "torso").run(pictures)["numbers"].tolist()

    pictures = np.random.default_rng(0).integers(0, 256, (1, 64, 64, 3), np.uint8)
    first = numbers(tmp_path)
    (blob,) = tmp_path.rglob("*.blob")
    made_ns, content = blob.stat().st_mtime_ns, blob.read_bytes()
    assert numbers(tmp_path) == first and blob.stat().st_mtime_ns == made_ns
    third = len(content) // 3
    for damaged in (content[:third], content[:third] + bytes(third) + content[2 * third :]):
        blob.chmod(0o600)
        blob.write_bytes(damaged)
        assert numbers(tmp_path) == first
    assert numbers(blob / "under-a-file") == first
    blob.unlink()
    with locked(blob.parent):
        assert numbers(tmp_path) == first and not blob.exists()
