"""What a real account does and Azurite does not: it throttles, and its copies take time."""

import hashlib
import os
import signal
import subprocess
import time

import pytest

from tests.support.azurite import contents
from tests.support.cli import AMLIO, amlio, job_file, tree, write
from tests.support.storage_front import StorageFront
from tests.support.workspace import FLAGS, Fault

DATASTORE = "azureml://datastores/east/paths/d"


@pytest.fixture
def front(proxy, certificates, azurite):
    with StorageFront(certificates, azurite) as server:
        yield server
        server.shutdown()


def source(workspace, files):
    blobs = {f"d/{name}": content for name, content in files.items()}
    workspace.datastores["east"] = workspace.azurite.container("east1", blobs)


def test_a_datastores_sas_is_renewed(workspace, proxy):
    source(workspace, files := {str(n): os.urandom(100_000) for n in range(12)})
    workspace.sas_seconds, proxy.bytes_per_second = 3, 250_000
    result = amlio("replicate", DATASTORE, "copy", *FLAGS, "--workers", "1")
    assert result.status == 0 and tree("copy") == files, result.stderr


def test_a_copy_that_outlives_its_sources_sas_is_started_again(workspace, azurite, front):
    source(workspace, {"a": b"1"})
    workspace.sas_seconds, target = 3, azurite.container("east2")

    def fail_the_first(path):
        if len(front.copies) > 1:
            return "success"
        time.sleep(3)
        return "failed"

    front.copy_status = fail_the_first
    result = amlio("replicate", DATASTORE, front.url(target), *FLAGS)
    assert result.status == 0 and contents(target) == {"d/a": b"1"}, result.stderr
    assert len({url for _, url in front.copies}) == 2


def test_a_copy_that_always_fails_is_an_error(workspace, azurite, front):
    source(workspace, {"a": b"1"})
    front.copy_status = lambda path: "failed"
    result = amlio("replicate", DATASTORE, front.url(azurite.container("east2")), *FLAGS)
    assert (result.status, len(front.copies)) == (3, 3) and "gave up copying 'a'" in result.stderr


def test_a_workspace_that_allows_only_the_sdks_sas(workspace):
    source(workspace, {"a": b"1"})
    workspace.faults = [Fault("POST /datastores/east/listSecrets", 400, times=1)]
    assert amlio("replicate", DATASTORE, "copy", *FLAGS).status == 0
    assert workspace.sas_hours_asked == [1] and tree("copy") == {"a": b"1"}
    amlio("replicate", DATASTORE, "copy", *FLAGS)
    assert workspace.sas_hours_asked == [1, 24]


def test_all_copies_are_in_flight_at_once(workspace, azurite, front):
    source(workspace, dict.fromkeys(map(str, range(40)), b"1"))
    front.copy_status = lambda path: "success" if len(front.copies) == 40 else "failed"
    target = front.url(azurite.container("east2"))
    result = amlio("replicate", DATASTORE, target, *FLAGS, "--format", "json")
    assert (result.json["destinations"][0]["copied"], len(front.copies)) == (40, 40)


def test_throttling_is_waited_out(azurite, front, monkeypatch):
    pauses = []
    monkeypatch.setattr("amlio.storage.blob_requests.pause", pauses.append)
    refusals = [(503, "ServerBusy"), (429, "TooManyRequests"), (500, "OperationTimedOut")] * 6
    front.refusal = lambda request: refusals.pop() if refusals and request.body else None
    write("source/a", "1")
    result = amlio("replicate", "source", front.url(target := azurite.container("east1")))
    assert contents(target) == {"d/a": b"1"} and result.stderr.count("is throttling") == 1
    assert len(pauses) == 18 and sum(pauses) > 200


def test_ctrl_c_ends_the_wait(azurite, front):
    front.refusal = lambda request: (503, "ServerBusy") if request.body else None
    write("source/a", "1")
    with subprocess.Popen(
        [*AMLIO, "replicate", "source", front.url(azurite.container("east1"))],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert any(b"throttling" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130


def test_blocks_grow_so_that_a_huge_file_fits_a_blob(azurite, front):
    os.truncate(write("source/huge"), size := 2**40)
    blocks = []
    front.refusal = lambda r: (
        r.body and (blocks.append(len(r.body)) or (403, "AuthorizationFailure"))
    )
    assert amlio("replicate", "source", front.url(azurite.container("east1"))).status == 3
    assert blocks[0] * 50_000 >= size


def test_a_file_of_several_blocks_arrives_with_its_checksum(azurite, front):
    write("source/a", content := os.urandom(17 * 2**20))
    amlio("replicate", "source", front.url(target := azurite.container("east1")))
    stored = target.get_blob_client("d/a").get_blob_properties().content_settings.content_md5
    assert contents(target) == {"d/a": content} and stored == hashlib.md5(content).digest()


def test_submit_refuses_a_file_that_the_sdk_cannot_upload():
    os.truncate(write("data/huge"), 200 * 2**30)
    job_file("ls ${{inputs.d}}", inputs={"d": {"path": "data"}})
    result = amlio("submit", "job.yml", "--dry-run")
    assert result.status == 1 and "'huge'" in result.stderr and "amlio replicate" in result.stderr


@pytest.mark.parametrize(
    ("properties", "said"),
    [
        (
            {"datastoreType": "AzureFile", "accountName": "a", "fileShareName": "s"},
            "'east' is a file share",
        ),
        (
            {
                "datastoreType": "OneLake",
                "oneLakeWorkspaceName": "w",
                "artifact": {"artifactType": "LakeHouse", "artifactName": "h"},
            },
            "'east' is in OneLake",
        ),
        ({"datastoreType": "AzureDataLakeGen1", "storeName": "s"}, "'east' is in Data Lake Gen1"),
    ],
)
def test_a_datastore_that_is_not_blobs_is_refused_by_name(workspace, properties, said):
    workspace.other_datastores["east"] = properties | {"credentials": {"credentialsType": "None"}}
    result = amlio("replicate", DATASTORE, "copy", *FLAGS)
    assert result.status == 1 and said in result.stderr
    job_file("ls ${{inputs.d}}", inputs={"d": {"replicas": [DATASTORE]}})
    for command in (["plan", "--inspect"], ["submit"]):
        result = amlio(*command, "job.yml", *FLAGS)
        assert result.status == 0 and said in result.stderr
