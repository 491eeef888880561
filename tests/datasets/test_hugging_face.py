"""Importing Parquet as Hugging Face `datasets` writes it."""

from decimal import Decimal

import numpy as np
import pytest

from tests.datasets.test_parquet import imported, parquet
from tests.support.cli import write
from tests.support.media import image, rows

PETS = {"_type": "ClassLabel", "names": ["owl", "cat", "dog"]}


def hub_file(path, columns, **features):
    return parquet(path, columns, {"huggingface": {"info": {"features": features}}})


def for_the_model(ds):
    """As the loader's adapters number labels."""
    if ds.columns["label"].type == "int":
        return ds["label"]
    return [-1 if name is None else ds.classes().index(name) for name in ds["label"]]


@pytest.mark.parametrize(
    ("names", "classes"),
    [
        (["owl", "cat", "dog"], ["owl", "cat", "dog"]),
        (["1", "2", "3"], ["1", "2", "3"]),
        (["crane", "crane", "dog"], ["crane", "crane (1)", "dog"]),
    ],
)
def test_the_model_gets_the_numbers_of_the_source(names, classes):
    hub_file("t.parquet", {"label": [2, 1, -1]}, label=PETS | {"names": names})
    ds, said = imported("t.parquet")
    assert for_the_model(ds) == [2, 1, -1] and ds.classes() == classes
    assert ds["label"] == [classes[2], classes[1], None] and "no label" in said


@pytest.mark.parametrize(
    "feature", [[PETS], {"_type": "Sequence", "feature": PETS}, {"_type": "List", "feature": PETS}]
)
def test_a_list_of_classes(feature):
    ds, said = imported(hub_file("t.parquet", {"tags": [[2, 0, 2], [], None]}, tags=feature))
    assert ds["tags"] == [["dog", "owl", "dog"], [], None]
    assert ds.classes("tags") == PETS["names"] and said == ""


@pytest.mark.parametrize(
    ("values", "feature"),
    [
        ([0, 3], PETS),
        ([[-100, 1]], [PETS]),
        ([{"category": [2]}], {"category": [PETS]}),
    ],
)
def test_classes_that_cannot_be_labels_stay_numbers(values, feature):
    ds, said = imported(hub_file("t.parquet", {"x": values}, x=feature))
    assert [np.asarray(each).tolist() for each in ds["x"]] == values
    assert "their names are left out: 'x'" in said


def test_classes_stay_numbers_if_a_file_does_not_name_them():
    hub_file("t/a.parquet", {"label": [2]}, label=PETS)
    parquet("t/b.parquet", {"label": [1]})
    ds, said = imported("t")
    assert ds["label"] == [2, 1] and "names are left out" in said


def test_files_that_number_the_classes_differently_keep_their_names():
    hub_file("t/a.parquet", {"label": [1]}, label=PETS)
    hub_file("t/b.parquet", {"label": [0, 1]}, label=PETS | {"names": ["cat", "yak"]})
    ds, said = imported("t")
    assert ds["label"] == ["cat", "cat", "yak"] and ds.classes() == ["owl", "cat", "dog", "yak"]
    assert "number the classes differently" in said


@pytest.mark.parametrize(
    ("options", "label", "number"),
    [
        (("--column", "label=int"), 2, 2),
        (("--column", "label=label"), "dog", 2),
        (("--classes", "dog,cat,owl"), "dog", 0),
    ],
)
def test_the_user_has_the_last_word(options, label, number):
    ds, _ = imported(hub_file("t.parquet", {"label": [2]}, label=PETS), *options)
    assert ds["label"] == [label] and for_the_model(ds) == [number]


@pytest.mark.parametrize(
    ("paths", "columns"),
    [
        (["data/test-00000-of-00001", "data/train-00000-of-00001"], {"split": ["test", "train"]}),
        (["de/train/0000", "en/test/0000"], {"split": ["train", "test"], "config": ["de", "en"]}),
        (["de/train-00000-of-00001", "en/train-00000-of-00001"], {"config": ["de", "en"]}),
        (["train-00000-of-00002", "train-00001-of-00002"], {}),
        (["part-0", "part-1"], {}),
        (["test_easy", "test_hard-1", "train"], {"split": ["test_easy", "test_hard", "train"]}),
        (["pets_test", "pets_train-0", "pets_train-1"], {"split": ["test", "train", "train"]}),
    ],
)
def test_splits_and_configs_become_columns(paths, columns):
    for path in paths:
        parquet(f"t/{path}.parquet", {"x": [1]})
    ds, _ = imported("t")
    assert {name: ds[name] for name in ds.columns if name not in ("id", "x")} == columns


def test_an_image_has_bytes_or_a_path():
    write("t/b.jpg", image(2))
    cells = [None, {"bytes": None, "path": "b.jpg"}, {"bytes": image(1), "path": "a.jpg"}]
    hub_file("t/data/a.parquet", {"photo": cells}, photo={"_type": "Image"})
    ds, _ = imported("t", "--column", "photo_path=text")
    assert [sample.raw("photo") for sample in ds] == [None, image(2), image(1)]
    assert rows(ds, "photo_path") == [(None,), ("b.jpg",), ("a.jpg",)]


def test_the_paths_of_images_are_not_dropped_in_silence():
    ds, said = imported(parquet("t.parquet", {"photo": [{"bytes": image(), "path": "a.jpg"}]}))
    assert ds.columns["photo"].type == "image" and "paths are left out" in said


def test_folders_that_no_column_tells_apart_are_named():
    for folder in ("labelled", "unsupervised"):
        parquet(f"t/{folder}/0.parquet", {"x": [1]})
    write("t/raw/images.tar")
    assert "the folders: 'labelled', 'unsupervised'" in imported("t")[1]


@pytest.mark.parametrize("number", [2**53 + 1, Decimal("9007199254740992.5")])
def test_a_float_column_that_the_user_asks_for_rounds_with_a_note(number):
    parquet("t.parquet", {"x": [number]})
    ds, said = imported("t.parquet", "--column", "x=float")
    assert ds["x"] == [2.0**53] and "rounded to fit a float" in said
