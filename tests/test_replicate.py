"""`amlio replicate`, between folders and Azurite accounts."""

import gzip
import os
import subprocess
from pathlib import Path

import pytest
from azure.storage.blob import ContentSettings

from tests.support.azurite import KEY, contents
from tests.support.cli import AMLIO, amlio, tree, wait_until, write
from tests.support.workspace import FLAGS

FILES = {"a b.txt": b"1", "sub/100% #1?.bin": b"22", "sub/é中/%41+.txt": b"333", "empty": b""}


def source_folder(files=FILES):
    for name, content in files.items():
        write(f"source/{name}", content)
    return "source"


@pytest.fixture
def url(proxy, azurite):
    """Azurite copies between accounts only when both are addressed by path on its own host."""

    def of(container, path="data", sas=True):
        query = f"?{azurite.sas(container.account_name)}" if sas else ""
        return f"{azurite.url(container.account_name)}/{container.container_name}/{path}{query}"

    return of


def test_folder_to_folders_then_nothing_left_to_do():
    result = amlio("replicate", source_folder(), "one", "two")
    assert tree("one") == tree("two") == FILES
    assert result.stdout == "replicas:\n  - source\n  - one\n  - two\n"
    again = amlio("replicate", "source", "one", "--format", "json").json["destinations"][0]
    assert (again["copied"], again["same"]) == (0, 4)


@pytest.mark.parametrize("access", ["sas", "sign-in", "key"])
def test_between_accounts_on_the_server(azurite, url, access, monkeypatch):
    source = azurite.container(
        "east1", {f"data/{k}": v for k, v in FILES.items()} | {"data2": b"x"}
    )
    targets = [
        azurite.service(name).get_container_client(source.container_name)
        for name in ("east2", "east3")
    ]
    if access == "key":
        monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", f"AccountName=east1;AccountKey={KEY}")
    result = amlio("replicate", *(url(each, sas=access == "sas") for each in (source, *targets)))
    assert result.status == 0, result.stderr
    for target in targets:
        assert contents(target) == {f"data/{name}": content for name, content in FILES.items()}
        assert target.get_blob_client("data/a b.txt").get_blob_properties().copy.status == "success"
    assert len(result.yaml["replicas"]) == 3 and "sig=" not in result.stdout + result.stderr


def test_up_and_down_again_by_azures_host_names(proxy, azurite):
    name = azurite.container("east1").container_name
    files = FILES | {"large": os.urandom(9_000_000)}
    up = amlio("replicate", source_folder(files), f"https://east1.blob.core.windows.net/{name}/d")
    assert up.yaml == {"replicas": [f"wasbs://{name}@east1.blob.core.windows.net/d"]}
    assert amlio("replicate", up.yaml["replicas"][0], "back").status == 0
    assert tree("back") == files


def test_datastores_in_the_workspace_and_here(workspace, home):
    uri = "azureml://datastores/workspaceblobstore/paths/d"
    assert amlio("replicate", source_folder(), uri).status == 2
    assert amlio("replicate", "source", uri, *FLAGS).yaml == {"replicas": [uri]}
    assert contents(workspace.blobs, "d/") == FILES
    assert amlio("replicate", "source", uri, "--local").status == 0
    assert tree(home / "datastores/workspaceblobstore/d") == FILES


@pytest.mark.parametrize("checksum", [True, False])
def test_same_size_with_other_content(azurite, url, checksum):
    source, target = azurite.container("east1"), azurite.container("east2", {"data/extra": b"x"})
    for container, content in ((source, b"right"), (target, b"wrong")):
        blob = container.get_blob_client("data/a")
        if checksum:
            blob.upload_blob(content)
        else:
            blob.stage_block("1", content)
            blob.commit_block_list(["1"])
    source.upload_blob("data/b", b"new")
    checked = amlio("replicate", url(source), url(target), "--check", "--format", "json")
    found = checked.json["destinations"][0]
    assert checked.status == 1 and "data/b" not in contents(target)
    assert (found["different"], found["missing"], found["extra"]) == (["a"], ["b"], ["extra"])

    refused = amlio("replicate", url(source), url(target))
    assert (refused.status, refused.stdout) == (1, "") and "--overwrite" in refused.stderr
    assert contents(target, "data/") == {"a": b"wrong", "b": b"new", "extra": b"x"}

    assert amlio("replicate", url(source), url(target), "--overwrite").status == 0
    assert contents(target, "data/") == {"a": b"right", "b": b"new", "extra": b"x"}
    assert amlio("replicate", url(source), url(target), "--check").status == 1
    target.delete_blob("data/extra")
    assert amlio("replicate", url(source), url(target), "--check").status == 0


def test_check_reads_local_content():
    amlio("replicate", source_folder(), "copy")
    write("copy/a b.txt", "2")
    assert "differs: a b.txt" in amlio("replicate", "source", "copy", "--check").stderr


def test_killed_and_run_again_it_resumes(proxy, azurite):
    files = {f"d/{index:02}": os.urandom(200_000) for index in range(40)}
    name = azurite.container("east1", files).container_name
    arguments = ["replicate", f"wasbs://{name}@east1.blob.core.windows.net/d", "copy/d"]
    proxy.bytes_per_second = 2_000_000
    with subprocess.Popen([*AMLIO, *arguments]) as process:
        wait_until(lambda: len(list(Path().glob("copy/d/[0-9]*"))) >= 5)
        process.kill()
    whole = {name: content for name, content in tree("copy").items() if "partial" not in name}
    assert 5 <= len(whole) < 40 and whole.items() <= files.items()
    proxy.bytes_per_second = None
    done = amlio(*arguments, "--format", "json").json["destinations"][0]
    assert (done["same"], done["copied"]) == (len(whole), 40 - len(whole))
    assert tree("copy") == files


def test_blobs_come_as_stored_and_folder_markers_are_not_files(azurite, url):
    packed, source = gzip.compress(b"text"), azurite.container("east1")
    source.upload_blob(
        "data/a.gz", packed, content_settings=ContentSettings(content_encoding="gzip")
    )
    source.upload_blob("data/sub", b"", metadata={"hdi_isfolder": "true"})
    source.upload_blob("data/sub/b", b"1")
    assert amlio("replicate", url(source), "copy").status == 0
    assert tree("copy") == {"a.gz": packed, "sub/b": b"1"}


def test_a_single_file_goes_into_a_folder_or_under_a_new_name():
    write("a.csv", "1")
    result = amlio("replicate", "a.csv", "into/", "b.csv")
    assert result.yaml["replicas"] == ["a.csv", "into/a.csv", "b.csv"]
    assert tree(".") == dict.fromkeys(result.yaml["replicas"], b"1")


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["missing", "copy"], 1, "there are no files at 'missing'"),
        (["source", "source/inner"], 1, "overlap"),
        (["source", "s3://bucket"], 2, "cannot copy to"),
    ],
)
def test_bad_places(arguments, status, said):
    source_folder()
    result = amlio("replicate", *arguments)
    assert result.status == status and said in result.stderr
    assert tree("source") == FILES


def test_no_permission(azurite, url):
    target = azurite.container("east1")
    read_only = f"{url(target, sas=False)}?{azurite.sas('east1', 'rl')}"
    result = amlio("replicate", source_folder(), read_only)
    assert result.status == 3 and "403" in result.stderr and "sig=" not in result.stderr


@pytest.mark.parametrize("flags", [(), ("--check",)])
def test_what_is_skipped_is_named(flags):
    source_folder()
    amlio("replicate", "source", "copy")
    os.symlink("/not/mounted", "source/shard")
    os.symlink("..", "source/sub/loop")
    os.mkfifo("source/pipe")
    result = amlio("replicate", "source", "copy", *flags, "--format", "json")
    assert result.json["skipped"] == [
        {"name": "pipe", "why": "not a regular file"},
        {"name": "shard", "why": "a link that leads nowhere"},
        {"name": "sub/loop/", "why": "a link that loops"},
    ]
    assert "skipped source/shard: a link" in result.stderr and tree("copy") == FILES


def test_overwrite_changes_nothing_outside_the_destination():
    write("source/sub/a", "new")
    write("outside/a", "mine")
    Path("copy").mkdir()
    os.symlink("../outside", "copy/sub")
    result = amlio("replicate", "source", "copy", "--overwrite")
    assert result.status == 1 and "through a link" in result.stderr
    assert tree("outside") == {"a": b"mine"}


def test_a_file_that_is_not_as_long_as_it_was_listed_is_not_copied():
    result = amlio("replicate", "/proc/version", "copy")
    assert result.status == 1 and "changed while" in result.stderr and tree(".") == {}
