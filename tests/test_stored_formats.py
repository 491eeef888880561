"""What format version 1 wrote opens whole. The fixtures are never written again."""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from amlio import datasets
from tests.support.cli import amlio, job_file, tree, write

FIXTURES = Path(__file__).with_name("fixtures")
PIXELS = np.arange(48, dtype=np.uint8).reshape(4, 4, 3)


@pytest.fixture
def ds():
    return datasets.open(shutil.copytree(FIXTURES / "dataset-1", "ds"))


def test_every_type_of_value(ds):
    sample = dict(ds.get(1))
    assert sample.pop("audio").shape == (80, 1) and sample.pop("video").shape == (2, 48, 64, 3)
    np.testing.assert_equal(
        sample,
        {
            "id": 1,
            "path": "dog/11.png",
            "image": PIXELS + 11,
            "label": "dog",
            "mask": PIXELS[:, :, 0] > 20,
            "array": PIXELS / 2,
            "file": b"bytes",
            "text": "猫",
            "labels": ["a", "b"],
            "boxes": [[1, 2, 3, 4.5]],
            "embedding": [1, 0.5],
            "int": 7,
            "float": 0.25,
            "bool": True,
            "json": {"a": [1]},
            "link": None,
        },
    )
    assert str(ds.columns["link"]) == "link:image" and ds.classes() == ["cat", "dog", "elk"]


def test_history_patches_views_and_other_files(ds):
    assert not ds.verify() and not ds.gc().files
    assert [each.message for each in ds.log()][::3] == ["Merge side into main", "Pack images"]
    assert (list(ds.branches()), list(ds.tags()), len(ds)) == (["main", "side"], ["v1"], 31)
    found = ds.diff("v1")
    assert (found.removed, found.changed[2]) == ([3], ["label"]) and ds.get(2)["label"] == "elk"
    view = ds.view("corners")
    assert np.array_equal(view[1]["corner"], (PIXELS + 11)[:2, ::-1, 0] * 2) and view[1]["n"] == 2
    assert view.lineage["commit"] == ds.head
    datasets.open("ds", "v1").unpack("out")
    assert len(tree("out")) == 33 and tree("out")["README"] == b"Kept.\n"


def test_a_loaders_state_resumes_in_the_same_order(ds):
    loader = ds.loader(4, shuffle=True, rank=1, world_size=2, columns=["id"])
    loader.load_state_dict(
        {
            "format_version": 1,
            "epoch": 2,
            "step": 1,
            "samples": "c64b3dfe1feb334d",
            "batch_size": 4,
            "shuffle": True,
            "seed": 7,
            "world_size": 2,
            "drop_last": False,
            "shuffle_window": 134217728,
        }
    )
    assert [batch["id"].tolist() for batch in loader] == [
        [29, 23, 22, 16],
        [10, 18, 8, 19],
        [27, 31, 11, 4],
    ]


def test_a_querys_state_resumes_although_it_has_no_record_of_its_rows(ds, capsys):
    loader = ds.query("SELECT id FROM dataset WHERE id % 2 = 0").loader(4, shuffle=True)
    loader.load_state_dict(loader.state_dict() | {"step": 1, "samples": "bd7fa25e10552ff0"})
    rest = [[18, 6, 20, 28], [24, 26, 16, 14], [10, 4, 22, 12]]
    assert [batch["id"].tolist() for batch in loader] == rest
    assert "no record of its rows" in capsys.readouterr().err


def test_it_can_be_changed_further(ds):
    assert ds.append(label="owl") >= 32
    ds.delete(0)
    ds.commit("Later")
    assert ds.info()["classes"]["label"]["owl"] == 1 and not ds.verify()


@pytest.fixture
def forked():
    """Three forked writers shared one token, so its manifest lists the last one's files alone."""
    return datasets.open(shutil.copytree(FIXTURES / "dataset-1-forked", "ds"))


def test_gc_keeps_what_forked_writers_committed(forked):
    token = next(Path("ds/chunks").iterdir()).name.partition("-")[0]
    left = [f"chunks/{token}-left.tar", f"index/{token}-left.parquet"]
    for name in left:
        write(f"ds/{name}", b"no commit has this")
    assert forked.gc().files == left and not forked.verify()
    assert datasets.open("ds")["f"] == [b"payload 7", b"payload 2", b"payload 1"]


@pytest.mark.parametrize("folder", ["chunks", "index"])
@pytest.mark.parametrize("problem", ["missing", "damaged"])
def test_verify_checks_the_files_that_no_manifest_lists(forked, folder, problem):
    for path in sorted(Path("ds", folder).iterdir()):
        whole = path.read_bytes()
        path.unlink() if problem == "missing" else path.write_bytes(whole[:515])
        assert [(d.file, d.problem) for d in forked.verify()] == [
            (f"{folder}/{path.name}", problem)
        ]
        path.write_bytes(whole)


def test_classes_keep_the_numbers_that_they_were_stored_with(forked):
    forked.extend([{"label": "9"}, {"label": "0"}])
    forked.commit("More")
    assert forked.classes() == ["7", "2", "1", "0", "9"]


def test_a_checkout_is_remembered(ds, home):
    label = ds.info()["dataset"]
    name = hashlib.sha256(label.encode()).hexdigest()[:16]
    record = {"format_version": 1, "dataset": label, "at": "side"}
    write(home / f"checkouts/{name}.json", json.dumps(record))
    assert amlio("dataset", "info", "ds", "--format", "json").json["branch"] == "side"


def test_a_job_keeps_its_inputs_and_its_link_to_mlflow(home):
    shutil.copytree(FIXTURES / "home-1", home)
    records = {
        "inputs": {"inputs": {"rate": 0.1}},
        "mlflow": {"run_id": "ab12", "tag": "cd34", "address": None, "is_borrowed": True},
        "best_trial": {"name": "counting_2"},
        "reused_from": {"name": "earlier"},
    }
    for name, fields in records.items():
        write(home / f"jobs/counting/{name}.json", json.dumps({"format_version": 1, **fields}))
    write(home / "mlruns/1/ab12/metrics/loss", "1700000000000 0.5 0\n")
    job = amlio("status", "counting", "--format", "json").json
    assert (job["inputs"], job["metrics"]) == ({"rate": 0.1}, {"loss": 0.5})
    assert (job["best_trial"], job["reused_from"]) == ("counting_2", "earlier")


def test_a_home_keeps_its_jobs_and_assets(home):
    shutil.copytree(FIXTURES / "home-1", home)
    jobs = {job["name"]: job for job in amlio("list", "--local", "--format", "json").json["jobs"]}
    assert (jobs["broken"]["status"], jobs["broken"]["exit_code"]) == ("Failed", 7)
    assert Path(jobs["counting"]["outputs"]["result"], "n.txt").read_text() == "342\n"
    assert amlio("logs", "counting").stdout == "counted\n"
    steps = amlio("status", "chain", "--format", "json").json["children"]
    assert [step["status"] for step in steps] == ["Completed"]
    inputs = {
        "a": {"type": "uri_folder", "path": "azureml:counts@latest"},
        "b": {"type": "uri_folder", "path": "azureml://jobs/counting/outputs/result"},
    }
    job_file("cat ${{inputs.a}}/n.txt ${{inputs.b}}/n.txt", inputs=inputs)
    assert amlio("submit", "job.yml", "--local").stdout == "342\n342\n"
