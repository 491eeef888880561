"""`amlio plan` advises only what gains, and what it says to paste does what it says."""

import re

import pytest

from amlio.advise.plan.gains import gain_text
from amlio.vocabulary.vms import VMS
from tests.support.cli import amlio, folder_input, job_file, write
from tests.support.planning import checked_advice, paste, pastes, plan_json, planned

LARGE = {"size": "20TB", "files": 20_000}
SMALL = {"size": "100GB", "files": 10**7}


def advised(*arguments, **fields):
    planned(*arguments, **fields)
    return checked_advice(*arguments)


@pytest.mark.parametrize("mode", ["ro_mount", "download", "direct"])
@pytest.mark.parametrize("expect", [{"size": "20MB", "files": 1000}, {"size": "2GB", "files": 2}])
def test_no_advice_for_what_takes_a_moment(mode, expect):
    assert planned(nodes=16, mode=mode, expect=expect)["advice"] == []
    text = amlio("plan", "job.yml").stdout
    assert "No advice" in text and "replicas" not in text


def test_no_profile_that_changes_nothing():
    found = planned(expect=LARGE)
    assert (found["bottleneck"], found["advice"]) == ("network", [])


def test_no_advice_without_a_size():
    assert planned(nodes=16)["advice"] == []


@pytest.mark.parametrize(
    ("before", "after", "text"),
    [
        (4320, 540, "72 min, then 9"),
        (4320, 45, "72 min, then 45 s"),
        (300, 100, "300 s, then 100"),
        (36_000, 9000, "10.0 h, then 2.5"),
        (36_000, 900, "10.0 h, then 15 min"),
    ],
)
def test_how_a_gain_is_put(before, after, text):
    assert gain_text(before, after) == text


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"path": "azureml:images:1"},
        {"replicas": [folder_input(name)["path"] for name in "ab"]},
        {"shards": [folder_input(name)["path"] for name in "ab"], "path": None},
    ],
)
def test_more_accounts(fields):
    data = {k: v for k, v in (fields or folder_input()).items() if v} | {"expect": LARGE}
    resources = {"instance_count": 20, "instance_type": "Standard_ND96asr_v4"}
    more = {"resources": resources, "distribution": {"type": "pytorch"}}
    job_file("ls ${{inputs.d}}", inputs={"d": data}, **more)
    (advice,) = checked_advice()
    assert "20 nodes need 4 accounts" in advice["message"]
    assert re.search(r"One pass: \d+ min, then 6\.$", advice["message"])
    assert f"# job.yml:{advice['line']}\n" in amlio("plan", "job.yml").stdout


def test_a_download_by_many_nodes_is_mounted_first():
    advice = advised(nodes=20, mode="download", expect={"size": "4TB", "files": 4000})
    assert ["replicas" in each["paste"] for each in advice] == [True, False]
    assert all("mode: ro_mount" in each["paste"] for each in advice)


@pytest.mark.parametrize(
    "fields", [{"job": {"distribution": {"type": "ray"}}}, {"path_on_compute": "/mnt/data"}]
)
def test_a_higher_limit_where_replicas_cannot_work(fields):
    (advice,) = advised(nodes=20, expect=LARGE, **fields)
    limits = re.search(r"for (\d+) Gbit/s(?: and (\d+),000 requests/s)?\.", advice["message"])
    flags = "--egress-gbps", limits[1], "--requests-per-second", f"{limits[2] or 20}000"
    after = planned(*flags, nodes=20, expect=LARGE, **fields)
    assert (advice["paste"], after["seconds"]) == ("", advice["seconds_after"])


def test_many_small_files():
    advice = advised(vm="NC8as_T4_v3", mode="download", expect=SMALL)
    assert "dataset pack" in advice[0]["paste"] and "download-many" in advice[1]["paste"]
    assert "mode: download" in pastes(advised(vm="NC8as_T4_v3", expect=SMALL))
    too_large = SMALL | {"size": "1TB"}
    assert "mode: download" not in pastes(advised(vm="NC8as_T4_v3", expect=too_large))


def test_listing_in_place_of_a_look_up_for_each_file():
    (advice,) = [a for a in advised("--by-name", expect=SMALL) if "list its folder" in a["message"]]
    assert advice["seconds_after"] == planned(expect=SMALL)["seconds"]


def test_a_profile_where_it_gains_and_does_not_conflict():
    one_file = {"size": "1TB", "files": 1}
    assert "profile: sequential" in pastes(advised(nodes=4, expect=one_file))
    inputs = {"d": folder_input(expect=one_file), "e": folder_input(profile="random-seek")}
    job_file(inputs=inputs, resources={"instance_count": 4, "instance_type": "ND96asr_v4"})
    assert checked_advice() == []


def test_no_profile_that_the_job_overrules():
    settings = {"amlio": {"settings": {"thread_count": 8}}}
    advice = advised(vm="NC8as_T4_v3", mode="download", expect=SMALL, job=settings)
    assert "download-many" not in pastes(advice)


def test_the_folder_to_pack_is_named_from_where_the_user_is():
    write("jobs/data/a")
    data = {"path": "data", "expect": SMALL}
    job_file("ls ${{inputs.d}}", "jobs/job.yml", inputs={"d": data})
    assert "pack jobs/data d.ds" in amlio("plan", "jobs/job.yml", "--vm", "DS3_v2").stdout


@pytest.mark.parametrize(
    ("vm", "size", "larger"),
    [
        ("NC6s_v3", "1TB", "NV36ads_A10_v5"),
        ("NC24ads_A100_v4", "100GB", "NC40ads_H100_v5"),
        ("NC24ads_A100_v4", "200GB", "NC96ads_A100_v4"),
        ("NC96ads_A100_v4", "900GB", "ND96amsr_A100_v4"),
        ("NC40ads_H100_v5", "200GB", "ND96isr_H200_v5"),
        ("NC24ads_A100_v4", "2TB", "ND96amsr_A100_v4"),
        ("DS3_v2", "500GB", "D16ds_v4"),
        ("E4s_v3", "120GB", "E4ds_v4"),
        ("ND96isr_MI300X_v5", "2TB", None),
    ],
)
def test_a_download_that_does_not_fit(vm, size, larger):
    mount, *others = advised(vm=vm, mode="download", expect={"size": size})
    assert "mode: ro_mount" in mount["paste"]
    assert re.findall(r"Standard_(\w+)", pastes(others)) == ([larger] if larger else [])


def test_no_size_that_retires_is_recommended():
    for vm in [each.name for each in VMS.values() if each.retires][::4]:
        advice = planned(vm=vm, mode="download", expect={"size": "1TB"})["advice"]
        assert not any(VMS[name].retires for name in re.findall(r"Standard_\w+", pastes(advice)))


def test_a_cluster_has_no_instance_type_to_paste():
    cluster = {"compute": "azureml:gpu"}
    _, larger = advised(vm="NC8as_T4_v3", mode="download", expect={"size": "1TB"}, job=cluster)
    assert larger["paste"] == "" and "A compute of Standard_NV36ads" in larger["message"]


def test_only_the_download_that_is_in_the_way_is_mounted():
    sizes = {"labels": "1GB", "images": "1TB"}
    inputs = {n: folder_input(mode="download", expect={"size": s}) for n, s in sizes.items()}
    job_file(inputs=inputs, resources={"instance_type": "Standard_NC8as_T4_v3"})
    assert {each["input"] for each in checked_advice()} == {"images"}


def test_a_cache_that_is_too_small_for_the_epochs():
    (advice,) = advised(vm="NC8as_T4_v3", profile="multi-epoch", expect={"size": "1TB"})[:1]
    assert "then none" in advice["message"] and "NV36ads_A10_v5" in advice["paste"]


def test_too_few_cores():
    (advice,) = advised(vm="D2ds_v5", expect={"size": "1TB", "files": 1000})
    assert "too few cores" in advice["message"] and "Standard_D4ds_v5" in advice["paste"]


@pytest.mark.parametrize(("vm", "has_profile"), [("NC8as_T4_v3", True), ("ND96asr_v4", False)])
def test_the_faster_way_to_download(vm, has_profile):
    expect = SMALL | {"folders": 100_000}
    (advice,) = [each for each in advised(vm=vm, expect=expect) if "download" in each["paste"]]
    ways = [{}, {"profile": "download-many"}]
    seconds = [planned(vm=vm, mode="download", expect=expect, **way)["seconds"] for way in ways]
    assert advice["seconds_after"] == min(seconds)
    assert ("download-many" in advice["paste"]) == has_profile


def test_the_best_advice_is_first_and_none_leads_in_a_circle():
    expect = {"size": "20GB", "files": 10**6}
    advice = advised(vm="NC4as_T4_v3", nodes=2, mode="download", expect=expect)
    seconds = [each["seconds_after"] for each in advice]
    assert seconds == sorted(seconds) and "mount" not in pastes(advice)
    paste(next(each for each in advice if "download-many" in each["paste"]))
    assert "mode:" not in pastes(plan_json()["advice"])


def test_large_files_in_many_folders_are_downloaded():
    expect = {"size": "4TB", "files": 400_000, "folders": 400_000}
    (advice,) = advised(expect=expect)
    assert advice["seconds_after"] == planned(mode="download", expect=expect)["seconds"]


@pytest.mark.parametrize(
    ("other", "cache_size", "said"),
    [
        ({"mode": "direct"}, None, None),
        ({"mode": "download"}, None, "NC8as_T4_v3 would keep"),
        ({"profile": "multi-epoch"}, None, "NC8as_T4_v3 would keep"),
        ({"mode": "direct"}, "-100GB", "NC8as_T4_v3 would keep"),
        ({"mode": "direct"}, "10GB", "cache_size, or raise it above 100"),
        ({"mode": "direct"}, "120GB", None),
    ],
)
def test_what_else_limits_the_cache_for_the_epochs(other, cache_size, said):
    expect = {"size": "100GB", "files": 100}
    inputs = {
        "d": folder_input(profile="multi-epoch", expect=expect),
        "e": folder_input(expect=expect, **other),
    }
    settings = {"amlio": {"settings": {"cache_size": cache_size}}} if cache_size else {}
    job_file(inputs=inputs, resources={"instance_type": "Standard_NC4as_T4_v3"}, **settings)
    advice = [each["message"] for each in checked_advice() if each["input"] == "d"]
    found = [said in message for message in advice if "each epoch" in message]
    assert found == ([True] if said else [])


@pytest.mark.parametrize(("path", "has_stand_in"), [("data", False), ("azureml:images:1", True)])
def test_packing_says_what_else_it_takes(path, has_stand_in):
    write("data/a")
    (advice,) = [each for each in advised(path=path, expect=SMALL) if "pack" in each["paste"]]
    assert "script must change" in advice["message"]
    assert ("FOLDER stands for" in advice["message"]) == has_stand_in


def test_the_profile_that_fetches_no_block_twice():
    one_file, slow = {"size": "1GB", "files": 1}, ("--egress-gbps", "0.05", "--readers", "8")
    better = planned(*slow, profile="threaded-parts", expect=one_file)
    worse = planned(*slow, profile="multi-thread", expect=one_file)
    assert (better["wasted_requests"], worse["wasted_requests"]) == (0, 7 * 32)
    assert "8 threads read a part" in str(better["inputs"]["d"]["assumptions"])
    assert "profile: threaded-parts" in pastes(checked_advice(*slow))


@pytest.mark.parametrize(("size", "is_advised"), [("100GB", False), ("1TB", True)])
def test_seeks_in_a_file_that_does_not_fit_the_cache(size, is_advised):
    found = planned(vm="NC8as_T4_v3", profile="random-seek", expect={"size": size, "files": 1})
    said = [each["message"] for each in found["advice"] if "dense-seek" in each["paste"]]
    assert ["64.0 MB" in each and " 4.0 MB" in each for each in said] == [True] * is_advised
