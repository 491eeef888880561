"""What `submit` asks and says before it uploads anything."""

import os
import pickle

import pytest

import amlio as library
from tests.support import holdings
from tests.support.cli import amlio, job_file, write
from tests.support.workspace import FLAGS, GROUP, NAME, SUBSCRIPTION, Fault

FOUR_A100 = "Standard_NC96ads_A100_v4"
WORKSPACE = {"subscription": SUBSCRIPTION, "resource_group": GROUP, "workspace": NAME}


@pytest.fixture
def workspace(workspace):
    workspace.computes = {
        "gpu": holdings.cluster(FOUR_A100.upper()),
        "cheap": holdings.cluster(priority="LowPriority"),
        "mine": holdings.instance(state="Stopped"),
    }
    workspace.register("environments", "env", 1, holdings.environment())
    workspace.register("data", "images", 4, holdings.data("https://a.example/images"))
    write("src/a.py", "pass")
    return workspace


def submit(*flags):
    return amlio("submit", "job.yml", *FLAGS, *flags)


def training(compute="azureml:gpu", nodes=2, path="azureml:images@latest", **more):
    return job_file(
        "ls ${{inputs.data}} ${{inputs.rate}}",
        code="src",
        compute=compute,
        inputs={"data": {"path": path}, "rate": 0.1},
        resources={"instance_count": nodes},
        distribution={"type": "pytorch", "process_count_per_instance": 4},
        **more,
    )


def sparse(name, megabytes):
    os.truncate(write(name), megabytes * 2**20)


def test_what_azure_would_refuse_stops_it_before_any_upload(workspace):
    training(nodes=8, path="azureml:images:9", environment="azureml:absent:1")
    result = submit("--format", "json")
    rules = [each["rule"] for each in result.json["findings"]]
    assert (result.status, rules) == (1, ["unknown-asset", "unknown-asset", "too-many-nodes"])
    assert all(line.startswith("GET ") for line in workspace.requests)


def test_the_checks_can_be_left_out(workspace):
    training("azureml:absent")
    assert submit("--no-check-workspace").status == 0 and workspace.jobs
    assert not any("computes" in line or "vmSizes" in line for line in workspace.requests)


@pytest.mark.parametrize(
    ("fields", "rule"),
    [
        ({"compute": "azureml:mine"}, "unusable-compute"),
        ({"compute": "azureml:cheap", "identity": {"type": "managed"}}, "missing-identity"),
        ({"resources": {"instance_type": FOUR_A100}}, "too-little-quota"),
    ],
)
def test_what_azure_may_take_only_warns(workspace, fields, rule):
    workspace.usages = [holdings.usage(None, 10)]
    job_file(**fields)
    strict = submit("--strict", "--format", "json")
    assert (strict.status, workspace.jobs) == (1, {})
    assert [(f["rule"], f["severity"]) for f in strict.json["findings"]] == [(rule, "warning")]
    result = submit()
    assert result.status == 0 and workspace.jobs and result.stderr.count(f"[{rule}]") == 1


@pytest.mark.parametrize("where", [FLAGS, ["--local"], ["--dry-run"]])
def test_strict_stops_at_an_offline_warning(workspace, where):
    job_file("echo ran", resources={"instance_count": 2})
    result = amlio("submit", "job.yml", "--strict", *where)
    assert (result.status, result.stdout, workspace.jobs) == (1, "", {})
    assert result.stderr.count("[idle-nodes]") == 1


@pytest.mark.parametrize("status", [400, 403, 500])
def test_a_check_that_cannot_be_made_is_named_and_stops_nothing(workspace, status):
    workspace.faults = [Fault("GET ($|/computes|/environments)", status)]
    job_file(compute="azureml:gpu")
    result = submit("--strict")
    assert result.status == 0 and "skipped unknown-asset" in result.stderr


def test_a_warning_that_the_workspace_disproves_stops_nothing(workspace):
    distribution = {"type": "pytorch", "process_count_per_instance": 4}
    resources = {"instance_type": "Standard_NC24ads_A100_v4"}
    job_file(compute="azureml:gpu", distribution=distribution, resources=resources)
    assert amlio("validate", "job.yml", "--strict").status == 1
    assert submit("--strict").status == 0


def test_a_compute_is_missing_for_sure_only_if_the_list_lacks_it(workspace):
    workspace.faults = [Fault("GET /computes$", 403)]
    job_file(compute="azureml:GPU")
    assert submit().status == 0


def test_python_programs_may_catch_either_error(workspace):
    training(environment="azureml:absent:1")
    with pytest.raises(library.AzureError) as caught:
        library.submit("job.yml", **WORKSPACE)
    error = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(error, library.InvalidJob) and error.findings[0].rule == "unknown-asset"
    assert library.submit("job.yml", check_workspace=False, **WORKSPACE).name in workspace.jobs
    job_file(compute="azureml:mine")
    with pytest.raises(library.InvalidJob, match="is stopped"):
        library.submit("job.yml", strict=True, **WORKSPACE)


class TestOpeningLines:
    def test_a_command(self, workspace):
        training()
        assert submit().stderr.splitlines()[:6] == [
            f"amlio: compute: 2 nodes of {FOUR_A100} with 4 GPUs each (8 GPUs in all), on gpu",
            "amlio: processes: 4 on each node, 8 ranks in all (pytorch)",
            "amlio: environment: azureml:env:1",
            "amlio: input data: ro_mount of azureml:images@latest (version 4)",
            "amlio: price: about 30.00 USD an hour (2 x 15.00, list price)",
            "amlio: upload: 1 file, 4 B, for code",
        ]

    def test_the_price_is_that_of_the_tier_or_is_left_out(self, workspace):
        training("azureml:cheap")
        assert "about 0.10 USD an hour (2 x 0.050, low-priority" in submit().stderr
        workspace.faults = [Fault("GET .*/vmSizes", 403)]
        assert "price" not in submit().stderr

    def test_a_dry_run_asks_only_if_told_to(self, workspace):
        training()
        result = submit("--dry-run")
        assert result.stdout.startswith("# compute: 2 nodes, on gpu\n") and workspace.requests == []
        assert result.yaml["compute"] == "azureml:gpu"
        assert "# price: about 30.00" in submit("--dry-run", "--check-workspace").stdout
        assert all(line.startswith("GET ") for line in workspace.requests)

    def test_a_pipeline(self, workspace):
        big = holdings.component(resources={"instance_count": 3})
        workspace.register("components", "big", 1, big)
        write(
            "job.yml",
            """
            type: pipeline
            settings: {default_compute: azureml:gpu}
            inputs: {images: {path: "azureml:images:4", mode: download}}
            jobs:
              a: &same
                command: ls ${{inputs.d}}
                environment: azureml:env:1
                compute: azureml:serverless
                inputs: {d: "${{parent.inputs.images}}"}
              b: *same
              c: {component: "azureml:big:1"}
            """,
        )
        lines = submit("--dry-run", "--check-workspace").stdout.splitlines()
        assert (
            lines[0] == "# steps a, b, each: 1 node, serverless; azureml:env:1; reads d (download)"
        )
        assert lines[1].startswith("# step c: 3 nodes of") and "45.00 USD" in lines[1]
        assert "# step c: as many nodes as its component asks for" in submit("--dry-run").stdout

    def test_a_registered_component_counts_as_a_file_would(self, workspace):
        resources = {"instance_count": "2", "instance_type": FOUR_A100}
        ports = {"d": {"type": "uri_folder", "mode": "download"}}
        workspace.register("components", "c", 1, holdings.component(ports, resources=resources))
        write(
            "job.yml",
            """
            type: pipeline
            settings: {default_compute: azureml:serverless}
            jobs:
              a:
                component: azureml:c:1
                distribution: {type: pytorch, process_count_per_instance: 4}
                inputs: {d: {path: "azureml:images:4"}}
            """,
        )
        line = submit("--dry-run", "--check-workspace").stdout.splitlines()[0]
        assert all(part in line for part in ("8 GPUs", "8 ranks", "d (download)", "30.00 USD"))
        line = submit("--dry-run").stdout.splitlines()[0]
        nodes = "as many nodes as its component asks for, serverless"
        assert line == f"# step a: {nodes}; azureml:c:1; reads d"

    def test_a_cluster_has_its_own_size_whatever_the_job_asks_for(self, workspace):
        job_file(compute="azureml:gpu", resources={"instance_type": "Standard_DS3_v2"})
        assert "1 node, on gpu, asking for Standard_DS3_v2" in submit("--dry-run").stdout
        assert f"1 node of {FOUR_A100} with 4 GPUs, on gpu" in submit().stderr

    def test_a_sweep(self, workspace):
        write(
            "job.yml",
            f"""
            type: sweep
            trial:
              command: echo ${{{{search_space.rate}}}}
              environment: azureml:env:1
              resources: {{instance_type: {FOUR_A100}}}
            search_space: {{rate: {{type: choice, values: [1, 2]}}}}
            sampling_algorithm: random
            objective: {{goal: minimize, primary_metric: loss}}
            limits: {{max_total_trials: 20, max_concurrent_trials: 5}}
            """,
        )
        assert amlio("submit", "job.yml", "--dry-run").stdout.splitlines()[:2] == [
            "# sweep: up to 20 trials, 5 at once; what follows is for each",
            f"# compute: 1 node of {FOUR_A100} with 4 GPUs, serverless",
        ]
        twice = submit("--dry-run", "--check-workspace", "--set", "resources.instance_type=other")
        assert "warning: `instance_type` is 'other' here" in twice.stderr


class TestLargeUploads:
    def test_the_largest_folders_are_named(self):
        sparse("src/checkpoints/a/last.pt", 300)
        sparse("src/data/train.csv", 50)
        write("src/train.py")
        write("src/.gitignore", "*.log")
        job_file(code="src")
        said = amlio("submit", "job.yml", "--dry-run").stderr
        assert "job.yml:3:7: warning: 350.0 MB are uploaded from 'src'" in said
        assert "'checkpoints/' (300.0 MB), 'data/' (50.0 MB) [large-upload]" in said
        assert "'src/.amlignore', with the lines of the .gitignore" in said
        write("src/.amlignore", "checkpoints/")
        assert amlio("submit", "job.yml", "--dry-run", "--strict").status == 0

    def test_several_smaller_ones_add_up(self):
        for name in "abc":
            sparse(f"{name}/x.bin", 90)
        job_file(
            "ls ${{inputs.a}} ${{inputs.b}} ${{inputs.c}}", inputs={n: {"path": n} for n in "abc"}
        )
        assert "270.0 MB are uploaded in all" in amlio("submit", "job.yml", "--dry-run").stderr

    def test_a_folder_that_steps_share_is_named_once(self):
        sparse("src/model.bin", 200)
        write("part.yml", "command: ls\ncode: src\nenvironment: azureml:env:1\n")
        steps = "jobs:\n  a: {component: part.yml}\n  b: {component: part.yml}\n"
        write("job.yml", f"type: pipeline\nsettings: {{default_compute: serverless}}\n{steps}")
        assert amlio("submit", "job.yml", "--dry-run").stderr.count("[large-upload]") == 1
