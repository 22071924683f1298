"""How well the picture tells a stalled rail from a moving one.

Prints the score that the stall check compares with its threshold, for one step of the check. Simulated: the
rail over feeding cows. Real, if videos from a camera that does not move are given: consecutive kept frames
(stalled), and the same with the second one slid sideways by a step (moving).
"""

import argparse
import itertools
from pathlib import Path

import cv2
import numpy as np

from farmcam.capture.glance import Glance
from farmcam.capture.stall import IN_PLACE_SCORE
from farmcam.hardware.frames import Frame
from farmcam.sim.barn.barn import EndlessBarn

STEP_M, STEP_S = 0.227, 1.33
STEP_SHARE = 0.05  # of the picture's width


def score(first: np.ndarray, second: np.ndarray) -> float:
    before, after = (Glance.at(Frame(lambda pixels=pixels: pixels, 0, 0)) for pixels in (first, second))
    return after.edges_in_place(before)


def show(name: str, scores: list[float]) -> None:
    in_place = sum(value >= IN_PLACE_SCORE for value in scores)
    low, middle, high = np.percentile(scores, [0, 50, 100])
    print(f"{name:20} {low:5.2f} {middle:5.2f} {high:5.2f}   {in_place} of {len(scores)} taken as in place")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="*", type=Path)
    parser.add_argument("--steps", type=int, default=200)
    arguments = parser.parse_args()
    print(f"threshold {IN_PLACE_SCORE}; lowest, median and highest score")
    stalled, moving = [], []
    for step in range(arguments.steps):
        barn, at_s, position_m = EndlessBarn(seed=step % 5), step * 40_000.0, step * 0.37 % 12
        first = barn.rail_picture(at_s, position_m).bgr
        stalled.append(score(first, barn.rail_picture(at_s + STEP_S, position_m).bgr))
        moving.append(score(first, barn.rail_picture(at_s + STEP_S, position_m + STEP_M).bgr))
    show("simulated, stalled", stalled)
    show("simulated, moving", moving)
    stalled, moving = [], []
    for path in arguments.videos:
        video, frames = cv2.VideoCapture(str(path)), []
        every = round(video.get(cv2.CAP_PROP_FPS) * STEP_S)
        for number in itertools.takewhile(lambda _, video=video: video.grab(), itertools.count()):
            if number % every == 0:
                frames.append(video.retrieve()[1])
        for first, second in itertools.pairwise(frames):
            slide = round(first.shape[1] * STEP_SHARE)
            stalled.append(score(first, second))
            moving.append(score(first[:, slide:].copy(), second[:, :-slide].copy()))
    if stalled:
        show("real, stalled", stalled)
        show("real, slid", moving)


if __name__ == "__main__":
    main()
