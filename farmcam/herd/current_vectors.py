"""Which of the stored vectors are the farm's embedder's. Another model's mean nothing by its thresholds."""

from functools import cache

from farmcam.recognition.embedder import Embedder, embedder_version, photo_vectors
from farmcam.recognition.farm_models import models_in_use
from farmcam.store.database import Database
from farmcam.store.feed import GalleryFeed


def current_model(database: Database) -> str:
    """Its version, once every gallery photo has a vector by it. The model is loaded only if one has none."""
    folder = models_in_use(database.home).embedder
    version, embedder = embedder_version(folder), cache(lambda: Embedder(folder))
    GalleryFeed(database, version, lambda jpegs, view: photo_vectors(embedder(), jpegs, view)).embed_missing()
    return version
