"""Where OpenVINO keeps compiled models. It would run a damaged one without a word, so each is sealed."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs


@contextmanager
def compiled_cache(version: str) -> Iterator[str]:
    """A folder that holds only sound copies of one model; "" if the user has nowhere to write."""
    try:
        folder = platformdirs.user_cache_path("farmcam", version=version, ensure_exists=True)
        for blob in folder.glob("*.blob"):
            if not _seal_of(blob).exists():
                blob.unlink()
        sound = {(blob, blob.stat().st_mtime_ns) for blob in folder.glob("*.blob")}
    except OSError:
        yield ""
        return
    yield str(folder)
    with suppress(OSError):
        for blob in folder.glob("*.blob"):
            if (blob, blob.stat().st_mtime_ns) not in sound:
                _seal_of(blob).touch()


def _seal_of(blob: Path) -> Path:
    return blob.with_suffix(f".{hashlib.sha256(blob.read_bytes()).hexdigest()[:16]}")
