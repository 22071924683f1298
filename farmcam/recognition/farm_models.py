"""Which models a farm uses: the shipped ones, or those that `farmcam adapt` made for it."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from farmcam.errors import FarmcamError
from farmcam.files import write_durably
from farmcam.home import Home

_HISTORY = "adapted.json"


@dataclass(frozen=True)
class FarmModels:
    """The `path` to give `Detector` and `Embedder`. None is the shipped model."""

    detector: Path | None = None
    embedder: Path | None = None


_ENTRIES = TypeAdapter(list[FarmModels])


def models_in_use(home: Home) -> FarmModels:
    """One small read, so a running worker can ask between captures."""
    last = [FarmModels(), *_history(home)][-1]
    return FarmModels(*(path and home.models / path for path in (last.detector, last.embedder)))


def put_in_use(home: Home, models: FarmModels) -> None:
    """Their files must be under `home.models`, so that the home can be moved."""
    entry = FarmModels(
        *(path and path.relative_to(home.models) for path in (models.detector, models.embedder))
    )
    write_durably(home.models / _HISTORY, _ENTRIES.dump_json([*_history(home), entry], indent=1))


def roll_back(home: Home) -> None:
    history = _history(home)
    if not history:
        raise FarmcamError(f"{home.root}: already uses the shipped models")
    write_durably(home.models / _HISTORY, _ENTRIES.dump_json(history[:-1], indent=1))


def _history(home: Home) -> list[FarmModels]:
    path = home.models / _HISTORY
    try:
        return _ENTRIES.validate_json(path.read_bytes())
    except FileNotFoundError:
        return []
    except ValidationError:
        raise FarmcamError(f"{path}: damaged; delete it to go back to the shipped models") from None
