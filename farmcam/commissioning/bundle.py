"""The support file: plain JSON, so that its owner can read it first. It holds no secret and no photo."""

import json
import platform
import re
import shutil
import subprocess
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

from farmcam.capture.health import read_health
from farmcam.commissioning.findings import Finding
from farmcam.errors import FarmcamError
from farmcam.files import write_durably
from farmcam.hardware.errors import redact
from farmcam.home import Home
from farmcam.settings import load_settings
from farmcam.settings.listing import values_in_force

_LOG_LINES = 1000
_SECRET_KEY = re.compile(r"password|secret|token|key|auth|header", re.IGNORECASE)
# Chat and webhook services put the secret in the host or the path, so no more than the scheme is kept.
_URL = re.compile(r"(?<=://)\S*[^\s:;,.)'\"]")


def write_bundle(home: Home, findings: Sequence[Finding], path: Path) -> None:
    content: dict[str, object] = {
        "made_at": datetime.now(UTC).isoformat(),
        "system": platform.platform(),
        "python": platform.python_version(),
        "packages": dict(sorted((each.name, each.version) for each in metadata.distributions() if each.name)),
        "findings": [asdict(finding) for finding in findings],
    }
    with suppress(FarmcamError, OSError):  # The findings say what is wrong.
        settings = load_settings(home)
        content["settings"] = values_in_force(settings)
        content["health"] = read_health(home, settings).model_dump(mode="json")
    content["log"] = _journal()
    secrets = sorted(_secrets_in(home), key=len, reverse=True)
    write_durably(path, json.dumps(_scrubbed(content, secrets), indent=1).encode(), mode=0o600)


def _journal() -> list[str]:
    if not shutil.which("journalctl"):
        return []
    command = ["journalctl", "--unit=farmcam", f"--lines={_LOG_LINES}", "--output=short-iso", "--quiet"]
    try:
        return subprocess.run(command, capture_output=True, errors="replace", timeout=30).stdout.splitlines()
    except subprocess.TimeoutExpired:
        return ["journalctl did not answer"]


def _secrets_in(home: Home) -> set[str]:
    """Taken from the file as it stands, since settings that are refused can be quoted in the refusal."""

    def walk(value: object, is_secret: bool) -> Iterator[str]:
        if isinstance(value, dict):
            for key, inner in value.items():
                yield from walk(inner, is_secret or bool(_SECRET_KEY.search(key)))
        elif isinstance(value, list):
            for inner in value:
                yield from walk(inner, is_secret)
        elif is_secret and isinstance(value, str) and value:
            yield value

    try:
        return set(walk(tomllib.loads(home.settings_file.read_text(encoding="utf-8-sig")), False))
    except (OSError, ValueError, RecursionError):
        return set()


def _scrubbed(value: object, secrets: Sequence[str]) -> object:
    if isinstance(value, dict):
        return {key: _scrubbed(inner, secrets) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_scrubbed(inner, secrets) for inner in value]
    if value is None or isinstance(value, int | float):
        return value
    text = _URL.sub("***", redact(str(value)))
    for secret in secrets:
        text = text.replace(secret, "***")
    return text
