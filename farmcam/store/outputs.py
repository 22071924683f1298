"""Large files for the user, which appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from farmcam.errors import FarmcamError
from farmcam.files import PARTIAL_SUFFIX


@contextmanager
def appearing(path: Path) -> Iterator[Path]:
    """Gives an empty file to write, and renames it to `path` if the block ends well."""
    partial = path.parent / f".{path.name}.{os.urandom(4).hex()}{PARTIAL_SUFFIX}"
    try:
        partial.touch()
        try:
            yield partial
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise FarmcamError(f"{path}: {error.strerror}") from error
