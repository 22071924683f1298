"""Pictures with boxes, whatever format they came in."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from farmcam.errors import FarmcamError
from farmcam.limits import check_bytes
from farmcam.pictures import read_photo
from farmcam.recognition.detector import ANY_COW

Xyxy = tuple[float, float, float, float]

MAX_LABEL_FILE_BYTES = 500_000_000
# Labelling tools let a box run a little past the edge. Further than this, the units or the picture are wrong.
_OVERHANG_SHARE = 0.1


class LabelError(FarmcamError):
    def __init__(self, path: Path, line: int, problem: str):
        super().__init__(f"{path}, line {line}: {problem}")


class Box(NamedTuple):
    name: str
    xyxy: Xyxy


@dataclass(frozen=True)
class LabelledPicture:
    """Boxes are in the pixels of the upright picture. An ignored region holds something unlabelled."""

    path: Path
    width: int
    height: int
    boxes: tuple[Box, ...] = ()
    ignored: tuple[Xyxy, ...] = ()
    day: str | None = None
    sequence: str | None = None

    @classmethod
    def of_file(cls, path: Path) -> Self:
        """As yet without boxes. A damaged picture is found now, not an hour into a training."""
        photo = read_photo(path, min_long_side=1)
        return cls(path, photo.width, photo.height)

    @property
    def xyxy(self) -> NDArray[np.float32]:
        return np.array([box.xyxy for box in self.boxes], np.float32).reshape(-1, 4)

    @property
    def ignored_xyxy(self) -> NDArray[np.float32]:
        return np.array(self.ignored, np.float32).reshape(-1, 4)

    def fitted(self, xyxy: Sequence[float]) -> Xyxy:
        """A box cut to the picture. Raises ValueError, saying why, if it cannot be a box in this picture."""
        x1, y1, x2, y2 = xyxy
        slack_x, slack_y = _OVERHANG_SHARE * self.width, _OVERHANG_SHARE * self.height
        if not all(map(math.isfinite, xyxy)) or x2 <= x1 or y2 <= y1:
            raise ValueError("the box needs a width and a height above zero")
        cut = (max(x1, 0.0), max(y1, 0.0), min(x2, float(self.width)), min(y2, float(self.height)))
        overhangs = max(-x1, x2 - self.width) > slack_x or max(-y1, y2 - self.height) > slack_y
        if overhangs or cut[2] <= cut[0] or cut[3] <= cut[1]:
            raise ValueError(f"the box lies outside the {self.width}x{self.height} picture")
        return cut

    def check_size(self, width: float, height: float) -> None:
        """Raises ValueError if the labels were drawn at another size. LabelImg sometimes records 0x0."""
        if width and height and (width, height) != (self.width, self.height):
            raise ValueError(
                f"labelled at {width:g}x{height:g}, but {self.path.name} is {self.width}x{self.height}; "
                "it was resized or turned since"
            )


@dataclass(frozen=True)
class LabelledSet:
    """`coats` gives classes a kind of coat. `problems` has a line for each picture that was left out."""

    class_names: tuple[str, ...]
    pictures: tuple[LabelledPicture, ...]
    coats: dict[str, str] = field(default_factory=dict)
    problems: tuple[str, ...] = ()
    unlabelled: int = 0

    @property
    def box_count(self) -> int:
        return sum(len(picture.boxes) for picture in self.pictures)

    @property
    def boxed_names(self) -> set[str]:
        """The classes in use. Labelling programs often declare others."""
        return {box.name for picture in self.pictures for box in picture.boxes}

    @property
    def names_cows(self) -> bool:
        """Whether each class is one animal, rather than one kind of thing."""
        return len(names := self.boxed_names) > 1 and ANY_COW not in map(str.casefold, names)

    def holding(self, pictures: Iterable[LabelledPicture]) -> Self:
        return replace(self, pictures=tuple(pictures))

    def as_one_class(self) -> Self:
        """Every animal as "cow". If a class already has that name, the others go, unless they are tags."""
        cows = self.boxed_names
        if ANY_COW in map(str.casefold, cows):
            cows = {name for name in cows if name.casefold() == ANY_COW or any(map(str.isdigit, name))}
        pictures = (
            replace(picture, boxes=tuple(Box(ANY_COW, xyxy) for name, xyxy in picture.boxes if name in cows))
            for picture in self.pictures
        )
        return replace(self.holding(pictures), class_names=(ANY_COW,), coats={})


def label_bytes(path: Path) -> bytes:
    check_bytes(path, path.stat().st_size, MAX_LABEL_FILE_BYTES)
    return path.read_bytes()


def label_text(path: Path) -> str:
    try:
        return label_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise FarmcamError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"{text[:30]!r} is not a number such as 0.25") from None


def problem_line(error: FarmcamError | OSError) -> str:
    return f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else str(error)
