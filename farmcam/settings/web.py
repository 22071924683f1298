"""The `[web]` table."""

import re
from ipaddress import ip_address

from pydantic import Field, field_validator

from farmcam.settings.section import Section


class WebSettings(Section):
    # Whether the daemon serves the pages. `farmcam web` serves them either way.
    enabled: bool = True
    address: str = "127.0.0.1"
    # 0 takes any free port.
    port: int = Field(8420, ge=0, le=65535)
    # Names that the pages are reached by, besides this PC's own name and addresses.
    hosts: tuple[str, ...] = Field((), max_length=100)

    @property
    def is_private(self) -> bool:
        """Whether only this PC can reach the pages. A further host name means that a proxy passes them on."""
        return ip_address(self.address).is_loopback and not self.hosts

    @field_validator("address")
    @classmethod
    def _is_an_address(cls, text: str) -> str:
        try:
            return str(ip_address("127.0.0.1" if text == "localhost" else text))
        except ValueError:
            raise ValueError(
                f'{text!r} is not an IP address; write "127.0.0.1" for this PC alone, or "0.0.0.0" for phones'
            ) from None

    @field_validator("hosts")
    @classmethod
    def _are_bare_names(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9.-]{0,252}", name):
                raise ValueError(f'{name!r} is not a host name; write one such as "barn.lan", with no port')
        return tuple(name.lower().rstrip(".") for name in names)
