"""The column type `images`."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from amlio import datasets
from amlio.datasets import Column, DatasetError
from tests.support.cli import write
from tests.support.media import image, pixels

STACK = pixels(1, (3, 12, 16, 3))
MIXED = [pixels(2), pixels(3, (5, 7)), pixels(4).astype(np.uint16) * 257]


def stored(*values, column="images"):
    dataset = datasets.create("ds", {"shots": column})
    dataset.extend({"shots": value} for value in values)
    dataset.commit("Fill")
    return dataset


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return file.getvalue()


def assert_same(got, expected):
    assert type(got) is type(expected)
    for one, other in zip(got, expected, strict=True):
        np.testing.assert_array_equal(one, other, strict=True)


def test_each_image_keeps_its_own_compression():
    write("a.jpg", image(1))
    dataset = stored(["a.jpg", image(2, "WEBP"), pixels(3), Image.fromarray(pixels(4))])
    archive = zipfile.ZipFile(io.BytesIO(dataset[0].raw("shots")))
    assert archive.namelist() == ["000000.jpg", "000001.webp", "000002.png", "000003.png"]
    assert (archive.read("000000.jpg"), archive.read("000001.webp")) == (image(1), image(2, "WEBP"))
    assert dataset[0]["shots"].shape == (4, 12, 16, 3)
    assert_same(dataset[0]["shots"][2:], np.stack([pixels(3), pixels(4)]))


def test_alike_images_stack_and_others_stay_a_list():
    values = [STACK, STACK[..., 0], MIXED, [MIXED[0], MIXED[2]], []]
    dataset = stored(*values, None)
    for sample, value in zip(dataset, values, strict=False):
        assert_same(sample["shots"], value)
    assert dataset[5]["shots"] is None
    (batch,) = dataset.loader(6)
    for got, value in zip(batch["shots"], values, strict=False):
        assert_same(got, value)
    assert next(iter(dataset[[0, 0]].loader(2)))["shots"].shape == (2, 3, 12, 16, 3)


def test_only_a_dataset_with_sequences_needs_version_2():
    stored(STACK)
    versions = [json.loads(p.read_text())["format_version"] for p in Path("ds/commits").iterdir()]
    assert max(versions) == 2


@pytest.mark.parametrize("column", ["images", "link:images"])
def test_any_zip_of_images_is_read_in_the_order_of_its_numbers(column):
    files = {f"run/{n}.png": image(n, "PNG") for n in (10, 9, 1)}
    write("run.zip", zipped({"run/": b"", "__MACOSX/run/._1.png": b"note", **files}))
    dataset = stored("run.zip", column=column)
    assert_same(dataset[0]["shots"], np.stack([pixels(1), pixels(9), pixels(10)]))
    assert_same(next(iter(dataset.loader(1)))["shots"][0], dataset[0]["shots"])


@pytest.mark.parametrize(
    ("column", "value", "said"),
    [
        ("images", pixels(), r"shape \(12, 16, 3\) is no sequence"),
        ("images", Image.fromarray(pixels()), "give a list of images"),
        ("images", image(), "not a readable ZIP"),
        ("images", [image(), b"text"], "image 1: not a readable image"),
        ("images", [image(), None], "image 1: got the NoneType"),
        ("images", zipped({"notes.txt": b"text"}), "'notes.txt' is not a readable image"),
        ("link:images", ["a.jpg"], "the path or URL of a ZIP"),
        (Column("images", shape=(None, None, None, 3)), MIXED, r"shape is \(3, 5, 7\)"),
        (Column("images", shape=(2, None, None, 3)), [], r"shape is \(0,\)"),
        (Column("images", dtype="uint8"), MIXED, "dtype is uint16"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_such_sequence_is_refused(column, value, said):
    with pytest.raises(DatasetError) as caught:
        stored(value, column=column)
    caught.match(said)


def backwards(sample):
    return {"shots": sample["shots"][::-1]}


def test_a_transform_reads_and_gives_sequences():
    dataset = stored(STACK, MIXED, [])
    made = dataset.transform(backwards, into="out", workers=1)
    for sample, value in zip(made, (STACK, MIXED, []), strict=True):
        assert_same(sample["shots"], value[::-1])


def test_sequences_are_unpacked_as_zip_files_that_can_be_stored_again():
    dataset = stored([image(1), image(2)])
    dataset.add_column("path", "text")
    dataset.update(0, path="cover.jpg")
    dataset.unpack("out")
    dataset.update(0, shots="out/0.shots.zip")
    assert dataset[0].raw("shots") == Path("out/0.shots.zip").read_bytes()


def test_sequences_of_differing_depths_are_not_stacked():
    (batch,) = stored(STACK, STACK.astype(np.uint16)).loader(2)
    assert [each.dtype for each in batch["shots"]] == [np.uint8, np.uint16]
