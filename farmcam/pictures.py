"""Photos in and out: upright, in BGR, within the limits, and no larger than the caller needs."""

import io
import math
import re
import stat
import warnings
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from farmcam.errors import FarmcamError
from farmcam.limits import MAX_PHOTO_BYTES, MAX_PICTURE_PIXELS, LimitError, check_bytes, check_pixels

Bgr = NDArray[np.uint8]

PHOTO_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff"})
_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF")

# Our own, lower limit refuses such a picture in one line, and damaged metadata does no harm to the pixels.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")


class PhotoError(FarmcamError):
    """A photo that cannot be read."""


@dataclass(frozen=True)
class Photo:
    """Decoded pixels, perhaps reduced, with the width and height of the upright original."""

    bgr: Bgr
    width: int
    height: int

    @property
    def scale(self) -> float:
        """Pixels of the original to one decoded pixel."""
        return float(self.width / self.bgr.shape[1])


def read_photo(path: Path, min_long_side: int | None = None) -> Photo:
    """Read a photo file; see `decode_photo`."""
    return decode_photo(read_photo_bytes(path), path, min_long_side)


def read_photo_bytes(path: Path) -> bytes:
    """The undecoded file, if it is within the size limit."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise PhotoError(f"{path}: not a file")
        check_bytes(path, status.st_size, MAX_PHOTO_BYTES)
        return path.read_bytes()
    except OSError as error:
        raise PhotoError(f"{path}: {error.strerror}") from error


def decode_photo(data: bytes, name: object, min_long_side: int | None = None) -> Photo:
    """Decode a photo and turn it as its EXIF says. One that is cut short is refused, not padded.

    With `min_long_side`, a JPEG is decoded at a half, a quarter or an eighth of its size as long as that
    many pixels remain, which is several times faster. `name` is for the error message.
    """
    if not data:
        raise PhotoError(f"{name}: the file is empty")
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            width, height = image.size
            check_pixels(name, width, height)
            if min_long_side is not None:
                share = min_long_side / max(width, height)
                image.draft(None, (math.ceil(width * share), math.ceil(height * share)))
            stored_size = image.size
            ImageOps.exif_transpose(image, in_place=True)
            if image.size != stored_size:
                width, height = height, width
            return Photo(_to_bgr(image), width, height)
    except Image.DecompressionBombError as error:
        raise LimitError(
            f"{name}: over the limit of {MAX_PICTURE_PIXELS // 10**6} million pixels; shrink it first"
        ) from error
    except UnidentifiedImageError as error:
        raise PhotoError(f"{name}: not a JPEG, PNG, BMP, WebP or TIFF photo") from error
    except (OSError, SyntaxError, ValueError, TypeError, EOFError) as error:
        raise PhotoError(f"{name}: the photo is damaged or cut short ({error})") from error


def _to_bgr(image: Image.Image) -> Bgr:
    if image.mode.startswith("I;16"):  # Pillow would clip these to 255 rather than scale them.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.mode != "RGB":
        image = image.convert("RGB")
    pixels = bytearray(image.tobytes("raw", "BGR"))
    return np.frombuffer(pixels, np.uint8).reshape(image.height, image.width, 3)


def encode_jpeg(bgr: Bgr, quality: int = 90) -> bytes:
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def resized(bgr: Bgr, size: tuple[int, int]) -> Bgr:
    """Halved until linear sampling skips no pixel, which is several times faster than area averaging."""
    while max(bgr.shape[:2]) > 2 * max(size):
        half = (bgr.shape[1] + 1) // 2, (bgr.shape[0] + 1) // 2
        bgr = np.asarray(cv2.resize(bgr, half), np.uint8)
    return np.asarray(cv2.resize(bgr, size), np.uint8)


def shrink(bgr: Bgr, long_side: float) -> Bgr:
    """The picture with its long side at most `long_side`; a smaller one is returned as it is."""
    height, width = bgr.shape[:2]
    share = long_side / max(height, width)
    return bgr if share >= 1 else resized(bgr, (max(1, round(width * share)), max(1, round(height * share))))


def is_photo_name(path: Path) -> bool:
    """Whether the name is a photo's. Hidden files, such as the `._` twins that macOS leaves, are not."""
    return path.suffix.lower() in PHOTO_SUFFIXES and not path.name.startswith(".")


def photos_in(folder: Path) -> list[Path]:
    """The photos directly in a folder, with `frame_9` before `frame_10`."""
    return sorted((path for path in folder.iterdir() if is_photo_name(path)), key=natural_order)


def natural_order(path: Path) -> list[str | int]:
    """A sort key that reads the digits in a name as numbers."""
    parts = re.split(r"([0-9]+)", path.name)
    return [*(int(part) if index % 2 else part for index, part in enumerate(parts)), -1, path.name]
