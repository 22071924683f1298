"""COCO labels: one JSON file for many pictures. A crowd is an ignored region."""

import json
import re
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from farmcam.errors import FarmcamError
from farmcam.training.datasets.labelled import (
    Box,
    LabelError,
    LabelledPicture,
    LabelledSet,
    Xyxy,
    label_text,
    problem_line,
)
from farmcam.training.datasets.listing import Listing
from farmcam.training.datasets.notes import NOTES


class _Entry(BaseModel):
    # Tools disagree on whether an id or a tag is a number or text.
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True, str_min_length=1)


class _Image(_Entry):
    id: str
    file_name: str
    width: float = 0
    height: float = 0


class _Category(_Entry):
    id: str
    name: str


class _Annotation(_Entry):
    image_id: str
    category_id: str
    bbox: tuple[float, float, float, float]
    iscrowd: bool | None = False


class _Contents(BaseModel):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[Any]


def label_files(listing: Listing) -> list[Path]:
    """A training's run folder may lie inside the set, and its files are not labels."""
    files = listing.ending_in(".json")
    runs = {
        path.parent
        for path in files
        if path.name == "split.json" and path.with_name("settings.json") in files
    }
    return [path for path in files if path.name != NOTES and path.parent not in runs]


def read(listing: Listing) -> LabelledSet:
    parts = [_read_file(path, listing) for path in label_files(listing)]
    return LabelledSet(
        tuple(dict.fromkeys(name for part in parts for name in part.class_names)),
        tuple(picture for part in parts for picture in part.pictures),
        problems=tuple(problem for part in parts for problem in part.problems),
    )


def write(labelled: LabelledSet, folder: Path) -> None:
    # An entry a line, so that the line in an error message leads to it.
    lists = [
        f'"{key}": [\n' + ",\n".join(json.dumps(entry, ensure_ascii=False) for entry in entries) + "\n]"
        for key, entries in as_coco(labelled).items()
    ]
    (folder / "annotations.json").write_text("{" + ",\n".join(lists) + "}\n", "utf-8")


def as_coco(labelled: LabelledSet) -> dict[str, list[dict[str, Any]]]:
    """Ids count from 1, in the set's order."""
    class_ids = {name: index for index, name in enumerate(labelled.class_names, 1)}
    images, annotations = [], []
    for image_id, picture in enumerate(labelled.pictures, 1):
        size = {"width": picture.width, "height": picture.height}
        images.append({"id": image_id, "file_name": picture.path.name, **size})
        annotations += [annotation(image_id, class_ids[name], xyxy) for name, xyxy in picture.boxes]
        annotations += [annotation(image_id, 1, xyxy, crowd=True) for xyxy in picture.ignored]
    return {
        "categories": [{"id": index, "name": name} for name, index in class_ids.items()],
        "images": images,
        "annotations": [{"id": index, **entry} for index, entry in enumerate(annotations, 1)],
    }


def annotation(image_id: int, category_id: int, xyxy: Xyxy, crowd: bool = False) -> dict[str, Any]:
    x1, y1, x2, y2 = map(float, xyxy)
    bbox = [round(value, 3) for value in (x1, y1, x2 - x1, y2 - y1)]
    area = round(bbox[2] * bbox[3], 3)
    return {
        "image_id": image_id,
        "category_id": category_id,
        "bbox": bbox,
        "area": area,
        "iscrowd": int(crowd),
    }


def _read_file(path: Path, listing: Listing) -> LabelledSet:
    text = label_text(path)
    lines = cache(lambda key: _entry_lines(text, key))

    def bad(key: str, index: int, error: object) -> LabelError:
        return LabelError(path, lines(key)[index], f"{key}[{index}]: {error}")

    try:
        contents = _Contents.model_validate(json.loads(text))
    except json.JSONDecodeError as error:
        raise LabelError(path, error.lineno, f"not JSON: {error.msg}") from None
    except ValidationError as error:
        match error.errors()[0]["loc"]:
            case (str(key), int(index), *_):
                raise bad(key, index, _reason(error, 2)) from None
        raise FarmcamError(f"{path}: COCO labels need lists of images, annotations and categories") from None
    except (RecursionError, ValueError):
        raise FarmcamError(f"{path}: not COCO labels: nested too deeply, or a number is too long") from None

    names = {category.id: " ".join(category.name.split()) for category in contents.categories}
    pictures: dict[str, LabelledPicture | None] = {}
    problems = []
    for index, image in enumerate(contents.images):
        if image.id in pictures:
            raise bad("images", index, f"the id {image.id} is used twice")
        pictures[image.id] = None
        try:
            if (picture_path := listing.picture_for(path, image.file_name)) is None:
                raise ValueError(f"no picture is named {image.file_name!r}")
            picture = LabelledPicture.of_file(picture_path)
            picture.check_size(image.width, image.height)
            pictures[image.id] = picture
        except ValueError as error:
            problems.append(str(bad("images", index, error)))
        except (FarmcamError, OSError) as error:
            problems.append(problem_line(error))

    boxes, ignored = defaultdict(list), defaultdict(list)
    for index, entry in enumerate(contents.annotations):
        try:
            label = _Annotation.model_validate(entry)
            if label.image_id not in pictures or label.category_id not in names:
                raise ValueError("its image_id or category_id is not listed")
            if owner := pictures[label.image_id]:
                x, y, width, height = label.bbox
                xyxy = owner.fitted((x, y, x + width, y + height))
                if label.iscrowd:
                    ignored[label.image_id].append(xyxy)
                else:
                    boxes[label.image_id].append(Box(names[label.category_id], xyxy))
        except ValueError as error:
            reason = _reason(error, 0) if isinstance(error, ValidationError) else error
            problems.append(str(bad("annotations", index, reason)))
            # Without this box, her picture would teach that a cow is background.
            if isinstance(entry, dict) and (image_id := str(entry.get("image_id"))) in pictures:
                pictures[image_id] = None
    good = (
        replace(picture, boxes=tuple(dict.fromkeys(boxes[image_id])), ignored=tuple(ignored[image_id]))
        for image_id, picture in pictures.items()
        if picture
    )
    return LabelledSet(tuple(dict.fromkeys(names.values())), tuple(good), problems=tuple(problems))


def _reason(error: ValidationError, skipped_keys: int) -> str:
    first = error.errors()[0]
    return " ".join([*map(str, first["loc"][skipped_keys:]), first["msg"].lower()])


def _entry_lines(text: str, key: str) -> defaultdict[int, int]:
    """The line of each entry in a list. The JSON parser keeps none, so they are found only when needed."""
    lines = defaultdict[int, int](lambda: 1)
    gap, decoder = re.compile(r"[\s,]*"), json.JSONDecoder()
    opening = re.search(rf'"{key}"\s*:\s*\[', text)
    end, counted, line = opening.end() if opening else len(text), 0, 1
    while (between := gap.match(text, end)) and text[(start := between.end()) : start + 1] not in "]":
        line += text.count("\n", counted, start)
        lines[len(lines)], counted = line, start
        end = decoder.raw_decode(text, start)[1]
    return lines
