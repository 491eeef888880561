"""The arithmetic of `amlio plan`, and the worked figures of Microsoft's guide."""

from pathlib import Path

import pytest

from amlio.advise.tune.trials import run_trial
from amlio.mounts.simulated_store import Shaping
from amlio.prepare import prepare_file
from amlio.spec import Overrides, Target
from tests.support.cli import amlio, write
from tests.support.planning import planned

MB = 2**20
TERABYTE = {"size": "1000GB", "files": 1000}
SMALL_FILES = {"size": "1GB", "files": 100_000}


def with_settings(**settings):
    return {"amlio": {"settings": settings}}


def said(found):
    return "\n".join(found["assumptions"])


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


@pytest.mark.parametrize("mode", ["ro_mount", "download"])
def test_whole_files_come_in_8_mb_requests_whatever_the_block_size(mode):
    settings = with_settings(read_block_size="4MB", block_based_cache_enabled=False)
    found = planned(job=settings, mode=mode, expect=TERABYTE)
    assert found["read_requests"] == 128_000
    assert ("in block mode, where it gives 256,000" in said(found)) == (mode == "ro_mount")


def test_a_block_size_without_a_mode_gives_both_figures():
    found = planned(job=with_settings(read_block_size="4MB"), expect=TERABYTE)
    assert found["read_requests"] == 256_000 and "if not, it takes 128,000" in said(found)


@pytest.mark.parametrize(
    ("cache_size", "requests"), [("2GB", 128_000), ("500MB", 512_000), ("-100000GB", 512_000)]
)
def test_a_file_too_large_for_the_cache_is_streamed(cache_size, requests):
    found = planned(job=with_settings(cache_size=cache_size), expect=TERABYTE)
    assert found["read_requests"] == requests


def test_every_node_fetches_a_whole_file_but_only_its_share_of_the_blocks():
    def network(**fields):
        return planned(expect={"size": "100GB", "files": 1}, **fields)["limits"]["network"]

    assert network(nodes=4) == network(nodes=1)
    assert network(nodes=4, profile="sequential") == pytest.approx(network() / 4, abs=0.01)


def test_files_opened_by_name_are_looked_up_one_at_a_time_in_each_folder():
    listed = planned(expect=SMALL_FILES)
    in_one = planned("--by-name", expect=SMALL_FILES)
    in_many = planned("--by-name", expect=SMALL_FILES | {"folders": 100})
    assert (listed["list_requests"], listed["lookup_requests"]) == (20, 3)
    assert (in_one["list_requests"], in_one["lookup_requests"]) == (0, 100_003)
    assert listed["seconds"] < in_many["seconds"] < 100_000 * 0.02 < in_one["seconds"]
    assert "first lists its files" in said(listed) and "opens files by name" in said(in_one)
    assert "0 to list, 100,203 to look up" in amlio("plan", "job.yml", "--by-name").stdout


def test_a_download_needs_no_request_for_a_folder_or_a_name():
    found = planned("--by-name", mode="download", expect=SMALL_FILES | {"folders": 1000})
    assert (found["list_requests"], found["lookup_requests"]) == (20, 1)


@pytest.mark.parametrize(
    ("profile", "wasted"), [("multi-thread", 32 + 32 + 24), ("sequential", 0), ("multi-epoch", 0)]
)
def test_threads_that_share_a_file_read_ahead_into_each_others_parts(profile, wasted):
    found = planned("--readers", "4", profile=profile, expect={"size": "192MB", "files": 1})
    assert (found["read_requests"], found["wasted_requests"]) == (96 + wasted, wasted)


@pytest.mark.parametrize(
    ("profile", "readers", "share"),
    [("sequential", 4, 0), ("sequential", 16, 0.3), ("multi-epoch", 16, 0)],
)
def test_more_readers_than_cores_fetch_uncached_blocks_again(profile, readers, share):
    found = planned("--readers", str(readers), vm="NC4as_T4_v3", profile=profile, expect=TERABYTE)
    assert found["wasted_requests"] == 512_000 * share


@pytest.mark.parametrize(
    ("mode", "settings", "in_flight"),
    [
        ("ro_mount", {}, 16),
        ("ro_mount", {"downloader_threads": 64}, 16),
        ("ro_mount", {"thread_count": 8}, 32),
        ("ro_mount", {"block_based_cache_enabled": True}, 100),
        ("download", {}, 4),
        ("download", {"thread_count": 64}, 64),
        ("download", {"thread_count": 64, "downloader_threads": 8}, 8),
    ],
)
def test_requests_in_flight_for_100_readers_on_4_cores(mode, settings, in_flight):
    job = with_settings(**settings)
    found = planned("--readers", "100", vm="NC4as_T4_v3", job=job, mode=mode, expect=SMALL_FILES)
    assert f"has {in_flight} requests in flight" in said(found)


def test_small_files_keep_the_cores_busy_however_many_are_in_flight():
    found = planned(vm="NC4as_T4_v3", mode="download", profile="download-many", expect=SMALL_FILES)
    assert found["bottleneck"] == "cores"


def test_a_whole_file_is_read_after_it_has_come_and_blocks_as_they_come():
    one_file = {"size": 75 * 10**9, "files": 1}  # 25 s to fetch, and 100 s for one thread to read
    assert planned(expect=one_file)["seconds"] == pytest.approx(125, abs=1)
    assert planned(expect=one_file, profile="sequential")["seconds"] == pytest.approx(100, abs=1)


def test_the_guides_time_to_list_4_million_files_is_given():
    assert "listing takes 552 s" in said(planned(expect={"size": "1TB", "files": 4 * 10**6}))


@pytest.mark.parametrize("mode", ["ro_mount", "download"])
def test_empty_files_need_no_reads(mode):
    write("data/empty", "")
    found = planned("--inspect", "--latency-ms", "0", path="data", mode=mode)
    assert (found["read_requests"], found["seconds"]) == (0, 0)


SIZES = {"a/large": 17 * MB, "a/empty": 0, "b/small": 1000, "b/medium": 3 * MB}
LISTING = "cat */*"


@pytest.mark.parametrize(
    ("fields", "flags", "command"),
    [
        ({}, [], LISTING),
        ({}, ["--by-name"], f"cat {' '.join(SIZES)}"),
        ({"profile": "multi-epoch"}, [], LISTING),
        ({"mode": "download"}, [], LISTING),
    ],
    ids=["whole files", "by name", "blocks", "download"],
)
def test_the_real_runtime_makes_the_requests_that_plan_counts(mounts, fields, flags, command):
    for name, size in SIZES.items():
        write(f"data/{name}", bytes(size))
    found = planned("--inspect", *flags, path="data", **fields)
    reader = "command=cd ${{inputs.d}} && " + command + " > /dev/null"
    plan, _ = prepare_file(Path("job.yml"), Target.LOCAL, Overrides([reader]))
    cost = run_trial(plan, plan.job.variables, {}, Shaping(), None)
    assert cost.requests == sum(found[f"{kind}_requests"] for kind in ("read", "list", "lookup"))
