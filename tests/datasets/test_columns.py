"""Typed values, and reading and changing samples."""

import io
import pickle

import numpy as np
import pytest
from PIL import Image

from amlio import datasets
from amlio.datasets import Column, DatasetError
from tests.support.cli import tree, write
from tests.support.media import film, image, numbered, pixels, sound

VALUES = {
    "image": pixels(),
    "mask": pixels(shape=(5, 7)).astype(np.int32) * 1000,
    "array": np.arange(24.0).reshape(2, 3, 4),
    "file": b"\0bytes",
    "text": "naïve\n猫",
    "label": "cat",
    "labels": ["a", "b"],
    "boxes": np.array([[1.5, 2, 473.07, 4]]),
    "embedding": np.array([1, 0.5, np.nan], np.float32),
    "int": -(2**63),
    "float": 0.1,
    "bool": False,
    "json": {"a": [1, None]},
}


def test_every_type_comes_back_as_it_went_in():
    ds = datasets.create("ds", {kind: kind for kind in VALUES})
    ds.extend([VALUES, {}])
    for _ in ("before the commit", "after it"):
        (batch,) = ds.loader()
        for kind, value in VALUES.items():
            for found in (ds[0][kind], ds[kind][0], batch[kind][0]):
                np.testing.assert_equal(found, value)
                assert getattr(found, "dtype", None) == getattr(value, "dtype", None)
            assert ds[1][kind] is None and batch[kind][1] is None
        ds.commit("Two")
        ds = datasets.open("ds")
    assert not ds.diff("main")


@pytest.mark.parametrize(
    ("format", "mode", "decoded"),
    [
        *[("JPEG", "L", "L"), ("JPEG", "CMYK", "RGB"), ("JPEG", "RGB", "RGB"), ("PNG", "1", "L")],
        *[("PNG", "P", "RGB"), ("PNG", "RGBA", "RGBA"), ("PNG", "LA", "LA"), ("GIF", "P", "RGB")],
        *[("WEBP", "RGB", "RGB"), ("TIFF", "F", "F"), ("BMP", "RGB", "RGB")],
    ],
)
def test_images_keep_their_bytes_and_decode_as_pillow_does(format, mode, decoded):
    ds, data = datasets.create("ds", {"image": "image"}), image(1, format, mode=mode)
    ds.append(image=write("file", data))
    ds.commit("One")
    expected = np.asarray(Image.open(io.BytesIO(data)).convert(decoded))
    assert ds[0].raw("image") == data and np.array_equal(ds[0]["image"], expected)
    assert np.array_equal(next(iter(ds.loader()))["image"], [expected])
    assert ds.query("SELECT SHAPE(image) AS s FROM dataset")["s"] == [list(expected.shape)]


def test_audio_and_video_are_decoded_on_demand():
    ds = datasets.create("ds", {"audio": "audio", "video": "video"})
    ds.append(audio=sound(0.5), video=(clip := film(10)))
    ds.commit("One")
    audio, video = ds[0]["audio"], ds[0]["video"]
    np.testing.assert_allclose(audio[:, 0], np.sin(np.arange(4000) / 5) / 2, atol=1e-4)
    np.testing.assert_allclose(video.mean(axis=(1, 2, 3)), np.arange(10) * 25.5, atol=4)
    assert ds[0].raw("video") == clip
    shapes = ds.query("SELECT SHAPE(audio) AS a, SHAPE(video) AS v FROM dataset")[0]
    assert (shapes["a"], shapes["v"]) == ([4000, 1], [10, 48, 64, 3])


@pytest.mark.parametrize(
    ("column", "value", "said"),
    [
        ("image", b"text", "not a readable image"),
        ("image", np.zeros((4, 4, 3)), "float64"),
        ("image", "gone.jpg", "gone.jpg"),
        ("audio", image(), "not readable audio"),
        ("video", sound(), "no video stream"),
        ("video", b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.ts\n", "not readable"),
        ("mask", np.zeros((4, 4)), "no mask"),
        ("array", [[1], [2, 3]], "list"),
        ("array", np.array([object()]), "ndarray"),
        ("array", pickle.dumps([1]), "neither"),
        (Column("array", shape=(None, 3)), np.zeros((2, 4)), r"\(2, 4\)"),
        (Column("array", dtype="uint8"), [1.5], "float64"),
        (Column("array", dtype="int8"), [300], "int64"),
        (Column("image", shape=(12, 16)), image(), r"\(12, 16, 3\)"),
        (Column("embedding", shape=(3,)), [1, 2], r"\(2,\)"),
        ("boxes", [1, 2, 3, 4], "count, 4"),
        ("boxes", [[1, 2, -3, 4]], "negative"),
        ("label", 3, "name"),
        ("labels", "cat", "list"),
        ("int", 1.5, "whole"),
        ("int", 2**63, "64 bits"),
        ("float", "1", "number"),
        ("text", "\udc80", "Unicode"),
        ("json", {1, 2}, "JSON"),
        ("link:image", "https://a.blob.core.windows.net/c/p?sig=abc", "secret"),
    ],
)
def test_a_wrong_value_names_the_sample_and_changes_nothing(column, value, said):
    ds = datasets.create("ds", {"path": "text", "x": column})
    key = ds.append(path="good")
    with pytest.raises(DatasetError, match=f"(?s)'bad', column 'x'.*{said}"):
        ds.append(path="bad", x=value)
    with pytest.raises(DatasetError, match=f"(?s)sample {key} .*'good'.*{said}"):
        ds.update(key, path="changed", x=value)
    ds.commit("One")
    assert [dict(each) for each in ds] == [{"id": key, "path": "good", "x": None}]


def test_the_first_embedding_sets_the_size():
    ds = datasets.create("ds", {"v": "embedding"})
    ds.append(v=[1, 2])
    with pytest.raises(DatasetError, match=r"not \(2,\)"):
        ds.append(v=[1, 2, 3])
    ds.reset()


def test_positions_slices_and_ids():
    ds = numbered(10)
    ds.delete([2, 5], 2)
    ds.update(7, n=70)
    new = ds.append(n=100)
    expected = [0, 1, 3, 4, 6, 70, 8, 9, 100]
    for _ in ("before the commit", "after it"):
        assert [ds[at]["n"] for at in range(-9, 9)] == expected * 2
        for key in (slice(2, 7), slice(None, None, -2), slice(5, 2), slice(-3, 99)):
            assert ds[key]["n"] == [each["n"] for each in ds[key]] == expected[key]
        assert ds[[8, 0, 8, 1]]["n"] == [100, 0, 100, 1] and ds[1:][::2][1]["n"] == 4
        assert ds.get(new)["n"] == 100
        ds.commit("Edit")
    with pytest.raises(IndexError):
        ds[9]
    for wrong in (lambda: ds.get(2), lambda: ds.update("x", n=1), lambda: ds.delete(0, 2**70)):
        with pytest.raises(DatasetError, match="no sample with the id"):
            wrong()
    with pytest.raises(TypeError, match="update"):
        ds[0]["n"] = 1
    assert ds["n"] == expected


def test_a_view_does_not_see_later_changes():
    ds = numbered(4)
    ds.update(0, n=10)
    view = ds[:]
    ds.update(0, n=20)
    ds.delete(1)
    assert view["n"] == [10, 1, 2, 3] == pickle.loads(pickle.dumps(view))["n"]
    ds.reset()


def test_adding_a_column_rewrites_no_file(packed):
    before = tree("ds")
    packed.add_column("score", "float")
    packed.commit("Add a column")
    assert not [n for n in tree("ds").keys() - before.keys() if n.endswith(("tar", "parquet"))]
    packed.update(3, score=0.5)
    packed.commit("Fill one")
    assert packed["score"] == [None] * 3 + [0.5] + [None] * 26
    assert "score" not in datasets.open("ds", "main~2").columns
    for name, kind, said in (("LABEL", "text", "already"), ("x", "imag", "did you mean 'image'")):
        with pytest.raises(DatasetError, match=said):
            packed.add_column(name, kind)
    with pytest.raises(DatasetError, match="did you mean 'label'"):
        packed.append(lable="cat")


def test_samples_of_another_dataset_are_copied_as_they_are(packed):
    other = datasets.create("other", {n: c for n, c in packed.columns.items() if n != "id"})
    other.extend(packed[:3])
    other.commit("Copy")
    assert [each.raw("image") for each in other] == [each.raw("image") for each in packed[:3]]


def test_dropping_uncommitted_changes_is_not_silent(caplog):
    numbered(2).append(n=1)
    assert "never committed" in caplog.text


def test_an_index_too_large_to_fetch_whole_is_read_by_ranges(location):
    vectors = np.random.default_rng(0).random((1000, 384), np.float32)
    ds = datasets.create(location, {"n": "int", "vector": "embedding"})
    ds.extend({"n": n, "vector": vector} for n, vector in enumerate(vectors))
    ds.commit("Over a megabyte of index")
    opened = datasets.open(location)
    assert opened["n"] == list(range(1000)) and np.array_equal(opened[7]["vector"], vectors[7])
    assert np.array_equal(next(iter(opened.loader(1000)))["vector"], vectors)
