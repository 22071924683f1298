from datetime import timedelta

from farmcam.herd.learning import MOST_LEARNT, Reference, anchors, surplus
from tests.herd.vector_farm import START, blend, coat


def photo(number, source, vector, days=0):
    return Reference(number, source, START + timedelta(days=days), vector)


def test_the_older_of_the_two_most_alike_makes_room():
    varied = [photo(n, "learnt", blend(coat(0), coat(n), 0.8), n) for n in range(1, MOST_LEARNT + 1)]
    repeat = photo(99, "learnt", varied[3].vector, 50)
    enrolled = [photo(100 + n, "enrolled", coat(0)) for n in range(40)]
    assert surplus([*enrolled, *varied], START) == []
    assert surplus([*enrolled, *varied, repeat], START + timedelta(days=50)) == [varied[3].photo_id]


def test_undisputed_learnt_photos_join_the_anchors_only_when_those_are_old():
    photos = [
        photo(1, "enrolled", coat(0)),
        photo(2, "learnt", coat(0), 20),
        photo(3, "learnt", coat(0), 190),
    ]
    assert [one.photo_id for one in anchors(photos, START + timedelta(days=100))] == [1]
    assert [one.photo_id for one in anchors(photos, START + timedelta(days=200))] == [1, 2]
