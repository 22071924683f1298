import numpy as np
import pytest

from farmcam.recognition.embedder import CoatPrint, turned
from farmcam.recognition.gallery import SURE_SCORE, Gallery

AXES = np.eye(256, dtype=np.float32)


def like(*likenesses, length=1.0):
    """A print with the given likeness to coats 0, 1 and so on."""
    vector = np.zeros(256, np.float32)
    vector[: len(likenesses)] = likenesses
    vector[-1] = np.sqrt(max(0, length**2 - vector @ vector))
    return CoatPrint(vector, "back")


def gallery_of(vectors):
    gallery = Gallery()
    for coat_id, vector in enumerate(vectors):
        gallery.add(coat_id, vector)
    return gallery


def random_coats(count, shared=0.0):
    vectors = np.random.default_rng(0).normal(size=(count, 256)) + shared
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("newcomer", "coat_id", "sure", "stranger", "plain"),
    [
        (like(0.9, 0.1), 0, True, False, False),
        (like(0.1, SURE_SCORE + 0.01), 1, True, False, False),
        (like(0.1, SURE_SCORE - 0.01), 1, False, False, False),
        (like(0.4, 0.3), 0, False, True, False),
        (like(0.85, 0.82), 0, False, False, False),
        (like(0.87, length=0.88), 0, False, False, True),
        (CoatPrint(turned(like(0.2, 0.9).vector), "back"), 1, True, False, False),
    ],
)
def test_a_name_takes_a_high_score_a_clear_lead_and_a_pattern(newcomer, coat_id, sure, stranger, plain):
    match = gallery_of(AXES[:3]).match([newcomer])
    assert (match.coat_id, match.sure, match.stranger, match.plain) == (coat_id, sure, stranger, plain)


def test_an_empty_gallery_knows_nobody():
    match = Gallery().match([like(1)])
    assert (match.coat_id, match.sure, match.stranger) == (None, False, True)


def test_one_lucky_photo_does_not_name_a_sighting():
    assert not gallery_of(AXES[:3]).match([like(0.9), like(0.4), like(0.4)]).sure


def test_photos_that_differ_and_still_agree_on_one_cow_count_for_more_than_copies():
    score = SURE_SCORE - 0.02
    apart = [CoatPrint(score * AXES[0] + (1 - score**2) ** 0.5 * noise, "back") for noise in AXES[10:13]]
    gallery = gallery_of(AXES[:3])
    assert gallery.match(apart).sure
    assert not gallery.match(apart[:1] * 3).sure


def test_a_photo_of_another_cow_forfeits_that_credit():
    mixed = gallery_of(AXES[:3]).match([like(0.95), like(0.95), like(0.3, 0.9)])
    assert mixed.score == pytest.approx((0.95 + 0.95 + 0.3) / 3)


def test_a_reference_photo_with_head_and_tail_mistaken_counts_like_the_others():
    photos = np.array([0.9 * AXES[0] + 0.4 * noise for noise in AXES[10:13]])
    mistaken = np.vstack([turned(photos[0]), photos[1:]])
    right, wrong = (gallery_of([album]).match([like(0.9)]).score for album in (photos, mistaken))
    assert wrong == pytest.approx(right) and right > 0.81


def test_a_removed_or_excluded_coat_is_not_matched_and_can_return():
    gallery = gallery_of(AXES[:3])
    assert gallery.match([like(0.9, 0.2)], exclude={0}).coat_id == 1
    gallery.remove(0)
    assert gallery.match([like(0.9, 0.2)]).coat_id == 1
    gallery.add(0, AXES[0])
    assert gallery.match([like(0.9, 0.2)]).coat_id == 0


def test_each_coat_of_a_large_herd_is_found():
    coats = random_coats(2000).astype(np.float32)
    gallery = gallery_of(coats)
    assert all(gallery.match([CoatPrint(coats[one], "back")]).coat_id == one for one in range(0, 2000, 97))


def test_the_bar_rises_with_the_herd_and_where_its_coats_are_alike():
    few, many, alike = (gallery_of(random_coats(*how)).bar for how in ((3,), (150,), (150, 1.6)))
    assert few == SURE_SCORE < many < alike


def test_lookalikes_are_listed_once():
    pairs = gallery_of([AXES[0], AXES[1], like(0.95).vector]).lookalikes()
    assert pairs == [(0, 2, pytest.approx(0.95))]


def test_plain_coats_name_nobody_and_are_not_listed_in_pairs():
    plain = gallery_of([0.95 * AXES[0], 0.95 * AXES[0]])
    assert plain.lookalikes() == []
    match = plain.match([like(1.0)], exclude={1})
    assert (match.coat_id, match.score > plain.bar, match.plain, match.sure) == (0, True, False, False)
