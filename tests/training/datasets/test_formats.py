import json
import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from farmcam.errors import FarmcamError
from farmcam.pictures import encode_jpeg
from farmcam.training.datasets.folders import new_folder, read_set, read_sound_set, write_drawn, write_set
from farmcam.training.datasets.labelled import Box, LabelledPicture
from tests.training.patches import write_patches

FORMATS = ["yolo", "voc", "coco"]
BGR = np.zeros((50, 100, 3), np.uint8)
VOC = """<annotation>
<size><width>100</width><height>50</height></size>
<object><name>0042</name>
<bndbox><xmin>40</xmin><ymin>15</ymin><xmax>60</xmax><ymax>35</ymax></bndbox>
</object></annotation>"""
COCO = """{"images": [{"id": 1, "file_name": "C:\\\\cows\\\\a.jpg"}],
"categories": [{"id": 7, "name": "0042"}], "annotations": [
{"image_id": 1, "category_id": 7, "bbox": [40, 15, 20, 20]}]}"""
YOLO = "\n0 0.5 0.5 0.2 0.4\n"


def folder_with(folder, files):
    for name, content in ({"a.jpg": encode_jpeg(BGR)} | files).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


corners = st.tuples(st.integers(0, 49), st.integers(0, 24), st.integers(50, 100), st.integers(25, 50))
tags = st.sampled_from(["0042", "42", "Bella <&> 2", "Ölmü", '"7"'])


@pytest.mark.parametrize("label_format", FORMATS)
@settings(max_examples=15)
@given(st.lists(st.builds(Box, tags, corners), max_size=4, unique=True), st.lists(corners, max_size=2))
def test_labels_survive_the_round_trip(label_format, boxes, ignored):
    picture = LabelledPicture(Path("a.b.jpg"), 100, 50, tuple(boxes), tuple(ignored), "2025-03-01", "pass 1")
    with tempfile.TemporaryDirectory() as folder:
        write_drawn([(picture, BGR)], Path(folder), label_format, {"0042": "complex"})
        labelled = read_set(Path(folder))
    (read,) = labelled.pictures
    assert [box.name for box in read.boxes] == [box.name for box in boxes]
    np.testing.assert_allclose(read.xyxy, picture.xyxy, atol=1e-3)
    assert (read.ignored, read.day, read.sequence) == (picture.ignored, picture.day, picture.sequence)
    assert (labelled.coats, labelled.problems) == ({"0042": "complex"}, ())


@pytest.mark.parametrize(
    "files",
    [
        {"a.txt": YOLO, "classes.txt": "0042\n", "README.txt": "hello", "stats.json": "{}"},
        {"a.txt": "\ufeff0\t5e-1  .5 0.2 0.4 \r\n\r\n", "classes.txt": "\ufeff0042 \r\n\r\n"},
        {"labels/a.txt": YOLO + YOLO, "data.yaml": "names: [0042]"},
        {"labels/a.txt": YOLO, "data.yaml": "names:\n  0: 0042", "labels/._a.txt": b"\0\xff"},
        {"a.xml": VOC},
        {"a.xml": VOC.replace(">100<", ">0<").encode("utf-16")},
        {"other.xml": VOC.replace("<size>", "<filename>D:\\x\\a.png</filename><size>")},
        {"labels.json": COCO},
    ],
)
def test_the_usual_layouts_read_alike(tmp_path, files):
    (picture,) = read_sound_set(folder_with(tmp_path, files)).pictures
    assert picture.boxes == (Box("0042", (40, 15, 60, 35)),)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.txt": YOLO + "0 0.5 0.5 0.2"}, "a.txt, line 3: expected .* 4 fields"),
        ({"a.txt": "0 0,5 0,5 0,2 0,4"}, "a.txt, line 1: '0,5' is not a number"),
        ({"a.txt": "0 50 25 20 20"}, "a.txt, line 1: .* not pixels"),
        ({"a.txt": "0 0.5 nan 0.2 0.2"}, "a.txt, line 1: the box needs"),
        ({"a.txt": "1 0.5 0.5 0.2 0.2", "classes.txt": "cow"}, "a.txt, line 1: class 1 is not among"),
        ({"a.txt": YOLO, "classes.txt": "a\n\nb"}, "classes.txt, line 2: an empty line"),
        ({"a.txt": YOLO, "data.yaml": "names: cow"}, "data.yaml: expected YAML"),
        ({"labels/b.txt": YOLO}, "b.txt: no picture is named b"),
        ({"a.txt": YOLO, "a.jpg": encode_jpeg(BGR)[:-40]}, "a.jpg: the photo is damaged"),
        ({"a.txt": YOLO, "a.xml": VOC}, ": holds yolo and voc labels"),
        ({"a.xml": VOC.replace(">60<", ">30<")}, "a.xml, line 4: the box needs"),
        ({"a.xml": VOC.replace(">60<", ">600<")}, "a.xml, line 4: the box lies outside the 100x50"),
        ({"a.xml": VOC.replace(">100<", ">200<")}, "a.xml, line 2: labelled at 200x50"),
        ({"a.xml": VOC.replace("0042", "")}, "a.xml, line 3: <object> has no <name>"),
        ({"a.xml": VOC[:-20]}, "a.xml, line 5: not XML"),
        ({"a.xml": '<!DOCTYPE a [<!ENTITY e "x">]>' + VOC}, "a.xml, line 1: .* entities"),
        ({"a.json": COCO.replace("20, 20", "20")}, r"a.json, line 3: annotations\[0\]: bbox"),
        ({"a.json": COCO.replace('y_id": 7', 'y_id": 8')}, "a.json, line 3: .* not listed"),
        ({"a.json": COCO.replace("a.jpg", "b.jpg")}, r"a.json, line 1: images\[0\]: no picture"),
        ({"a.json": COCO[:-5]}, "a.json, line 3: not JSON"),
        ({"a.json": "[]"}, "a.json: COCO labels need"),
        ({"a.json": COCO, "b.json": COCO}, "a.jpg: is labelled twice"),
        ({}, ": no YOLO, VOC or COCO labels"),
    ],
)
def test_a_bad_label_names_its_file_and_line(tmp_path, files, message):
    with pytest.raises(FarmcamError, match=f"^{tmp_path}.*{message}"):
        read_sound_set(folder_with(tmp_path, files))


@pytest.mark.parametrize(("name", "text"), [("a.txt", YOLO), ("a.xml", VOC), ("a.json", COCO)])
@settings(max_examples=60)
@given(data=st.data())
def test_no_damage_gives_a_traceback_or_an_impossible_box(name, text, data):
    pieces = re.findall(r"\w+|\W", text)
    junk = st.sampled_from(["", "-1", "1e999", "NaN", "null", "[]", "{}", "9" * 5000, "\0", '"\\ud800"'])
    pieces[data.draw(st.integers(0, len(pieces) - 1))] = data.draw(junk | st.text(max_size=3))
    with tempfile.TemporaryDirectory() as folder, suppress(FarmcamError):
        for picture in read_set(folder_with(Path(folder), {name: "".join(pieces)})).pictures:
            assert all(0 <= x1 < x2 <= 100 and 0 <= y1 < y2 <= 50 for _, (x1, y1, x2, y2) in picture.boxes)


def test_a_picture_with_a_bad_box_is_left_out_and_the_rest_go_through(tmp_path):
    write_patches(tmp_path, 3, "coco")
    contents = json.loads((tmp_path / "annotations.json").read_text())
    contents["annotations"][2]["bbox"][2] = -1
    (tmp_path / "annotations.json").write_text(json.dumps(contents, indent=1))
    labelled = read_set(tmp_path)
    assert (len(labelled.pictures), len(labelled.problems)) == (2, 1)


def test_namesakes_keep_their_own_labels(tmp_path):
    files = {f"set/images/{part}/a.jpg": encode_jpeg(BGR) for part in ("train", "val")}
    folder_with(tmp_path, files | {"set/labels/train/a.txt": YOLO, "set/labels/val/a.txt": ""})
    labelled = read_set(tmp_path / "set")
    assert {picture.path.parent.name: len(picture.boxes) for picture in labelled.pictures} == {
        "train": 1,
        "val": 0,
    }
    write_set(labelled, tmp_path / "flat", "voc")
    assert sorted(len(picture.boxes) for picture in read_set(tmp_path / "flat").pictures) == [0, 1]


def test_people_are_not_cows(tmp_path):
    labelled = read_set(
        folder_with(tmp_path, {"a.txt": YOLO + "1 .2 .2 .1 .1", "classes.txt": "Cow\nperson"})
    )
    assert not labelled.names_cows
    assert labelled.as_one_class().pictures[0].boxes == (Box("cow", (40, 15, 60, 35)),)


def test_writing_overwrites_nothing_and_leaves_no_half_set(tmp_path):
    with pytest.raises(KeyboardInterrupt), new_folder(tmp_path / "out") as draft:
        (draft / "half").touch()
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())
    with pytest.raises(FarmcamError, match="already exists"):
        write_patches(folder_with(tmp_path, {}))


def test_labelimgs_own_files(real_data, tmp_path):
    labelled = read_sound_set(shutil.copytree(real_data / "labelimg", tmp_path / "moved"))
    assert (len(labelled.pictures), labelled.box_count) == (3, 4)
    assert labelled.pictures[0].boxes == (Box("raccoon", (81, 88, 522, 408)),)
