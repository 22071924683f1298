"""farmcam and Ultralytics in turn, on the same pictures and cores: detection, `identify` and training.

    python benchmarks/against_peers.py .venv-peers/bin/python

Each peer first runs a heat on every CPU back end, and then races on its fastest. Times are the median of
the rounds, with their range; memory is the process's peak.
"""

import argparse
import os
import platform
import re
import shutil
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from peers.turns import Contestant

HERE = Path(__file__).parent / "peers"
PEERS = ("yolo11n", "yolo26n")
DEFAULT_WIDTH, OUR_WIDTH = 640, 320
TRAINING_PICTURES, TRAINING_SIDE, TRAINING_BATCH = 96, 320, 16


def hardware():
    about = Path("/proc/cpuinfo").read_text()
    name = re.search(r"model name\s*: (.*)", about)
    extensions = [
        one for one in ("avx2", "avx_vnni", "avx512_vnni", "avx512_bf16", "amx_int8") if one in about
    ]
    return (
        f"{name[1] if name else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"{' '.join(extensions)}; OpenVINO {version('openvino')}"
    )


def ours(*arguments):
    return Contestant(sys.executable, HERE / "ours.py", *arguments)


def race(title, contestants, rounds):
    """The first is ours. A ratio is how many times as long the other takes."""
    for _ in range(rounds):
        for contestant in contestants.values():
            contestant.turn()
    print(f"\n{title}")
    first = next(iter(contestants.values()))
    for name, contestant in contestants.items():
        contestant.close()
        ratio = "" if contestant is first else f"{contestant.ms / first.ms:5.2f}x"
        print(f"  {name:52} {contestant} {1000 / contestant.ms:5.0f} a second  {ratio}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("python", help="the peers' interpreter")
    parser.add_argument("--data", type=Path, default=os.environ.get("FARMCAM_TEST_DATA", "../shared/data"))
    parser.add_argument("--cache", type=Path, default=Path("runs/peers"), help="for the peers' exports")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--parts", nargs="+", default=["detection", "identify", "training"])
    given = parser.parse_args()
    stalls = given.data / "stalls"
    if not stalls.is_dir():
        raise SystemExit(f"{stalls}: not found; set FARMCAM_TEST_DATA to the folder of real pictures")
    print(hardware())

    def fastest(job, model, width):
        command = (given.python, HERE / "yolo.py", job, stalls, given.cache.resolve(), model, width)
        heat = Contestant(*command)
        heat.close()
        times_ms = heat.first["heat"]
        times = ", ".join(f"{name} {ms:.1f} ms" for name, ms in times_ms.items())
        print(f"Heat, Ultralytics {heat.first['version']} {model} at {width}, {job}: {times}", flush=True)
        back_end = min(times_ms, key=times_ms.get)
        name = f"{model} at {width}, {back_end}{', bare network' if job == 'bare' else ''}"
        return {name: Contestant(*command, back_end)}

    if "detection" in given.parts:
        field = {f"farmcam at {OUR_WIDTH}": ours("boxes", stalls)}
        for width in (DEFAULT_WIDTH, OUR_WIDTH):
            for model in PEERS:
                field |= fastest("boxes", model, width)
        race("Decoded frame to boxes", field, given.rounds)

    if "identify" in given.parts:
        field = {"farmcam identify": ours("identify", stalls, given.data / "backs/gallery")}
        race("File to name", field | fastest("bare", "yolo11n", DEFAULT_WIDTH), given.rounds)

    if "training" in given.parts:
        with tempfile.TemporaryDirectory() as scratch:
            for part in ("images", "labels"):
                Path(scratch, part).mkdir()
                for path in sorted((given.data / "coco-cows/train" / part).iterdir())[:TRAINING_PICTURES]:
                    shutil.copy(path, Path(scratch, part))
            sizes = (TRAINING_SIDE, TRAINING_BATCH)
            # Ultralytics' YOLOv5n has an anchor-free head, so YOLOX at the same width is the nearer match.
            field = {
                f"farmcam {name}, width 0.25": ours("train", scratch, name, *sizes)
                for name in ("yolox-s", "yolov5s")
            }
            peer = Contestant(given.python, HERE / "yolo.py", "train", scratch, "yolov5n", *sizes)
            race(f"Training at {TRAINING_SIDE}, a picture", field | {"Ultralytics yolov5n": peer}, 3)
            for name, contestant in field.items():
                share = contestant.first["loading_share"]
                print(f"  {name}: reading and augmenting take {share:.0%} of the first epoch")


if __name__ == "__main__":
    main()
