"""Enrol, identify, replay and reprocess, on painted cows."""

import errno
import os
import threading
from datetime import date

import cv2
import pytest
import sqlalchemy as sa

from farmcam.capture.locks import daemon_lock
from farmcam.capture.spool import Spool, SpoolError
from farmcam.errors import FarmcamError
from farmcam.pictures import encode_jpeg
from farmcam.store.corrections import name_sighting
from farmcam.store.journal import Author
from farmcam.store.schema import cows, gallery_photos
from farmcam.worker import process
from farmcam.worker.annotate import Annotator
from farmcam.worker.enrol import enrol_folder
from farmcam.worker.identify import Identifier, photo_groups
from farmcam.worker.process import drain
from farmcam.worker.recogniser import Recogniser
from farmcam.worker.replay import Options, Replayer, footage_in
from farmcam.worker.reprocess import kept_captures, reprocess
from tests.worker.painted import (
    MORNING,
    PaintedModels,
    coat,
    enrol,
    in_lane,
    logged,
    paint,
    queue,
    tags,
    walk,
)

SMALL = (70, 42)


def put(folder, **pictures):
    folder.mkdir(parents=True, exist_ok=True)
    for name, picture in pictures.items():
        (folder / f"{name}.JPG").write_bytes(picture if isinstance(picture, bytes) else encode_jpeg(picture))
    return [str(folder / f"{name}.JPG") for name in pictures]


def test_enrolling_takes_the_main_cow_leaves_out_bad_views_and_adds_nothing_twice(database, models, tmp_path):
    whole = paint(in_lane(1, 160), (2, 270, 30, SMALL))
    put(tmp_path / "herd" / "0412", good=whole, blurred=cv2.GaussianBlur(paint(in_lane(1, 160)), (0, 0), 7))
    put(
        tmp_path / "herd" / "0412",
        cut=paint(in_lane(1, 20)),
        two=paint((1, 80, 120, SMALL), (2, 240, 120, SMALL)),
    )
    put(tmp_path / "elsewhere", fills=coat(3, (300, 200)), broken=encode_jpeg(whole)[:999])
    (tmp_path / "herd" / "NL 7").symlink_to(tmp_path / "elsewhere")
    put(tmp_path / "herd" / "empty", floor=paint())
    (tmp_path / "herd" / "notes.txt").touch()
    for added, already in ((1, 0), (0, 1)):
        first, second, empty = enrol_folder(database, tmp_path / "herd", "side", models=models)
        assert (first.tag, first.added, first.already, len(first.skipped), first.errors) == (
            "0412",
            added,
            already,
            3,
            [],
        )
        assert (second.tag, second.added, second.already) == ("NL 7", added, already)
        assert "broken.JPG: the photo is damaged or cut short" in second.errors[0]
        assert (empty.cow_id, "no cow" in empty.errors[0]) == (None, True)
    with database.read() as connection:
        assert [
            connection.scalar(sa.select(sa.func.count()).select_from(one)) for one in (cows, gallery_photos)
        ] == [2, 2]


def test_identify_names_a_cow_in_one_place_and_only_from_a_good_view(database, models, tmp_path):
    _, gone = enrol(database, models, 1, 2)
    with database.write() as connection:
        connection.execute(cows.update().where(cows.c.id == gone.cow_id).values(left_on=date(2020, 1, 1)))
    files = put(
        tmp_path,
        twins=paint((1, 80, 120, SMALL), (1, 240, 120, SMALL)),
        blurred=cv2.GaussianBlur(paint(in_lane(1, 160)), (0, 0), 7),
        gone=paint(in_lane(2, 160)),
        nobody=paint(),
    )
    answers = Identifier(database, models, "side", crops=False).each(files)
    found = [[(one["tag"], one["flaw"]) for one in answer.row["detections"]] for answer in answers]
    assert found == [[("1", None), (None, None)], [(None, "blurred")], [(None, None)], []]


def test_a_folder_that_cannot_be_listed_holds_up_no_other(tmp_path, monkeypatch):
    for name in ("a", "b", "c", "lost+found"):
        put(tmp_path / name, cow=paint())
    scandir = os.scandir

    def guarded(path):  # Permissions alone would not stop root.
        if os.fspath(path).endswith(("/b", "/lost+found")):
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", guarded)
    good, complaints = [str(tmp_path / name) for name in "ac"], []
    assert [one.source for one in footage_in(str(tmp_path), complaints.append)] == good
    assert [error.filename for error in complaints] == [str(tmp_path / "b")]
    error, *groups, (_, too_long) = photo_groups([str(tmp_path), "x" * 300])
    assert str(error) == f"{tmp_path / 'b'}: Permission denied"
    assert ([folder for folder, _ in groups], too_long) == (good, ["x" * 300])


def test_annotated_pictures_never_replace_the_photos(tmp_path):
    with pytest.raises(FarmcamError, match="would replace the photos"):
        Annotator(tmp_path, put(tmp_path, cow=paint()))


def test_a_folder_of_different_cows_replays_once_as_a_sighting_each(database, models, tmp_path):
    enrol(database, models, 1, 2, 3)
    put(tmp_path / "photos", **{f"p{one}": paint(in_lane(one, 160)) for one in (1, 2, 3)}, p4=b"junk")
    complaints = []
    with Replayer(database, Options("side"), complaints.append, models=models) as replayer:
        (footage,) = footage_in(str(tmp_path / "photos"))
        assert [replayer.replay(footage)["new"] for _ in range(2)] == [True, False]
    assert [(row.tag, row.dated) for row in logged(database)] == [("1", False), ("2", False), ("3", False)]
    assert "p4.JPG" in str(*complaints)


def test_a_replay_leaves_the_work_to_a_daemon_that_is_up(home, database, models, tmp_path):
    enrol(database, models, 1)
    put(tmp_path / "photos", cow=paint(in_lane(1, 160)))
    stop, own_models = threading.Event(), PaintedModels()
    thread = threading.Thread(target=process.run, args=(home, stop, lambda: None, models))
    with daemon_lock(home), Replayer(database, Options("side"), print, models=own_models) as replayer:
        thread.start()
        try:
            assert replayer.replay(*footage_in(str(tmp_path / "photos")))["recognised"] == 1
        finally:
            stop.set()
            thread.join(30)
    assert own_models.in_use.embedded == 0


def test_an_interrupted_replay_starts_over(home, database, models, tmp_path):
    put(tmp_path / "photos", **{f"p{index}": picture for index, picture in enumerate(walk(1))})
    (footage,), options = footage_in(str(tmp_path / "photos")), Options("side", started_at=MORNING)

    def interrupted(items, description, total):
        yield from list(items)[:4]
        raise KeyboardInterrupt

    with (
        pytest.raises(KeyboardInterrupt),
        Replayer(database, options, print, interrupted, models) as replayer,
    ):
        replayer.replay(footage)
    with Replayer(database, options, print, models=models) as replayer:
        assert replayer.replay(footage)["frames"] == 10
    assert [(row.started_at, row.dated) for row in logged(database)] == [(MORNING, True)]


def test_reprocessing_names_cows_enrolled_since_and_leaves_corrections_alone(home, database, models):
    for number in (1, 2):
        queue(home, [paint((number, 160, 120, (120, 70)))] * 3, "replay")
    drain(database, models)
    before = logged(database)
    with database.write() as connection:
        connection.execute(sa.text("UPDATE coats SET retired_at = created_at"))
    _, _, other = enrol(database, models, 1, 2, 3)
    with database.write() as connection:
        name_sighting(database, connection, before[1].id, "3", Author())
    recogniser = Recogniser(database, models)
    assert [reprocess(recogniser, one, None) for one in kept_captures(home, None, None, None)] == [1, 0]
    assert [(row.id, row.tag) for row in logged(database)] == [(before[0].id, "1"), (before[1].id, other.tag)]


def test_a_capture_that_has_lost_frames_is_not_reprocessed(home, database, models):
    enrol(database, models, 1)
    queue(home, walk(1))
    drain(database, models)
    (capture,) = Spool(home).kept()
    capture.path("000004.jpg").unlink()
    with pytest.raises(SpoolError, match="only 9 of its 10 frames"):
        reprocess(Recogniser(database, models), capture, None)
    assert tags(database) == ["1"]
