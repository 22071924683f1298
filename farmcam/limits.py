"""Limits on what farmcam accepts. Each is well above real use; past it comes a quick refusal."""

from farmcam.errors import FarmcamError

MAX_PICTURE_PIXELS = 80_000_000  # 4K is 8 million, and a phone's largest usual setting 64 million.
MAX_PHOTO_BYTES = 200_000_000
MAX_VIDEO_BYTES = 200_000_000_000  # About an hour of 4K MJPEG.


class LimitError(FarmcamError):
    """Input past a stated limit."""


def check_pixels(name: object, width: int, height: int) -> None:
    """Refuse a picture by its header, before any pixel is decoded."""
    if width * height > MAX_PICTURE_PIXELS:
        raise LimitError(
            f"{name}: {width}x{height} is over the limit of {MAX_PICTURE_PIXELS // 10**6} million pixels; "
            "shrink it first"
        )


def check_bytes(name: object, size: int, limit: int) -> None:
    """Refuse a file by its size, before it is read."""
    if size > limit:
        raise LimitError(f"{name}: {size / 10**6:,.0f} MB is over the limit of {limit / 10**6:,.0f} MB")
