"""The `[daemon]` table."""

from typing import Literal

from pydantic import Field

from farmcam.settings.section import Section


class DaemonSettings(Section):
    # Capture pauses with less free than this, or than a tenth of the disk if that is smaller. What is left
    # lets the worker record the captures that wait, after which retention can take their frames.
    min_free_mb: float = Field(200, ge=0)
    # A process silent for this long is killed and replaced. No driver blocks for more than 15 s.
    hung_after_s: float = Field(45, ge=2, le=3600)
    log_level: Literal["debug", "info", "warning"] = "info"
