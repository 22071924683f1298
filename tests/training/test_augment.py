from typing import get_args

import numpy as np
import pytest

from farmcam.training.augment import Augmentation, AugmentedSamples, canvas_for
from farmcam.training.datasets.labelled import LabelledPicture, LabelledSet
from farmcam.training.priors import seeded_centres, size_priors
from farmcam.training.recipe import Recipe
from tests.training.patches import COLOURS, write_patches

ALL = get_args(Augmentation)


@pytest.fixture(scope="module")
def patches(tmp_path_factory):
    return write_patches(tmp_path_factory.mktemp("patches"), 8)


def samples(labelled, augmentations, count=16, seed=0, **options):
    source = AugmentedSamples(labelled, 128, (128, 96), augmentations, **options)
    return [source(index, seed) for index in range(count)]


def pixels(drawn):
    return [sample.bgr.tobytes() for sample in drawn]


@pytest.mark.parametrize("augmentation", ALL)
def test_each_augmentation_changes_the_pictures(patches, augmentation):
    assert pixels(samples(patches, [augmentation])) != pixels(samples(patches, []))


@pytest.mark.parametrize(
    "chosen", ["flip", "rotation", "shear", "affine", "crop", "mosaic", "mosaic flip affine crop"]
)
def test_boxes_follow_their_cows(patches, chosen):
    for sample in samples(patches, chosen.split(), 40):
        for class_id, colour in enumerate(COLOURS.values()):
            hers = np.abs(sample.bgr.astype(int) - colour).max(-1) < 40
            covered = np.zeros_like(hers)
            for x1, y1, x2, y2 in sample.xyxy[sample.class_id == class_id].round().astype(int):
                assert hers[y1:y2, x1:x2].mean() > 0.55
                covered[y1:y2, x1:x2] = True
            for x1, y1, x2, y2 in sample.ignored_xyxy.round().astype(int):
                covered[y1:y2, x1:x2] = True
            assert (hers & ~covered).sum() < 20


def test_samples_depend_on_index_and_seed_alone(patches):
    alone = AugmentedSamples(patches, 128, (128, 96), ALL)(11, 0)
    assert (
        pixels([alone])
        == pixels(samples(patches, ALL))[11:12]
        != pixels(samples(patches, ALL, seed=1))[11:12]
    )


def test_an_epoch_shows_each_picture_once_and_the_close_mixes_none(patches):
    closing = pixels(samples(patches, ["mosaic", "mixup"], 8, closing_index=0))
    assert len(set(closing)) == 8 and closing == pixels(samples(patches, [], 8))


def test_paper_as_frames_are_letterboxed_to_640x384(tmp_path):
    assert canvas_for(LabelledSet(("cow",), (LabelledPicture(tmp_path, 3840, 2160),)), 640) == (640, 384)


@pytest.mark.parametrize(
    ("names_cows", "augment", "flips"), [(False, None, True), (True, None, False), (True, ["flip"], True)]
)
def test_identities_are_mirrored_only_on_request(tmp_path, names_cows, augment, flips):
    recipe = Recipe.of(dataset=tmp_path, architecture="yolox-s", augment=augment)
    assert ("flip" in recipe.augmentations(names_cows)) == flips


def test_priors_find_the_clusters():
    centres = np.array([[10, 30], [60, 20], [200, 220]], np.float32)
    sizes = (centres.repeat(50, 0) * np.random.default_rng(0).uniform(0.95, 1.05, (150, 2))).astype(
        np.float32
    )
    np.testing.assert_allclose(size_priors(sizes, 3, seed=0), centres, rtol=0.02)
    assert size_priors(centres[:1], 3, seed=0).tolist() == [[10, 30]] * 3


def test_seeds_are_drawn_by_squared_distance():
    sizes, rng = np.array([[10, 10], [10, 8], [10, 4]], np.float32), np.random.default_rng(0)
    draws = [seeded_centres(sizes, 2, rng)[:, 1] for _ in range(1200)]
    # From the first size the others lie 0.2 and 0.6 away: 0.9 by squares, and 0.75 without.
    assert np.mean([second == 4 for first, second in draws if first == 10]) == pytest.approx(0.9, abs=0.04)
