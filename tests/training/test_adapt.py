import json
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

pytest.importorskip("torch")

import onnx

from farmcam.capture.manifest import Manifest
from farmcam.capture.spool import Spool
from farmcam.errors import FarmcamError
from farmcam.home import Home
from farmcam.pictures import encode_jpeg
from farmcam.recognition.detections import Detections
from farmcam.recognition.detector import Detector
from farmcam.recognition.embedder import Embedder
from farmcam.recognition.farm_models import FarmModels, models_in_use, put_in_use, roll_back
from farmcam.sim.herd import make_herd
from farmcam.store.corrections import name_sighting
from farmcam.store.database import open_database
from farmcam.store.journal import Author
from farmcam.store.results import CaptureResult, SightingResult, record_capture
from farmcam.training.adapt import coats, finding
from farmcam.training.adapt.farm import adapt
from farmcam.training.adapt.thaw import renormalise, thaw
from farmcam.training.architectures import Architecture
from farmcam.training.datasets.simulated import simulated_pictures
from farmcam.training.int8 import dequantised
from farmcam.training.nets.detector_net import DetectorNet
from farmcam.training.onnx_export import blotches, disagreement, loaded
from tests.training.patches import tiny

NOON = datetime(2025, 3, 1, 12, tzinfo=UTC)


@pytest.fixture
def database(tmp_path):
    with open_database(Home(tmp_path)) as opened:
        opened.home.models.mkdir()
        yield opened


def record_two_days(database):
    """Kept frames from the rail, and a confirmed sighting of each cow in each."""
    spool, count = Spool(database.home), 0
    herd = [cow for cow in make_herd(0, 8) if not cow.is_plain][:3]
    for index, (picture, bgr) in enumerate(simulated_pictures(herd, "rail", range(2), 8, 320, seed=0)):
        at = NOON + timedelta(days=index // 4)
        with spool.begin(
            Manifest(id=f"c{index}", station="rail", kind="rail", view="back", started_at=at)
        ) as writer:
            writer.add(encode_jpeg(bgr), 0)
        spool.finish(spool.waiting()[0])
        times = {"started_at": at, "ended_at": at, "view": "back"}
        crops = [bgr[y1:y2, x1:x2] for x1, y1, x2, y2 in picture.xyxy.astype(int)]
        seen = [SightingResult(**times, jpeg=encode_jpeg(crop)) for crop in crops]
        record_capture(
            database,
            CaptureResult(id=f"c{index}", station="rail", kind="rail", model="m", sightings=seen, **times),
        )
        with database.write() as connection:
            for box in picture.boxes:
                count += 1
                name_sighting(database, connection, count, box.name, Author())


def test_only_a_better_model_is_put_in_use(database, monkeypatch):
    record_two_days(database)
    # Two steps decide nothing, so the verdicts are fixed here, and have their own tests.
    for module, verdict, is_better in ((coats, "names_better", True), (finding, "finds_better", False)):
        monkeypatch.setattr(module, "LEAST_HELD_BACK", 2)
        monkeypatch.setattr(module, verdict, lambda *_, answer=is_better: answer)
    rows = adapt(database, ["detector", "embedder"], steps=2, seed=0)
    assert [(row["outcome"], row["in_use"]) for row in rows] == [("no better", False), ("better", True)]
    assert rows[0]["after"]["boxes"] == rows[0]["before"]["boxes"] > 0

    models, crop = models_in_use(database.home), coats.confirmed_photos(database)[0].bgr
    old, new = (Embedder(path).embed([crop], "back")[0].vector for path in (None, models.embedder))
    assert 0 < np.linalg.norm(new - old) < 0.5
    assert (
        models.detector is None and Detector(models.embedder / "detector.onnx").version != Detector().version
    )


def test_the_shipped_detector_comes_back_to_torch_unchanged():
    model, pictures = Detector().model, blotches(96)
    net = DetectorNet(Architecture(**model.metadata["architecture"]))
    thaw(net, model, pictures)
    renormalise(net, pictures)
    unrounded = loaded(dequantised(onnx.load(model.path)).SerializeToString(), "detector")
    assert disagreement(net, unrounded, blotches(128)) < 1e-3
    assert all(parameter.requires_grad for parameter in net.parameters())
    with pytest.raises(FarmcamError, match="not the network"):
        thaw(DetectorNet(tiny("yolov5s")), model, pictures)


def test_a_new_farm_is_told_what_is_missing_and_nothing_changes(database):
    assert [
        "two days or more" in row["outcome"] for row in adapt(database, ["detector", "embedder"], 1, 0)
    ] == [True] * 2
    assert not list(database.home.models.iterdir())


def test_rollback_steps_back_to_the_shipped_models(database, farmcam):
    home = database.home
    first = FarmModels(detector=home.models / "a/detector.onnx")
    put_in_use(home, first)
    put_in_use(home, FarmModels(first.detector, home.models / "b"))
    result = farmcam("adapt", "--rollback", "--home", home.root, "--json")
    assert json.loads(result.stdout) == {"detector": str(first.detector), "embedder": "shipped"}
    roll_back(home)
    assert models_in_use(home) == FarmModels()
    with pytest.raises(FarmcamError, match="already uses the shipped"):
        roll_back(home)


@pytest.mark.parametrize(
    ("change", "is_better"),
    [
        ({"named": 52}, True),
        ({"named": 51}, False),
        ({"named": 90, "wrong": 2}, False),
        ({"named": 90, "strangers_named": 2}, False),
    ],
)
def test_more_names_count_only_without_more_mistakes(change, is_better):
    before = {"photos": 100, "named": 50, "wrong": 1, "strangers_named": 1}
    assert coats.names_better(before, before | change) == is_better


@pytest.mark.parametrize(
    ("change", "is_better"),
    [({"ap50_95": 0.75}, True), ({"ap50_95": 0.71}, False), ({"ap50_95": 0.9, "model_recall": 0.8}, False)],
)
def test_tighter_boxes_count_only_without_more_misses(change, is_better):
    before = {"ap50_95": 0.7, "model_precision": 0.9, "model_recall": 0.9}
    assert finding.finds_better(before, before | change) == is_better


def test_a_cow_needs_most_looks_and_the_rest_is_doubt():
    cow, shifted, shadow = (0, 0, 100, 50), (10, 0, 110, 50), (200, 0, 300, 50)
    looks = [
        Detections([cow, shadow], [0.9, 0.9]),
        Detections([shifted, shadow], [0.8, 0.2]),
        Detections.empty(),
    ]
    agreed, doubted = finding.consensus(looks, 0.4)
    assert (agreed.xyxy.tolist(), doubted.xyxy.tolist()) == ([[5, 0, 105, 50]], [list(shadow)])
