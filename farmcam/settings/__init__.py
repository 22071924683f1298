"""farmcam.toml, validated. Each table has its model in a file of its own."""

from farmcam.settings.farm import Settings
from farmcam.settings.loading import SettingsError, load_settings, parse_settings
from farmcam.settings.stations import FixedStation, LaneStation, RailStation, Station

__all__ = [
    "FixedStation",
    "LaneStation",
    "RailStation",
    "Settings",
    "SettingsError",
    "Station",
    "load_settings",
    "parse_settings",
]
