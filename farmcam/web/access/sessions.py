"""Who is logged in. A session is an empty file, so it outlasts a restart and still fits on a full disk."""

import secrets
import time
from pathlib import Path

from farmcam.files import names_in
from farmcam.home import Home
from farmcam.web.access.credentials import sha256

SESSION_S = 90 * 24 * 3600  # A phone in a pocket, used with gloves: logging in should be rare.


class Sessions:
    """The sessions opened with one password. Another password has none of them."""

    def __init__(self, home: Home, password_hash: str) -> None:
        self._folder = home.state / "web-sessions"
        self._password_hash = password_hash

    def open(self) -> str:
        """The secret for the browser's cookie."""
        self._folder.mkdir(parents=True, exist_ok=True)
        for name in names_in(self._folder):
            if not _is_fresh(self._folder / name):
                (self._folder / name).unlink(missing_ok=True)
        secret = secrets.token_urlsafe(32)
        self._file(secret).touch(mode=0o600)
        return secret

    def is_open(self, secret: str) -> bool:
        return _is_fresh(self._file(secret))

    def close(self, secret: str) -> None:
        self._file(secret).unlink(missing_ok=True)

    def _file(self, secret: str) -> Path:
        return self._folder / sha256(f"{self._password_hash} {secret}")


def _is_fresh(path: Path) -> bool:
    try:
        return abs(time.time() - path.stat().st_mtime) < SESSION_S
    except FileNotFoundError:
        return False
