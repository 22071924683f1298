"""Copies of photos with their cows boxed and named."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2

from farmcam.errors import FarmcamError
from farmcam.files import write_atomically
from farmcam.pictures import encode_jpeg, read_photo

_LONG_SIDE_PX = 1920
_NAMED, _UNKNOWN = (70, 200, 60), (0, 170, 255)


class Annotator:
    """Keeps the photos' folders apart under `folder`, since every cow may have a `000.jpg`."""

    def __init__(self, folder: Path, files: Sequence[str]) -> None:
        parents = [Path(file).absolute().parent.resolve() for file in files]
        self._folder, self._top = folder, Path(os.path.commonpath(parents) if parents else "/")
        self._taken = {Path(file).resolve() for file in files}
        folder.mkdir(parents=True, exist_ok=True)
        if any(self._target(file).resolve() in self._taken for file in files):
            raise FarmcamError(
                f"{folder}: the pictures would replace the photos; give --annotate another folder"
            )

    def _target(self, file: str) -> Path:
        path = Path(file).absolute()
        name = path.name if path.suffix.lower() in (".jpg", ".jpeg") else f"{path.name}.jpg"
        return self._folder / path.parent.resolve().relative_to(self._top) / name

    def draw(self, file: str, detections: Sequence[Mapping[str, Any]]) -> None:
        photo = read_photo(Path(file), _LONG_SIDE_PX)
        picture = photo.bgr
        size = max(0.4, max(picture.shape) / 1200)
        thickness = max(1, round(2 * size))
        for detection in detections:
            x1, y1, x2, y2 = (round(side / photo.scale) for side in detection["box"])
            colour = _NAMED if detection["tag"] else _UNKNOWN
            label = detection["tag"] or detection["flaw"] or f"{detection['best_guess'] or 'cow'}?"
            (width, height), below = cv2.getTextSize(label, cv2.FONT_HERSHEY_SIMPLEX, size, thickness)
            cv2.rectangle(picture, (x1, y1), (x2, y2), colour, thickness + 1)
            cv2.rectangle(picture, (x1, y1), (x1 + width + 4, y1 + height + below + 2), colour, cv2.FILLED)
            origin = (x1 + 2, y1 + height + 2)
            cv2.putText(
                picture, label, origin, cv2.FONT_HERSHEY_SIMPLEX, size, (0, 0, 0), thickness, cv2.LINE_AA
            )
        write_atomically(self._target(file), encode_jpeg(picture))
