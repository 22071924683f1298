"""What every table in farmcam.toml has in common."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """An unknown key is refused: it is nearly always a misspelt one."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)
