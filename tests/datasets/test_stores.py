"""The same code on every kind of storage."""

import itertools
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from amlio import AzureError, datasets
from amlio.datasets.stores import open_store
from tests.support.azurite import KEY
from tests.support.cli import amlio, job_file, tree, write
from tests.support.media import class_folders, image, numbered
from tests.support.workspace import GROUP, NAME, SUBSCRIPTION


def test_a_datasets_whole_life(location):
    ds = datasets.pack(class_folders(), location)
    ds.checkout("side", create=True)
    ds.update(0, label="elk")
    ds.commit("Side")
    ds.checkout("main")
    ds.append(path="new.jpg", image=image(99))
    ds.commit("Main")
    ds.merge("side")
    ds = datasets.open(location)
    ds.query("SELECT id FROM dataset WHERE label = 'elk' AND MEAN(image) > 0").save("elks")
    assert ds.view("elks")["id"] == [0] and not ds.gc().files and not ds.verify()
    assert sum(len(batch["image"]) for batch in ds.loader(8, shuffle=True)) == 31
    ds.unpack("out")
    assert tree("out") == tree("images") | {"new.jpg": image(99)}
    assert "sig=" not in repr(ds.info())


def test_every_store_keeps_the_same_contract(location):
    store = open_store(location)
    assert store.create("a/b", b"first") and not store.create("a/b", b"second")
    assert [bytes(store.read("a/b", *at)) for at in ((), (1, 2), (3, 9), (9, 1), (2, 0))] == [
        *(b"first", b"ir", b"st", b"", b"")
    ]
    store.write("ab/c", large := bytes(9 * 2**20))
    assert store.read("ab/c") == large and [f[:2] for f in store.files("a")] == [("a/b", 5)]
    store.delete("a/b")
    store.delete("a/b")
    assert not store.has("a/b")


def test_passing_503s_are_retried_even_when_the_write_was_done(buckets):
    calls = itertools.count()
    buckets.before = lambda *_: 503 if next(calls) % 5 == 0 else None
    buckets.after = lambda method, _: 503 if method == "PUT" and next(calls) % 3 == 0 else None
    ds = numbered(50, location := f"s3://{buckets.bucket()}/ds", size=8)
    for n in range(3):
        ds.append(n=n)
        ds.commit("More")
    assert len(list(datasets.open(location).loader(1))) == 53 and len(ds.log()) == 5


def test_a_throttled_delete_on_azure_is_retried():
    statuses = [503, 429, 202]

    class Busy(BaseHTTPRequestHandler):
        def do_DELETE(self):
            self.send_response(statuses.pop(0))
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Busy) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/devstoreaccount1/data/ds"
        try:
            open_store(url, {"sas_key": "sig=test"}).delete("chunks/a.tar")
        finally:
            server.shutdown()
    assert statuses == []


def test_an_outage_is_not_taken_for_corrupt_samples(buckets):
    ds = numbered(4, f"s3://{buckets.bucket()}/ds", size=8)
    ds.append(blob=b"in another chunk")
    ds.commit("More")
    first = ds._index.row(0)["blob"]["chunk"]
    buckets.before = lambda _, path: 403 if first in path else None
    with pytest.raises(datasets.DatasetError, match="403"):
        list(ds.loader(skip_corrupt=True))


def test_a_commit_whose_answer_is_lost_can_be_repeated(buckets):
    ds = numbered(2, f"s3://{buckets.bucket()}/ds", size=8)
    key = ds.append(n=5, blob=b"new")
    buckets.after = lambda method, path: 400 if method == "PUT" and "branches" in path else None
    with pytest.raises(datasets.DatasetError, match="400"):
        ds.commit("Unsure")
    buckets.reset()
    ds.commit("Again")
    ds.gc()
    assert ds["id"] == [0, 1, key] and not ds.verify()


def test_20_000_remote_samples_take_few_requests_and_only_the_columns_asked_for(buckets):
    numbered(20_000, location := f"s3://{buckets.bucket()}/ds", classes=100, size=1000)
    buckets.reset()
    assert sum(len(b["blob"]) for b in datasets.open(location).loader(64, shuffle=True)) == 20_000
    assert len(buckets.requests) <= 400
    buckets.reset()
    assert list(next(iter(datasets.open(location).loader(columns=["label"])))) == ["label"]
    assert not [path for _, path in buckets.requests if ".tar" in path]


def test_a_forked_child_is_told_what_to_do_and_a_spawned_one_reads(buckets):
    numbered(3, location := f"s3://{buckets.bucket()}/ds", size=8)
    script = """
import multiprocessing, operator, sys
from amlio import datasets
ds = datasets.open(sys.argv[1])
for method in ("spawn", "fork"):
    with multiprocessing.get_context(method).Pool(1) as pool:
        print(pool.apply(operator.getitem, (ds, 2))["blob"][3], flush=True)
"""
    done = subprocess.run([sys.executable, "-c", script, location], capture_output=True, text=True)
    assert done.stdout == "2\n" and 'start processes with "spawn"' in done.stderr


def test_azure_takes_a_key_from_the_environment_and_explains_a_refusal(
    container, azurite, monkeypatch
):
    for url in (f"{container}/ds?{azurite.sas('main', 'rl')}", f"{container}/ds"):
        result = amlio("dataset", "pack", class_folders(), url)
        assert result.status != 0 and "sig=" not in result.stderr
        assert "Storage Blob Data" in result.stderr or "az login" in result.stderr
    connection = f"AccountName=main;AccountKey={KEY};BlobEndpoint={azurite.url('main')}"
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", connection)
    datasets.pack("images", f"az://{container.rpartition('/')[2]}/ds")
    assert len(datasets.open(f"{container}/ds")) == 30
    assert not list(open_store(f"{container}/ds").files("writers"))
    with pytest.raises(AzureError, match="container"):
        datasets.create("az://no-such-container/ds")


def test_a_public_dataset_needs_no_sign_in(container, azurite):
    url = f"{azurite.url('main')}/{azurite.container('main', public=True).container_name}/ds"
    numbered(3, f"{url}?{azurite.sas('main')}", size=4)
    assert datasets.open(url)[2]["blob"] == b"\0\0\0\2"


def test_a_wasbs_uri_and_a_datastore_path_use_the_sign_in(workspace, azurite):
    name = azurite.container("east1").container_name
    assert len(numbered(3, uri := f"wasbs://{name}@east1.blob.core.windows.net/ds")) == 3
    assert not list(open_store(uri).files("writers"))
    where = ("-g", GROUP, "-w", NAME, "--subscription", SUBSCRIPTION)
    path = "azureml://datastores/workspaceblobstore/paths/packed"
    assert amlio("dataset", "pack", class_folders(), path, *where).status == 0
    assert amlio("dataset", "info", path, *where, "--format", "json").json["samples"] == 30


def test_a_job_reads_from_its_mount_and_writes_to_its_output(delivery, packed):
    write(
        "src/job.py",
        """
        import sys
        from amlio import datasets
        source = datasets.open(sys.argv[1])
        assert sum(len(batch["image"]) for batch in source.loader(shuffle=True)) == 30
        ds = source.query("SELECT * FROM dataset WHERE label = 'cat'").materialize(sys.argv[2])
        ds.delete(0)
        ds.commit("Second")
        """,
    )
    job_file(
        f"{sys.executable} job.py ${{{{inputs.data}}}} ${{{{outputs.cats}}}}",
        code="src",
        inputs={"data": {"type": "uri_folder", "path": "ds", "mode": "ro_mount"}},
        outputs={"cats": {"type": "uri_folder", "mode": "rw_mount"}},
    )
    result = amlio("submit", "job.yml", "--local", "--format", "json")
    assert result.status == 0, result.stderr
    cats = datasets.open(result.json["outputs"]["cats"])
    assert cats["label"] == ["cat"] * 9 and not cats.verify()


def test_links_reach_other_stores_and_materialize_brings_them_in(
    buckets, container, azurite, monkeypatch
):
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT", "main")
    monkeypatch.setenv("AZURE_STORAGE_KEY", KEY)
    links = []
    for number, root in enumerate((f"s3://{buckets.bucket()}", container, "local")):
        open_store(root).write("a/b.jpg", image(number))
        links.append(f"{root}/a/b.jpg")
    ds = datasets.create("ds", {"image": "link:image"})
    ds.extend({"image": link} for link in links)
    ds.commit("Link")
    assert tree("ds/chunks") == {} and next(iter(ds.loader()))["image"].shape == (3, 12, 16, 3)
    assert ds.query("SELECT SHAPE(image)[1] AS w FROM dataset")["w"] == [16] * 3
    dense = ds.materialize("dense")
    open_store("local").delete("a/b.jpg")
    assert [each.raw("image") for each in dense] == [image(n) for n in range(3)]
    with pytest.raises(datasets.DatasetError, match=r"sample 2.*b\.jpg' is missing"):
        ds.materialize("again")
    assert tree("again") == {}
