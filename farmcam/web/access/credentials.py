"""The farm's password and API tokens. Only their hashes are kept."""

import hashlib
import hmac
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError
from pydantic import BaseModel, ValidationError

from farmcam.errors import FarmcamError
from farmcam.files import LockHeld, locked, make_folder, write_durably
from farmcam.home import Home

MIN_PASSWORD_LENGTH = 8
MAX_PASSWORD_LENGTH = 1024
MAX_TOKEN_NAME_LENGTH = 60


class Token(BaseModel):
    sha256: str
    """A token is 256 random bits, so it needs no slow hash."""
    created_at: datetime


class Credentials(BaseModel):
    password_hash: str | None = None
    tokens: dict[str, Token] = {}

    def is_password(self, attempt: str) -> bool:
        try:
            return self.password_hash is not None and PasswordHasher().verify(self.password_hash, attempt)
        except (VerificationError, InvalidHashError):
            return False

    def is_token(self, attempt: str) -> bool:
        digest = sha256(attempt)
        return any(hmac.compare_digest(digest, token.sha256) for token in self.tokens.values())


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def credentials_file(home: Home) -> Path:
    return home.root / "web-access.json"


def read_credentials(home: Home) -> Credentials:
    """A file that cannot be read is an error, never "no password"."""
    path = credentials_file(home)
    try:
        return Credentials.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return Credentials()
    except OSError as error:
        raise FarmcamError(f"{path}: {error.strerror}") from None
    except ValidationError:
        raise FarmcamError(f"{path}: damaged; delete it and run `farmcam password` again") from None


def set_password(home: Home, password: str) -> None:
    """Everybody who is logged in must then log in again."""
    if not MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH:
        raise FarmcamError(f"a password needs {MIN_PASSWORD_LENGTH} to {MAX_PASSWORD_LENGTH} characters")
    if not password.isprintable():
        raise FarmcamError("the password holds a character that cannot be typed on a login page")
    with _editing(home) as credentials:
        credentials.password_hash = PasswordHasher().hash(password)


def remove_password(home: Home) -> None:
    with _editing(home) as credentials:
        credentials.password_hash = None


def create_token(home: Home, name: str) -> str:
    """The new token, which cannot be shown again."""
    if not (name.strip() and name.isprintable() and len(name) <= MAX_TOKEN_NAME_LENGTH):
        raise FarmcamError(f"name the token with 1 to {MAX_TOKEN_NAME_LENGTH} printable characters")
    token = f"farmcam_{secrets.token_urlsafe(32)}"
    with _editing(home) as credentials:
        if name in credentials.tokens:
            raise FarmcamError(f"there is a token named {name!r}; revoke it first, or choose another name")
        credentials.tokens[name] = Token(sha256=sha256(token), created_at=datetime.now(UTC))
    return token


def revoke_token(home: Home, name: str) -> None:
    with _editing(home) as credentials:
        if credentials.tokens.pop(name, None) is None:
            raise FarmcamError(f"there is no token named {name!r}; `farmcam token list` shows them")


@contextmanager
def _editing(home: Home) -> Iterator[Credentials]:
    path = credentials_file(home)
    make_folder(home.root)
    try:
        with locked(home.root, timeout_s=10):
            credentials = read_credentials(home)
            yield credentials
            write_durably(path, credentials.model_dump_json(indent=2).encode(), mode=0o600)
            if os.geteuid() == 0:  # Set with sudo, it must still be readable by the daemon's own user.
                owner = home.root.stat()
                os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)
    except LockHeld:
        raise FarmcamError(f"{path}: another command is changing it; try again") from None
