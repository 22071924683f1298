import io
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from farmcam.hardware.contracts import DeviceError, Frame
from farmcam.hardware.jpeg import standalone_jpeg
from tests.hardware.support import jpeg_of, numbered_picture

JPEG = jpeg_of(numbered_picture(5))
WITHOUT_TABLES = JPEG[: JPEG.index(b"\xff\xc4")] + JPEG[JPEG.index(b"\xff\xda") :]


def test_a_whole_frame_loses_only_its_padding():
    assert standalone_jpeg(JPEG + bytes(100)) == JPEG


def test_missing_huffman_tables_are_put_in_even_if_a_comment_looks_like_them():
    comment = b"\xff\xfe\x00\x06\xff\xc4\xff\xda"
    mended = standalone_jpeg(WITHOUT_TABLES[:2] + comment + WITHOUT_TABLES[2:])
    assert len(mended) == len(WITHOUT_TABLES) + len(comment) + 432
    assert np.array_equal(Image.open(io.BytesIO(mended)), Image.open(io.BytesIO(JPEG)))


@pytest.mark.parametrize("damaged", [b"", JPEG[:50], JPEG[:-20], JPEG[2:]], ids=len)
def test_a_damaged_frame_is_a_device_error(damaged):
    with pytest.raises(DeviceError):
        Frame(damaged, 0, 0).bgr()


@given(st.integers(0, len(JPEG)), st.binary(max_size=40), st.integers(0, len(JPEG)))
def test_garbage_gives_a_framed_jpeg_or_a_device_error(cut, garbage, resume):
    with suppress(DeviceError):
        jpeg = standalone_jpeg(JPEG[:cut] + garbage + JPEG[resume:])
        assert jpeg.startswith(b"\xff\xd8") and jpeg.endswith(b"\xff\xd9")
