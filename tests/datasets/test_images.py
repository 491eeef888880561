"""Pixels of every depth, and values that a column would have to narrow."""

import enum
import io
import struct
import zlib

import av
import numpy as np
import pytest
from PIL import Image

from amlio import datasets
from amlio.datasets import Column, DatasetError
from tests.support.components import REPOSITORY
from tests.support.media import pixels

DEEP = np.array([[0, 255, 256], [4097, 40000, 65535]], np.uint16)


def stored(column, value):
    """The value as it comes back, from a sample and from the loader alike."""
    ds = datasets.create("ds", {"x": column})
    ds.append(x=value)
    ds.commit("One")
    np.testing.assert_equal(next(iter(ds.loader()))["x"][0], ds[0]["x"])
    return ds[0]["x"]


def assert_same(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)


def deep_colour(channels):
    return np.random.default_rng(0).integers(0, 2**16, (4, 6, channels), dtype=np.uint16)


def tiff(array, *, compressed=False):
    """In the array's own byte order, which Pillow would not write."""
    order = ">" if array.dtype.byteorder == ">" else "<"
    height, width, channels = np.atleast_3d(array).shape
    body = zlib.compress(array.tobytes()) if compressed else array.tobytes()
    tags = {
        256: width,
        257: height,
        258: array.itemsize * 8,
        259: 8 if compressed else 1,
        262: 2 if channels > 1 else 1,
        273: 8,  # Where the body starts.
        277: channels,
        279: len(body),
        339: {"u": 1, "i": 2, "f": 3}[array.dtype.kind],
    }
    entries = [struct.pack(f"{order}HHIHxx", tag, 3, 1, value) for tag, value in tags.items()]
    start = (b"MM" if order == ">" else b"II") + struct.pack(f"{order}HI", 42, 8 + len(body))
    return start + body + struct.pack(f"{order}H", len(tags)) + b"".join(entries) + bytes(4)


@pytest.mark.parametrize("column", ["image", "mask", "array"])
@pytest.mark.parametrize(
    ("mode", "dtype"), [("I;16", "<u2"), ("I;16L", "<u2"), ("I;16B", ">u2"), ("I;16N", "=u2")]
)
def test_a_pillow_image_keeps_its_16_bits(column, mode, dtype):
    assert_same(stored(column, Image.frombytes(mode, (3, 2), DEEP.astype(dtype).tobytes())), DEEP)


@pytest.mark.parametrize("array", [DEEP.astype(np.int32) * -9, DEEP.astype(np.float32) / 7])
def test_a_pillow_image_keeps_its_32_bits(array):
    assert_same(stored("image", Image.fromarray(array)), array)


@pytest.mark.parametrize(
    ("mode", "decoded"), [("1", "L"), ("La", "LA"), ("P", "RGB"), ("PA", "RGBA"), ("CMYK", "RGB")]
)
def test_other_modes_become_grey_or_colour(mode, decoded):
    picture = Image.fromarray(pixels()).convert(decoded).convert(mode)
    assert_same(stored("image", picture), np.asarray(picture.convert(decoded)))


def test_a_mask_keeps_the_indices_of_a_palette():
    picture = Image.fromarray(pixels()).quantize(5)
    assert_same(stored("mask", picture), np.asarray(picture))


@pytest.mark.parametrize("array", [DEEP, deep_colour(3), deep_colour(4)])
def test_an_array_of_16_bits_in_either_byte_order(array):
    assert_same(stored("image", array.astype(">u2")), array)


def test_a_colour_png_of_16_bits():
    codec = av.CodecContext.create("png", "w")
    codec.width, codec.height, codec.pix_fmt = 6, 4, "rgb48be"
    (packet,) = codec.encode(av.VideoFrame.from_ndarray(deep_colour(3), "rgb48be")) + codec.encode()
    assert_same(stored(Column("image", dtype="uint16"), bytes(packet)), deep_colour(3))


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("array", [deep_colour(3), DEEP.astype("f4") / 7, DEEP.astype("i2")])
def test_a_tiff_keeps_its_values(array, order, compressed):
    data = tiff(array.astype(array.dtype.newbyteorder(order)), compressed=compressed)
    np.testing.assert_array_equal(stored("image", data), array)


@pytest.mark.parametrize(
    "data",
    [
        tiff(np.array([[1, 2**31]], np.uint32)),
        tiff(np.array([[1, -1]], np.int8)),
        b"P6 6 4 65535\n" + deep_colour(3).tobytes(),
    ],
    ids=["uint32", "int8", "ppm"],
)
def test_a_file_that_would_decode_to_other_values_is_refused(data):
    with pytest.raises(DatasetError, match="pixels would change"):
        stored("image", data)


def test_dropping_the_other_frames_of_a_pillow_image_is_not_silent():
    first, second = (Image.fromarray(pixels(seed)) for seed in (1, 2))
    first.save(file := io.BytesIO(), "TIFF", save_all=True, append_images=[second])
    with pytest.warns(UserWarning, match="only the current frame"):
        assert_same(stored("image", Image.open(file)), pixels(1))


@pytest.mark.parametrize(
    ("column", "value", "said"),
    [
        (Column("array", dtype="float32"), [1e39], "too large for float32"),
        (Column("array", dtype="float16"), [70000], "float16 cannot hold"),
        (Column("array", dtype="float64"), [2**53 + 1], "float64 cannot hold"),
        (Column("array", dtype="int64"), np.array([2**63], np.uint64), "int64 cannot hold"),
        ("array", np.ma.masked_equal([1, 2], 2), "mask"),
        ("embedding", [1e39], "too large for float32"),
        ("embedding", [1 + 2j], "complex"),
        ("boxes", [[1j, 0, 1, 1]], "complex"),
        pytest.param("float", 10**400, "too large", id="huge"),
        ("json", [{"a": {1: "x", "1": "y"}}], "both '1'"),
    ],
)
def test_a_value_that_would_become_another_is_refused(column, value, said):
    with pytest.raises(DatasetError, match=said):
        stored(column, value)


@pytest.mark.parametrize(
    ("column", "value", "expected"),
    [
        (Column("array", dtype="float32"), [0.1, np.inf, 1e-60], np.float32([0.1, np.inf, 0])),
        (Column("array", dtype="complex64"), [3], [3 + 0j]),
        ("embedding", [np.nan, -np.inf], [np.nan, -np.inf]),
        ("float", 2**60, 2.0**60),
        ("text", enum.Enum("Pet", {"CAT": "cat"}, type=str).CAT, "cat"),
    ],
)
def test_a_value_that_fits_is_converted(column, value, expected):
    np.testing.assert_equal(stored(column, value), expected)


def test_images_of_different_depths_are_not_stacked():
    ds = datasets.create("ds", {"image": "image"})
    ds.extend({"image": np.full((2, 2, 3), 128, kind)} for kind in (np.uint8, np.uint16))
    (batch,) = ds.loader()
    assert [each.dtype for each in batch["image"]] == [np.uint8, np.uint16]


def test_deep_colour_that_was_stored_as_8_bits_stays_so():
    ds = datasets.open(REPOSITORY / "tests/fixtures/dataset-1-deep-colour")
    (batch,) = ds.loader()
    assert ds[1]["image"].dtype == batch["image"].dtype == np.uint8
    assert batch["image"][:, 0, 0, 0].tolist() == [128, 128]
    assert ds.query("SELECT MAX(image) AS most FROM dataset")["most"] == [128, 128]


def test_a_float_column_rounds_a_large_whole_number_with_a_warning():
    with pytest.warns(UserWarning, match="rounds a whole number"):
        assert stored("float", 2**53 + 1) == 2**53
