"""Where one farm keeps its files."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Home:
    """The folder that holds a farm's settings, database, queue and photos."""

    root: Path

    @property
    def settings_file(self) -> Path:
        return self.root / "farmcam.toml"

    @property
    def database_file(self) -> Path:
        return self.root / "farmcam.db"

    @property
    def queue(self) -> Path:
        return self.root / "queue"

    @property
    def photos(self) -> Path:
        return self.root / "photos"

    @property
    def models(self) -> Path:
        """Models adapted to this farm."""
        return self.root / "models"

    @property
    def state(self) -> Path:
        """Locks, heartbeats, pauses and requests: how the processes and the CLI talk."""
        return self.root / "state"

    @property
    def cache(self) -> Path:
        """Anything that can be deleted and made again."""
        return self.root / "cache"
