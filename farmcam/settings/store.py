"""The `[database]`, `[retention]` and `[backup]` tables."""

from pathlib import Path

from pydantic import Field

from farmcam.settings.section import Section


class DatabaseSettings(Section):
    # PostgreSQL, for several PCs. Without it the database is farmcam.db in the home.
    url: str | None = Field(None, pattern=r"^postgres(ql)?(\+psycopg)?://", repr=False)
    # This PC's name in the record. The default is its host name.
    node: str | None = Field(None, min_length=1)


class RetentionSettings(Section):
    """How long files stay. Rows, gallery photos and unprocessed captures are never deleted."""

    frames_days: int = Field(3, ge=0, le=36_500)
    photos_days: int = Field(180, ge=1, le=36_500)
    # Sightings' vectors are a cache, for grouping unknowns and for the gallery's upkeep.
    vectors_days: int = Field(14, ge=1, le=36_500)
    # With less free than this, or than a fifth of the disk if that is smaller, the oldest files go early.
    keep_free_gb: float = Field(10, ge=0)


class BackupSettings(Section):
    enabled: bool = True
    # On a second disk or a share; it must exist. The default is `backups` in the home.
    folder: Path | None = None
    keep_daily: int = Field(7, ge=1)
    keep_monthly: int = Field(3, ge=0)
