"""Where OpenVINO keeps compiled models. It would run a damaged one without a word, so each is sealed."""

import hashlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import platformdirs

from farmcam.files import LockHeld, locked

_PATIENCE_S = 0.5  # About what compiling takes.


@contextmanager
def compiled_cache(version: str) -> Iterator[str]:
    """A folder that holds only sound copies of one model; "" if it is busy, or cannot be had."""
    with ExitStack() as stack:
        try:
            folder = platformdirs.user_cache_path("farmcam", version=version, ensure_exists=True)
            stack.enter_context(locked(folder, _PATIENCE_S))
            sound = _without_damaged(folder)
        except (OSError, LockHeld):
            yield ""
            return
        yield str(folder)
        with suppress(OSError):
            for blob, _ in _blobs(folder) - sound:
                _seal_of(blob).touch()


def _blobs(folder: Path) -> set[tuple[Path, int]]:
    """With when each was written, since OpenVINO replaces one that it cannot use."""
    return {(blob, blob.stat().st_mtime_ns) for blob in folder.glob("*.blob")}


def _without_damaged(folder: Path) -> set[tuple[Path, int]]:
    for blob, _ in _blobs(folder):
        if not _seal_of(blob).exists():
            blob.unlink()
    return _blobs(folder)


def _seal_of(blob: Path) -> Path:
    return blob.with_suffix(f".{hashlib.sha256(blob.read_bytes()).hexdigest()[:16]}")
