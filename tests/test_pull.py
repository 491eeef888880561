"""`amlio pull`, against a loopback workspace that answers as the service does."""

import json
from pathlib import Path

import pytest
import yaml

from tests.support import holdings
from tests.support.cli import amlio, folder_input, job_file, write
from tests.support.components import OUTSIDE_FILES, REPOSITORY, outside
from tests.support.pipelines import REPLICAS, TWO_RANKS, copy_step, pipeline
from tests.support.pulling import (
    PULLED,
    assert_round_trip,
    assert_round_trip_by_the_sdk,
    pull,
    submit_with_the_sdk,
)
from tests.support.workspace import DROP, FLAGS, ROOT, Fault

UNCHECKED = "--no-check-workspace"
BLOBS = "azureml://datastores/workspaceblobstore/paths"
STEP = "0b6f2c1e-3d4a-4b5c-8d7e-9f0a1b2c3d4e"
INDEX = OUTSIDE_FILES / "corpus/index.json"
ENTRIES = json.loads(INDEX.read_text()) if INDEX.exists() else []
OTHERS_JOBS = [
    each["file"] for each in ENTRIES if each["kind"] != "mltable" and each["sdk"] == "ok"
]


def command_request(**fields):
    environment = f"{ROOT}/environments/env/versions/1"
    usual = {"jobType": "Command", "experimentName": "tides", "command": "ls"}
    return usual | {"environmentId": environment} | fields


def pipeline_request(**steps):
    return {"jobType": "Pipeline", "jobs": steps}


def folder_output(**fields):
    return {"jobOutputType": "uri_folder"} | fields


def submit_as_first():
    result = amlio("submit", "job.yml", *FLAGS, "--set", "name=first")
    assert result.status == 0, result.stderr


def assert_validates():
    result = amlio("validate", PULLED, "--strict")
    assert result.status == 0, result.stdout


@pytest.mark.parametrize(
    "name",
    [
        *("command/pytorch", "command/ray", "sweep/random", "sweep/nested-choice"),
        *("pipeline/inline", "pipeline/parallel-steps", "pipeline/sweep-step"),
        "pipeline/spark-steps",
    ],
)
def test_a_job_of_the_sdk_is_sent_again_as_it_was(workspace, client, name):
    workspace.computes = None
    submit_with_the_sdk(client, REPOSITORY / f"tests/sound/{name}.yml", "first")
    assert assert_round_trip_by_the_sdk(workspace, client).stderr == ""
    assert_validates()


def test_spark_and_automl_jobs_are_sent_again_as_they_were(workspace, client):
    write("src/count.py")
    conf = {"spark.driver.cores": 1, "spark.driver.memory": "2g", "spark.executor.cores": 2}
    conf |= {"spark.executor.memory": "2g", "spark.executor.instances": 2}
    spark = {"type": "spark", "code": "src", "entry": {"file": "count.py"}, "conf": conf}
    spark["resources"] = {"instance_type": "standard_e4s_v3", "runtime_version": "3.4"}
    automl = {"type": "automl", "task": "forecasting", "target_column_name": "height"}
    automl["forecasting"] = {"time_column_name": "day", "time_series_id_column_names": ["a", "b"]}
    automl |= {"training_data": {"type": "mltable", "path": "azureml:tides:2"}}
    automl |= {"limits": {"timeout_minutes": 90}, "compute": "azureml:cpu-cluster"}
    images = {"type": "automl", "task": "image_classification", "target_column_name": "label"}
    images |= {"training_data": "${{parent.inputs.images}}", "limits": {"max_trials": 2}}
    rate = {"type": "uniform", "min_value": 0.001, "max_value": 0.1}
    models = {"type": "choice", "values": ["resnet18", "seresnext"]}
    images["search_space"] = [{"learning_rate": rate, "model_name": models}]
    with_step = {"type": "pipeline", "compute": "azureml:cpu-cluster", "jobs": {"images": images}}
    with_step["inputs"] = {"images": {"type": "mltable", "path": "azureml:images:1"}}
    for job in (spark, automl, with_step):
        workspace.jobs.clear()
        submit_with_the_sdk(client, write("job.yml", yaml.safe_dump(job)), "first")
        assert assert_round_trip_by_the_sdk(workspace, client).stderr == ""


@pytest.mark.parametrize("name", OTHERS_JOBS[::15] or ["absent"])
def test_the_jobs_of_others_are_sent_again_as_they_were(workspace, client, monkeypatch, name):
    source = outside("corpus") / name
    workspace.computes = None
    with monkeypatch.context() as patch:
        if "automl" in name:  # The SDK finds such a job's data only from the job's own folder.
            patch.chdir(source.parent)
        submit_with_the_sdk(client, source, "first")
    assert_round_trip(workspace, UNCHECKED)


def test_one_change_reuses_the_snapshot_and_keeps_every_other_text(workspace):
    texts = ["1.10", "true", "True", "007", "1e-5", "1_000", "0x1F", "-0", "null", "12:30", "", "é"]
    inputs = {f"text_{number}": text for number, text in enumerate(texts)} | {"lr": 0.5, "n": 3}
    write("src/train.sh")
    job_file("echo " + " ".join(f"${{{{inputs.{n}}}}}" for n in inputs), code="src", inputs=inputs)
    submit_as_first()
    result = pull()
    assert result.yaml["inputs"] == inputs and result.stderr == ""
    assert not {"name", "display_name", "compute", "tags", "properties", "services", "outputs"} & {
        *result.yaml
    }

    write("again.yml", result.stdout.encode())
    changes = ("--set", "inputs.lr=0.1", "--set", "name=second")
    assert amlio("submit", "again.yml", *FLAGS, *changes).status == 0
    first, second = workspace.jobs["first"], workspace.jobs["second"]
    assert second["inputs"] == first["inputs"] | {"lr": {"jobInputType": "literal", "value": "0.1"}}
    assert second["codeId"] == first["codeId"] and len(workspace.code) == 1

    write("src/train.sh", "changed")
    changes = ("--set", "code=src", "--set", "name=third")
    assert amlio("submit", "again.yml", *FLAGS, *changes).status == 0
    assert workspace.jobs["third"]["codeId"] != first["codeId"]


@pytest.fixture
def replicas(workspace):
    container = workspace.azurite.container("east1", {"data/a": b"1"})
    workspace.datastores |= dict.fromkeys(("east", "west", "store"), container)
    return {"type": "uri_folder", "replicas": REPLICAS}


def test_a_compiled_job_is_not_compiled_twice(workspace, replicas):
    inputs = {
        "copied": replicas,
        "ahead": folder_input(profile="multi-epoch", prefetch="data"),
        "chosen": {"paths": [folder_input()["path"]]},
    }
    command = "ls ${{inputs.copied}} ${{inputs.ahead}} ${{inputs.chosen}}"
    job_file(command, inputs=inputs, distribution=TWO_RANKS, amlio={"preflight": True})
    submit_as_first()
    assert "amlio_pick" in workspace.only_job["command"]
    pulled = assert_round_trip(workspace).yaml
    assert "amlio_" not in pulled["command"] and pulled["inputs"]["copied"]["replicas"] == REPLICAS
    assert_validates()


def test_a_compiled_pipeline_passes_the_workspace_checks_again(workspace, parts, replicas):
    workspace.register("environments", "env", 1, holdings.environment())
    nested = {"type": "pipeline", "component": "parts/inner.yml"}
    nested["inputs"] = {"data": "${{parent.jobs.copy.outputs.out}}"}
    steps = {"copy": copy_step("${{parent.inputs.data}}", distribution=TWO_RANKS), "nested": nested}
    pipeline(steps, inputs={"data": replicas})
    submit_as_first()
    assert "picks among the inputs" in assert_round_trip(workspace).stderr
    assert_validates()


def test_the_places_and_versions_of_the_earlier_run_are_not_used_again(workspace):
    workspace.jobs["first"] = command_request(
        outputs={
            "filled": folder_output(uri=f"{BLOBS}/azureml/first/filled/"),
            "chosen": folder_output(uri=f"{BLOBS}/azureml/first/my-folder/"),
            "elsewhere": folder_output(uri="azureml://datastores/lake/paths/runs/first/x"),
            "fresh": folder_output(uri=BLOBS + "/runs/${{name}}/"),
            "fixed": folder_output(uri=f"{BLOBS}/first-models/"),
            "resumed": folder_output(uri=f"{BLOBS}/azureml/{STEP}/of_another_job/"),
            "model": folder_output(assetName="tides", assetVersion="7"),
            "made_up": folder_output(assetName="azureml_first_output_data_x", assetVersion="1"),
        }
    )
    result = pull()
    plain = {"type": "uri_folder", "mode": "rw_mount"}
    assert result.yaml["outputs"] == {
        "filled": plain,
        "chosen": plain | {"path": BLOBS + "/azureml/${{name}}/my-folder/"},
        "elsewhere": plain | {"path": "azureml://datastores/lake/paths/runs/${{name}}/x"},
        "fresh": plain | {"path": BLOBS + "/runs/${{name}}/"},
        "fixed": plain | {"path": f"{BLOBS}/first-models/"},
        "resumed": plain | {"path": f"{BLOBS}/azureml/{STEP}/of_another_job/"},
        "model": plain | {"name": "tides"},
        "made_up": plain,
    }
    notes = [line.removeprefix("amlio: ") for line in result.stderr.splitlines()]
    noted = [note.split()[0].removeprefix("outputs.") for note in notes]
    assert noted == ["chosen", "elsewhere", "fixed", "resumed", "model"]
    assert "writes over" in notes[2] and "tides:7" in notes[4]
    assert all(f"# Note: {note}\n" in result.stdout for note in notes)


def test_outputs_of_steps_and_of_nested_pipelines_are_looked_at_too(workspace):
    def step(**outputs):
        return {"type": "command", "componentId": "azureml:c:1", "outputs": outputs}

    def nested(name):
        return {"type": "pipeline", "componentId": f"{ROOT}/components/{name}/versions/1"}

    fixed = {"job_output_type": "uri_folder", "uri": f"{BLOBS}/fixed/"}
    given = {"job_output_type": "uri_folder", "uri": "${{parent.inputs.folder}}"}
    inner_steps = {"c": step(o=fixed, given=given)}
    for name, jobs in {"outer": {"b": nested("inner")}, "inner": inner_steps}.items():
        workspace.register("components", name, 1, holdings.component(type="pipeline", jobs=jobs))
    filled = {"job_output_type": "uri_folder", "uri": f"{BLOBS}/azureml/{STEP}/filled/"}
    bound = {"type": "literal", "value": "${{parent.outputs.m}}", "name": "m", "version": "2"}
    workspace.jobs["first"] = pipeline_request(
        own=step(filled=filled, bound=bound), a=nested("outer"), lost=nested("gone")
    ) | {"outputs": {"m": folder_output()}}
    result = pull()
    assert result.yaml["jobs"]["own"]["outputs"] == {
        "filled": {"type": "uri_folder", "path": BLOBS + "/azureml/${{name}}/filled/"},
        "bound": {"path": "${{parent.outputs.m}}", "name": "m"},
    }
    assert "jobs.own.outputs.bound was registered as m:2" in result.stderr
    assert "component of jobs.a.jobs.b, jobs.c.outputs.o has the fixed path" in result.stderr
    assert "jobs.c.outputs.given has the fixed path ${{parent.inputs.folder}}" in result.stderr
    assert f"jobs.own.outputs.filled went to {filled['uri']}" in result.stderr
    assert "the component of jobs.lost cannot be read" in result.stderr


def test_whatever_is_left_out_is_named(workspace):
    workspace.jobs["first"] = command_request(
        notificationSetting={"emails": ["team@example.com"]},
        resources={"instanceCount": 2, "notYetInvented": 1},
        outputs={"out": folder_output(description="The model")},
        tags={"runType": "nightly", "flag": None, "mlflow.user": "someone"},
        properties={"_azureml.Switch": "on", "mlflow.source.git.commit": "abc123", "mine": "1"},
    )
    result = pull()
    assert result.yaml["tags"] == {"runType": "nightly", "flag": None}
    assert result.yaml["properties"] == {"mine": "1"} and "git commit abc123" in result.stdout
    lost = ["notificationSetting", "resources.notYetInvented", "outputs.out.description"]
    for name in [*lost, "_azureml.Switch"]:
        assert name in result.stderr and name in result.stdout
    assert len(result.stderr.splitlines()) == 4


def test_a_default_that_the_sdk_adds_is_named(workspace):
    workspace.jobs["first"] = command_request(experimentName=None)
    (note,) = pull().stderr.splitlines()
    assert "the SDK adds experimentName: 'work', which the first job did not have" in note


def test_an_input_or_output_may_have_the_name_of_a_field(workspace):
    data = {"jobInputType": "uri_folder", "uri": f"{ROOT}/data/d/versions/1"}
    workspace.jobs["first"] = command_request(
        inputs={"command": data}, outputs={"tags": folder_output()}
    )
    result = pull()
    assert result.yaml["inputs"]["command"]["path"] == "azureml:d:1"
    assert result.yaml["outputs"] == {"tags": {"type": "uri_folder", "mode": "rw_mount"}}
    assert result.stderr == ""


@pytest.mark.parametrize(
    "environment",
    [
        *(f"azureml://registries/azureml/environments/e{end}" for end in ("/labels/latest", "")),
        *("azureml:AzureML-sklearn-1.5@latest", "azureml:AzureML-sklearn-1.5"),
    ],
)
def test_an_asset_without_a_version_may_have_changed(workspace, environment):
    folder = {"jobInputType": "uri_folder", "uri": f"{BLOBS}/labels/train"}
    workspace.jobs["first"] = command_request(environmentId=environment, inputs={"labels": folder})
    result = pull()
    assert result.yaml["environment"] == environment
    (note,) = result.stderr.splitlines()
    assert f"environment is {environment}, which may be a later version" in note


def test_a_job_that_the_sdk_ran_in_docker_stays_local(workspace):
    marked = {"properties": {"IsLocal": {"IsLocal": True}}}
    workspace.jobs["first"] = command_request(resources=marked)
    result = pull()
    assert (result.yaml["compute"], result.stderr) == ("local", "")


def test_a_file_that_the_sdk_would_refuse_says_so(workspace):
    writable = {"jobInputType": "uri_folder", "uri": f"{BLOBS}/d/", "mode": "ReadWriteMount"}
    workspace.jobs["first"] = command_request(inputs={"data": writable})
    result = pull()
    assert result.yaml["inputs"]["data"]["mode"] == "rw_mount"
    assert "the Azure ML SDK refuses 'inputs.data" in result.stderr


def test_the_job_keeps_its_secrets_and_the_notes_do_not(workspace):
    secret = "c2lnbmF0dXJlLW9mLXRoZS1zYXM"
    variables = {"API_TOKEN": "tok-4f9a8b7c6d5e4f3a", "HIDDEN": "*****"}
    address = f"https://account.blob.core.windows.net/c/out?sv=2024-01-01&sig={secret}"
    workspace.jobs["first"] = command_request(
        environmentVariables=variables, outputs={"out": folder_output(uri=address)}
    )
    text, document = pull(), pull("first", "--format", "json").json
    assert text.yaml == document["job"] and document["job"]["environment_variables"] == variables
    assert text.yaml["outputs"]["out"]["path"] == address and text.stdout.count(secret) == 1
    queried = amlio("pull", "-n", "first", *FLAGS, "--query", "job.environment_variables")
    assert queried.json == variables
    assert secret not in text.stderr + str(document["notes"])
    assert "environment_variables.HIDDEN is ***** in Azure ML" in text.stderr


def test_out_replaces_no_file(workspace):
    workspace.jobs["first"] = command_request()
    result = pull("first", "--out", "a/b", "--format", "json")
    assert Path(result.json["file"]).read_text() == pull().stdout
    assert pull("first", "--out", "a/b")[:2] == (0, "")
    write("a/b/job.yml", "mine")
    result = pull("first", "--out", "a/b")
    assert result.status == 1 and "would overwrite" in result.stderr
    assert Path("a/b/job.yml").read_text() == "mine"


def test_what_is_no_whole_job_is_refused(workspace):
    trial = command_request(command="ls ${{search_space.a}}", tags={"hyperparameters": "{}"})
    workspace.jobs |= {
        "trial": trial,
        "mlflow": command_request(command=None, environmentId=None),
        "v1": pipeline_request(),
    }
    workspace.end("step", parent="whole")
    workspace.end("old-kind")
    workspace.faults = [Fault("GET /jobs/old-kind", 400, code="JobNotSupported")]
    expected = {
        "step": "amlio pull whole",
        **dict.fromkeys(("trial", "mlflow", "v1", "old-kind"), "does not say what job"),
        "absent": "has no job named 'absent'",
    }
    for name, words in expected.items():
        result = pull(name)
        assert (result.status, result.stdout) == (1, "") and words in result.stderr, name


def test_a_local_job_is_refused():
    job_file("true", name="mine")
    assert amlio("submit", "job.yml", "--local").status == 0
    result = amlio("pull", "mine")
    assert result.status == 1 and "ran on this machine" in result.stderr
    assert amlio("pull", "mine", "--local").status == 2
    assert amlio("pull", "other").status == 2  # No workspace is named.


@pytest.mark.parametrize(("status", "words"), [(403, "no permission"), (DROP, "not be reached")])
def test_a_failed_request_writes_nothing(workspace, status, words):
    workspace.jobs["first"] = command_request()
    workspace.faults = [Fault("GET /jobs/", status, spared=1)]
    result = pull("first", "--out", "out")
    assert result.status == 3 and words in result.stderr and not Path("out").exists()
