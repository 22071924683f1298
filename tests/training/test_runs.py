"""From labels to an exported model, by commands run in this process, as torch is slow to import."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from typer.testing import CliRunner

pytest.importorskip("torch")

import torch

from farmcam.cli.main import build_app
from farmcam.errors import FarmcamError
from farmcam.files import locked
from farmcam.recognition.detections import box_iou
from farmcam.recognition.detector import Detector
from farmcam.training.ablations import TABLES
from farmcam.training.architectures import ARCHITECTURES, architecture_named
from farmcam.training.nets.detector_net import DetectorNet
from farmcam.training.onnx_export import blotches, disagreement, export_model
from farmcam.training.recipe import Recipe
from farmcam.training.weights import load_detector, transfer
from tests.training.patches import COATS, patch_picture, tiny, write_patches

TINY = ["--set", "width=0.125", "--long-side", 64, "--batch", 4, "--rate", 0.01, "--augment", "none"]


def command(*arguments):
    result = CliRunner().invoke(build_app(), [*map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture(scope="module")
def patches(tmp_path_factory):
    folder = tmp_path_factory.mktemp("patches")
    write_patches(folder, 32)
    return folder


@pytest.fixture(scope="module")
def run_a(patches, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run-a")
    return folder, command("train", patches, "--out", folder, "--arch", "msr-yolov5", "--epochs", 12, *TINY)[
        0
    ]


@pytest.fixture(scope="module")
def model_a(run_a, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "a.onnx"
    command("export", run_a[0], path, "--half")
    return path


def test_paper_as_model_learns_and_leaves_a_run_folder(run_a):
    folder, figures = run_a
    assert figures["ap50"] > 0.9
    assert {"best.safetensors", "curves.csv", "curves.png", "settings.json"} < {
        path.name for path in folder.iterdir()
    }
    assert {name[:17] for name in json.loads((folder / "split.json").read_text())["valid"]} == {
        "images/2025-01-04"
    }


def test_paper_bs_model_learns_with_priors_from_the_labels(patches, tmp_path):
    options = ["--arch", "yolox-s-tkecb", "--set", "bifpn_width=16", "--epochs", 16]
    assert command("train", patches, "--out", tmp_path, *options, *TINY)[0]["ap50"] > 0.9
    priors = load_detector(tmp_path)[0].head.priors
    assert 18 <= priors.min() < priors.max() <= 30
    assert DetectorNet(tiny("yolox-s")).head.priors[:, 0, 0].tolist() == [8, 16, 32]


def test_the_exported_model_names_cows_at_any_size(run_a, model_a):
    detector, (picture, bgr) = Detector(model_a), patch_picture(99)
    found = detector.detect(bgr.repeat(5, 0).repeat(5, 1), 0.01)
    assert detector.names_cows
    for name, xyxy in picture.boxes:
        hers = found[found.class_id == detector.class_names.index(name)][0]
        assert box_iou(hers.xyxy, np.multiply(xyxy, 5)) > 0.5
    assert disagreement(load_detector(run_a[0])[0], detector.model, blotches(160)) < 0.02


def test_evaluation_agrees_with_training_and_reports_by_coat(run_a, model_a, patches, tmp_path):
    summary, *coats = command("evaluate", model_a, patches, "--out", tmp_path)
    assert (summary["pictures"], summary["ap50"]) == (8, pytest.approx(run_a[1]["ap50"], abs=0.02))
    assert min(summary["parameters"], summary["gflops"], summary["latency_ms"]) > 0
    assert {row["coat"]: row["boxes"] for row in coats} == dict.fromkeys(COATS.values(), 8)
    assert {path.name for path in tmp_path.iterdir()} == {
        "figures.json",
        "precision-recall.png",
        "confusion.png",
        "misses",
    }


def test_a_copy_of_the_set_is_still_scored_on_its_held_out_pictures(model_a, patches, tmp_path):
    assert command("evaluate", model_a, shutil.copytree(patches, tmp_path / "copy"))[0]["pictures"] == 8


def test_a_set_that_has_changed_is_not_pruned_on(run_a, patches, tmp_path):
    changed = shutil.copytree(patches, tmp_path / "changed")
    next((changed / "labels").glob("2025*.txt")).write_text("")
    with pytest.raises(FarmcamError, match="has changed since the training"):
        command("prune", run_a[0], "--out", tmp_path / "run", "--dataset", changed)


def relabelled(patches, folder, names):
    (shutil.copytree(patches, folder) / "labels/classes.txt").write_text("\n".join(names))
    return folder


@pytest.mark.parametrize(
    ("names", "names_cows", "boxes"),
    [
        (["0101", "0102", "cow"], True, 64),
        (["cow", "0102"], False, 64),
        (["cow", "person"], False, 32),
        (["cattle", "cattle", "my-barn"], False, 64),
    ],
)
def test_the_classes_that_have_boxes_say_whether_a_set_names_cows(
    patches, tmp_path, names, names_cows, boxes
):
    data = Recipe.of(dataset=relabelled(patches, tmp_path / "set", names)).data()
    assert data.train.box_count + data.valid.box_count == boxes
    assert data.train.names_cows == names_cows


def test_a_split_that_holds_out_whole_cows_is_refused(patches, tmp_path):
    folder = relabelled(patches, tmp_path / "set", ["0101", "0102", "0103"])
    for labels in (folder / "labels").glob("2025-01-04*"):
        labels.write_text("2 0.5 0.5 0.3 0.3")
    with pytest.raises(FarmcamError, match="no training picture of 0103"):
        command("train", folder, "--out", tmp_path / "run", "--arch", "yolov5n", *TINY)


def test_a_run_folder_inside_a_coco_set_is_not_taken_for_labels(patches, tmp_path):
    command("dataset", "convert", patches, tmp_path / "coco", "--to", "coco")
    arguments = [
        "train",
        tmp_path / "coco",
        "--out",
        tmp_path / "coco/run",
        "--arch",
        "yolov5n",
        "--epochs",
        0,
    ]
    assert command(*arguments, *TINY) == command(*arguments, *TINY)


def test_box_sizes_are_not_transferred_to_other_priors():
    source, alike, other = (DetectorNet(tiny("yolox-s")) for _ in range(3))
    other.head.priors *= 3
    assert any("box_output" in name for name in transfer(source, alike))
    assert not any("box_output" in name for name in transfer(source, other))


def test_swapped_names_score_nothing_and_are_drawn(model_a, patches, tmp_path):
    swapped = shutil.copytree(patches, tmp_path / "swapped")
    (swapped / "labels/classes.txt").write_text("0102\n0101\n")
    assert command("evaluate", model_a, swapped, "--out", tmp_path / "report")[0]["ap50"] < 0.3
    assert len(list((tmp_path / "report/misses").iterdir())) == 32


def test_pruning_retrains_and_compares(run_a, tmp_path):
    before, after = command(
        "prune", run_a[0], "--out", tmp_path, "--stage-ratios", *[0, 0, 0.25, 0.5, 0.5], "--epochs", 3
    )
    assert after["parameters"] < before["parameters"] / 2 and after["flops_removed"] > 0.2
    assert after["ap50"] > 0.7


def test_int8_keeps_the_accuracy_and_shrinks_the_file(run_a, tmp_path):
    pytest.importorskip("nncf")
    (row,) = command("export", run_a[0], tmp_path / "int8.onnx", "--int8", "--largest-drop", 5)
    assert row["int8_ap50"] > 0.85
    assert row["bytes"] < (run_a[0] / "best.safetensors").stat().st_size / 2


def test_transfer_copies_all_but_the_classes(run_a, patches, tmp_path):
    options = ["--start-from", run_a[0], "--one-class", "--epochs", 0, *TINY]
    command("train", patches, "--out", tmp_path / "one", "--arch", "yolov5s", *options)
    (source, _), (net, card) = load_detector(run_a[0]), load_detector(tmp_path / "one")
    torch.testing.assert_close(net.backbone.state_dict(), source.backbone.state_dict())
    assert net.class_names == ("cow",) and "SHA-256" in card.provenance["started_from"]
    with pytest.raises(FarmcamError, match="backbone differs"):
        command("train", patches, "--out", tmp_path / "other", "--arch", "yolox-s", *options)


def test_a_killed_training_carries_on_from_its_checkpoint(patches, tmp_path):
    arguments = ["train", patches, "--out", tmp_path, "--arch", "yolov5n", "--epochs", 5, *TINY]
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    with subprocess.Popen(
        [sys.executable, "-m", "farmcam", *map(str, arguments)], env=environment
    ) as process:
        while process.poll() is None and not (tmp_path / "checkpoint.pt").exists():
            time.sleep(0.02)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    before = (tmp_path / "curves.csv").read_text()
    command(*arguments)
    after = (tmp_path / "curves.csv").read_text()
    assert after.startswith(before) and after.splitlines()[-1].startswith("30,")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train {set} --out {run} --arch msr-yolov5 --set width=0.125", "long_side was 64, not 640"),
        ("train {set} --out {set}", "not a run folder"),
        ("train {set} --out {new} --epochs -1", "--epochs: "),
        ("train {set} --out {new} --augment blur", "--augment: "),
        ("train {set} --out {new} --set cbam", "SWITCH=VALUE"),
        ("train {set} --out {new} --device tpu", "there is no tpu"),
        ("train {new} --out {new}", "not a folder"),
        ("export {run}/curves.csv {new}.onnx", "curves.csv: damaged"),
        ("prune {run} --out {run}", "holds a run whose"),
        ("ablate b4 {set} --out {new}", "need --pretrain"),
        ("evaluate shipped", "name a labelled set"),
    ],
)
def test_mistakes_get_one_line_and_write_nothing(run_a, patches, tmp_path, arguments, message):
    with pytest.raises(FarmcamError, match=rf"^.*{message}.*$"):
        command(*arguments.format(set=patches, run=run_a[0], new=tmp_path / "new").split())
    assert not list(tmp_path.iterdir())


def test_two_trainings_cannot_share_a_folder(patches, tmp_path):
    with locked(tmp_path), pytest.raises(FarmcamError, match="another training"):
        command("train", patches, "--out", tmp_path, "--arch", "yolov5s", *TINY)


def test_an_export_that_disagrees_with_torch_is_not_written(tmp_path):
    class Untraceable(torch.nn.Module):
        def forward(self, pictures):
            return pictures.float() * (1 if torch.jit.is_tracing() else 2)

    with pytest.raises(FarmcamError, match="differ from torch's by 50"):
        export_model(Untraceable(), blotches(32), tmp_path / "x.onnx", kind="x", outputs=["y"], metadata={})
    assert not list(tmp_path.iterdir())


def test_the_tables_end_in_the_papers_models_and_repeat_no_row():
    for table, full in (("a4", "msr-yolov5"), ("b4", "yolox-s-tkecb")):
        rows = [(architecture_named(row.architecture, row.switches), row.transfer) for row in TABLES[table]]
        assert len(set(rows)) == len(rows) and rows[-1][0] == ARCHITECTURES[full]


def test_an_ablation_pretrains_and_keeps_its_finished_rows(patches, tmp_path):
    arguments = ["ablate", "b4", patches, "--out", tmp_path, "--scale", "smoke", "--long-side", 64]
    arguments += ["--pretrain", patches, "--row", "yolox-s-tkecb"]
    (row,) = command(*arguments)
    assert (row["model"], row["paper_map"]) == ("yolox-s-tkecb", 97.87)
    assert load_detector(tmp_path / "pretrained")[0].class_names == ("cow",)
    assert command(*arguments) == [row]


def test_table_5_prunes_the_model_that_it_trained(patches, tmp_path):
    arguments = ["ablate", "a5", patches, "--out", tmp_path, "--scale", "smoke", "--long-side", 64]
    whole, pruned = command(*arguments, "--row", "msr-yolov5", "--row", "msr-yolov5-greedy")
    assert pruned["parameters"] < 0.48 * whole["parameters"] and pruned["gflops"] < 0.47 * whole["gflops"]


def test_model_info(model_a):
    (row,) = command("model", "info", "yolox-s", "--classes", 80)
    assert (row["parameters"], round(row["gflops"], 1)) == (8_968_255, 26.8)
    assert command("model", "info", model_a)[0]["class_names"] == ["0101", "0102"]
