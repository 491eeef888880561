"""COCO comes back out, and no edit pairs a box with another object's id or polygon."""

import json
from pathlib import Path

import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from amlio import datasets
from amlio.datasets import DatasetError
from amlio.datasets.exchange.coco_records import RECORD, read_record
from amlio.datasets.format.repository import Repository
from amlio.datasets.stores import open_store
from amlio.datasets.versions.committing import new_dataset
from tests.support.cli import amlio, tree, write
from tests.support.media import image

BOXES = [[0, 0, 8, 6], [1, 1, 4, 4.5], [15, 0, 1, 12]]


@pytest.fixture
def source():
    def annotation(number, image_id, category_id, box, shape):
        ids = {"id": number, "image_id": image_id, "category_id": category_id}
        return ids | {"bbox": box, "segmentation": shape, "area": 12.5, "iscrowd": 0}

    for number, name in enumerate(("a.jpg", "sub/b.jpg", "c.jpg")):
        write(f"in/{name}", image(number))
    size = {"height": 12, "width": 16}
    return {
        "info": {"year": 2017},
        "licenses": [{"id": 1, "name": "Ours"}],
        "images": [
            {"id": 9, "file_name": "a.jpg", "license": 1, **size},
            {"id": 5, "file_name": "sub\\b.jpg", **size},
            {"id": 7, "file_name": "c.jpg", **size},
        ],
        "annotations": [
            annotation(11, 9, 3, BOXES[0], [[0, 0, 8, 0, 8, 6]]),
            annotation(40, 5, 90, BOXES[0], [[0, 0, 8, 0, 0, 6]]),
            annotation(12, 9, 90, BOXES[1], [[1, 1, 5, 1, 5, 5.5]]),
            annotation(13, 9, 3, BOXES[2], {"size": [12, 16], "counts": [180, 12]}),
        ],
        "categories": [
            {"id": 90, "name": "owl", "supercategory": "bird", "keypoints": ["beak"] * 200},
            {"id": 3, "name": "cat"},
            {"id": 4, "name": "unused", "skeleton": [[1, 2]]},
        ],
    }


def imported(source, location="ds", **options):
    return datasets.import_from(write("in/a.json", json.dumps(source)), location, **options)


def exported(view, name="out.json"):
    view.export(name)
    return json.loads(Path(name).read_text())


def by_id(document):
    return {annotation["id"]: annotation for annotation in document["annotations"]}


def precision(file, kind):
    """Of the file's own annotations, taken for detections."""
    truth = COCO(file)
    found = [each | {"score": 1} for each in truth.dataset["annotations"]]
    evaluation = COCOeval(truth, truth.loadRes(found), kind)
    evaluation.params.areaRng = evaluation.params.areaRng[:1]
    evaluation.evaluate()
    evaluation.accumulate()
    return evaluation.eval["precision"][:, :, :, 0, -1].max(axis=2).min()


def test_the_same_document_comes_back_and_is_evaluated(source):
    imported(source)
    assert amlio("dataset", "export", "ds", "out.json").status == 0
    assert json.dumps(json.loads(Path("out.json").read_text())) == json.dumps(source)
    assert tree("out_images") == {n: data for n, data in tree("in").items() if n != "a.json"}
    assert precision("out.json", "segm") == pytest.approx(1)
    again = datasets.import_from("out.json", "again")
    assert again.info()["format_version"] == 1
    again.export("folder", "coco")
    assert exported(datasets.import_from("folder/annotations.json", "third"), "3.json") == source


@pytest.mark.parametrize(
    "change",
    [
        lambda d: d.pop("annotations"),
        lambda d: d["annotations"][1].update(id=11, image_id="5", bbox=["1", "2", "3", "4"]),
        lambda d: [d["annotations"][0].pop("bbox"), d["annotations"][2].pop("category_id")],
        lambda d: [each.pop("bbox") for each in d["annotations"]],
        lambda d: [each.pop("id") for each in d["annotations"]],
        lambda d: d.update(annotations=[{"id": 1, "image_id": 7, "caption": "caf\u00e9"}]),
        lambda d: d["categories"][0].update(name="cat"),
        lambda d: d["images"][2].update(id=7.0, height="99"),
    ],
)
def test_so_does_an_unusual_one(source, change):
    change(source)
    assert exported(imported(source)) == source


def test_a_small_dataset_keeps_the_header_when_its_first_sample_is_erased(source):
    ds = imported(source)
    ds.delete(0)
    ds.commit("Delete")
    ds.expire(keep=1)
    rest = {"images": source["images"][1:], "annotations": source["annotations"][1:2]}
    assert exported(ds) == source | rest


def test_a_view_keeps_all_categories_though_its_samples_lack_the_header(source, capsys):
    source["info"]["description"] = "long " * 2**17
    view = imported(source).query("SELECT * FROM dataset WHERE source_id = 5")
    assert read_record(view[0][RECORD]).header is None
    part = {"images": source["images"][1:2], "annotations": source["annotations"][1:2]}
    assert exported(view) == source | part
    assert exported(view.materialize("copy"), "copy.json") == part | {
        "categories": source["categories"][:1]
    }
    assert "no longer have the source's: 'info'" in capsys.readouterr().err


@pytest.mark.parametrize("columns", [{}, {"segmentations": "json"}])
def test_after_edits_and_a_merge_each_box_has_only_what_is_its_own(source, columns, capsys):
    ds = imported(source, columns=columns)
    ds.checkout("side", create=True)
    ds.update(0, boxes=[BOXES[2], [2, 2, 3, 3], BOXES[0]], labels=["elk", "owl", "cat"])
    ds.commit("Edit")
    ds.checkout("main")
    ds.delete(1)
    ds.append(image=image(8), boxes=[[0, 0, 1, 2]], labels=["cat"])
    ds.commit("Replace")
    ds.merge("side")
    document, was = exported(ds), by_id(source)
    new = {"iscrowd": 0, "image_id": 9}
    assert by_id(document) == {
        11: was[11],
        13: was[13] | {"category_id": 91},
        41: new | {"id": 41, "bbox": [2, 2, 3, 3], "area": 9, "category_id": 90},
        42: new | {"id": 42, "bbox": [0, 0, 1, 2], "area": 2, "category_id": 3, "image_id": 10},
    }
    assert document["categories"] == [*source["categories"], {"id": 91, "name": "elk"}]
    assert "a new or edited box has a new id" in capsys.readouterr().err
    assert precision("out.json", "bbox") == pytest.approx(1)


def test_of_two_equal_boxes_one_is_kept_only_if_it_is_clear_which(source):
    source["annotations"][3]["bbox"] = BOXES[0]
    ds = imported(source)
    ds.update(0, boxes=[BOXES[0]], labels=["cat"])
    assert list(by_id(exported(ds))) == [40, 41]
    ds.update(0, annotations=ds[0]["annotations"][2:])
    assert by_id(exported(ds, "clear.json")) == {n: by_id(source)[n] for n in (40, 13)}


def test_edits_to_the_other_columns_count(source):
    ds = imported(source, columns={"segmentations": "json"})
    square = [[0, 0, 4, 0, 4, 4, 0, 4]]
    ds.update(1, annotations=[{"id": 40, "iscrowd": 1}], segmentations=[square])
    changed = {"iscrowd": 1, "segmentation": square, "area": 16}
    assert by_id(exported(ds))[40] == by_id(source)[40] | changed
    ds.update(0, segmentations=ds[0]["segmentations"][::-1])
    with pytest.raises(DatasetError, match="another object's polygon"):
        ds.export("bad.json")
    assert not list(Path().glob("*bad*"))


def test_a_resized_repeat_has_its_own_size_file_and_ids(source):
    ds = imported(source)
    ds.transform(lambda sample: [{}, {"image": image(shape=(24, 32, 3))}], workers=0)
    document = exported(ds[[1, 4]])
    assert document["images"][1] == {
        "id": 10,
        "file_name": "sub/b-2.jpg",
        "height": 24,
        "width": 32,
    }
    assert list(by_id(document)) == [40, 41] and by_id(document)[41]["image_id"] == 10
    assert "segmentation" not in by_id(document)[41]


def test_a_mix_needs_the_same_categories(source):
    first, second = imported(source), imported(source | {"info": {}}, "second")
    document = exported(datasets.mix([first, second]))
    assert len({each["id"] for each in document["images"]}) == 6 and len(by_id(document)) == 8
    source["categories"][1]["name"] = "dog"
    with pytest.raises(DatasetError, match="categories or licenses differ"):
        datasets.mix([first, imported(source, "third")]).export("bad.json")


def test_without_the_record_annotations_go_by_their_order(source, capsys):
    ds = imported(source, columns={"segmentations": "json"})
    names = [name for name in ds.columns if name not in ("id", RECORD)]
    with new_dataset(Repository(open_store("early")), "Import", {"format": "coco"}) as draft:
        for name in names:
            draft.samples.add_column(name, ds.columns[name])
        for sample in ds:
            draft.samples.append({name: sample[name] for name in names})
    ds, numbers = datasets.open("early"), {90: 1, 3: 2}
    expected = [a | {"category_id": numbers[a["category_id"]]} for a in source["annotations"]]
    assert by_id(exported(ds)) == by_id({"annotations": expected})
    said = capsys.readouterr().err
    assert "no `categories`, `info` or `licenses` are known" in said and "unchecked" in said
    ds.export("early.parquet")
    for n, copy in enumerate((ds.materialize("copy"), datasets.import_from("early.parquet", "pq"))):
        assert [each["id"] for each in exported(copy, f"{n}.json")["images"]] == [9, 5, 7]
        assert "unchecked" in capsys.readouterr().err


def test_a_dataset_that_never_was_coco():
    columns = {"photo": "image", "path": "text", "boxes": "boxes", "kinds": "labels"}
    ds = datasets.create("ds", columns)
    ds.append(photo=image(1), path="../up.jpg", boxes=BOXES[:2], kinds=["owl", "cat"])
    ds.append(photo=image(2))
    document = exported(ds)
    assert [(each["id"], each["width"]) for each in document["images"]] == [(0, 16), (1, 16)]
    assert tree("out_images") == {"up.jpg": image(1), "1.jpg": image(2)}
    assert precision("out.json", "bbox") == pytest.approx(1)
    assert datasets.import_from("out.json", "again")["labels"] == [["owl", "cat"], []]
    for name, said in (("out.json", "exists already"), ("out.JSON", "not an empty folder")):
        with pytest.raises(DatasetError, match=said):
            ds.export(name)
    with pytest.raises(DatasetError, match="no column of type boxes"):
        ds.query("SELECT photo FROM dataset").export("bad.json")
    ds.update(1, boxes=BOXES)
    with pytest.raises(DatasetError, match="sample 1 cannot be COCO: it has 3 of `boxes` and 0"):
        ds.export("bad.json")
    assert not list(Path().glob("*bad*"))
    ds.reset()


def test_a_batch_has_the_record_as_text_which_any_framework_takes(source):
    view = imported(source).query("SELECT * EXCLUDE (annotations, image_info) FROM dataset")
    batch = next(iter(view.loader(batch_size=3)))
    assert [json.loads(text)["image"]["id"] for text in batch[RECORD]] == [9, 5, 7]


def test_a_choice_between_folders_of_images_is_named(source, capsys):
    imported(source).export("in/b.json")
    assert "several folders" not in capsys.readouterr().err
    write("in/a.jpg", image(9))
    assert datasets.import_from("in/b.json", "again")[0].raw("image") == image(0)
    assert "they are from: 'b_images'" in capsys.readouterr().err


@pytest.mark.parametrize("as_table", [False, True])
def test_a_dataset_without_the_record_takes_imported_samples(source, as_table):
    ds = imported(source)
    others = {name: each for name, each in ds.columns.items() if name not in ("id", RECORD)}
    early = datasets.create("early", others)
    with pytest.warns(UserWarning, match="leaves out `coco`"):
        early.extend(ds.to_arrow() if as_table else ds)
    early.commit("Add")
    assert early["source_id"] == [9, 5, 7]


@pytest.mark.parametrize("cleared", ["dropped", None, []])
def test_a_cleared_column_is_neither_exported_nor_in_the_record(source, cleared, capsys):
    source["images"][0] |= {"url": "SECRET"}
    source["annotations"][0] |= {"name": "SECRET", "segmentation": [[0, 0, 7.125, 0, 8, 6]]}
    source["annotations"].append({"id": 50, "image_id": 9, "caption": "SECRET"})
    ds = imported(source, columns={"segmentations": "json"})
    assert json.dumps(exported(ds, "whole.json")) == json.dumps(source)
    for name in ("path", "image_info", "annotations", "segmentations"):
        if cleared == "dropped":
            ds.drop_column(name)
        else:
            ds.update(0, {name: None if name == "path" else cleared})
    ds.commit("Clear")
    document = exported(ds[:1])
    assert document["images"] == [{"id": 9, "file_name": "0.jpg", "height": 12, "width": 16}]
    kept = ("id", "image_id", "category_id", "bbox")
    assert by_id(document) == {n: {k: by_id(source)[n][k] for k in kept} for n in (11, 12, 13)}
    assert "has no `area`" in capsys.readouterr().err
    assert not [each for each in ("SECRET", "7.125", "a.jpg") if each in ds[0][RECORD]]


def test_a_later_column_of_segmentations_clears_only_where_it_is_empty(source):
    ds = imported(source)
    ds.add_column("segmentations", "json")
    ds.update(0, segmentations=[])
    assert [n for n, each in by_id(exported(ds)).items() if "segmentation" in each] == [40]


def test_a_replaced_image_is_named_by_its_format_and_its_old_scale_is_noted(source, capsys):
    write("in/c.jpg", image(2, format="PNG"))
    ds = imported(source)
    ds.update(0, image=ds[0]["image"][::2, ::2])
    names = [each["file_name"] for each in exported(ds)["images"]]
    assert names == ["a.png", "sub\\b.jpg", "c.jpg"]
    assert tree("out_images")["a.png"].startswith(b"\x89PNG")
    assert "keypoints of images that have been resized: 'a.png'" in capsys.readouterr().err
