"""The cows in photos that are given by hand, to enrol or to identify."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from farmcam.errors import FarmcamError
from farmcam.pictures import Photo, decode_photo, read_photo_bytes
from farmcam.recognition.detector import Detector
from farmcam.recognition.glimpses import (
    CROP_LONG_SIDE_PX,
    Glimpse,
    cut_out,
    glimpses_in,
    is_too_reduced,
    long_side_for,
    look_of,
)
from farmcam.recognition.quality import CameraView, Flaw, picture_flaw
from farmcam.recognition.scales import with_large_cows, with_small_cows
from farmcam.worker.ahead import ahead
from farmcam.worker.recogniser import decode_for


@dataclass(frozen=True)
class LonePhoto:
    file: str
    glimpses: list[Glimpse]


def look_at(
    files: Iterable[str], view: CameraView, detector: Detector | None
) -> Iterator[LonePhoto | FarmcamError]:
    """One answer a file, in order. With no detector, each photo is taken as one cow, already cut out."""

    def read(file: str) -> tuple[bytes, Photo]:
        data = read_photo_bytes(Path(file))
        if detector is None:
            return data, decode_photo(data, file, CROP_LONG_SIDE_PX)
        return data, decode_for(detector, data, file, zoomed=view == "side")

    def find(item: tuple[str, Future[tuple[bytes, Photo]]]) -> LonePhoto:
        file, (data, photo) = item[0], item[1].result()
        if detector is None:
            return LonePhoto(file, [_as_it_is(photo)])
        found = with_large_cows(detector, photo.bgr, detector.detect(photo.bgr), view)
        if view == "side":
            found, _ = with_small_cows(detector, photo.bgr, found)
        glimpses = glimpses_in(photo, found, view)
        if small := [glimpse for glimpse in glimpses if is_too_reduced(photo, glimpse)]:
            photo = decode_photo(data, file, max(map(long_side_for, small)))
        for glimpse in glimpses:
            glimpse.crop = cut_out(photo, glimpse.xyxy)
        return LonePhoto(file, glimpses)

    # Decoding, detecting and the caller's naming each work on a different photo at once.
    for _, finding in ahead(find, ahead(read, files)):
        try:
            yield finding.result()
        except FarmcamError as error:
            yield error


def _as_it_is(photo: Photo) -> Glimpse:
    xyxy = np.array([0, 0, photo.width, photo.height], np.float32)
    crop = cut_out(photo, xyxy)
    flaw = Flaw.EMPTY if picture_flaw(crop)[0] is Flaw.EMPTY else None
    return Glimpse(0, 0.0, xyxy, (photo.width, photo.height), 1.0, 0, flaw, 1.0, look_of(crop), crop)
