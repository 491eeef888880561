"""`--classes` and `classes=`."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from amlio import datasets
from amlio.datasets import Column, DatasetError
from tests.support.cli import amlio, tree, write
from tests.support.media import class_folders

ORDER = ["owl", "cat", "dog"]


@pytest.fixture
def train():
    return datasets.create("train.ds", {"species": Column("label", classes=ORDER)})


@pytest.mark.parametrize("classes", ["train.ds", "names.txt", "owl, cat,dog"])
@pytest.mark.parametrize("command", ["pack", "import"])
def test_a_set_that_lacks_a_class_gets_the_pinned_numbers(train, command, classes):
    write("names.txt", "\ufeffowl\r\ncat \r\ndog\r\n\r\n")
    class_folders("val", each=1, classes=["dog", "owl"])
    write("val.csv", "x,label\n1,dog\n2,owl\n")
    source = "val" if command == "pack" else "val.csv"
    result = amlio("dataset", command, source, "val.ds", "--classes", classes)
    assert (result.status, result.stderr) == (0, "")
    assert datasets.open("val.ds").classes() == ORDER


def test_python_takes_a_list_or_an_open_dataset(train):
    assert datasets.create("a", {"label": "label"}, classes=ORDER).classes() == ORDER
    made = datasets.create("b", {"labels": "labels", "species": "label"}, classes=train)
    assert made.classes("species") == ORDER


def test_whole_numbers_stand_for_the_names():
    pq.write_table(pa.table({"label": [2, None, 0]}), "t.parquet")
    assert datasets.import_from("t.parquet", "a", classes=ORDER)["label"] == ["dog", None, "owl"]
    packed = datasets.pack(class_folders(each=1, classes=["1"]), "b", classes=ORDER)
    assert (packed["label"], packed.classes()) == (["cat"], ORDER)
    with pytest.raises(DatasetError, match=r"row 1.*'2' is past the 2 classes"):
        datasets.import_from("t.parquet", "c", classes=ORDER[:2])


def test_a_label_that_the_list_lacks_is_named():
    write("t.csv", "label\nelk\ncat\n")
    result = amlio("dataset", "import", "t.csv", "ds", "--classes", "owl,cat")
    assert "now numbered from 2: 'elk'" in result.stderr
    assert datasets.open("ds").classes() == ["owl", "cat", "elk"]


@pytest.mark.parametrize(
    ("header", "classes", "said"),
    [
        ("label", "trian.ds", "no dataset or file"),
        ("label", ["cat", "cat"], "more than once"),
        ("label", "cat,,dog", "empty name"),
        ("label", {"cat", "dog"}, "in the order"),
        ("animal", ORDER, "--column NAME=label"),
    ],
)
def test_pins_that_cannot_work_are_refused(header, classes, said):
    with pytest.raises(DatasetError, match=said):
        datasets.import_from(write("t.csv", f"{header}\ncat\n"), "ds", classes=classes)
    assert tree("ds") == {}


@pytest.mark.parametrize(
    ("text", "classes"), [("owl, cat\n", ["owl", "cat"]), ("owl, grey\rcat", ["owl, grey", "cat"])]
)
def test_commas_part_the_names_only_in_a_file_of_one_line(text, classes):
    ds = datasets.create("ds", {"label": "label"}, classes=write("names.txt", text))
    assert ds.classes() == classes


def test_the_lines_of_json_do_not_pass_for_names():
    with pytest.raises(DatasetError, match="JSON or YAML"):
        datasets.create("ds", {"label": "label"}, classes=write("a.json", '[\n"owl",\n"cat"\n]'))


@pytest.mark.parametrize(
    ("classes", "labels", "expected"),
    [
        (["a320", "747"], [0, 1, 747], ["a320", "747", "747"]),
        (["00", "01", "02"], [1, 2, 3], ["01", "02", "3"]),
        (["1", "2", "other"], [0, 1], ["0", "1"]),
        (["10", "20", "30"], [2, 20], ["2", "20"]),
    ],
)
def test_numbers_stand_for_names_only_where_they_cannot_be_names(classes, labels, expected):
    pq.write_table(pa.table({"label": labels}), "t.parquet")
    assert datasets.import_from("t.parquet", "ds", classes=classes)["label"] == expected


def test_create_never_changes_a_declared_type():
    with pytest.raises(DatasetError, match="no one column of labels"):
        datasets.create("ds", {"label": "int"}, classes=ORDER)


@pytest.mark.parametrize("exported", ["shards", "t.parquet"])
def test_naming_the_type_keeps_an_exports_numbers(exported):
    ds = datasets.create("ds", {"label": "label"}, classes=ORDER)
    ds.extend({"label": label} for label in ORDER)
    ds.export(exported)
    assert datasets.import_from(exported, "new", columns={"label": "label"}).classes() == ORDER
