"""The whole of farmcam.toml."""

from pathlib import Path
from typing import Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field, field_validator, model_validator

from farmcam.errors import FarmcamError
from farmcam.settings.daemon import DaemonSettings
from farmcam.settings.integrations import MqttSettings, NotifySettings
from farmcam.settings.section import Section
from farmcam.settings.stations import Station, StationName
from farmcam.settings.store import BackupSettings, DatabaseSettings, RetentionSettings
from farmcam.settings.web import WebSettings


def machine_zone_name() -> str:
    from tzlocal import get_localzone_name

    try:
        return get_localzone_name() or "UTC"
    except (ZoneInfoNotFoundError, ValueError):
        return "UTC"


class Settings(Section):
    timezone: str = Field(default_factory=machine_zone_name)
    stations: dict[StationName, Station] = Field(default_factory=dict)
    daemon: DaemonSettings = DaemonSettings()
    web: WebSettings = WebSettings()
    database: DatabaseSettings = DatabaseSettings()
    retention: RetentionSettings = RetentionSettings()
    backup: BackupSettings = BackupSettings()
    mqtt: MqttSettings = MqttSettings()
    notify: NotifySettings = NotifySettings()

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    def station(self, name: str) -> Station:
        """The station that a user named."""
        if name not in self.stations:
            known = f"the stations are {', '.join(self.stations)}" if self.stations else "it has none"
            raise FarmcamError(f"farmcam.toml has no station {name!r}; {known}")
        return self.stations[name]

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(f'{name!r} is not a time zone; write one such as "Europe/Amsterdam"') from None
        return name

    @model_validator(mode="after")
    def _one_user_a_port(self) -> Self:
        users: dict[str, str] = {}
        for name, station in self.stations.items():
            for role, device in station.devices.items() if station.enabled else ():
                for claim, key in device.claims().items():
                    path = f"stations.{name}.{role}.{key}"
                    # Two links under /dev/serial can name one adapter.
                    port = str(Path(claim).resolve()) if claim.startswith("/") else claim
                    if users.setdefault(port, path) != path:
                        raise ValueError(f"{path}: {claim} is also used by {users[port]}; give each its own")
        return self
