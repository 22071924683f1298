"""A small grey copy of a frame: enough to tell whether the scene has changed, at a fraction of the cost."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from farmcam.hardware.errors import DeviceError
from farmcam.hardware.frames import Frame

_SIZE = (128, 72)
# Shrinking averages sensor noise down to a grey level or two; a coat's edge is tens.
_CHANGED_LEVELS = 12
_ENCODER_NOISE_LEVELS = 2
# A covered or unlit camera gives neighbouring pixels that differ by less than this, on average.
_FEATURELESS_LEVELS = 0.5


@dataclass(frozen=True, eq=False)
class Glance:
    grey: NDArray[np.float32]
    checksum: int
    """Of the whole frame. A live sensor's noise never gives the same one twice."""

    @classmethod
    def at(cls, frame: Frame) -> Self:
        """`DeviceError` if the frame is damaged."""
        if frame.is_jpeg:
            jpeg = frame.jpeg()
            checksum = zlib.crc32(jpeg)
            grey = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_REDUCED_GRAYSCALE_8)
            if grey is None:
                raise DeviceError("a JPEG frame cannot be decoded")
        else:
            grey = cv2.cvtColor(frame.bgr(), cv2.COLOR_BGR2GRAY)
            checksum = zlib.crc32(grey.data)
        return cls(cv2.resize(grey, _SIZE, interpolation=cv2.INTER_AREA).astype(np.float32), checksum)

    @cached_property
    def _edges(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        return np.diff(self.grey, axis=0), np.diff(self.grey, axis=1)

    @property
    def is_featureless(self) -> bool:
        return bool(max(np.abs(edges).mean() for edges in self._edges) < _FEATURELESS_LEVELS)

    def changed_share(self, earlier: "Glance") -> float:
        """The share of the picture that differs, once a change of exposure or light is allowed for."""
        gain = np.median((self.grey + 1) / (earlier.grey + 1))
        return float((np.abs(self.grey - gain * earlier.grey) > _CHANGED_LEVELS).mean())

    def repeats(self, earlier: "Glance | None") -> bool:
        """Whether this is the same picture again, even if it was encoded anew.

        A recorder whose camera has frozen does that, so its frames are never quite the same. A featureless
        picture repeats nothing: it shows no cow, and the worker needs it to report a blind camera.
        """
        if earlier is None or self.is_featureless:
            return False
        return bool(np.abs(self.grey - earlier.grey).max() <= _ENCODER_NOISE_LEVELS)

    def edges_in_place(self, earlier: "Glance") -> float:
        """Near 1 if the camera has not moved, even though some cows have; near 0 if it has.

        Kerbs and rails that run along the camera's travel stay in place when it moves, so the edges across
        and the edges down the picture are scored apart, and the lower score counts.
        """
        scores = []
        for now, before in zip(self._edges, earlier._edges, strict=True):
            # Roots keep a few hard black-and-white edges on a moving cow from outvoting the floor.
            now, before = (np.sign(edges) * np.sqrt(np.abs(edges)) for edges in (now, before))
            now, before = now - now.mean(), before - before.mean()
            scores.append(float((now * before).sum() / (np.linalg.norm(now) * np.linalg.norm(before) + 1e-6)))
        return min(scores)
