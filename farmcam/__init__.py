"""Tells individual cows apart from barn cameras and logs each sighting. `open_farm` reads the record."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from farmcam.api import Cow, CowSummary, Farm, FarmcamError, Sighting, open_farm

__all__ = ["Cow", "CowSummary", "Farm", "FarmcamError", "Sighting", "open_farm"]


def __getattr__(name: str) -> Any:
    """The API loads on first use, because every process imports this package and most need no database."""
    if name not in __all__:
        raise AttributeError(f"module 'farmcam' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module("farmcam.api"), name)
