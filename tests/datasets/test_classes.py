"""The numbers that labels reach a model as."""

import itertools

import pytest

from amlio import datasets
from amlio.datasets.values import classes as class_numbers
from tests.support.media import class_folders


def labelled(*labels, location="ds"):
    ds = datasets.create(location, {"label": "label"})
    return add(ds, *labels)


def add(ds, *labels):
    ds.extend({"label": label} for label in labels)
    ds.commit("Add labels")
    return ds


def numbers(ds):
    return [ds.classes().index(label) for label in ds["label"]]


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["owl", "cat", "dog"], ["cat", "dog", "owl"]),
        (["3", "1", "0"], ["0", "1", "2", "3"]),
        (["03", "01"], ["00", "01", "02", "03"]),
        (["1.0", "0.0"], ["0.0", "1.0"]),
        (["2", "1", "unknown"], ["0", "1", "2", "unknown"]),
    ],
)
def test_numbers_do_not_depend_on_the_order_of_samples(labels, classes, capfd):
    for n, order in enumerate(itertools.permutations(labels)):
        assert labelled(*order, location=f"ds{n}").classes() == classes
    assert capfd.readouterr().err == ""


def test_later_classes_never_move_earlier_ones():
    assert add(labelled("owl"), "elk", "ant").classes() == ["owl", "ant", "elk"]
    assert numbers(add(labelled("2", location="digits"), "11", "0", "5")) == [2, 11, 0, 5]


@pytest.mark.parametrize(
    ("earlier", "labels", "said"),
    [
        ([], ["747", "a320", "dc10"], "'747' as 0"),
        ([], ["100000", "200000"], "'100000' as 0, '200000' as 1"),
        ([], ["-1", "0", "1"], "'-1' as 2;"),
        ([], ["1", "01"], "'01' as 0;"),
        (["cat"], ["5"], "'5' as 1"),
    ],
)
def test_a_number_that_counts_as_a_name_is_reported(earlier, labels, said, capfd):
    add(labelled(*earlier), *labels)
    assert said in capfd.readouterr().err


def test_numbered_folders_keep_their_numbers():
    ds = datasets.pack(class_folders(each=1, classes=["10", "2", "1"]), "ds")
    assert numbers(ds) == [int(path.partition("/")[0]) for path in ds["path"]]


def test_a_transform_numbers_its_labels_the_same_way():
    ds = labelled("b", "a")
    new = {"b": ["9", "y"], "a": ["4", "x"]}

    def relabel(sample):
        return dict(zip(["digit", "letter"], new[sample["label"]], strict=True))

    ds.transform(relabel, columns={"digit": "label", "letter": "label"}, workers=0)
    assert (ds.classes("digit").index("9"), ds.classes("letter")) == (9, ["x", "y"])


@pytest.mark.parametrize(
    ("new", "into", "classes"),
    [
        ({"cat": "1", "owl": "0"}, "new", ["0", "1"]),
        ({"cat": "pet", "owl": "owl"}, "new", ["cat", "owl", "pet"]),
        ({"cat": "pet", "owl": "bird"}, None, ["cat", "owl", "bird", "pet"]),
    ],
)
def test_only_a_new_dataset_with_all_new_labels_is_numbered_afresh(new, into, classes):
    ds = labelled("cat", "owl")
    made = ds.transform(lambda sample: {"label": new[sample["label"]]}, into=into, workers=0)
    assert made.classes() == classes


def test_a_merge_never_renumbers_the_branch_that_it_lands_on():
    ds = labelled("cat")
    ds.checkout("work", create=True)
    add(ds, "elk").checkout("main")
    add(ds, "owl").checkout("work")
    ds.merge("main")
    assert ds.classes() == ["cat", "elk", "owl"]
    ds.checkout("main")
    ds.merge("work")
    assert ds.classes() == ["cat", "owl", "elk"] and sorted(ds["label"]) == ["cat", "elk", "owl"]
    assert ds.merge("work") == ds.head and len(ds.log()[0].parents) == 2


def test_a_late_writer_adds_its_classes_after_the_first_ones():
    first, second = labelled("cat"), datasets.open("ds")
    add(first, "owl")
    assert add(second, "elk").classes() == ["cat", "owl", "elk"]


def test_a_number_that_loses_its_place_in_a_merge_is_reported(capfd):
    ds = labelled("0", "1")
    ds.checkout("work", create=True)
    add(ds, "2", "4").checkout("main")
    add(ds, "unknown").merge("work")
    assert ds.classes() == ["0", "1", "unknown", "3", "4", "2"]
    assert "gets '2' as 5;" in capfd.readouterr().err


def test_a_late_writers_other_spelling_is_reported_and_brings_no_second_list(capfd):
    first, second = labelled(), datasets.open("ds")
    add(first, "3")
    assert add(second, "02").classes() == ["0", "1", "2", "3", "02"]
    assert "gets '02' as 4;" in capfd.readouterr().err


def test_numbers_from_both_sides_of_a_merge_stay_their_own(capfd):
    first, second = labelled("1"), datasets.open("ds")
    add(first, "5")
    assert numbers(add(second, "9", "3")) == [1, 5, 9, 3] and capfd.readouterr().err == ""


def test_a_reader_that_is_overtaken_by_the_writer_costs_no_class(monkeypatch):
    ds = labelled()
    ds.append(label="cat")
    real = class_numbers._as_numbers

    def while_the_writer_appends(*arguments):
        monkeypatch.setattr(class_numbers, "_as_numbers", real)
        ds.append(label="owl")
        return real(*arguments)

    monkeypatch.setattr(class_numbers, "_as_numbers", while_the_writer_appends)
    ds.classes()
    assert add(ds).classes() == ["cat", "owl"]
