from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest
import sqlalchemy as sa

from farmcam.store.corrections import Author, set_departure
from farmcam.store.feed import GalleryFeed
from farmcam.store.gallery import add_photo, remove_photos, retire_cow
from farmcam.store.photos import read_photo
from farmcam.store.results import assign_group, is_recorded, record_capture, revise_capture
from farmcam.store.schema import PhotoSource, sightings, window_runs
from farmcam.store.watching import mark_unreliable, record_window_run
from tests.store.farm import MODEL, MORNING, capture, enrol, row, see, sighting

SECOND = timedelta(seconds=1)


def count(database):
    with database.read() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(sightings))


def test_a_capture_is_recorded_once_however_many_try(database):
    _, coat = enrol(database, "1")
    passage = capture(sighting(coat), sighting(None))
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(lambda _: record_capture(database, passage), range(4))) == 1
    assert count(database) == len(list(database.home.photos.rglob("*.jpg"))) == 2
    assert read_photo(database.home, row(database, 1).photo) == passage.sightings[0].jpeg


def test_a_capture_that_fails_halfway_leaves_no_row(database):
    passage = capture(sighting(None), sighting(999))
    with pytest.raises(sa.exc.IntegrityError):
        record_capture(database, passage)
    assert not is_recorded(database, passage.id)
    assert count(database) == 0


def test_a_doubtful_guess_is_kept_but_names_nobody(database):
    cow, coat = enrol(database, "1")
    seen = row(database, see(database, coat, guess_sure=False, score=np.float32(0.4)))
    assert (seen.cow_id, seen.tag, seen.decided_by, seen.guess_cow_id, seen.score) == (
        None,
        None,
        None,
        cow,
        0.4,
    )


def test_a_worker_that_has_not_heard_of_a_sale_cannot_name_her(database):
    cow, coat = enrol(database, "1")
    with database.write() as connection:
        set_departure(connection, cow, MORNING.date(), "sold", Author())
    assert row(database, see(database, coat)).tag == "1"
    assert row(database, see(database, coat, MORNING + timedelta(1))).tag is None


def test_a_sighting_falls_on_the_farms_day(database):
    seen = row(database, see(database, None, MORNING.replace(month=7, hour=22, minute=30)))
    assert (seen.farm_day, seen.local_time) == (date(2026, 7, 3), "2026-07-03 00:30:00")


def test_a_cow_who_stays_into_the_next_capture_is_one_sighting(database):
    _, coat = enrol(database, "1")
    first = capture(sighting(None, track=3))
    record_capture(database, first)
    photo = row(database, 1).photo
    stayed = sighting(coat, MORNING + 60 * SECOND, continues=(first.id, 3), jpeg=None, vector=None)
    record_capture(database, capture(stayed, sighting(None, MORNING + 61 * SECOND)))
    seen = row(database, 1)
    assert (seen.tag, seen.started_at, seen.ended_at, seen.photo) == ("1", MORNING, stayed.ended_at, photo)
    assert count(database) == 2


def test_reprocessing_tells_cows_of_one_frame_apart_by_their_boxes_and_keeps_a_group(database):
    _, coat = enrol(database, "1")
    _, unnamed = enrol(database, None)
    near, far = {"frame": 2, "xyxy": (0, 0, 100, 80)}, {"frame": 2, "xyxy": (300, 0, 400, 80)}
    segment = capture(sighting(None, **near), sighting(None, **far))
    record_capture(database, segment)
    with database.write() as connection:
        assign_group(connection, [1], unnamed)
    assert (
        revise_capture(database, replace(segment, sightings=[sighting(coat, **far), sighting(None, **near)]))
        == 1
    )
    assert [row(database, one).coat_id for one in (1, 2)] == [unnamed, coat]


def test_the_feed_gives_only_what_changed(database):
    cow, first = enrol(database, None)
    _, second = enrol(database, "2")
    feed = GalleryFeed(database, MODEL, embed=None)

    def poll():
        return {coat.coat_id: len(coat.vectors) for coat in feed.poll()}

    assert (poll(), poll()) == ({first: 1, second: 1}, {})
    with database.write() as connection:
        photo = add_photo(connection, second, b"new", PhotoSource.LEARNT, model=MODEL, vector=np.ones(4))
        assert add_photo(connection, second, b"new", PhotoSource.LEARNT) is None
    assert poll() == {second: 2}
    with database.write() as connection:
        remove_photos(connection, [photo])
        retire_cow(connection, cow)
    assert poll() == {first: 0, second: 1}


def test_a_new_model_embeds_each_photo_once(database):
    enrol(database, "1", "back")
    embedded = []

    def embed(jpegs, view):
        embedded.extend((jpeg, view) for jpeg in jpegs)
        return [np.array([1.5, 2.5])] * len(jpegs)

    for _ in range(2):
        [coat] = GalleryFeed(database, "newer", embed).poll()
        assert coat.vectors.tolist() == [[1.5, 2.5]]
    assert embedded == [(b"cow 1", "back")]


def test_a_window_that_is_reopened_stays_unreliable(database):
    record_window_run(database, "run", "lane", MORNING, MORNING + SECOND, pens=["3"])
    with database.write() as connection:
        mark_unreliable(connection, "run", "dark")
    record_window_run(database, "run", "lane", MORNING, pens=["3"])
    with database.read() as connection:
        run = connection.execute(window_runs.select()).one()
    assert (run.ended_at, run.unreliable, run.pens) == (None, "dark", ["3"])
