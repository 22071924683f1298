"""Makes a camera's MJPEG frame a JPEG file that any reader opens, without decoding it."""

from collections.abc import Iterator
from functools import cache

import cv2
import numpy as np

from farmcam.hardware.errors import DeviceError

_START, _END = b"\xff\xd8", b"\xff\xd9"
_HUFFMAN_TABLES, _START_OF_SCAN = 0xC4, 0xDA


def standalone_jpeg(frame: bytes) -> bytes:
    """`frame` less its padding, with the standard Huffman tables if it has none, as UVC allows."""
    header = list(_segments(frame))
    scan = header[-1][1]
    end = frame.rfind(_END, scan)
    if end < 0:
        raise DeviceError("a JPEG frame is cut short")
    end += len(_END)
    if any(marker == _HUFFMAN_TABLES for marker, _, _ in header):
        return frame[:end]
    return frame[:scan] + _standard_tables() + frame[scan:end]


def _segments(jpeg: bytes) -> Iterator[tuple[int, int, int]]:
    """Marker, start and end of each segment, up to and including the first scan's header."""
    if not jpeg.startswith(_START):
        raise DeviceError("a frame is not a JPEG")
    start = len(_START)
    while start + 4 <= len(jpeg) and jpeg[start] == 0xFF:
        marker = jpeg[start + 1]
        if marker == 0xFF:  # A fill byte.
            start += 1
            continue
        end = start + 2 + int.from_bytes(jpeg[start + 2 : start + 4])
        yield marker, start, end
        if marker == _START_OF_SCAN:
            return
        start = end
    raise DeviceError("a JPEG frame has a damaged header")


@cache
def _standard_tables() -> bytes:
    sample = cv2.imencode(".jpg", np.zeros((8, 8, 3), np.uint8))[1].tobytes()
    return b"".join(sample[start:end] for kind, start, end in _segments(sample) if kind == _HUFFMAN_TABLES)
