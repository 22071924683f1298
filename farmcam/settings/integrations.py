"""The `[mqtt]` and `[notify]` tables. Nothing is sent until one of them names somewhere to send it."""

import re
from datetime import time
from pathlib import Path
from typing import Self

from pydantic import Field, SecretStr, field_validator, model_validator

from farmcam.settings.section import Section


class MqttSettings(Section):
    host: str | None = None
    # The default is 1883, or 8883 with TLS.
    port: int | None = Field(None, ge=1, le=65535)
    username: str | None = Field(None, max_length=1000)
    password: SecretStr | None = Field(None, repr=False, max_length=1000)
    tls: bool = False
    # The broker's certificate authority, if the system does not know it. Absolute, or relative to the home.
    ca_file: Path | None = None
    topic: str = "farmcam"
    home_assistant: bool = True
    discovery_topic: str = "homeassistant"

    @field_validator("host")
    @classmethod
    def _is_a_bare_host(cls, host: str | None) -> str | None:
        label = r"[\w-]{1,63}"
        if host is not None and not re.fullmatch(
            rf"{label}(\.{label})*\.?|[0-9a-fA-F.]*(:[0-9a-fA-F.]*){{2,}}", host
        ):
            raise ValueError(
                'write only a name or an address, such as "broker.lan"; the port has its own key'
            )
        return host

    @field_validator("topic", "discovery_topic")
    @classmethod
    def _is_a_topic(cls, topic: str) -> str:
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,60}(/[A-Za-z0-9_-]{1,60}){0,5}", topic):
            raise ValueError("use letters, digits, '-' and '_', with '/' between levels")
        return topic

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.password and not self.username:
            raise ValueError("a password needs a username")
        if self.ca_file and not self.tls:
            raise ValueError("ca_file has no effect without tls = true")
        return self


class NotifySettings(Section):
    # Apprise addresses. Most hold a secret.
    urls: tuple[SecretStr, ...] = Field((), max_length=50, repr=False)
    alerts: bool = True
    # Also send each cow's flag as it appears, rather than only in the summary.
    flags: bool = False
    summary: bool = True
    # On the farm's clock. A summary before noon is of the day before.
    summary_at: time = time(20)

    @field_validator("urls")
    @classmethod
    def _are_urls(cls, urls: tuple[SecretStr, ...]) -> tuple[SecretStr, ...]:
        for number, url in enumerate(urls, start=1):
            if not re.match(r"[A-Za-z0-9]{1,32}://", url.get_secret_value()):
                raise ValueError(
                    f"address {number} must begin with its service, such as ntfy:// or mailto://"
                )
        return urls

    @field_validator("summary_at", mode="before")
    @classmethod
    def _is_a_time_of_day(cls, given: object) -> object:
        if isinstance(given, time):
            return given
        if isinstance(given, str) and (clock := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(:00)?", given)):
            return time(int(clock[1]), int(clock[2]))
        raise ValueError('write a time of day, such as "20:00"')
