"""Sending one message to one Apprise address, with its secret kept out of every log and error."""

import hashlib
import logging
from dataclasses import dataclass, field

from farmcam.errors import FarmcamError
from farmcam.settings.integrations import NotifySettings


class NotSent(FarmcamError):
    """An address did not take a message."""


@dataclass(frozen=True)
class Message:
    key: str
    """What it is about. No address is sent two messages with one key."""
    title: str
    body: str
    is_warning: bool = False


@dataclass(frozen=True)
class Address:
    number: int
    url: str = field(repr=False)

    @property
    def name(self) -> str:
        return f"address {self.number} ({self.url.partition(':')[0]}://...)"

    @property
    def id(self) -> str:
        """What the record of deliveries knows it by. Slow to work out, as a URL may hold a weak password."""
        return hashlib.pbkdf2_hmac("sha256", self.url.encode(), b"farmcam.deliveries", 50_000, 8).hex()

    def send(self, message: Message) -> None:
        # Both libraries quote URLs in what they log, and a token is often part of the path.
        for library in ("apprise", "urllib3"):
            logging.getLogger(library).setLevel(logging.CRITICAL + 1)
        from apprise import Apprise, NotifyFormat, NotifyType

        sender = Apprise()
        if not sender.add(self.url):
            raise NotSent(f"{self.name} in [notify] urls is not one that Apprise knows; check its spelling")
        kind = NotifyType.WARNING if message.is_warning else NotifyType.INFO
        # Declared as text, so that a tag is escaped on its way into HTML mail.
        if not sender.notify(message.body, message.title, kind, body_format=NotifyFormat.TEXT):
            raise NotSent(f"{self.name} in [notify] urls did not take the message; check it and the network")


def addresses_in(settings: NotifySettings) -> list[Address]:
    urls = (url.get_secret_value() for url in settings.urls)
    return [Address(number, url) for number, url in enumerate(urls, start=1)]
