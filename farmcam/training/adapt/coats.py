"""Adapts the coat embedding to the photos of cows whose names a person or an RFID log confirmed."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import sqlalchemy as sa
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from farmcam.files import write_durably
from farmcam.pictures import Bgr, PhotoError, read_photo, shrink
from farmcam.recognition.embedder import Embedder
from farmcam.recognition.gallery import Gallery
from farmcam.recognition.model_file import SHIPPED_WEIGHTS, ModelFile
from farmcam.recognition.torso import Torso, levelled, squared
from farmcam.store.database import Database
from farmcam.store.schema import DecidedBy, coats, sightings
from farmcam.training.adapt.thaw import thaw
from farmcam.training.adapt.trial import TooLittleData, Trial, first_held_back
from farmcam.training.augment import recoloured
from farmcam.training.int8 import CALIBRATION_PICTURES, quantised
from farmcam.training.loop import Schedule, fit
from farmcam.training.progress import Bar
from farmcam.training.shipped.coat_nets import CoatNet

LEAST_HELD_BACK = 30
LEAST_GAIN = 0.02  # Of the held-back photos, named rightly.
_MOST_PHOTOS = 6000
_GALLERY_PHOTOS = 8
# These coats are not trained on, so the trial also shows how a heifer who comes later would fare.
_UNSEEN_EVERY = 5
_COATS_A_STEP = 24
_TEMPERATURE = 0.055
# The naming thresholds were set for the shipped vectors, so the new ones are held near them.
_ANCHOR_GAIN = 2.0
_RATE = 2e-5  # With its normalisations folded, the net moves far on a small step.
_CROP_PX = 160


class CoatPhoto(NamedTuple):
    coat_id: int
    view: str
    day: date
    bgr: Bgr


def confirmed_photos(database: Database) -> list[CoatPhoto]:
    """The newest, first. Photos that retention took, or that another PC holds, are passed over."""
    query = (
        sa.select(sightings.c.coat_id, coats.c.view, sightings.c.farm_day, sightings.c.photo)
        .join_from(sightings, coats, sightings.c.coat_id == coats.c.id)
        .where(sightings.c.decided_by.in_([DecidedBy.PERSON, DecidedBy.RFID]), sightings.c.photo.is_not(None))
        .where(sightings.c.usable, sightings.c.dated, ~sightings.c.plain)
        .order_by(sightings.c.started_at.desc())
        .limit(_MOST_PHOTOS)
    )
    with database.read() as connection:
        rows = connection.execute(query).all()
    photos = []
    for coat_id, view, day, name in rows:
        with suppress(PhotoError):
            bgr = read_photo(database.home.photos / name, _CROP_PX).bgr
            photos.append(CoatPhoto(coat_id, view, day, shrink(bgr, _CROP_PX)))
    return photos


def adapt_embedder(
    photos: Sequence[CoatPhoto], current: Embedder, folder: Path, steps: int, seed: int, bar: Bar
) -> Trial:
    """Write an embedder to `folder`. It always starts from the shipped one, so that errors cannot pile up."""
    held_from = first_held_back({photo.day for photo in photos}, "confirmed sightings")
    earlier = [photo for photo in photos if photo.day < held_from]
    known = sorted({photo.coat_id for photo in earlier})
    held = [photo for photo in photos if photo.day >= held_from and photo.coat_id in known]
    if len(held) < LEAST_HELD_BACK:
        raise TooLittleData(
            f"needs {LEAST_HELD_BACK} confirmed sightings from {held_from} on, and has {len(held)}"
        )
    unseen = set(known[_UNSEEN_EVERY - 1 :: _UNSEEN_EVERY])
    _train([photo for photo in earlier if photo.coat_id not in unseen], folder, steps, seed, bar)
    before, after = (naming(embedder, earlier, held) for embedder in (current, Embedder(folder)))
    return Trial(before, after, names_better(before, after))


def names_better(before: dict[str, int], after: dict[str, int]) -> bool:
    """No gain in names is worth one more wrong name."""
    no_riskier = all(after[key] <= before[key] for key in ("wrong", "strangers_named"))
    return no_riskier and after["named"] - before["named"] >= LEAST_GAIN * before["photos"]


def naming(embedder: Embedder, enrolled: Sequence[CoatPhoto], asked: Sequence[CoatPhoto]) -> dict[str, int]:
    """Each photo is asked about twice: as a herd cow, and as a stranger, with her own coat left out."""
    galleries, sizes = defaultdict[str, Gallery](Gallery), Counter[int]()
    for photo in enrolled:
        sizes[photo.coat_id] += 1
        if sizes[photo.coat_id] <= _GALLERY_PHOTOS:
            galleries[photo.view].add(photo.coat_id, [embedder.embed([photo.bgr], photo.view)[0].vector])
    counts = {"photos": len(asked), "named": 0, "wrong": 0, "strangers_named": 0}
    for photo in asked:
        prints = embedder.embed([photo.bgr], photo.view)
        match = galleries[photo.view].match(prints)
        counts["named" if match.coat_id == photo.coat_id else "wrong"] += match.sure
        counts["strangers_named"] += galleries[photo.view].match(prints, exclude={photo.coat_id}).sure
    return counts


def _train(photos: Sequence[CoatPhoto], folder: Path, steps: int, seed: int, bar: Bar) -> None:
    torso_model = ModelFile(SHIPPED_WEIGHTS / "torso.onnx", "torso")
    shipped = ModelFile(SHIPPED_WEIGHTS / "coat.onnx", "coat")
    by_coat = defaultdict(list)
    for photo in photos:
        by_coat[photo.view, photo.coat_id].append(photo.bgr)
    albums = defaultdict(list)
    for (view, _), crops in by_coat.items():
        if len(crops) > 1:
            albums[view].append(_level_album(crops, view, torso_model, shipped))
    views = [of_view for of_view in albums.values() if len(of_view) > 1]
    if not views:
        raise TooLittleData("needs two cows with two confirmed sightings each before the held-back days")
    net = CoatNet()
    thaw(net, shipped, views[0][0][:4])

    def loss_of_step(step: int) -> dict[str, Tensor]:
        rng = np.random.default_rng((seed, step))
        of_view = views[step % len(views)]
        way = rng.choice([1, -1]) if of_view is albums["back"] else 1  # Backs are read both ways.
        pairs = [
            rng.choice(of_view[index], 2, replace=False)[:, ::way, ::way]
            for index in rng.permutation(len(of_view))[:_COATS_A_STEP]
        ]
        pictures = np.stack([_jittered(level, rng) for pair in pairs for level in pair])
        vectors = net.eval()(torch.from_numpy(pictures))
        unit = functional.normalize(vectors)
        logits = (unit @ unit.T / _TEMPERATURE).fill_diagonal_(-1e4)
        drift = vectors - torch.from_numpy(shipped.run(pictures)["vectors"])
        return {
            "contrast": functional.cross_entropy(logits, torch.arange(len(logits)) ^ 1),
            "anchor": _ANCHOR_GAIN * drift.square().sum(1).mean(),
        }

    schedule = Schedule(steps=steps, rate=_RATE, weight_decay=0, seed=seed)
    with tempfile.TemporaryDirectory() as scratch:
        average = fit(net, loss_of_step, schedule, Path(scratch), progress=lambda left: bar(left, "Coats"))
    provenance = {"adapted_from": shipped.version, "photos": len(photos), "steps": steps, "seed": seed}
    metadata = shipped.metadata | {"provenance": provenance}
    levels = np.concatenate([album for of_view in views for album in of_view])
    pictures = np.random.default_rng(seed).permutation(levels)[:CALIBRATION_PICTURES]
    write_durably(folder / "coat.onnx", quantised(average, pictures, "coat", ["vectors"], metadata))
    write_durably(folder / "torso.onnx", torso_model.path.read_bytes())


def _level_album(
    crops: list[Bgr], view: str, torso_model: ModelFile, coat_model: ModelFile
) -> NDArray[np.uint8]:
    """One coat's level torsos. Backs are turned one way: by the head, unless the pattern says otherwise."""
    levels = []
    for crop in crops:
        torso = Torso.from_numbers(torso_model.run(squared(crop)[None])["numbers"][0])
        level = levelled(crop, torso)
        levels.append(level[::-1, ::-1] if view == "back" and torso.forward < 0 else level)
    album = np.stack(levels)
    if view == "back":
        turned = np.ascontiguousarray(album[:, ::-1, ::-1])
        upright_vectors, turned_vectors = (coat_model.run(way)["vectors"] for way in (album, turned))
        is_reversed = (turned_vectors - upright_vectors) @ upright_vectors.mean(0) > 0
        album[is_reversed] = turned[is_reversed]
    return album


def _jittered(level: Bgr, rng: np.random.Generator) -> Bgr:
    height, width = level.shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), rng.normal(0, 2), np.exp(rng.normal(0, 0.04)))
    matrix[:, 2] = matrix[:, 2] + rng.normal(0, 0.02, 2) * (width, height)
    moved = cv2.warpAffine(level, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
    return recoloured(np.asarray(moved, np.uint8), ("brightness", "contrast"), rng)
