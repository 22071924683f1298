"""Tries to adapt each model, and puts in use those that did better."""

import shutil
from collections.abc import Collection
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from farmcam.recognition.detector import Detector
from farmcam.recognition.embedder import Embedder
from farmcam.recognition.farm_models import models_in_use, put_in_use
from farmcam.store.database import Database
from farmcam.training.adapt.coats import adapt_embedder, confirmed_photos
from farmcam.training.adapt.finding import adapt_detector, kept_frames
from farmcam.training.adapt.trial import TooLittleData
from farmcam.training.progress import Bar, no_bar


def adapt(
    database: Database,
    parts: Collection[str],
    steps: int,
    seed: int,
    *,
    dry_run: bool = False,
    bar: Bar = no_bar,
) -> list[dict[str, Any]]:
    """A row for each of `parts`: "detector" or "embedder". The caller holds the lock on the models folder."""
    home = database.home
    folder = Path(mkdtemp(prefix=f"adapted-{database.farm_day()}-", dir=home.models))
    folder.chmod(home.models.stat().st_mode)  # The daemon may be another user.
    before = after = models_in_use(home)
    rows = []
    try:
        for part in parts:
            try:
                if part == "detector":
                    path = folder / "detector.onnx"
                    trial = adapt_detector(
                        kept_frames(database, seed), Detector(before.detector), path, steps, seed, bar
                    )
                else:
                    path = folder
                    trial = adapt_embedder(
                        confirmed_photos(database), Embedder(before.embedder), path, steps, seed, bar
                    )
            except TooLittleData as reason:
                rows.append({"model": part, "in_use": False, "outcome": str(reason)})
                continue
            in_use = trial.is_better and not dry_run
            after = replace(after, **{part: path}) if in_use else after
            outcome = "better" if trial.is_better else "no better"
            rows.append({"model": part, "in_use": in_use, "outcome": outcome, **asdict(trial)})
        if after != before:
            put_in_use(home, after)
    finally:
        if models_in_use(home) == before:
            shutil.rmtree(folder)
    return rows
