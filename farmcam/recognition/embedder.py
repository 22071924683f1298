"""Turns a crop of one cow into a vector that describes her coat, whichever way she faces."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from farmcam.pictures import decode_photo
from farmcam.recognition.model_file import SHIPPED_WEIGHTS, ModelFile, read_model
from farmcam.recognition.torso import Torso, levelled, squared

_BATCH = 16  # bounds memory; larger batches are no faster
# Raise it when the same files give other vectors, so that stored ones are made again.
_VECTOR_LAYOUT = 2
_SURELY_FACING = 0.5  # of `Torso.forward`


@dataclass(frozen=True)
class CoatPrint:
    """One photo of one coat.

    From above, head and tail are easily mistaken. So the first half of a back's vector describes her as she
    seems to stand, and the second half the same photo turned half round: see `turned`.
    """

    vector: NDArray[np.float32]
    view: str  # back, left or right
    heading_deg: float = 0.0  # where her head points, clockwise from the picture's right
    flank_in_doubt: bool = False  # as when a feed fence hides her head


def turned(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    """Backs' vectors with head and tail swapped. A flank's then resembles nothing, and is safe to try."""
    half = vectors.shape[-1] // 2
    return np.concatenate([vectors[..., half:], vectors[..., :half]], axis=-1)


class Embedder:
    """`path` is a folder with `torso.onnx` and `coat.onnx`. Vectors compare only within one `version`."""

    def __init__(self, path: Path | None = None, *, threads: int | None = None):
        folder = Path(path or SHIPPED_WEIGHTS)
        self._torso = ModelFile(folder / "torso.onnx", "torso", threads=threads)
        self._coat = ModelFile(folder / "coat.onnx", "coat", threads=threads)
        self.version = _version(self._torso.version, self._coat.version)

    def embed(self, crops: Sequence[NDArray[np.uint8]], view: str) -> list[CoatPrint]:
        """`view` is `back`, `left`, `right`, or `side` to have the flank told from her heading."""
        batches = (crops[start : start + _BATCH] for start in range(0, len(crops), _BATCH))
        return [found for batch in batches for found in self._embed(batch, view)]

    def _embed(self, crops: Sequence[NDArray[np.uint8]], view: str) -> list[CoatPrint]:
        squares = np.stack([squared(crop) for crop in crops])
        torsos = self._torsos(squares)
        level = np.stack([levelled(crop, torso) for crop, torso in zip(crops, torsos, strict=True)])
        if view == "side":
            mirrored = self._torsos(np.ascontiguousarray(squares[:, :, ::-1]))
            return list(map(_flank_print, self._coat.run(level)["vectors"], torsos, mirrored))
        if view != "back":
            return [
                CoatPrint(vector, view, torso.heading_deg)
                for vector, torso in zip(self._coat.run(level)["vectors"], torsos, strict=True)
            ]
        both_ways = self._coat.run(np.concatenate([level, level[:, ::-1, ::-1]]))["vectors"]
        return [
            CoatPrint(vector if torso.forward >= 0 else turned(vector), view, torso.heading_deg)
            for vector, torso in zip(np.hstack(np.split(both_ways, 2)) * 0.5**0.5, torsos, strict=True)
        ]

    def _torsos(self, squares: NDArray[np.uint8]) -> list[Torso]:
        return [Torso.from_numbers(row) for row in self._torso.run(squares)["numbers"]]


def embedder_version(path: Path | None = None) -> str:
    """What `Embedder(path).version` would be, without loading the models."""
    folder = path or SHIPPED_WEIGHTS
    return _version(*(read_model(folder / f"{kind}.onnx", kind)[1] for kind in ("torso", "coat")))


def _version(torso: str, coat: str) -> str:
    return hashlib.sha256(f"{torso}{coat}{_VECTOR_LAYOUT}".encode()).hexdigest()[:12]


def photo_vectors(embedder: Embedder, jpegs: Sequence[bytes], view: str) -> list[NDArray[np.float32]]:
    """Of the gallery's photos of one view."""
    crops = [decode_photo(jpeg, "a gallery photo").bgr for jpeg in jpegs]
    return [coat_print.vector for coat_print in embedder.embed(crops, view)]


def _flank_print(vector: NDArray[np.float32], torso: Torso, mirrored: Torso) -> CoatPrint:
    """A cow facing the picture's right shows her right flank. Her mirror image is a second opinion."""
    torso = replace(torso, forward=(torso.forward - mirrored.forward) / 2)
    flank = "right" if torso.forward >= 0 else "left"
    return CoatPrint(vector, flank, torso.heading_deg, abs(torso.forward) < _SURELY_FACING)
