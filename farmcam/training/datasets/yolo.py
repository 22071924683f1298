"""YOLO labels: a text file a picture, with `class x_centre y_centre width height` as shares of its size."""

from dataclasses import replace
from pathlib import Path

import yaml

from farmcam.errors import FarmcamError
from farmcam.training.datasets.labelled import (
    Box,
    LabelError,
    LabelledPicture,
    LabelledSet,
    label_text,
    number,
    problem_line,
)
from farmcam.training.datasets.listing import Listing

CLASS_LIST = "classes.txt"
_NAME_FILES = (CLASS_LIST, "obj.names", "data.yaml", "dataset.yaml")


def label_files(listing: Listing) -> list[Path]:
    """Text files in a `labels` folder or named as a picture is. Others are read-mes and lists."""
    stems = {path.stem for path in listing.pictures}
    return [
        path
        for path in listing.ending_in(".txt")
        if path.name != CLASS_LIST
        and (path.stem in stems or "labels" in path.relative_to(listing.folder).parts)
    ]


def read(listing: Listing) -> LabelledSet:
    names = _class_names(listing)
    pictures, problems = [], []
    for path in label_files(listing):
        try:
            pictures.append(_read_file(path, listing, names))
        except (FarmcamError, OSError) as error:
            problems.append(problem_line(error))
    used = sorted(
        {box.name for picture in pictures for box in picture.boxes}, key=lambda name: (len(name), name)
    )
    found = LabelledSet(tuple(dict.fromkeys(names.values() if names else used)), tuple(pictures))
    if not names and used in ([], ["0"]):
        found = found.as_one_class()
    return replace(found, problems=tuple(problems))


def write(labelled: LabelledSet, folder: Path) -> None:
    class_ids = {name: index for index, name in enumerate(labelled.class_names)}
    (folder / "labels").mkdir()
    (folder / "labels" / CLASS_LIST).write_text("".join(f"{name}\n" for name in class_ids), "utf-8")
    for picture in labelled.pictures:
        lines = []
        for name, (x1, y1, x2, y2) in picture.boxes:
            centre = ((x1 + x2) / 2 / picture.width, (y1 + y2) / 2 / picture.height)
            size = ((x2 - x1) / picture.width, (y2 - y1) / picture.height)
            lines.append(f"{class_ids[name]} {' '.join(f'{share:.6f}' for share in centre + size)}\n")
        (folder / "labels" / f"{picture.path.stem}.txt").write_text("".join(lines))


def _read_file(path: Path, listing: Listing, names: dict[int, str]) -> LabelledPicture:
    picture_path = listing.picture_for(path)
    if picture_path is None:
        raise FarmcamError(f"{path}: no picture is named {path.stem}")
    picture = LabelledPicture.of_file(picture_path)
    boxes = []
    for line_number, line in enumerate(label_text(path).splitlines(), 1):
        try:
            if fields := line.split():
                boxes.append(_box(fields, picture, names))
        except ValueError as error:
            raise LabelError(path, line_number, str(error)) from None
    return replace(picture, boxes=tuple(dict.fromkeys(boxes)))


def _box(fields: list[str], picture: LabelledPicture, names: dict[int, str]) -> Box:
    if len(fields) != 5:
        raise ValueError(
            f"expected `class x y width height` with spaces between, but found {len(fields)} fields"
        )
    class_id, x, y, width, height = map(number, fields)
    if not class_id.is_integer() or class_id < 0:
        raise ValueError(f"the class must be a whole number from 0, not {fields[0][:30]}")
    if names and int(class_id) not in names:
        raise ValueError(
            f"class {class_id:g} is not among the {len(names)} named classes, which count from 0"
        )
    if max(x, y, width, height) > 2:
        raise ValueError("positions and sizes must be shares of the picture from 0 to 1, not pixels")
    left, top = (x - width / 2) * picture.width, (y - height / 2) * picture.height
    xyxy = (left, top, left + width * picture.width, top + height * picture.height)
    return Box(names.get(int(class_id), str(int(class_id))), picture.fitted(xyxy))


def _class_names(listing: Listing) -> dict[int, str]:
    """From the list in the set, or else beside it, as when the set is the `train` folder of a larger one."""
    inside = [path for path in listing.files if path.name in _NAME_FILES]
    beside = [path for name in _NAME_FILES if (path := listing.folder.absolute().parent / name).is_file()]
    lists = {path: _names_in(path) for path in inside or beside}
    first = next(iter(lists), None)
    for path, names in lists.items():
        if first and names != lists[first]:
            raise FarmcamError(f"{path}: lists other classes than {first} does; keep one list")
    return lists[first] if first else {}


def _names_in(path: Path) -> dict[int, str]:
    text = label_text(path)
    if path.suffix != ".yaml":
        names = [line.strip() for line in text.rstrip().splitlines()]
        if "" in names:
            raise LabelError(path, names.index("") + 1, "an empty line would shift every class after it")
        return dict(enumerate(names))
    try:
        # The base loader keeps every value as text, where another would read the tag 0101 as the number 65.
        listed = yaml.load(text, yaml.BaseLoader)["names"]
        pairs = listed.items() if isinstance(listed, dict) else enumerate(listed)
        numbered = {int(index): name for index, name in pairs}
        if isinstance(listed, str) or not all(isinstance(name, str) for name in numbered.values()):
            raise TypeError
    except (yaml.YAMLError, KeyError, TypeError, ValueError):
        raise FarmcamError(f"{path}: expected YAML with a list of `names`") from None
    return numbered
