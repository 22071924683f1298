"""Cows painted as red-and-blue rectangles on a green floor, and stand-in models that read them exactly.

The worker's logic is tested on these, so that no test of it depends on how well a network was trained.
"""

from datetime import UTC, datetime
from functools import cache

import cv2
import numpy as np
import sqlalchemy as sa

from farmcam.capture.manifest import Manifest
from farmcam.capture.spool import Spool
from farmcam.pictures import Photo, encode_jpeg
from farmcam.recognition.detections import Detections
from farmcam.recognition.embedder import CoatPrint
from farmcam.recognition.glimpses import glimpses_in
from farmcam.store.views import cow_sightings
from farmcam.worker.enrol import enrol_crops

SIZE = (320, 240)
MORNING = datetime(2026, 3, 2, 6, tzinfo=UTC)
FLANK, BACK = (190, 115), (50, 150)


@cache
def coat(number, size):
    patches = np.random.default_rng(number).random((8, 8)) > 0.5
    colours = np.where(patches[..., None], (250, 0, 250), (70, 0, 70)).astype(np.uint8)
    return cv2.resize(colours, size, interpolation=cv2.INTER_NEAREST)


@cache
def floor(seed=0):
    blotches = np.random.default_rng((seed, 1)).integers(130, 250, (12, 16), np.uint8)
    picture = np.zeros((SIZE[1], SIZE[0], 3), np.uint8)
    picture[..., 1] = cv2.resize(blotches, SIZE, interpolation=cv2.INTER_NEAREST)
    return picture


def paint(*cows, ground=0):
    """Each cow is (number, middle x, middle y, size)."""
    picture = floor(ground).copy()
    for number, x, y, size in cows:
        shift = np.float32([[1, 0, round(x - size[0] / 2)], [0, 1, round(y - size[1] / 2)]])
        cv2.warpAffine(coat(number, size), shift, SIZE, picture, cv2.INTER_NEAREST, cv2.BORDER_TRANSPARENT)
    return picture


def in_lane(number, x):
    return number, x, 130, FLANK


def walk(number, start=20, end=300, step=28):
    """The frames of one cow's passage."""
    return [paint(in_lane(number, x)) for x in range(start, end, step)]


class PaintedDetector:
    long_side, version, class_names, names_cows = 320, "painted", ("cow",), False

    def detect(self, bgr):
        is_cow = (bgr[..., 2].astype(int) > bgr[..., 1].astype(int) + 20).astype(np.uint8)
        stats = cv2.connectedComponentsWithStats(is_cow, connectivity=4)[2][1:]
        boxes = [(x, y, x + width, y + height) for x, y, width, height, area in stats if area > 150]
        return Detections(boxes, np.full(len(boxes), 0.9))


class PaintedEmbedder:
    def __init__(self, version="painted"):
        self.version, self.embedded = version, 0

    def embed(self, crops, view):
        self.embedded += len(crops)
        patches = [cv2.resize(crop[..., 2], (8, 8), interpolation=cv2.INTER_AREA).ravel() for crop in crops]
        vectors = [np.where(one > 160, 1, -1).astype(np.float32) / 8 for one in patches]
        return [CoatPrint(vector, "right" if view == "side" else view) for vector in vectors]


class PaintedModels:
    """Set `error` to have them fail to load."""

    def __init__(self):
        self.detectors, self.in_use, self.error = {None: PaintedDetector()}, PaintedEmbedder(), None

    def detector(self, own_file=None):
        if self.error:
            raise self.error
        return self.detectors[own_file]

    def embedder(self):
        return self.in_use


def enrol(database, models, *numbers, view="right"):
    size = BACK if view == "back" else FLANK
    return [enrol_crops(database, models.in_use, str(one), [coat(one, size)], view) for one in numbers]


def begin(home, kind="lane", **details):
    view = "back" if kind == "rail" else "side"
    fields = {"station": kind, "kind": kind, "view": view, "started_at": MORNING} | details
    return Spool(home).begin(Manifest(**fields))


def queue(home, pictures, kind="lane", *, positions_m=None, ending="complete", **details):
    interval_s = 0.2 if kind == "lane" else 40 / 30
    writer = begin(home, kind, **details)
    for index, picture in enumerate(pictures):
        position_m = None if positions_m is None else positions_m[index]
        data = picture if isinstance(picture, bytes) else encode_jpeg(picture)
        writer.add(data, index * interval_s, rail_position_m=position_m)
    return writer.publish(ending)


def logged(database):
    with database.read() as connection:
        return connection.execute(sa.select(cow_sightings).order_by(cow_sightings.c.id)).all()


def tags(database):
    return [row.tag for row in logged(database)]


def glimpsed(pictures, view="side", interval_s=40 / 30, positions_m=None):
    """Each picture's glimpses, as the worker would make them."""
    frames = []
    for index, picture in enumerate(pictures):
        found = PaintedDetector().detect(picture)
        frames.append(glimpses_in(Photo(picture, *SIZE), found, view, index, index * interval_s))
        for glimpse in frames[-1]:
            glimpse.rail_position_m = None if positions_m is None else positions_m[index]
    return frames


def rail_pass(numbers, step_m=0.23, px_per_m=80):
    """Cows 0.8 m apart from 2.5 m on. Returns the pictures and the camera's positions."""
    positions_m = np.arange(0, 5 + 0.8 * len(numbers), abs(step_m))[:: 1 if step_m > 0 else -1].tolist()
    return [
        paint(
            *(
                (one, 160 + px_per_m * (2.5 + 0.8 * place - at_m), 120, BACK)
                for place, one in enumerate(numbers)
            )
        )
        for at_m in positions_m
    ], positions_m
