"""`amlio plan`, and the worked figures of Microsoft's guide."""

import pytest
import yaml

from tests.support.cli import amlio, folder_input, job_file, write
from tests.support.workspace import FLAGS


def planned(*arguments, vm="Standard_ND96asr_v4", nodes=1, job=None, **fields):
    data = fields if "path" in fields or "replicas" in fields else folder_input(**fields)
    resources = {"instance_count": nodes} | ({"instance_type": vm} if vm else {})
    more = {"resources": resources, "distribution": {"type": "pytorch"}, **(job or {})}
    job_file("ls ${{inputs.d}}", inputs={"d": data}, **more)
    result = amlio("plan", "job.yml", *arguments, "--format", "json")
    assert result.status == 0, result.stderr
    return result.json | result.json["inputs"]["d"]


@pytest.mark.parametrize(
    ("vm", "nodes"),
    [
        ("ND96asr_v4", 5),
        ("ND96amsr_A100_v4", 5),
        ("NC6s_v3", 5),
        ("NC24rs_v3", 5),
        ("NC4as_T4_v3", 15),
        ("NC64as_T4_v3", 3),
    ],
)
def test_nodes_that_one_account_feeds(vm, nodes):
    assert planned(vm=f"Standard_{vm}")["nodes_per_account"] == nodes


@pytest.mark.parametrize(
    ("vm", "size", "files", "seconds", "bottleneck"),
    [
        ("D2_v2", 50_000 * 10**6, 1, 270, "network"),
        ("D5_v2", 50_000 * 10**6, 1, 33, "network"),
        ("D15_v2", "100GB", 10, 55.74, "cores"),
        ("D15_v2", "100GB", 100, 58.09, "cores"),
    ],
)
def test_download_times(vm, size, files, seconds, bottleneck):
    found = planned("--vm", vm, mode="download", expect={"size": size, "files": files})
    assert (found["seconds"], found["bottleneck"]) == (pytest.approx(seconds, rel=0.03), bottleneck)


def test_one_large_file_takes_longer():
    found = planned(vm="standard_d15_v2", mode="download", expect={"size": "100GB", "files": 1})
    assert "1.7 times as long, 96 s" in found["inputs"]["d"]["assumptions"][-1]


@pytest.mark.parametrize(("files", "requests"), [(2_000_000, 2_000_000), (1000, 256_000)])
def test_read_requests_with_4_mb_blocks(files, requests):
    settings = {"amlio": {"settings": {"read_block_size": "4MB"}}}
    assert (
        planned(job=settings, expect={"size": "1000GB", "files": files})["read_requests"]
        == requests
    )


@pytest.mark.parametrize(
    ("files", "folders", "requests"), [(10**7, 10**6, 1_000_200), (4 * 10**6, 0, 800)]
)
def test_list_requests(files, folders, requests):
    assert (
        planned(expect={"size": "1TB", "files": files, "folders": folders})["list_requests"]
        == requests
    )


def test_a_profile_changes_the_block_size():
    assert (
        planned(profile="sparse-seek", expect={"size": "1GB", "files": 1})["read_requests"] == 16384
    )


def test_replicas_and_advice_that_can_be_pasted():
    expect = {"size": "2TB", "files": 2000}
    found = planned(nodes=11, profile="sequential", expect=expect)
    assert (found["replicas_needed"], found["bottleneck"]) == (3, "account egress")
    assert planned("--egress-gbps", "300", nodes=11, expect=expect)["replicas_needed"] == 1
    (advice,) = found["advice"]
    pasted = yaml.safe_load(advice["paste"])["inputs"]["d"]
    after = planned(nodes=11, profile="sequential", expect=expect, **pasted)
    assert (after["bottleneck"], after["advice"]) == ("network", [])
    assert after["seconds"] < found["seconds"] / 2


def test_request_rate_and_latency():
    expect = {"size": "100GB", "files": 10**7}
    found = planned("--latency-ms", "5", nodes=4, expect=expect)
    assert (found["bottleneck"], found["seconds"]) == ("request rate", pytest.approx(500, rel=0.01))
    found = planned(vm="NC6s_v3", mode="download", expect=expect)
    assert found["bottleneck"] == "latency" and "download-many" in found["advice"][0]["paste"]
    assert "premium" in found["advice"][1]["message"]


@pytest.mark.parametrize(("mode", "fits"), [("download", False), ("ro_mount", True)])
def test_disk(mode, fits):
    found = planned(vm="NC6s_v3", mode=mode, expect={"size": "1TB"})
    assert (found["fits_disk"], found["bottleneck"] != "disk") == (fits, fits)
    pastes = "".join(each["paste"] for each in found["advice"])
    assert ("mode: ro_mount" in pastes and "Standard_NC12s_v3" in pastes) != fits


def test_nothing_is_invented():
    found = planned(vm=None)
    assert [found[key] for key in ("bytes", "seconds", "fits_disk", "nodes_per_account")] == [
        None
    ] * 4
    text = amlio("plan", "job.yml").stdout
    assert "--inspect" in text and "--vm" in text and "estimates" in text


def test_an_unknown_vm_and_a_teams_own():
    job_file()
    result = amlio("plan", "job.yml", "--vm", "Standard_NC6_v3")
    assert result.status == 1 and "did you mean Standard_NC6s_v3" in result.stderr
    write("pyproject.toml", "[tool.amlio.vms.Big]\ncores = 96\ndisk_gib = 1\ngbps = 60\n")
    assert planned(vm="Big")["nodes_per_account"] == 2


FILES = {"a": b"", "x/b": b"1" * 3_000_000, "x/y/c": b"22", "z/d": b"1"}


def test_inspecting_folders_and_blobs(workspace, home):
    for name, content in FILES.items():
        write(f"data/{name}", content)
        write(home / f"datastores/workspaceblobstore/here/{name}", content)
        workspace.blobs.upload_blob(f"there/{name}", content)
    for path, flags in (
        ("data", ()),
        ("azureml://datastores/workspaceblobstore/paths/here", ()),
        ("azureml://datastores/workspaceblobstore/paths/there", FLAGS),
        (f"wasbs://{workspace.blobs.container_name}@main.blob.core.windows.net/there/", ()),
    ):
        found = planned("--inspect", *flags, path=path)
        counts = [found[key] for key in ("bytes", "files", "read_requests", "list_requests")]
        assert counts == [3_000_003, 4, 5, 4]


def test_what_cannot_be_listed_falls_back_to_expect():
    assert planned("--inspect", expect={"size": "1KB"})["bytes"] == 1024
