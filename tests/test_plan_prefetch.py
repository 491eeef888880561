"""`amlio plan` models `prefetch`, advises it, and warns of it."""

import pytest
import yaml

from amlio.vocabulary.settings import cache_under
from tests.support.cli import amlio, folder_input, job_file, write
from tests.support.pipelines import inline, pipeline
from tests.support.planning import checked_advice, pastes, plan_json, planned

GB = 2**30
VM = "NC8as_T4_v3"
IMAGES = {"size": "100GB", "files": 1_024_000, "folders": 1000}
HUGE = {"size": "20TB", "files": 2**27, "folders": 1000}
LARGE_FILES = {"size": "200GB", "files": 200}
FEW_READERS = ("--readers", "4")
ONE_NODE = {"resources": {"instance_type": f"Standard_{VM}"}}


def images(*arguments, **fields):
    return planned(*FEW_READERS, *arguments, **{"vm": VM, "expect": IMAGES} | fields)


def copies(key, number):
    return {key: [folder_input(f"copy{each}")["path"] for each in range(number)]}


def with_copies(key, number, nodes, ranks_on_a_node=1, **fields):
    data = copies(key, number) | {"expect": IMAGES} | fields
    resources = ONE_NODE["resources"] | {"instance_count": nodes}
    distribution = {"type": "pytorch", "process_count_per_instance": ranks_on_a_node}
    job_file("ls ${{inputs.d}}", inputs={"d": data}, resources=resources, distribution=distribution)
    found = plan_json(*FEW_READERS)
    return found | found["inputs"]["d"]


def warned(found):
    return "\n".join(each["message"] for each in found["warnings"])


def prefetch_pastes(*arguments):
    advice = checked_advice(*FEW_READERS, *arguments)
    return [yaml.safe_load(each["paste"]) for each in advice if "prefetch" in each["paste"]]


def test_names_give_listings_in_place_of_look_ups():
    before, after = images("--by-name"), images("--by-name", prefetch="names")
    assert (before["prefetch"], after["prefetch"], after["prefetch_bytes"]) == (None, "names", 0)
    assert before["lookup_requests"] - after["lookup_requests"] == IMAGES["files"]
    assert (before["list_requests"], after["list_requests"]) == (0, 1001)
    assert after["seconds"] < 0.6 * before["seconds"]


def test_a_script_that_lists_its_files_lists_them_again():
    assert images(prefetch="names")["list_requests"] == 2 * images()["list_requests"]


def test_data_comes_at_its_own_pace_whatever_the_readers():
    before = images()["seconds"]
    one, four = (images("--readers", readers, prefetch="data") for readers in "14")
    assert one["seconds"] == four["seconds"] == four["prefetch_seconds"] < before / 3
    assert (four["prefetch_bytes"], four["warnings"]) == (100 * GB, [])
    assert "prefetch    100.0 GB on a node, in about" in amlio("plan", "job.yml").stdout


def test_it_gains_nothing_where_the_network_is_the_limit():
    before, after = (images(expect=LARGE_FILES, **keys) for keys in ({}, {"prefetch": "data"}))
    assert after["seconds"] == pytest.approx(before["seconds"], rel=0.1)


def test_only_a_part_of_what_does_not_fit():
    before, after = images(expect=HUGE), images(expect=HUGE, prefetch="data")
    room = cache_under({}).read_ahead(20 * 2**40, after["vm"]["disk_gib"] * GB)
    assert after["prefetch_bytes"] == pytest.approx(room, rel=0.001)
    assert 0.98 * before["seconds"] < after["seconds"] < before["seconds"]
    assert "no room for a node's 20.0 TB, so only the first" in warned(after)


def test_a_file_that_is_larger_than_the_room():
    found = images(expect={"size": "1TB", "files": 1}, prefetch="data")
    assert found["prefetch_bytes"] == 0 and "only listed" in warned(found)


@pytest.mark.parametrize("other", [{"mode": "download"}, {"prefetch": "data"}])
def test_inputs_share_the_disk(other):
    inputs = {"d": folder_input(expect=LARGE_FILES, prefetch="data")}
    job_file(inputs=inputs, **ONE_NODE)
    assert plan_json()["inputs"]["d"]["prefetch_bytes"] == 200 * GB
    job_file(inputs=inputs | {"e": folder_input(expect=LARGE_FILES, **other)}, **ONE_NODE)
    found = plan_json()
    assert found["inputs"]["d"]["prefetch_bytes"] < 150 * GB
    assert "shares the disk with e" in warned(found)


def test_many_nodes_each_fetch_all_of_it():
    found = images(nodes=8, prefetch="data")
    assert "100.0 GB, 8 times the 12.5 GB of its share: 800.0 GB for 8 nodes" in warned(found)
    assert "8 `shards`" in warned(found) and "`prefetch: names`" in warned(found)
    assert "Warning for d: Each node" in amlio("plan", "job.yml").stdout


def test_what_is_fetched_in_vain_takes_the_network_and_the_account():
    before = images(nodes=8, expect=LARGE_FILES)
    after = images(nodes=8, expect=LARGE_FILES, prefetch="data")
    for limit in ("network", "account egress"):
        assert after["limits"][limit] > 1.5 * before["limits"][limit]
    images("--egress-gbps", "10", nodes=8, expect=LARGE_FILES, prefetch="data")
    assert "prefetch: names" in pastes(checked_advice("--egress-gbps", "10"))


@pytest.mark.parametrize(
    ("key", "number", "nodes", "ranks_on_a_node", "gigabytes", "said"),
    [
        ("shards", 8, 8, 1, 12.5, None),
        ("shards", 8, 2, 4, 50, None),
        ("shards", 4, 1, 4, 100, None),
        ("shards", 2, 8, 1, 50, "4 times"),
        ("replicas", 2, 8, 1, 100, "8 times"),
        ("replicas", 2, 1, 1, 100, None),
        ("replicas", 2, 1, 2, 200, "at most one replica for each node"),
    ],
)
def test_once_for_each_copy_that_a_node_picks(key, number, nodes, ranks_on_a_node, gigabytes, said):
    found = with_copies(key, number, nodes, ranks_on_a_node, prefetch="data")
    assert found["prefetch_bytes"] == gigabytes * GB
    assert said in warned(found) if said else not warned(found)


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"profile": "sparse-seek", "expect": LARGE_FILES}, "200.0 GB, though the profile"),
        ({"nodes": 8, "expect": {"files": 9}}, "up to 8 times"),
        ({"nodes": 8, "expect": {"size": "50MB", "files": 9}}, None),
        ({"nodes": 8, "expect": {"size": "50GB"}, "type": "uri_file"}, None),
        ({"nodes": 8, "prefetch": "names"}, None),
        ({"job": {"amlio": {"settings": {"cache_size": "50GB"}}}}, "such as cache_size"),
        ({"expect": HUGE}, "a larger disk"),
    ],
)
def test_other_warnings(fields, said):
    found = images(**{"prefetch": "data"} | fields)
    assert said in warned(found) if said else not warned(found)


@pytest.mark.parametrize(
    ("fields", "keys"),
    [
        ({}, {"prefetch": "data"}),
        ({"prefetch": "names"}, {"prefetch": "data"}),
        ({"profile": "small-files"}, {"prefetch": "data", "profile": "multi-epoch"}),
        ({"nodes": 8}, {"prefetch": "names"}),
        ({"expect": HUGE}, {"prefetch": "names"}),
        ({"profile": "sparse-seek"}, {"prefetch": "names"}),
        ({"job": {"amlio": {"settings": {"cache_size": 0}}}}, {"prefetch": "names"}),
        ({"nodes": 8, "job": {"distribution": {"type": "ray"}}}, None),
        ({"nodes": 8, "job": {"amlio": {"settings": {"attribute_cache_ttl": 0}}}}, None),
        ({"prefetch": "data"}, None),
        ({"mode": "download"}, None),
        ({"mode": "direct"}, None),
        ({"expect": LARGE_FILES}, None),
    ],
    ids=str,
)
def test_advice_where_latency_is_the_limit(fields, keys):
    images("--by-name", **fields)
    assert prefetch_pastes("--by-name") == ([{"inputs": {"d": keys}}] if keys else [])


def test_no_advice_where_the_account_is_the_limit():
    assert images("--requests-per-second", "50")["bottleneck"] == "request rate"
    assert prefetch_pastes("--requests-per-second", "50") == []


def test_shards_are_read_ahead_whole():
    with_copies("shards", 8, 8)
    assert prefetch_pastes() == [{"inputs": {"d": {"prefetch": "data"}}}]


def test_a_node_finds_its_way_only_through_its_own_shard():
    assert with_copies("shards", 8, 8)["seconds"] == pytest.approx(images()["seconds"] / 8, abs=0.1)


def test_the_profile_of_the_job_is_changed_only_where_it_is_written():
    images(job={"amlio": {"profile": "small-files"}})
    assert prefetch_pastes()[0]["amlio"] == {"profile": "multi-epoch"}
    images()
    assert "prefetch: data" not in str(prefetch_pastes("--profile", "small-files"))


def test_another_input_turns_the_cache_off():
    other = folder_input(profile="sequential", expect=LARGE_FILES)
    job_file(inputs={"d": folder_input(expect=IMAGES), "e": other}, **ONE_NODE)
    assert prefetch_pastes() == [{"inputs": {"d": {"prefetch": "data", "profile": "multi-epoch"}}}]


def test_no_advice_takes_the_cache_or_the_mount_from_prefetch():
    large = folder_input(expect={"size": "1TB", "files": 1})
    more = {"resources": {"instance_type": "ND96asr_v4", "instance_count": 4}}
    for keys, is_advised in (({}, True), ({"prefetch": "data"}, False)):
        job_file(inputs={"d": folder_input(expect=IMAGES, **keys), "e": large}, **more)
        advised = pastes(checked_advice(*FEW_READERS))
        assert ("profile: sequential" in advised) == ("mode: download" in advised) == is_advised


def test_the_script_need_not_change_where_prefetch_does_as_well():
    advice = images("--by-name")["advice"]
    assert not any("list its folder" in each["message"] for each in advice)


def test_steps_of_a_pipeline():
    def step(nodes, **keys):
        data = {"path": "${{parent.inputs.data}}", **keys}
        resources = ONE_NODE["resources"] | {"instance_count": nodes}
        return inline("ls ${{inputs.d}}", inputs={"d": data}, resources=resources)

    steps = {"a": step(1), "b": step(8, prefetch="data")}
    more = {"settings": {"default_compute": "azureml:serverless"}}
    pipeline(steps, inputs={"data": folder_input(expect=IMAGES)}, **more)
    assert [(each["step"], each["input"]) for each in plan_json()["warnings"]] == [("b", "d")]
    assert prefetch_pastes() == [{"jobs": {"a": {"inputs": {"d": {"prefetch": "data"}}}}}]


def planned_once_compiled(*sized_inputs):
    """The plan of job.yml as `compile` writes it. That drops `expect`, so it is given again."""
    job = amlio("compile", "job.yml", "--format", "json").json["job"]
    for name in sized_inputs:
        job["inputs"][name]["expect"] = IMAGES
    write("job.yml", yaml.safe_dump(job))
    return plan_json(*FEW_READERS)


@pytest.mark.parametrize("kind", ["names", "data"])
def test_a_compiled_job_keeps_its_prefetch(kind):
    source = images(prefetch=kind)
    compiled = planned_once_compiled("d")
    assert compiled["inputs"] == source["inputs"]
    assert pastes(compiled["advice"]) == pastes(source["advice"])
    # In the compiled file, `validate` would refuse a second `prefetch`.
    assert [each["file"] for each in compiled["advice"] if each["file"]] == []


def test_compiled_prefetch_of_shards_is_said_to_be_left_out():
    with_copies("shards", 2, 2, prefetch="data")
    assumptions = planned_once_compiled()["assumptions"]
    assert any("input d, but is left out of the estimate" in each for each in assumptions)
