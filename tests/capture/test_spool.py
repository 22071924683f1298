import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from farmcam.capture import notes
from farmcam.capture.manifest import Manifest
from farmcam.capture.spool import Spool, SpoolError

NOW = datetime(2026, 3, 1, tzinfo=UTC)
DIE_WHILE_WRITING = """
import os, pathlib, sys
from farmcam.capture.spool import Home, Manifest, Spool
spool = Spool(Home(pathlib.Path(sys.argv[1])))
writers = []
for name, kind, frames in [("cut", "lane", 3), ("empty", "lane", 0), ("film", "replay", 2)]:
    manifest = Manifest(id=name, station="a", kind=kind, view="side", started_at="2026-03-01T00:00Z")
    writers.append(spool.begin(manifest))
    for number in range(frames):
        writers[-1].add(b"picture", number)
os._exit(0)
"""


def manifest(**changes):
    return Manifest(**{"station": "a", "kind": "lane", "view": "side", "started_at": NOW, **changes})


def queue(spool, **changes):
    with spool.begin(manifest(**changes)) as writer:
        writer.add(b"picture", 0.5)
    return writer.manifest.id


def test_a_capture_can_be_read_as_it_grows_and_followed_when_published(home):
    spool = Spool(home)
    writer = spool.begin(manifest())
    writer.add(b"first", 0, beams=(True, False), depth_png=b"depth")
    (capture,) = spool.in_progress()
    assert spool.waiting() == [] and capture.ending is None and len(capture.frames()) == 1
    writer.add(b"second", 0.2)
    writer.publish()
    first, second = capture.frames()
    assert (capture.read(first.depth), capture.read(second.picture)) == (b"depth", b"second")
    assert capture.ending == "complete" and capture.manifest == writer.manifest
    assert capture.manifest.time_of(second) == NOW + timedelta(seconds=0.2)
    assert spool.depth() == 1 and spool.in_progress() == []


def test_the_order_is_that_of_capture_whatever_the_clock_said(home):
    ids = [queue(Spool(home), started_at=NOW - timedelta(days=number)) for number in range(12)]
    other = queue(Spool(home), station="../b")
    assert [capture.id for capture in Spool(home).waiting("a")] == ids
    assert {capture.id for capture in Spool(home).oldest_waiting()} == {ids[0], other}
    assert [capture.id for capture in Spool(home).waiting("../b")] == [other]


def test_a_capture_cut_short_is_recovered_as_far_as_it_got_and_a_live_one_is_left(home):
    subprocess.run([sys.executable, "-c", DIE_WHILE_WRITING, home.root], check=True)
    spool = Spool(home)
    with spool.in_progress()[0].path("frames.jsonl").open("ab") as index:
        index.write(b'{"index":3,"offset_s":3,"picture":"000003.jpg"}\n{"index":4,"off')
    live = spool.begin(manifest())
    live.add(b"picture", 0)
    (recovered,) = spool.recover()
    assert (recovered.id, recovered.ending, len(recovered.frames())) == ("cut", "recovered", 3)
    assert [capture.id for capture in spool.in_progress()] == [live.manifest.id]
    assert spool.recover() == []


def test_one_id_has_one_writer_and_an_error_leaves_nothing(home):
    spool = Spool(home)
    with pytest.raises(SpoolError, match="already being queued"), spool.begin(manifest(id="x")) as writer:
        writer.add(b"picture", 0)
        spool.begin(manifest(id="x"))
    assert spool.in_progress() == spool.waiting() == []


def test_a_failing_capture_is_set_aside_with_its_reason_and_can_be_retried(home):
    spool = Spool(home)
    queue(spool)
    (capture,) = spool.waiting()
    spool.set_attempts(capture, 3)
    spool.set_attempts(capture, 2)
    spool.set_aside(capture, "no decoder")
    (aside,) = spool.aside()
    assert (aside.reason, aside.attempts, spool.depth()) == ("no decoder", 2, 0)
    again = spool.retry(aside)
    assert (again.reason, again.attempts, spool.depth(), spool.aside()) == (None, 0, 1, [])


def test_processed_frames_are_kept_until_deleted(home):
    spool = Spool(home)
    ids = [queue(spool) for _ in range(3)]
    for capture in spool.waiting():
        spool.finish(capture)
    assert [capture.id for capture in spool.kept()] == ids and list(spool.kept(before=NOW.date().min)) == []
    spool.delete(spool.find_kept(ids[1]))
    assert [capture.id for capture in spool.kept()] == [ids[0], ids[2]]


def test_a_damaged_manifest_names_its_file(home):
    queue(Spool(home))
    (capture,) = Spool(home).waiting()
    capture.path("manifest.json").write_bytes(b"\0\0")
    with pytest.raises(SpoolError, match=r"manifest\.json: missing or damaged"):
        _ = capture.manifest


def test_notes_come_in_order_and_a_damaged_one_blocks_none(home):
    outage = notes.Outage(station="a", cause="camera", reason="gone", started_at=NOW)
    ended = outage.model_copy(update={"ended_at": NOW})
    for note in (outage, outage, ended):
        notes.post(home, note)
    notes.pending(home)[1][0].write_text("{")
    assert [note for _, note in notes.pending(home)] == [outage, ended]
