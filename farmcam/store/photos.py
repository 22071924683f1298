"""Sightings' photos: JPEG files under the home, in a folder for each day."""

import hashlib
from datetime import date
from pathlib import Path

from farmcam.files import write_durably
from farmcam.home import Home


def save_photo(home: Home, day: date, capture_id: str, jpeg: bytes) -> str:
    """Write a photo durably, and return its name. A repeat after a crash writes the same file again."""
    digest = hashlib.sha256(capture_id.encode() + jpeg).hexdigest()
    name = f"{day}/{digest[:16]}.jpg"
    write_durably(home.photos / name, jpeg)
    return name


def photo_path(home: Home, name: str | None) -> Path | None:
    """The file for a sighting's `photo`, or None if it is gone or on another PC."""
    return home.photos / name if name and (home.photos / name).is_file() else None


def read_photo(home: Home, name: str | None) -> bytes | None:
    try:
        return (home.photos / name).read_bytes() if name else None
    except FileNotFoundError:
        return None
