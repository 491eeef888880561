"""Imports from storage URLs give what the same local files give."""

import functools
import json
import os
import shutil
import sqlite3
import tempfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from amlio import datasets
from amlio.datasets import DatasetError
from amlio.datasets.stores import open_store
from amlio.datasets.values.columns import IN_CHUNKS
from tests.support.azurite import KEY
from tests.support.cli import amlio, tree, write
from tests.support.media import class_folders, image, numbered
from tests.support.workspace import GROUP, NAME, SUBSCRIPTION

PHOTO = {"columns": {"photo": "image"}}


@pytest.fixture(autouse=True)
def scratch(sandbox, monkeypatch):
    """Its name is so long that a message would cut it short. It must be left empty."""
    folder = Path("scratch", "long" * 30).absolute()
    folder.mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    assert not list(folder.glob("amlio-import-*"))


def upload(root):
    store = open_store(root)
    for name, content in tree("local").items():
        store.write(name, content)
    return root


def table_of_photos():
    write("local/images/a #1 100%.jpg", image(1))
    write("local/images/b.jpg", image(2))
    write("local/tables/t.csv", "photo,n\n../images/a #1 100%.jpg,1\n" + "../images/b.jpg,2\n" * 3)


def contents(ds):
    files = [name for name, column in ds.columns.items() if column.type in IN_CHUNKS]
    samples = [{n: s.raw(n) if n in files else repr(s[n]) for n in s} for s in ds]
    return ds.columns, samples


def assert_same(root, name, query="", **options):
    number = len(list(Path().glob("remote*")))
    remote = datasets.import_from(f"{root}/{name}{query}", f"remote{number}", **options)
    local = datasets.import_from(f"local/{name}", f"same{number}", **options)
    assert len(local) and contents(remote) == contents(local)
    assert remote.log()[0].lineage["source"] == f"{root}/{name}"


def test_every_format_from_a_bucket(buckets):
    table_of_photos()
    for year in (2023, 2024):
        write(f"local/parts/year={year}/README", "not to be fetched")
        pq.write_table(pa.table({"n": [year]}), f"local/parts/year={year}/0.parquet")
    for number in range(2):
        numbered(3, f"n{number}", size=4).export(f"local/shards/{number}")
    with sqlite3.connect("local/my.db") as database:
        database.executescript("PRAGMA journal_mode=WAL; CREATE TABLE t AS SELECT 7 AS n")
    coco = {"images": [{"id": 4, "file_name": "b.jpg"}]}
    write("local/annotations/val.json", json.dumps(coco))
    root = upload(f"s3://{buckets.bucket()}/some")
    buckets.reset()
    assert_same(root, "tables/t.csv", **PHOTO)
    for name in ("parts", "parts/year=2023/0.parquet", "my.db", "annotations/val.json"):
        assert_same(root, name)
    for name in ("shards/0", "shards/?/*.tar", "shards/{0..1}/shard-000000.tar"):
        assert_same(root, name)
    assert not any("README" in path for _, path in buckets.requests)
    database.close()


def test_blobs_with_a_sas_a_key_or_neither(container, azurite, monkeypatch):
    table_of_photos()
    query = f"?{azurite.sas('main')}"
    upload(container + query)
    assert_same(container, "tables/t.csv", query, **PHOTO)
    url, links = f"{container}/tables/t.csv", {"photo": "link:image"}
    ds = datasets.import_from(url, "links", columns=links, source_options={"account_key": KEY})
    assert ds.query("SELECT photo || '' AS url FROM dataset")["url"][:2] == [
        f"{container}/images/a%20%231%20100%25.jpg",
        f"{container}/images/b.jpg",
    ]
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", f"AccountName=main;AccountKey={KEY}")
    assert ds[0].raw("photo") == image(1)
    write("local/notes/val.json", '{"images": [{"id": 4, "file_name": "b.jpg"}]}')
    public = azurite.container("east1", tree("local"), public=True).container_name
    assert_same(f"{azurite.url('east1')}/{public}", "notes/val.json")


def test_a_datastore_path_on_the_command_line(workspace):
    table_of_photos()
    for name, content in tree("local").items():
        workspace.datastores["workspaceblobstore"].upload_blob(name, content)
    source = "azureml://datastores/workspaceblobstore/paths/tables/t.csv"
    where = ("-g", GROUP, "-w", NAME, "--subscription", SUBSCRIPTION)
    result = amlio("dataset", "import", source, "ds", "--column", "photo=image", *where)
    assert result.status == 0 and datasets.open("ds")[0].raw("photo") == image(1)


def test_a_large_file_comes_in_pieces_or_whole_from_a_plain_web_server(buckets):
    write("local/files/a/large", os.urandom(9 * 2**20))
    ds = datasets.pack(upload(f"s3://{buckets.bucket()}") + "/files/", "packed")
    assert contents(ds) == contents(datasets.pack("local/files", "local.ds"))
    ds.export("local/web/large.parquet")
    handler = functools.partial(SimpleHTTPRequestHandler, directory="local")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        root = f"http://127.0.0.1:{server.server_port}"
        assert_same(root, "web/large.parquet", "?token=hidden")
        with pytest.raises(DatasetError, match="no listings"):
            datasets.import_from(f"{root}/web/*.tar", "shards")
        os.truncate(write("local/web/sparse.csv"), shutil.disk_usage(".").free + 2**32)
        with pytest.raises(DatasetError, match="of temporary space"):
            datasets.import_from(f"{root}/web/sparse.csv", "huge")
        os.remove("local/web/sparse.csv")
        server.shutdown()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("photo\ngone.jpg", "t.csv:2, column 'photo': there is nothing at 'memory://in/gone.jpg'"),
        ("photo\nt.csv", "'memory://in/t.csv' is not a readable image"),
        ("photo\n../own.jpg", "memory://in/t.csv:2, column 'photo': it names a file outside"),
        ("photo\nOWN", "it names a file outside"),
        ("PAR1", "'memory://in/t.csv' is an Excel workbook"),
    ],
)
def test_errors_name_the_url(text, said):
    own = write("own.jpg", image()).absolute()
    open_store("memory://in").write("t.csv", text.replace("OWN", str(own)).encode())
    result = amlio("dataset", "import", "memory://in/t.csv?sig=xyz", "ds", "--column=photo=image")
    assert result.status == 1 and said in result.stderr
    assert "scratch" not in result.stderr and "xyz" not in result.stderr and not tree("ds")


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("no.csv", "nothing at"),
        ("{0..1}.tar", "'memory://no/0.tar'"),
        ("../x.csv", "no plain path"),
    ],
)
def test_a_source_that_is_not_there(name, said):
    with pytest.raises(DatasetError, match=said):
        datasets.import_from(f"memory://no/{name}", "ds")


def test_coco_and_its_images_may_be_in_different_places():
    open_store("memory://coco").write("pictures/a.jpg", image(3))
    document = write("a.json", '{"images": [{"id": 4, "file_name": "a.jpg"}]}')
    ds = datasets.import_from(document, "one", images="memory://coco/pictures")
    assert ds[0].raw("image") == image(3)
    open_store("memory://coco").write("a.json", document.read_bytes())
    write("here/a.jpg", image(4))
    ds = datasets.import_from("memory://coco/a.json", "other", images="here")
    assert ds[0].raw("image") == image(4)


def test_the_paths_of_a_sequence_are_relative_to_the_source():
    table_of_photos()
    pq.write_table(pa.table({"shots": [["images/b.jpg"] * 2]}), "local/t.parquet")
    assert_same(upload("memory://shots"), "t.parquet", columns={"shots": "images"})


def test_an_object_is_not_taken_for_a_folder_or_let_out(buckets):
    bucket = buckets.bucket()
    for name, content in {"d/": b"", "d/empty/": b"", "d/cat/a.jpg": image(), "d/_OK": b""}.items():
        buckets.send("PUT", f"/{bucket}/{name}", content, {"content-type": "a/b"})
    datasets.pack(f"s3://{bucket}/d", "ds").unpack("out")
    assert tree("out") == {"cat/a.jpg": image(), "_OK": b""}
    buckets.send("PUT", f"/{bucket}/d/..%2F..%2F..%2Fx.jpg", image(), {"content-type": "a/b"})
    with pytest.raises(DatasetError, match=r"\.\./x\.jpg"):
        datasets.pack(f"s3://{bucket}/d", "other")
    assert not list(Path().rglob("x.jpg"))


def test_what_a_killed_import_left_is_removed(scratch):
    write(scratch / "amlio-import-dead/lock")
    class_folders("local", each=1)
    assert len(datasets.pack(upload("memory://left"), "ds")) == 3


def test_the_command_packs_a_folder_at_a_url_or_in_a_datastore(workspace):
    class_folders("local", each=1)
    for name, content in tree("local").items():
        workspace.datastores["workspaceblobstore"].upload_blob(f"photos/{name}", content)
    in_datastore = "azureml://datastores/workspaceblobstore/paths/photos/"
    where = ("-g", GROUP, "-w", NAME, "--subscription", SUBSCRIPTION)
    expected = contents(datasets.pack("local", "local.ds"))
    for ds, source in (("one", upload("memory://command")), ("other", in_datastore)):
        assert amlio("dataset", "pack", source, ds, *where).status == 0
        assert contents(datasets.open(ds)) == expected


def test_only_a_local_source_may_link_to_this_machine():
    table = write("t.csv", f"photo\n{write('own.jpg', image()).absolute().as_uri()}")
    links = {"photo": "link:image"}
    assert datasets.import_from(table, "local", columns=links)[0].raw("photo") == image()
    open_store("memory://links").write("t.csv", table.read_bytes())
    with pytest.raises(DatasetError, match="it names a file outside"):
        datasets.import_from("memory://links/t.csv", "remote", columns=links)
