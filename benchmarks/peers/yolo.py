"""Ultralytics' side of against_peers.py. It runs in the peers' environment, and imports nothing of farmcam.

The weights are untrained. They find no boxes, which spares the peer nearly all of its NMS.
"""

import json
import os
import shutil
import sys
import time
from pathlib import Path

# Ultralytics would otherwise keep to one thread.
CORES = len(os.sched_getaffinity(0))
os.environ["OMP_NUM_THREADS"] = str(CORES)

import cv2  # noqa: E402
import numpy as np  # noqa: E402
import openvino  # noqa: E402
import torch  # noqa: E402
import ultralytics  # noqa: E402
from turns import answer, take_turns, time_ms  # noqa: E402

EXPORTS = {
    "torch": None,
    "onnxruntime": {"format": "onnx"},
    "openvino": {"format": "openvino"},  # In bfloat16, where the CPU has it.
    "openvino-int8": {"format": "openvino", "int8": True},
}
HEAT_FRAMES, HEAT_ROUNDS = 12, 6


def described(folder, train, valid):
    path = folder / "data.yaml"
    path.write_text(json.dumps({"train": str(train), "val": str(valid), "names": ["cow"]}))
    return path


def exported(photos, cache, model, shape, back_end):
    """Made once, and kept in `cache`."""
    folder = cache / f"{model}-{shape[1]}-{back_end}"
    weights, done = folder / f"{model}.pt", folder / "exported.txt"
    if not done.exists():
        (folder / "images").mkdir(parents=True, exist_ok=True)
        (folder / "labels").mkdir(exist_ok=True)
        for photo in photos[:4]:
            shutil.copy(photo, folder / "images")
            (folder / "labels" / f"{photo.stem}.txt").write_text("0 0.5 0.5 0.2 0.2")
        ultralytics.YOLO(f"{model}.yaml").save(weights)
        options, path = EXPORTS[back_end], weights
        if options:
            data = {"data": described(folder, *[folder / "images"] * 2)} if "int8" in options else {}
            path = ultralytics.YOLO(weights).export(imgsz=shape, **options, **data)
        done.write_text(Path(path).name)
    return folder / done.read_text()


def frames_to_boxes(path, frames, shape):
    model = ultralytics.YOLO(path, task="detect")
    model.predict(frames[0], imgsz=shape, verbose=False)
    torch.set_num_threads(CORES if path.suffix == ".pt" else 1)  # Idle ones would spin against the back end.
    return lambda: [model.predict(frame, imgsz=shape, verbose=False) for frame in frames]


def bare_network(path, frames, shape):
    hints = {"PERFORMANCE_HINT": "LATENCY"}
    request = openvino.compile_model(next(path.glob("*.xml")), "CPU", hints).create_infer_request()
    picture = np.ascontiguousarray(cv2.resize(frames[0], shape[::-1]).transpose(2, 0, 1)[None] / 255, "f4")
    return lambda: [request.infer([picture], share_inputs=True) for _ in frames]


def detect(job, photos, cache, model, width, back_end=None):
    """With no `back_end`, a heat that answers with the time on each."""
    photos, shape = sorted(Path(photos).glob("*.jpg")), (int(width) * 3 // 5, int(width))
    frames = [cv2.imread(str(photo)) for photo in photos]
    make = {"boxes": frames_to_boxes, "bare": bare_network}[job]
    if back_end:
        take_turns(make(exported(photos, Path(cache), model, shape, back_end), frames, shape), len(frames))
        return
    works = {
        name: make(exported(photos, Path(cache), model, shape, name), frames[:HEAT_FRAMES], shape)
        for name in EXPORTS
        if job == "boxes" or name.startswith("openvino")
    }
    # In rounds, so that a slow moment on the machine does not put out the fastest.
    rounds = [{name: time_ms(work, HEAT_FRAMES) for name, work in works.items()} for _ in range(HEAT_ROUNDS)]
    times_ms = {name: min(one[name] for one in rounds) for name in works}
    answer({"heat": times_ms, "version": ultralytics.__version__})


def train(dataset, model, side, batch):
    """Each turn is an epoch, without the validation that follows it."""
    folder, count = Path(dataset), len(list(Path(dataset, "images").iterdir()))
    trainee, started = ultralytics.YOLO(f"{model}.yaml"), []

    def begin(trainer):
        torch.set_num_threads(CORES)
        if trainer.epoch and not sys.stdin.readline():
            raise SystemExit
        started.append(time.perf_counter())

    def end(trainer):
        answer({"ms": 1000 * (time.perf_counter() - started[-1]) / count})

    trainee.add_callback("on_train_epoch_start", begin)
    trainee.add_callback("on_train_epoch_end", end)
    options = {"val": False, "plots": False, "save": False, "cache": "ram", "project": folder / "runs"}
    data = described(folder, *[folder / "images"] * 2)
    trainee.train(data=data, imgsz=int(side), batch=int(batch), epochs=100, device="cpu", **options)


if __name__ == "__main__":
    if sys.argv[1] == "train":
        train(*sys.argv[2:])
    else:
        detect(*sys.argv[1:])
