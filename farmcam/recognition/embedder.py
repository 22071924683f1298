"""Turns a crop of one cow into a vector that describes her coat, whichever way she faces."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from farmcam.recognition.model_file import SHIPPED_WEIGHTS, ModelFile
from farmcam.recognition.torso import Torso, levelled, squared

_BATCH = 16  # bounds memory; larger batches are no faster


@dataclass(frozen=True)
class CoatPrint:
    """One photo of one coat.

    From above, head and tail are easily mistaken, so `turned` describes the same photo turned half round.
    Only `vector` need be stored: a match tries the newcomer both ways.
    """

    vector: NDArray[np.float32]
    view: str  # back, left or right
    heading_deg: float = 0.0  # where her head points, clockwise from the picture's right
    turned: NDArray[np.float32] | None = None


class Embedder:
    """`path` is a folder with `torso.onnx` and `coat.onnx`. Vectors compare only within one `version`."""

    def __init__(self, path: Path | None = None, *, threads: int | None = None, cache: Path | None = None):
        folder = Path(path or SHIPPED_WEIGHTS)
        self._torso = ModelFile(folder / "torso.onnx", "torso", threads=threads, cache=cache)
        self._coat = ModelFile(folder / "coat.onnx", "coat", threads=threads, cache=cache)
        self.version = hashlib.sha256(f"{self._torso.version}{self._coat.version}".encode()).hexdigest()[:12]

    def embed(self, crops: Sequence[NDArray[np.uint8]], view: str) -> list[CoatPrint]:
        """`view` is `back`, `left`, `right`, or `side` to have the flank told from her heading."""
        batches = (crops[start : start + _BATCH] for start in range(0, len(crops), _BATCH))
        return [found for batch in batches for found in self._embed(batch, view)]

    def _embed(self, crops: Sequence[NDArray[np.uint8]], view: str) -> list[CoatPrint]:
        numbers = self._torso.run(np.stack([squared(crop) for crop in crops]))["numbers"]
        torsos = [Torso.from_numbers(row) for row in numbers]
        level = np.stack([levelled(crop, torso) for crop, torso in zip(crops, torsos, strict=True)])
        if view != "back":
            return [
                CoatPrint(vector, _flank(torso) if view == "side" else view, torso.heading_deg)
                for vector, torso in zip(self._coat.run(level)["vectors"], torsos, strict=True)
            ]
        both_ways = self._coat.run(np.concatenate([level, level[:, ::-1, ::-1]]))["vectors"]
        return [
            CoatPrint(ways[int(torso.forward < 0)], view, torso.heading_deg, ways[int(torso.forward >= 0)])
            for ways, torso in zip(np.stack(np.split(both_ways, 2), 1), torsos, strict=True)
        ]


def _flank(torso: Torso) -> str:
    """A cow walking to the picture's right shows her right flank."""
    return "right" if torso.forward >= 0 else "left"
