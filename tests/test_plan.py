"""`amlio plan`: what it finds out about a command job."""

import subprocess
import sys

import pytest

from tests.support.cli import amlio, job_file, write
from tests.support.planning import plan_json, planned
from tests.support.workspace import FLAGS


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
    ("vm", "figures"),
    [
        ("NV36ads_A10_v5", (36, 1, 40)),
        ("NC96ads_A100_v4", (96, 4, 80)),
        ("STANDARD_ND96ISR_H100_V5", (96, 8, 80)),
        ("ND96isr_H200_v5", (96, 8, 80)),
        ("ND96isr_MI300X_v5", (96, 8, 80)),
        ("DS3_v2", (4, 0, 3)),
        ("E4ds_v4", (4, 0, 10)),
    ],
)
def test_todays_sizes(vm, figures):
    found = planned(vm=vm)["vm"]
    assert (found["cores"], found["gpus"], found["gbps"], found["retired"]) == (*figures, False)


def test_a_retired_size_is_planned_and_called_retired():
    found = planned(vm="NC6s_v3", expect={"size": "1TB"})
    assert found["seconds"] and found["vm"]["retired"]
    assert "is retired" in " ".join(plan_json()["assumptions"])
    planned(vm="NC6s_v3", expect={"size": "1GB"})
    text = amlio("plan", "job.yml").stdout
    assert "before you submit:\n  - Standard_NC6s_v3 is retired" in text and "No advice" not in text


@pytest.mark.parametrize(("size", "fits"), [("100GB", True), ("1TB", None), ("4TB", False)])
def test_a_disk_that_azures_page_overstates(size, fits):
    found = planned(vm="NC40ads_H100_v5", mode="download", expect={"size": size})
    assert found["fits_disk"] is fits
    assert any("really gets" in each for each in found["missing"]) == (fits is None)


@pytest.mark.parametrize(
    ("flags", "limits", "said"),
    [
        ("", (120, 20_000), "limits are from Microsoft's documentation, since no region is known"),
        ("--region westeurope", (200, 40_000), "default in westeurope"),
        ("--region West-US-2", (200, 40_000), "default in westus2"),
        ("--region ukwest", (50, 20_000), "default in ukwest"),
        ("--region eastus9", (50, 20_000), "does not know that region"),
        ("--region eastus --egress-gbps 120", (120, 40_000), "request limit is Azure's default"),
        ("--region eastus --requests-per-second 7", (200, 7), "egress limit is Azure's default"),
        ("--egress-gbps 48 --requests-per-second 7", (48, 7), "those you gave"),
    ],
)
def test_an_accounts_limits(flags, limits, said):
    found = planned(*flags.split())
    assert (found["egress_gbps"], found["requests_per_second"]) == limits
    assert found["nodes_per_account"] == limits[0] // 24
    assert said in " ".join(amlio("plan", "job.yml", *flags.split()).stdout.split())


def test_a_misspelt_region_is_not_taken_for_a_small_one():
    job_file()
    result = amlio("plan", "job.yml", "--region", "westeurop")
    assert result.status == 2 and "did you mean 'westeurope'" in result.stderr


def test_replicas_needed():
    expect = {"size": "2TB", "files": 2000}
    found = planned(nodes=11, profile="sequential", expect=expect)
    assert (found["replicas_needed"], found["bottleneck"]) == (3, "account egress")
    assert planned("--egress-gbps", "300", nodes=11, expect=expect)["replicas_needed"] == 1


@pytest.mark.parametrize(("mode", "fits"), [("download", False), ("ro_mount", True)])
def test_disk(mode, fits):
    found = planned(vm="NC8as_T4_v3", mode=mode, expect={"size": "1TB"})
    assert (found["fits_disk"], found["bottleneck"] != "disk") == (fits, fits)


def test_without_a_workspace_the_sdk_is_not_imported():
    job_file(compute="azureml:gpu", inputs={"d": {"path": "azureml:images:1"}})
    command = [sys.executable, "-X", "importtime", "-m", "amlio", "plan", "job.yml", "--inspect"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert " azure." not in done.stderr and " requests" not in done.stderr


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
    assert result.status == 1 and "did you mean Standard_NC6s_v3 (retired)" in result.stderr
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
        assert counts == [3_000_003, 4, 3, 4]


def test_what_cannot_be_listed_falls_back_to_expect():
    assert planned("--inspect", expect={"size": "1KB"})["bytes"] == 1024


@pytest.mark.parametrize(
    ("mode", "size"), [("direct", 2**40), ("eval_mount", 2**40), ("ro_mount", 24)]
)
def test_an_mltable_file_is_not_taken_for_its_data(mode, size):
    write("table/MLTable", "paths:\n- file: ../a.csv\n")
    write("a.csv", "1")
    found = planned("--inspect", path="table", type="mltable", mode=mode, expect={"size": "1TB"})
    assert found["bytes"] == size
    assert ("reads it as a mount would" in " ".join(found["assumptions"])) == (mode == "direct")


@pytest.mark.parametrize("value", ["nan", "inf", "-1"])
@pytest.mark.parametrize("flag", ["--egress-gbps", "--requests-per-second", "--latency-ms"])
def test_a_figure_that_cannot_be_is_wrong_usage(flag, value):
    planned(expect={"size": "1TB"})
    result = amlio("plan", "job.yml", f"{flag}={value}")
    assert result.status == 2 and flag in result.stderr


@pytest.mark.parametrize("size", ["lots", "-1GB"])
def test_a_size_whose_error_is_silenced_counts_as_missing(size):
    data = "{path: 'azureml:d:1', type: uri_folder, expect: {size: SIZE}}".replace("SIZE", size)
    job = "command: ls ${{inputs.d}}\nenvironment: azureml:e:1\ninputs:\n"
    write("job.yml", f"{job}  d: {data}  # amlio: ignore[invalid-expect]\n")
    found = plan_json("--vm", "Standard_ND96asr_v4")
    assert found["inputs"]["d"]["bytes"] is None
    assert "the size of input d" in found["missing"][0]
