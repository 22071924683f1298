"""Pascal VOC labels, as LabelImg writes them: an XML file a picture. A `difficult` box is ignored."""

from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement
from xml.parsers import expat

from farmcam.errors import FarmcamError
from farmcam.training.datasets.labelled import (
    Box,
    LabelError,
    LabelledPicture,
    LabelledSet,
    label_bytes,
    number,
    problem_line,
)
from farmcam.training.datasets.listing import Listing

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def label_files(listing: Listing) -> list[Path]:
    return listing.ending_in(".xml")


def read(listing: Listing) -> LabelledSet:
    pictures, problems = [], []
    for path in label_files(listing):
        try:
            pictures.append(_read_file(path, listing))
        except (FarmcamError, OSError) as error:
            problems.append(problem_line(error))
    names = sorted({box.name for picture in pictures for box in picture.boxes})
    return LabelledSet(tuple(names), tuple(pictures), problems=tuple(problems))


def write(labelled: LabelledSet, folder: Path) -> None:
    (folder / "annotations").mkdir()
    for picture in labelled.pictures:
        root = Element("annotation")
        _add(root, folder="images", filename=picture.path.name)
        _add(SubElement(root, "size"), width=picture.width, height=picture.height, depth=3)
        regions = [Box("ignored", xyxy) for xyxy in picture.ignored]
        for index, (name, xyxy) in enumerate([*picture.boxes, *regions]):
            item = SubElement(root, "object")
            _add(item, name=name, pose="Unspecified", truncated=0, difficult=int(index >= len(picture.boxes)))
            corners = {
                tag: f"{value:.2f}".removesuffix(".00") for tag, value in zip(_CORNERS, xyxy, strict=True)
            }
            _add(SubElement(item, "bndbox"), **corners)
        ElementTree.indent(root, "\t")
        ElementTree.ElementTree(root).write(folder / "annotations" / f"{picture.path.stem}.xml", "utf-8")


def _add(parent: Element, **children: object) -> None:
    for tag, value in children.items():
        SubElement(parent, tag).text = str(value)


def _read_file(path: Path, listing: Listing) -> LabelledPicture:
    root, lines = _parsed(path)
    if root.tag != "annotation":
        raise LabelError(path, lines[root], f"expected <annotation>, not <{root.tag}>")
    # Files get renamed in pairs, which leaves the name inside stale.
    picture_path = listing.picture_for(path) or listing.picture_for(
        path, root.findtext("filename", "").strip()
    )
    if picture_path is None:
        raise FarmcamError(f"{path}: no picture has its name or the <filename> in it")
    picture = LabelledPicture.of_file(picture_path)

    def text(parent: Element, tag: str) -> str:
        if not (found := " ".join(parent.findtext(tag, "").split())):
            raise LabelError(path, lines[parent], f"<{parent.tag}> has no <{tag}>")
        return found

    boxes, ignored = [], []
    at = root
    try:
        for at in root.findall("size"):
            picture.check_size(
                *(number(at.findtext(side, "").strip() or "0") for side in ("width", "height"))
            )
        for item in root.findall("object"):
            if (corners := item.find("bndbox")) is None:
                raise LabelError(path, lines[item], "<object> has no <bndbox>")
            at = corners
            xyxy = picture.fitted([number(text(corners, tag)) for tag in _CORNERS])
            if item.findtext("difficult", "").strip().lower() in ("1", "true"):
                ignored.append(xyxy)
            else:
                boxes.append(Box(text(item, "name"), xyxy))
    except ValueError as error:
        raise LabelError(path, lines[at], str(error)) from None
    return replace(picture, boxes=tuple(dict.fromkeys(boxes)), ignored=tuple(ignored))


def _parsed(path: Path) -> tuple[Element, dict[Element, int]]:
    """The tree, and the line that each element starts on."""
    parser, builder, lines = expat.ParserCreate(), ElementTree.TreeBuilder(), {}

    def start(tag: str, attributes: dict[str, str]) -> None:
        lines[builder.start(tag, attributes)] = parser.CurrentLineNumber

    def refuse_entity(*_: object) -> None:
        raise LabelError(path, parser.CurrentLineNumber, "a label file may not declare entities")

    parser.StartElementHandler, parser.EndElementHandler = start, builder.end
    parser.CharacterDataHandler, parser.EntityDeclHandler = builder.data, refuse_entity
    try:
        parser.Parse(label_bytes(path), True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        reason = expat.ErrorString(error.code) if isinstance(error, expat.ExpatError) else error
        raise LabelError(path, parser.CurrentLineNumber, f"not XML: {reason}") from None
    return builder.close(), lines
