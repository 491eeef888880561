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
