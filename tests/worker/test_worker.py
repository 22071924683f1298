import sqlite3
import threading
import time
from contextlib import closing
from datetime import timedelta

import pytest
import sqlalchemy as sa

from farmcam.capture import notes
from farmcam.capture.spool import Spool
from farmcam.pictures import encode_jpeg
from farmcam.recognition.model_file import ModelError
from farmcam.store.alerts import open_alerts
from farmcam.store.schema import captures, gallery_vectors, outages, window_runs
from farmcam.worker import process
from farmcam.worker.process import drain
from farmcam.worker.worker import MOST_ATTEMPTS, Worker
from tests.worker.painted import MORNING, PaintedEmbedder, begin, enrol, paint, queue, tags, walk


def wait_for(condition, worker=None):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        if not (worker and worker.step()):
            time.sleep(0.01)


def alerts(database):
    with database.read() as connection:
        return [alert.message for alert in open_alerts(connection)]


def rows(database, query):
    with database.read() as connection:
        return connection.execute(query).all()


def test_captures_go_oldest_first_even_if_the_clock_stepped_back(home, database, models):
    enrol(database, models, 1, 2, 3)
    for number in (3, 1, 2):
        queue(home, walk(number), started_at=MORNING - timedelta(hours=number))
    drain(database, models)
    assert tags(database) == ["3", "1", "2"]
    assert (Spool(home).depth(), len(list(Spool(home).kept()))) == (0, 3)


def test_a_capture_that_comes_again_after_a_crash_adds_nothing(home, database, models):
    enrol(database, models, 1)
    for _ in range(2):
        queue(home, walk(1), id="same")
        drain(database, models)
    assert tags(database) == ["1"]
    assert Spool(home).depth() == 0


def test_a_long_capture_gives_way_to_a_lane_between_frames(home, database, models):
    enrol(database, models, 1, 2)
    queue(home, walk(1, 100, 220, 4), "rail", view="side")
    detector, calls = models.detectors[None], []

    class Slow(type(detector)):
        def detect(self, bgr):
            calls.append(bgr)
            if len(calls) == 3:
                queue(home, walk(2))
                time.sleep(0.06)
            return detector.detect(bgr)

    models.detectors[None] = Slow()
    drain(database, models)
    assert tags(database) == ["2", "1"]
    assert 30 + 10 <= len(calls) <= 30 + 10 + 2  # It carries on; only the frames begun ahead are done again.


def test_a_passage_is_read_while_it_is_open_and_recorded_once_published(home, database, models):
    enrol(database, models, 1)
    worker, writer = Worker(database, models), begin(home)
    for index, picture in enumerate(walk(1)):
        writer.add(encode_jpeg(picture), 0.2 * index)
        assert worker.step()
    assert not worker.step()
    assert (worker.frames_read(writer.manifest.id), tags(database)) == (10, [])
    writer.publish()
    assert worker.step()
    assert tags(database) == ["1"]


def test_a_broken_model_only_delays(home, database, models):
    enrol(database, models, 1)
    capture, worker = queue(home, walk(1)), Worker(database, models)
    models.error = ModelError("detector.onnx: damaged")
    for _ in range(2 * MOST_ATTEMPTS):
        worker.delays.clear()
        assert not worker.step()
    assert capture.attempts == 0
    assert alerts(database) == ["lane: captures are kept, but recognition waits: detector.onnx: damaged"]
    models.error = None
    wait_for(lambda: Spool(home).depth() == 0, worker)
    assert (tags(database), alerts(database)) == (["1"], [])


def test_a_locked_database_only_delays(home, database, models):
    enrol(database, models, 1)
    capture, worker = queue(home, walk(1)), Worker(database, models)
    with closing(sqlite3.connect(home.database_file)) as other:
        other.execute("BEGIN IMMEDIATE")
        for _ in range(2):
            worker.delays.clear()
            assert not worker.step()
        assert capture.attempts == 0
    wait_for(lambda: Spool(home).depth() == 0, worker)
    assert tags(database) == ["1"]


def test_a_capture_that_keeps_failing_is_set_aside_and_can_be_retried(home, database, models):
    enrol(database, models, 1, 2)
    models.detectors["own"] = working = models.detectors[None]

    class Failing(type(working)):
        def detect(self, bgr):
            raise ValueError("no\nluck")

    models.detectors["own"] = Failing()
    queue(home, walk(1), detector="own")
    queue(home, walk(2), started_at=MORNING + timedelta(minutes=1))
    drain(database, models)
    (aside,) = Spool(home).aside()
    assert (aside.reason, tags(database)) == ("ValueError: no luck", ["2"])
    assert "set aside" in alerts(database)[0]
    models.detectors["own"] = working
    Spool(home).retry(aside)
    drain(database, models)
    assert tags(database) == ["2", "1"]


@pytest.mark.parametrize(("deaths", "logged"), [(MOST_ATTEMPTS - 1, ["1"]), (MOST_ATTEMPTS, [])])
def test_only_a_capture_that_keeps_killing_the_worker_is_set_aside(home, database, models, deaths, logged):
    enrol(database, models, 1)
    Spool(home).set_attempts(queue(home, walk(1)), deaths)
    drain(database, models)
    assert (tags(database), len(Spool(home).aside())) == (logged, 1 - len(logged))


def test_damaged_frames_cost_only_themselves(home, database, models):
    enrol(database, models, 1)
    pictures = walk(1)
    pictures[3] = encode_jpeg(pictures[3])[:900]
    queue(home, pictures)
    queue(home, [b"junk"] * 2)
    (queue(home, [paint()]).folder / "manifest.json").write_text("{")
    drain(database, models)
    assert tags(database) == ["1"]
    assert rows(database, sa.select(captures.c.note)) == [("no depth: colour only; 1 frames unreadable",)]
    first, second = (capture.reason for capture in Spool(home).aside())
    assert "no frame can be read" in first
    assert "manifest.json" in second


def test_a_new_embedder_rebuilds_the_vectors_from_the_gallery_photos(home, database, models):
    enrol(database, models, 1)
    worker = Worker(database, models)
    worker.recogniser.galleries().catch_up()
    models.in_use = PaintedEmbedder("newer")
    queue(home, walk(1))
    worker.step()
    assert tags(database) == ["1"]
    assert ("newer",) in rows(database, sa.select(gallery_vectors.c.model))


def test_a_running_worker_takes_up_enrolments_and_notes(home, database, models):
    stop = threading.Event()
    thread = threading.Thread(target=process.run, args=(home, stop, lambda: None, models))
    thread.start()
    try:
        times = {"planned_start": MORNING, "planned_end": MORNING, "started_at": MORNING}
        notes.post(home, notes.WindowRun(id="run", station="lane", kind="lane", **times))
        outage = notes.Outage(station="lane", cause="camera", reason="no picture", started_at=MORNING)
        notes.post(home, outage)
        wait_for(lambda: alerts(database) == ["lane: no picture"])
        notes.post(home, outage.model_copy(update={"ended_at": MORNING}))
        wait_for(lambda: not alerts(database))
        enrol(database, models, 5)
        queue(home, walk(5))
        wait_for(lambda: tags(database) == ["5"])
    finally:
        stop.set()
        thread.join(30)
    assert not thread.is_alive()
    assert rows(database, sa.select(window_runs.c.id)) == [("run",)]
    assert rows(database, sa.select(outages.c.ended_at)) == [(MORNING,)]
