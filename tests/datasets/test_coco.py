"""Importing COCO."""

import json

import numpy as np
import pytest
from pycocotools import mask as masks

from amlio import datasets
from amlio.datasets import DatasetError
from tests.support.cli import amlio, write
from tests.support.media import image, rows


@pytest.fixture
def coco():
    corner = np.zeros((12, 16), np.uint8, order="F")
    corner[:2, :3] = 1
    packed_runs = {"size": [12, 16], "counts": masks.encode(corner)["counts"].decode()}
    shapes = ([[0, 0, 8, 0, 8, 6, 0, 6]], packed_runs, {"size": [12, 16], "counts": [180, 12]})
    for name in "ab":
        write(f"coco/val2017/{name}.jpg", image())
    return {
        "images": [
            {"id": n, "file_name": f"{x}.jpg", "height": 12, "width": 16}
            for n, x in ((5, "a"), (6, "b"))
        ],
        "categories": [{"id": 90, "name": "owl"}, {"id": 3, "name": "cat"}],
        "annotations": [
            {
                "id": n,
                "image_id": 5,
                "category_id": 3,
                "bbox": [n, 0, 8, 6.1],
                "segmentation": shape,
            }
            for n, shape in enumerate(shapes)
        ],
    }


def test_coco(coco):
    coco["images"][0] |= {"height": 12.0, "width": "16"}
    path = write("coco/annotations/instances_val2017.json", json.dumps(coco))
    ds = datasets.import_from(path, "ds")
    assert rows(ds, "source_id", "labels") == [(5, ["cat"] * 3), (6, [])]
    assert ds[0]["boxes"][2].tolist() == [2, 0, 8, 6.1] and ds.classes("labels") == ["owl", "cat"]
    assert np.bincount(ds[0]["mask"].ravel()).tolist() == [132, 42, 6, 12]
    assert ds[0]["annotations"][1] == {"id": 1} and ds[1]["boxes"].shape == (0, 4)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"category_id": 4}, "category '4'"),
        ({"image_id": 9}, "image '9'"),
        ({"bbox": [1, 2]}, "image '5'"),
        ({"segmentation": {"size": [12, 16], "counts": [500, 500]}}, "image '5'"),
    ],
)
def test_bad_coco_is_named(coco, change, said):
    coco["annotations"][0] |= change
    result = amlio(
        "dataset", "import", write("a.json", json.dumps(coco)), "ds", "--images", "coco/val2017"
    )
    assert result.status == 1 and said in result.stderr


def test_a_category_without_a_name_is_refused(coco):
    coco["categories"][0]["name"] = None
    with pytest.raises(DatasetError, match="category '90' has no name"):
        datasets.import_from(write("a.json", json.dumps(coco)), "ds", images="coco/val2017")


def imported(coco, *options):
    path = write("a.json", json.dumps(coco))
    result = amlio("dataset", "import", path, "ds", "--images", "coco/val2017", *options)
    assert result.status == 0, result.stderr
    return datasets.open("ds"), result.stderr


@pytest.mark.parametrize(
    ("part", "entry", "said"),
    [
        ("images", {"id": 5, "file_name": "b.jpg"}, "'5' to two images, 'a.jpg' and 'b.jpg'"),
        ("images", {"id": "5", "file_name": "b.jpg"}, "'5' to two images"),
        ("categories", {"id": 3.0, "name": "dog"}, "'3' to two categories, 'cat' and 'dog'"),
    ],
)
def test_an_id_with_two_meanings_is_refused(coco, part, entry, said):
    coco[part].append(entry)
    with pytest.raises(DatasetError, match=said):
        datasets.import_from(write("a.json", json.dumps(coco)), "ds", images="coco/val2017")


def test_a_second_list_of_annotations_is_refused(coco):
    path = write("a.json", json.dumps(coco)[:-1] + ', "annotations": []}')
    with pytest.raises(DatasetError, match="'annotations' twice"):
        datasets.import_from(path, "ds", images="coco/val2017")


def test_repeats_that_leave_no_doubt_are_accepted(coco):
    coco["images"] *= 2
    coco["categories"] *= 2
    coco["annotations"][1] |= {"id": 0, "image_id": "5", "category_id": "3"}
    ds, said = imported(coco)
    assert ds["labels"] == [["cat"] * 3, []]
    assert "listed twice: '5', '6'" in said and "share these ids: '0'" in said


@pytest.mark.parametrize("options", [(), ("--column", "labels=labels")])
def test_classes_are_in_the_order_of_the_list(coco, options):
    coco["categories"] += [{"id": "10", "name": "yak"}, {"id": 100, "name": "cat"}]
    coco["annotations"][0]["category_id"] = 100
    ds, said = imported(coco, *options)
    assert ds.classes("labels") == ["owl", "cat", "yak"] and "of one name" in said
    assert [each["category_id"] for each in ds[0]["annotations"]] == [100, 3, 3]


def test_categories_that_are_named_as_numbers_keep_the_order_too(coco):
    coco["categories"] = [{"id": 90, "name": "10"}, {"id": 3, "name": "1"}]
    ds, said = imported(coco)
    assert ds.classes("labels") == ["10", "1"] and "as `categories` lists them" in said


def test_boxes_and_labels_stay_in_step(coco):
    del coco["annotations"][0]["category_id"]
    coco["annotations"][1] |= {"bbox": [], "category_id": 90}
    ds, said = imported(coco)
    assert (ds[0]["boxes"].tolist(), ds[0]["labels"]) == ([[2, 0, 8, 6.1]], ["cat"])
    assert ds[0]["annotations"] == [
        {"id": 2},
        {"id": 0, "bbox": [0, 0, 8, 6.1]},
        {"id": 1, "category": "owl", "category_id": 90},
    ]
    assert np.bincount(ds[0]["mask"].ravel()).tolist() == [132, 12, 42, 6]
    assert "lacks a box or a category" in said


@pytest.mark.parametrize(("absent", "counts"), [("bbox", (0, 3)), ("category_id", (3, 0))])
def test_a_file_may_have_only_boxes_or_only_labels(coco, absent, counts):
    for annotation in coco["annotations"]:
        del annotation[absent]
    sample = imported(coco)[0][0]
    assert (len(sample["boxes"]), len(sample["labels"])) == counts


def test_other_fields_are_kept(coco):
    coco["images"][0]["license"] = 4
    coco["categories"][0]["supercategory"] = "bird"
    ds, said = imported(coco | {"info": {"year": 2017}})
    assert ds[0]["image_info"] == {"height": 12, "width": 16, "license": 4}
    header = json.loads(ds[0]["coco"])["header"]
    assert (header["info"], header["categories"]) == ({"year": 2017}, coco["categories"])
    assert "left out" not in said


def test_polygons_get_a_column_of_their_own_on_request(coco):
    ds, _ = imported(coco, "--column", "segmentations=json")
    assert ds[0]["segmentations"] == [each["segmentation"] for each in coco["annotations"]]


def test_ids_boxes_and_names_as_other_tools_spell_them(coco):
    write("coco/val2017/caf\u00e9.jpg", image(1))
    coco["images"][0] |= {"id": 5.0, "file_name": "cafe\u0301.jpg"}
    coco["annotations"][0]["bbox"] = ["1", "2", "3", "4.5"]
    ds, _ = imported(coco)
    assert ds["source_id"] == [5, 6] and ds[0].raw("image") == image(1)
    assert ds[0]["boxes"][0].tolist() == [1, 2, 3, 4.5]
