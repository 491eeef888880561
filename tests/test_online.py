"""`validate --online`, against the loopback workspace."""

import json
import re
import threading
from collections import Counter
from pathlib import Path

import pytest
import yaml

from amlio.backends.azure import survey
from tests.support import holdings
from tests.support.cli import amlio, job_file, write
from tests.support.workspace import FLAGS, ROOT, Fault

A100, FOUR_A100 = "Standard_NC24ads_A100_v4", "Standard_NC96ads_A100_v4"
STORE = "azureml://datastores/workspaceblobstore/paths"
CONDA = "dependencies: [python=3.8, pip, {pip: [numpy]}]"
TRAIN = holdings.component(
    {
        "data": {"type": "uri_folder"},
        "rate": {"type": "Number", "default": "0.1"},
        "start": {"type": "uri_folder", "optional": "True"},
    },
    {"model": {"type": "uri_folder"}},
)


@pytest.fixture(autouse=True)
def furnished(workspace):
    workspace.computes = {
        "cpu": holdings.cluster(),
        "gpu": holdings.cluster(FOUR_A100.upper(), identity=holdings.identity("one")),
        "mine": holdings.instance(),
        "k8s": holdings.kubernetes(small=0, large=2),
    }
    workspace.usages = [
        holdings.usage("standardDSv2Family", 100),
        holdings.usage("standardncadsa100v4family", 0, id=f"{ROOT}/usages/x"),
        holdings.usage("standardncadsa100v4family", 96, used=48),
        holdings.usage("standardncadsa100v4family", -1, low_priority=True),
        holdings.usage(None, 1000),
        holdings.usage(None, 200, low_priority=True),
    ]
    workspace.blobs.upload_blob("images/a.jpg", b"x")
    for version in (1, 2, 3):
        workspace.register("environments", "env", version, holdings.environment(CONDA))
    workspace.register("data", "images", 1, holdings.data(f"{STORE}/images/"))
    workspace.register("data", "one", 1, holdings.data(f"{STORE}/images/a.jpg", "uri_file"))
    workspace.register("models", "net", 1, holdings.model("custom_model"))
    workspace.register("components", "train", 1, TRAIN)
    workspace.register("components", "train", 1, TRAIN, "team")
    workspace.register("environments", "sklearn-1.5", 7, holdings.environment(), "azureml")


def online(*paths, flags=()):
    return amlio("validate", *(paths or ["job.yml"]), "--online", *FLAGS, "--format=json", *flags)


def found(*paths):
    """Each finding's severity and rule, and the line that it points at."""
    return [
        (f["severity"], f["rule"], Path(f["file"]).read_text().splitlines()[f["line"] - 1].strip())
        for f in online(*paths).json["findings"]
    ]


def only():
    (finding,) = online().json["findings"]
    return finding


def reading(compute="azureml:cpu", more=None, **port):
    return job_file("ls ${{inputs.d}}", compute=compute, inputs={"d": port}, **more or {})


def nodes(number, size=None, **more):
    resources = {"instance_count": number} | ({"instance_type": size} if size else {})
    return job_file(resources=resources, distribution={"type": "pytorch"}, **more)


def pipeline(jobs, compute="azureml:cpu", **more):
    job = {"type": "pipeline", "settings": {"default_compute": compute}, **more, "jobs": jobs}
    return write("job.yml", yaml.safe_dump(json.loads(json.dumps(job)), sort_keys=False))


def step(component="azureml:train:1", **more):
    return {"component": component, "inputs": {"data": {"path": "azureml:images:1"}}} | more


def test_a_sound_job_is_quiet_and_nothing_is_written(workspace):
    reading(path="azureml:images@latest", mode="download")
    result = online()
    assert (result.status, result.json["findings"], result.json["skipped"]) == (0, [], [])
    others = [line for line in workspace.requests if not line.startswith("GET ")]
    assert others == ["POST /datastores/workspaceblobstore/listSecrets"]


def test_without_the_flag_nothing_is_asked(workspace):
    job_file(compute="azureml:absent")
    result = amlio("validate", "job.yml", *FLAGS)
    assert (result.status, workspace.requests) == (0, []) and "--online" in result.stderr


@pytest.mark.parametrize("form", ["text", "json", "sarif", "github", "azure-pipelines"])
def test_every_finding_comes_at_once_in_each_format(form):
    inputs = {"a": {"path": "azureml:imags:1"}, "b": {"path": "azureml://datastores/no/paths/x"}}
    job_file("ls ${{inputs.a}} ${{inputs.b}} ${{inputs.c}}", compute="azureml:gpuu", inputs=inputs)
    result = amlio("validate", "job.yml", "--online", *FLAGS, "--format", form)
    assert result.status == 1
    for rule in ("undefined-input", "unknown-compute", "unknown-asset", "unknown-datastore"):
        assert rule in result.stdout


class TestNames:
    @pytest.mark.parametrize(
        ("environment", "said"),
        [
            ("azureml:env:9", "has: '3', '2', '1'"),
            ("azureml:envv@latest", "did you mean 'env'?"),
            (f"azureml:{ROOT}/environments/env/versions/9", "no version '9'"),
            ("azureml:sklearn-1.5:7", "registries/azureml/environments/sklearn-1.5/versions/7"),
            ("azureml:sklearn-1.5:1", "registries/azureml/environments/sklearn-1.5/labels/latest"),
            ("azureml:env@lastest", "no label 'lastest'"),
            ("azureml://registries/azureml/environments/sklearn-1.5/versions/1", "has: '7'"),
            ("azureml://registries/azureml/environments/sklearn/labels/latest", "'sklearn-1.5'?"),
            ("azureml://registries/absent/environments/e/versions/1", "no registry named 'absent'"),
        ],
    )
    def test_environments(self, environment, said):
        job_file(environment=environment)
        finding = only()
        assert (finding["rule"], finding["severity"], finding["line"]) == (
            "unknown-asset",
            "error",
            2,
        )
        assert said in finding["message"] + finding["hint"]

    def test_azure_finds_a_curated_environment_by_its_prefix(self):
        job_file(environment="azureml:AzureML-sklearn-1.5@latest")
        assert found() == []
        job_file(environment="azureml:AzureML-sklearn-0.1@latest")
        assert only()["severity"] == "warning"

    def test_a_label_in_the_place_of_a_version_only_warns(self):
        reading(path="azureml:images:latest")
        assert only()["severity"] == "warning" and "`@latest`" in only()["hint"]

    def test_the_nearest_name_may_be_on_any_page(self, workspace):
        workspace.page_size = 100
        for number in range(450):
            workspace.register("data", f"set-{number}", 1, holdings.data("https://a.example/b"))
        workspace.register("data", "weather", 1, holdings.data("https://a.example/b"))
        reading(path="azureml:wether:1")
        assert only()["hint"] == "did you mean 'weather'?"

    def test_a_model_that_is_taken_for_data(self):
        reading(path="azureml:net:1")
        assert "it is a model" in only()["hint"]

    def test_a_computes_name_does_not_depend_on_case(self):
        nodes(5, compute="azureml:GPU")
        assert only()["rule"] == "too-many-nodes"

    def test_every_place_that_names_something(self):
        write("part.yml", "command: ls\nenvironment: azureml:in-a-file:1\n")
        write(
            "data.yml",
            "$schema: https://a/data.schema.json\nname: d\npath: azureml://datastores/of-an-asset/paths/x\n",
        )
        write("in/a.csv", "1")
        pipeline(
            {
                "a": {"component": "part.yml", "compute": "${{parent.inputs.where}}"},
                "b": step("azureml:no-component@latest", compute="azureml:own"),
                "c": step(outputs={"model": {"path": "azureml://datastores/output/paths/x"}}),
                "d": step(inputs={"data": {"path": "in", "datastore": "upload"}}),
                "e": step(inputs={"data": "${{parent.inputs.copies}}"}),
            },
            "azureml:default",
            inputs={"where": "azureml:bound", "copies": {"path": "azureml:no-data:1"}},
        )
        findings = online("job.yml", "data.yml").json["findings"]
        assert {re.search("named '(.*)'", each["message"])[1] for each in findings} == {
            *("in-a-file", "of-an-asset", "no-component", "own", "output", "upload"),
            *("default", "bound", "no-data"),
        }
        assert len(findings) == 9

    def test_what_belongs_to_another_workspace_is_skipped(self):
        reading(path="azureml://subscriptions/s/resourcegroups/g/workspaces/w/datastores/d/paths/x")
        result = online()
        assert result.json["findings"] == [] and "another workspace" in result.stderr

    def test_what_a_schedule_replaces_is_no_error(self):
        job_file(compute="azureml:absent", file="inner.yml")
        changed = {"type": "command", "job": "./inner.yml", "compute": "azureml:absent-too"}
        trigger = {"type": "cron", "expression": "0 2 * * *"}
        write("job.yml", yaml.safe_dump({"name": "s", "trigger": trigger, "create_job": changed}))
        assert found() == [("error", "unknown-compute", "compute: azureml:absent-too")]

    def test_a_schedules_changes_are_held_against_the_compute(self):
        nodes(4, compute="azureml:cpu", file="inner.yml")
        trigger = {"type": "cron", "expression": "0 2 * * *"}
        for change in {"resources": {"instance_count": 9}}, {"compute": "azureml:mine"}, {}:
            changed = {"type": "command", "job": "./inner.yml"} | change
            schedule = {"name": "s", "trigger": trigger, "create_job": changed}
            write("job.yml", yaml.safe_dump(schedule))
            assert [rule for _, rule, _ in found()] == ["too-many-nodes"] * bool(change)

    def test_a_finding_can_be_silenced(self):
        job_file(compute="azureml:absent", amlio={"ignore": ["unknown-compute"]})
        assert found() == []


@pytest.mark.parametrize(
    ("port", "severity"),
    [
        ({"type": "uri_folder", "path": "azureml:one:1"}, "error"),
        ({"type": "uri_file", "path": "azureml:images@latest"}, "error"),
        ({"path": "azureml:one:1"}, "warning"),
        ({"type": "mltable", "path": "azureml:images:1"}, "warning"),
        ({"type": "mlflow_model", "path": "azureml:net:1"}, "warning"),
        ({"type": "custom_model", "path": "azureml:net:1"}, None),
        ({"type": "uri_file", "path": "azureml:one:1"}, None),
    ],
)
def test_an_assets_type(port, severity):
    reading(**port)
    assert [each[:2] for each in found()] == ([(severity, "asset-type")] if severity else [])


def test_the_fix_for_an_assets_type_keeps_the_job_valid():
    reading(type="mltable", mode="eval_mount", path="azureml:images:1")
    assert only()["hint"] == "name a data asset of the type mltable"


class TestRegisteredParts:
    def test_a_step_is_checked_with_all_that_its_component_says(self, workspace):
        component = holdings.component(
            {
                "data": {"type": "uri_folder", "mode": "download"},
                "n": {"type": "Integer", "max": "5"},
            },
            resources={"instance_count": 5, "instance_type": A100},
            distribution={"type": "PyTorch", "process_count_per_instance": 8},
        )
        workspace.register("components", "c", 1, component)
        inputs = {"data": {"path": "azureml:images:1", "expect": {"size": "1TB"}}, "n": 9}
        pipeline({"a": step("azureml:c:1", inputs=inputs)}, "azureml:serverless")
        assert {rule: line for _, rule, line in found()} == {
            "too-little-quota": "component: azureml:c:1",
            "download-too-large": "component: azureml:c:1",
            "more-processes-than-gpus": "component: azureml:c:1",
            "value-not-allowed": "n: 9",
        }

    def test_a_registered_component_may_bring_the_distribution(self):
        pipeline({"a": step(resources={"instance_count": 2})})
        assert found() == []

    @pytest.mark.parametrize(
        "name",
        [
            "azureml:train:1",
            "azureml:train",
            "azureml://registries/team/components/train",
            "azureml://registries/team/components/train/versions/latest",
            "azureml://registries/team/components/train/labels/latest",
        ],
    )
    def test_a_components_ports(self, name):
        pipeline(
            {
                "sound": step(name),
                "bare": {"component": name},
                "typo": step(name, inputs={"dta": "${{parent.jobs.sound.outputs.modl}}"}),
                "swapped": step(
                    name, inputs={"data": 3, "rate": "${{parent.jobs.sound.outputs.model}}"}
                ),
            }
        )
        assert [(rule, line.partition(":")[0]) for _, rule, line in found()] == [
            ("unbound-input", "bare"),
            ("unknown-port", "dta"),
            ("unknown-binding", "dta"),
            ("binding-type", "data"),
            ("binding-type", "rate"),
        ]

    def test_the_registered_component_counts_and_not_its_file(self):
        job_file("ls", file="train.yml", name="train", type="command", version=1)
        pipeline({"a": step("azureml:train:1")})
        assert "going by train.yml" in amlio("validate", ".").stdout
        assert online(".").json["findings"] == []

    def test_a_loop_gives_its_body_the_inputs(self):
        loop = {"type": "parallel_for", "body": "${{parent.jobs.a}}", "items": [{"data": "x"}]}
        pipeline({"a": {"component": "azureml:train:1"}, "loop": loop})
        assert "unbound-input" not in [rule for _, rule, _ in found()]

    def test_a_flow_takes_inputs_that_it_does_not_declare(self, workspace):
        flow = holdings.component(type="parallel", flow_file_name="flow.dag.yaml")
        workspace.register("components", "flow", 1, flow)
        pipeline({"a": step("azureml:flow:1")})
        result = online()
        assert result.json["findings"] == [] and "skipped unknown-port" in result.stderr

    def test_a_components_own_nodes(self, workspace):
        workspace.register(
            "components", "big", 1, holdings.component(resources={"instance_count": "8"})
        )
        few = {"component": "azureml:big:1", "resources": {"instance_count": 1}}
        pipeline({"few": few, "many": {"component": "azureml:big@latest"}})
        assert found() == [("error", "too-many-nodes", "component: azureml:big@latest")]

    def test_an_environments_conda_file_against_the_script(self):
        write("src/train.py", "import numpy\nimport pandas\nimport tomllib\n")
        job_file("python train.py", code="src")
        assert found() == [
            ("warning", "missing-package", "import pandas"),
            ("error", "python-version", "import tomllib"),
        ]
        assert all("'azureml:env:1'" in each["hint"] for each in online().json["findings"])

    def test_a_finding_in_that_conda_file_points_at_the_job(self, workspace):
        conda = "dependencies: [python=3.11, pip, {pip: [mlflow]}]"
        workspace.register("environments", "env", 1, holdings.environment(conda))
        write("src/train.py", "import mlflow\nmlflow.log_metric('a', 1)\n")
        job_file("python train.py", code="src")
        assert found() == [("warning", "missing-mlflow-plugin", "environment: azureml:env:1")]


class TestComputes:
    @pytest.mark.parametrize(("compute", "most"), [("cpu", 4), ("mine", 1)])
    def test_nodes(self, compute, most):
        nodes(most, compute=f"azureml:{compute}")
        assert found() == []
        nodes(most + 1, compute=f"azureml:{compute}")
        assert found() == [("error", "too-many-nodes", f"instance_count: {most + 1}")]

    def test_an_automl_job(self):
        job = "type: automl\ntask: regression\ncompute: azureml:cpu\nresources: {instance_count: 9}"
        write("job.yml", job)
        assert [rule for _, rule, _ in found()] == ["too-many-nodes"]

    def test_each_step_is_held_against_its_own_compute(self, workspace):
        workspace.computes["wide"] = holdings.cluster(max_nodes=20)
        bound = {"instance_count": "${{parent.inputs.n}}"}
        parallel = {"type": "parallel", "resources": {"instance_count": 6}}
        wide = step(compute="azureml:wide", resources={"instance_count": 9})
        pipeline({"a": wide, "b": step(resources=bound), "c": parallel}, inputs={"n": 5})
        lines = [line for _, rule, line in found() if rule == "too-many-nodes"]
        assert lines == ["n: 5", "instance_count: 6"]

    @pytest.mark.parametrize(
        ("record", "severity"),
        [
            (holdings.cluster(provisioningState="Failed"), "error"),
            (holdings.instance(state="Stopped"), "warning"),
            (holdings.cluster(provisioningState="Updating"), None),
            (holdings.instance(state="JobRunning"), None),
        ],
    )
    def test_state(self, workspace, record, severity):
        workspace.computes["cpu"] = record
        job_file(compute="azureml:cpu")
        expected = [(severity, "unusable-compute", "compute: azureml:cpu")]
        assert found() == (expected if severity else [])

    @pytest.mark.parametrize(
        ("compute", "size", "gpus"), [("gpu", None, 4), ("gpu", A100, 4), ("k8s", "large", 2)]
    )
    def test_processes_against_gpus(self, compute, size, gpus):
        for processes, rules in (gpus, []), (gpus + 1, ["more-processes-than-gpus"]):
            job_file(
                compute=f"azureml:{compute}",
                distribution={"type": "pytorch", "process_count_per_instance": processes},
                resources={"instance_type": size} if size else {},
            )
            assert [rule for _, rule, _ in found()] == rules

    def test_a_failed_default_that_no_step_uses_only_warns(self, workspace):
        workspace.computes["old"] = holdings.cluster(provisioningState="Failed")
        pipeline({"a": step(compute="azureml:cpu")}, "azureml:old")
        assert only()["severity"] == "warning"
        pipeline({"a": step()}, "azureml:old")
        assert only()["severity"] == "error"

    def test_instance_types(self):
        nodes(1, "larg", compute="azureml:k8s")
        assert (only()["severity"], only()["hint"]) == ("error", "did you mean 'large'?")
        nodes(1, "Standard_DS33_v2")
        assert (only()["severity"], only()["rule"]) == ("warning", "unknown-instance-type")

    @pytest.mark.parametrize(
        ("number", "tier", "severity"),
        [
            *((2, "standard", None), (3, "standard", "warning"), (5, "standard", "error")),
            *((8, "spot", None), (9, "spot", "error")),
        ],
    )
    def test_quota(self, number, tier, severity):
        nodes(number, A100, queue_settings={"job_tier": tier})
        assert [each[:2] for each in found()] == [(severity, "too-little-quota")] * bool(severity)

    def test_a_cluster_needs_no_quota_from_the_job(self, workspace):
        workspace.usages = [holdings.usage(None, 0)]
        nodes(2, A100, compute="azureml:cpu")
        assert found() == []


class TestData:
    def test_a_download_is_held_against_the_real_disk(self, workspace):
        workspace.computes["h100"] = holdings.cluster("Standard_NC40ads_H100_v5")
        for size, rules in ("100GB", []), ("200GB", ["download-too-large"]):
            reading("azureml:h100", path=f"{STORE}/images/", mode="download", expect={"size": size})
            assert [rule for _, rule, _ in found()] == rules

    def test_the_projects_own_figure_for_a_disk_wins(self):
        reading(path=f"{STORE}/images/", mode="download", expect={"size": "100GB"})
        assert only()["rule"] == "download-too-large"
        figures = "cores = 4\ndisk_gib = 500\ngbps = 3\n"
        write("pyproject.toml", f"[tool.amlio.vms.Standard_DS3_v2]\n{figures}")
        assert found() == []

    def test_an_unknown_storage_address_gets_no_token(self, workspace):
        record = {"datastoreType": "AzureBlob", "accountName": "a", "containerName": "c"}
        workspace.other_datastores["odd"] = record | {"endpoint": "localhost"}
        reading(path="azureml://datastores/odd/paths/x")
        assert "is not at an address of Azure's storage" in online().stderr

    def test_downloads_are_measured_and_share_the_disk(self, workspace):
        workspace.sizes = [holdings.SIZES[0] | {"maxResourceVolumeMB": 1}]
        workspace.blobs.upload_blob("images/b.jpg", bytes(600_000))
        write("local/c.jpg", bytes(600_000))
        ports = {
            name: {"path": path, "mode": "download"}
            for name, path in (("a", "azureml:images:1"), ("b", "local"))
        }
        job_file("ls ${{inputs.a}} ${{inputs.b}}", compute="azureml:cpu", inputs=ports)
        assert found() == [("error", "download-too-large", "mode: download")]
        reading(**ports["a"])
        assert found() == []

    def test_a_download_is_measured_only_so_far(self, workspace, monkeypatch):
        monkeypatch.setattr(survey, "_TO_MEASURE", survey._TO_MEASURE._replace(files=3))
        workspace.sizes = [holdings.SIZES[0] | {"maxResourceVolumeMB": 1}]
        for name in ("small/", "small/a", "small/b", "small/c", "large/a", "large/b", "large/c"):
            workspace.blobs.upload_blob(name, bytes(400_000 if "large" in name else 1))
        reading(path=f"{STORE}/small/", mode="download")
        assert [each["rule"] for each in online().json["skipped"]] == ["download-too-large"]
        reading(path=f"{STORE}/large/", mode="download")
        assert "downloads at least 1.1 MB" in only()["message"]

    def test_a_download_of_unknown_size_is_named(self):
        reading(path="wasbs://c@other.blob.core.windows.net/x/", mode="download")
        assert [each["rule"] for each in online().json["skipped"]] == ["download-too-large"]

    @pytest.mark.parametrize(
        ("path", "is_empty"),
        [
            *(("images", False), ("images/a.jpg", False), ("", False), ("a%20b/", False)),
            *(("image", True), ("Images/", True), ("images/b.jpg", True)),
        ],
    )
    def test_a_path_with_nothing_under_it(self, workspace, path, is_empty):
        workspace.blobs.upload_blob("a b/c", b"")
        reading(path=f"{STORE}/{path}")
        assert [each[:2] for each in found()] == [("warning", "empty-path")] * is_empty

    def test_a_path_that_a_step_fills_may_be_empty(self):
        writer = step(outputs={"model": {"path": f"{STORE}/made/"}})
        pipeline({"a": writer, "b": step(inputs={"data": {"path": f"{STORE}/made/part/"}})})
        assert found() == [("warning", "unordered-steps", "data:")]  # But not `empty-path`.
        pipeline({"a": writer, "b": step(inputs={"data": {"path": f"{STORE}/mad"}})})
        assert only()["rule"] == "empty-path"

    @pytest.mark.parametrize(
        ("uri", "said"),
        [
            (f"{STORE}/images/**", None),
            (f"{STORE}/gone/**", "has nothing at"),
            ("azureml://datastores/deleted/paths/x/", "'deleted', which does not exist"),
        ],
    )
    def test_where_an_asset_points(self, workspace, uri, said):
        workspace.register("data", "old", 1, holdings.data(uri))
        reading(path="azureml:old:1")
        assert said in only()["message"] if said else found() == []

    def test_what_cannot_be_known_of_a_download_is_named(self, workspace):
        workspace.faults = [Fault("GET /datastores", 403)]
        reading("azureml:k8s", path=f"{STORE}/images/", mode="download")
        skipped = {each["rule"] for each in online().json["skipped"]}
        assert {"download-too-large", "empty-path", "distant-storage"} <= skipped

    def test_a_file_share_is_not_listed(self, workspace):
        workspace.other_datastores["share"] = {"datastoreType": "AzureFile", "accountName": "main"}
        reading(path="azureml://datastores/share/paths/x")
        result = online()
        assert result.json["findings"] == [] and "is a file share" in result.stderr

    def test_regions(self, workspace):
        workspace.account_regions["main"] = "West Europe"
        reading(path="azureml:images:1")
        assert found() == [("warning", "distant-storage", "path: azureml:images:1")]
        workspace.computes["cpu"] = holdings.cluster(computeLocation="westeurope")
        assert found() == []


@pytest.mark.parametrize(
    ("compute", "identity", "rules"),
    [
        ("azureml:cpu", {"type": "managed"}, ["missing-identity"]),
        ("serverless", {"type": "managed"}, ["missing-identity"]),
        ("azureml:gpu", {"type": "managed", "client_id": "two"}, ["missing-identity"]),
        ("azureml:gpu", {"type": "managed", "client_id": "ONE"}, []),
        ("azureml:cpu", None, ["datastore-identity"]),
        ("serverless", None, ["datastore-identity"]),
        ("azureml:cpu", {"type": "user_identity"}, []),
        ("azureml:gpu", None, []),
    ],
)
def test_identities(workspace, compute, identity, rules):
    workspace.identity = holdings.identity(system=True)
    workspace.identity_based.add("workspaceblobstore")
    reading(compute, {"identity": identity} if identity else {}, path=f"{STORE}/images/")
    assert [rule for _, rule, _ in found()] == rules


class TestAsking:
    def test_what_a_role_does_not_allow_is_skipped_and_the_rest_is_checked(self, workspace):
        workspace.faults = [Fault("GET /subscriptions/", 403), Fault("GET /data/", 403)]
        more = {"environment": "azureml:env:9", "resources": {"instance_type": A100}}
        reading("serverless", more, path="azureml:absent:1")
        result = online()
        assert [each["line"] for each in result.json["findings"]] == [2]
        skipped = {each["rule"]: each["reason"] for each in result.json["skipped"]}
        assert {"unknown-asset", "too-little-quota"} <= skipped.keys()
        assert all("role" in reason for reason in skipped.values())

    def test_a_role_that_allows_nothing_fails_nothing(self, workspace):
        workspace.faults = [Fault("", 403)]
        reading("azureml:absent", path=f"{STORE}/absent", mode="download")
        result = online(flags=["--strict"])
        assert (result.status, result.json["findings"]) == (0, []) and result.json["skipped"]

    def test_an_outage_is_no_success(self, workspace):
        workspace.faults = [Fault("GET /computes", 503)]
        job_file(compute="azureml:cpu")
        result = online()
        assert (result.status, result.json["findings"]) == (3, [])
        assert "the check is incomplete" in result.stderr

    def test_a_missing_workspace_is_one_error(self):
        job_file(compute="azureml:cpu")
        result = amlio("validate", "job.yml", "--online", *FLAGS[:-1], "other")
        assert result.status == 3 and "there is no workspace 'other'" in result.stderr
        assert amlio("validate", "job.yml", "--online").status == 2

    def test_a_sign_in_setting_that_is_no_tenant(self, monkeypatch):
        monkeypatch.setenv("AZURE_TENANT_ID", "$(tenant)")
        job_file()
        result = online()
        assert result.status == 3 and "AZURE_TENANT_ID" in result.json["error"]["hint"]

    def test_each_name_is_asked_once_for_all_files(self, workspace):
        for number in range(5):
            inputs = {"a": {"path": "azureml:images:1"}, "b": {"path": f"{STORE}/{number}"}}
            job_file(
                "ls ${{inputs.a}} ${{inputs.b}}",
                f"jobs/{number}.yml",
                compute="azureml:cpu",
                inputs=inputs,
            )
        assert len(online("jobs").json["findings"]) == 5
        assert set(Counter(workspace.requests).values()) == {1}

    def test_look_ups_run_side_by_side(self, workspace, monkeypatch):
        together, answer = threading.Barrier(6, timeout=20), workspace._computes

        def once_all_are_here(*request):
            together.wait()
            return answer(*request)

        monkeypatch.setattr(workspace, "_computes", once_all_are_here)
        workspace.computes = None
        for number in range(6):
            job_file(file=f"jobs/{number}.yml", compute=f"azureml:c{number}")
        assert online("jobs").status == 0 and not together.broken
