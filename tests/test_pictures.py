import io
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from farmcam import limits
from farmcam.errors import FarmcamError
from farmcam.pictures import decode_photo, photos_in, read_photo

RED = np.full((40, 80, 3), (200, 0, 0), np.uint8)
NOISE = np.random.default_rng(0).integers(0, 256, (40, 80, 3), np.uint8)


def saved(image, kind="JPEG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("image", "kind", "bgr"),
    [
        (Image.fromarray(RED), "JPEG", (0, 0, 200)),
        (Image.fromarray(RED).convert("CMYK"), "JPEG", (0, 0, 200)),
        (Image.fromarray(RED).convert("RGBA"), "PNG", (0, 0, 200)),
        (Image.fromarray(RED).quantize(), "PNG", (0, 0, 200)),
        (Image.fromarray(RED), "WEBP", (0, 0, 200)),
        (Image.new("L", (80, 40), 90), "JPEG", (90, 90, 90)),
        (Image.fromarray(np.full((40, 80), 90 << 8, np.uint16)), "PNG", (90, 90, 90)),
    ],
)
def test_every_kind_of_photo_comes_out_as_bgr(image, kind, bgr):
    photo = decode_photo(saved(image, kind), "cow")
    assert photo.bgr.shape == (40, 80, 3)
    assert photo.bgr[20, 40] == pytest.approx(bgr, abs=4)


def test_a_turned_photo_is_set_upright_and_reduced_without_losing_its_size():
    pixels, exif = np.zeros((400, 800, 3), np.uint8), Image.Exif()
    pixels[:, :400], exif[0x0112] = 255, 6
    photo = decode_photo(saved(Image.fromarray(pixels), exif=exif), "cow", min_long_side=150)
    assert (photo.width, photo.height, photo.bgr.shape, photo.scale) == (400, 800, (200, 100, 3), 4)
    assert (photo.bgr[10, 50, 0], photo.bgr[190, 50, 0]) == (255, 0)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "BMP", "WEBP", "TIFF"])
@pytest.mark.parametrize("min_long_side", [None, 1])
def test_a_photo_cut_short_is_refused(kind, min_long_side):
    data = saved(Image.fromarray(NOISE), kind)
    with pytest.raises(FarmcamError, match=r"^cow\.x: "):
        decode_photo(data[: len(data) * 2 // 3], "cow.x", min_long_side)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [10_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    data = bytearray(saved(Image.fromarray(RED), "PNG"))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(limits.LimitError, match="80 million pixels"):
        decode_photo(bytes(data), "cow")


def test_too_large_a_file_is_refused_unread(tmp_path):
    with (tmp_path / "cow.jpg").open("wb") as file:
        file.truncate(limits.MAX_PHOTO_BYTES + 10**6)
    with pytest.raises(limits.LimitError, match="201 MB is over the limit of 200 MB"):
        read_photo(tmp_path / "cow.jpg")


@given(
    st.sampled_from(["JPEG", "PNG", "BMP", "WEBP"]), st.integers(0, 300), st.binary(min_size=1, max_size=4)
)
def test_a_damaged_photo_is_read_or_refused_in_one_line(kind, place, garbage):
    data = bytearray(saved(Image.fromarray(NOISE[:16, :16]), kind))
    data[place : place + len(garbage)] = garbage
    try:
        assert decode_photo(bytes(data), "cow").bgr.shape[2] == 3
    except FarmcamError as error:
        assert str(error).startswith("cow: ")
        assert "\n" not in str(error)


def test_photos_are_listed_in_natural_order_without_strays(tmp_path):
    for name in ("f10.JPG", "f9.png", "._f1.jpg", "Thumbs.db", "f09.png"):
        (tmp_path / name).touch()
    assert [Path(path).name for path in photos_in(tmp_path)] == ["f09.png", "f9.png", "f10.JPG"]
