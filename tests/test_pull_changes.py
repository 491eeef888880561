"""One change to a pulled job does what it does to the original file, or `pull` warns of it."""

from pathlib import Path

import pytest
import yaml

from amlio.backends.azure.pulling.restoring import with_amlio_keys
from amlio.cli.pull import can_compile
from amlio.spec import Project
from tests.support.cli import amlio, folder_input, job_file, write
from tests.support.pipelines import BLOCKS, REPLICAS, TWO_RANKS, inline, pipeline, sweep
from tests.support.pulling import assert_round_trip, pull, submit_with_the_sdk
from tests.support.workspace import FLAGS

UNCHECKED = "--no-check-workspace"
MOUNT = {"mode": "ro_mount"}
DATA = folder_input(**MOUNT)
COPIED = {"type": "uri_folder", **MOUNT, "replicas": REPLICAS}
SEED = {"SEED": "${{inputs.seed}}"}


@pytest.fixture
def stores(workspace):
    container = workspace.azurite.container("east1", {"data/a": b"1"})
    workspace.datastores |= dict.fromkeys(("east", "west", "store"), container)


def submit_and_pull():
    result = amlio("submit", "job.yml", *FLAGS, "-n", "first", UNCHECKED)
    assert result.status == 0, result.stderr
    result = pull()
    write("pulled.yml", result.stdout.encode())
    return result


def compiled(path, *flags):
    result = amlio("compile", path, *flags)
    assert result.status == 0, result.stderr
    return result.yaml


def restored(job, **options):
    return with_amlio_keys({"type": "command"} | job, Project(), can_compile, **options)


def test_a_change_does_what_it_does_to_the_original_file(stores):
    inputs = {"seed": 1, "data": COPIED | {"profile": "sequential", "prefetch": "names"}}
    job_file(
        'ls "${{inputs.data}}"',
        inputs=inputs,
        environment_variables=SEED,
        distribution=TWO_RANKS,
        resources={"instance_count": 1, "shm_size": "2g"},
        experiment_name="tides",
        type="command",
        amlio={"preflight": True},
    )
    assert submit_and_pull().stderr == ""
    changes = [
        "environment_variables.SEED=9",
        "command=wc ${{inputs.data}}",
        "inputs.data.profile=multi-epoch",
        f"inputs.data.replicas[1]={DATA['path']}",
        f"inputs.data.replicas=[{','.join([*REPLICAS, DATA['path']])}]",
        "resources.instance_count=4",
        "distribution.type=mpi",
        "read_buffer_block_count=8",
        "reserved_free_disk_space=1GB",
    ]
    for flags in [("--profile", "multi-epoch"), *(("--set", each) for each in changes)]:
        changed = compiled("pulled.yml", *flags)
        assert changed == compiled("job.yml", *flags) != compiled("job.yml"), flags


@pytest.mark.parametrize(
    "fields",
    [
        {"command": "export A=1; export B=${{inputs.seed}}; ls", "environment_variables": SEED},
        {"environment_variables": {"A": 'it\'s $HOME; ${{inputs.odd}}/"${{outputs.out}}" \\'}},
        {"environment_variables": {"PYTHONPATH": "${{inputs.data}}"}, "amlio": {"helpers": True}},
        {"command": 'sh -c "ls \'${{inputs.data}}\'"; ls "${{inputs.data}}/a"'},
        {"command": 'sh -c \'ls "${{inputs.data}}"\'; echo "$AMLIO_INPUT_data"'},
        {"inputs": {"data": DATA | {"path_on_compute": "/mnt/my data"}}},
        {"command": 'export A="x\\"; y"; ls', "environment_variables": SEED},
        {"amlio": {"settings": {"cache_size": 1000}, "preflight": True}},
        {"inputs": {"data": {"type": "uri_folder", "shards": REPLICAS, "prefetch": "data"}}},
    ],
)
def test_what_the_user_wrote_comes_back(fields):
    inputs = {"seed": 1, "odd": "'\"", "data": COPIED}
    usual = {"inputs": inputs, "outputs": {"out": {"type": "uri_file"}}, "distribution": TWO_RANKS}
    written = yaml.safe_load(job_file(**(usual | fields)).read_text())
    assert amlio("compile", "job.yml", "--out", "out").status == 0
    job = yaml.safe_load(Path("out/job.yml").read_text())
    if not job.get("environment_variables"):
        job.pop("environment_variables", None)
    back = restored(job, was_compiled=True)
    assert "amlio_" not in back["command"]
    if 'sh -c "' in written["command"]:  # Its quotes may differ, and mean the same.
        back["command"] = written["command"]
    assert back == {"type": "command"} | written


def test_a_job_that_the_last_release_compiled_gets_its_keys_back():
    """A change to the shell code of `runtime/` breaks this for every job that users have run."""
    job = yaml.safe_load((Path(__file__).parent / "fixtures/compiled-1.yml").read_text())
    back = restored(job, was_compiled=True)
    assert back["command"] == 'ls "${{inputs.data}}"' and back["environment_variables"] == SEED
    assert back["inputs"]["data"] == COPIED | {"profile": "sequential"}


def test_helpers_and_a_teams_profile_come_back_in_a_sweep(stores, workspace):
    write("pyproject.toml", "[tool.amlio.profiles.ours]\nextends = 'sequential'\ncache_size = 9")
    job = sweep(trial={"environment_variables": SEED}, amlio={"helpers": True})
    job["inputs"] = {"seed": 1, "data": DATA | {"profile": "ours"}}
    write("job.yml", yaml.safe_dump(job).encode())
    result = submit_and_pull()
    assert result.yaml["inputs"] == job["inputs"] and result.yaml["amlio"] == job["amlio"]
    assert result.yaml["trial"]["environment_variables"] == SEED
    assert "# The profile ours is defined in pyproject.toml" in result.stdout
    assert assert_round_trip(workspace, UNCHECKED).stderr == ""


def test_a_profile_of_an_unknown_input_and_other_settings_are_named(stores):
    inputs = {"a": DATA | {"profile": "sequential"}, "b": DATA}
    job_file(inputs=inputs, amlio={"settings": {"attribute_cache_ttl": 5}})
    result = submit_and_pull()
    assert result.yaml["amlio"] == {"profile": "sequential", "settings": {"attribute_cache_ttl": 5}}
    assert "change it with --profile" in result.stderr and "pyproject" not in result.stdout
    assert "amlio.settings has attribute_cache_ttl" in result.stderr


def test_another_profile_for_mounts_keeps_the_one_for_downloads():
    download = folder_input(mode="download")
    job_file(inputs={"a": download, "b": download | {"profile": "download-many"}, "c": DATA})
    back = restored(compiled("job.yml"), was_compiled=True)
    write("pulled.yml", yaml.safe_dump(back).encode())
    variables = compiled("pulled.yml", "--profile", "multi-epoch")["environment_variables"]
    assert variables == compiled("job.yml", "--profile", "multi-epoch")["environment_variables"]


def test_a_job_that_amlio_did_not_submit_stays_plain(workspace, client):
    command = "export SEED='${{inputs.seed}}'; ls"
    job_file(command, inputs={"seed": 1}, environment_variables={BLOCKS: "true"})
    submit_with_the_sdk(client, "job.yml", "first")
    result = pull()
    assert result.yaml["command"] == command and "amlio" not in result.yaml
    assert "exports SEED over any value" in result.stderr and f"has {BLOCKS}" in result.stderr
    assert "original job file" not in result.stderr


@pytest.mark.parametrize("kind", ["command", "pipeline"])
def test_a_plain_job_stays_plain_though_it_looks_compiled(stores, kind):
    command = 'export DATA="${{inputs.data}}"; ls $DATA'
    variables = {BLOCKS: True, "DATASET_MOUNT_READ_THREADS": 8}
    fields = {"inputs": {"data": DATA}, "environment_variables": variables}
    if kind == "command":
        job_file(command, **fields)
    else:
        pipeline({"a": inline(command, **fields)})
    result = submit_and_pull()
    assert "needs amlio" not in result.stdout and "amlio" not in result.yaml
    holder = result.yaml if kind == "command" else result.yaml["jobs"]["a"]
    assert holder["environment_variables"] == {BLOCKS: "true", "DATASET_MOUNT_READ_THREADS": "8"}
    assert kind == "pipeline" or holder["command"] == command


@pytest.mark.parametrize(("old", "new"), [("r=0 n=1", "r=0 n=2"), ("inputs.data_", "inputs.x")])
def test_a_shell_line_that_was_edited_stays(old, new):
    job_file("ls ${{inputs.data}}", inputs={"data": COPIED})
    job = {"type": "command"} | compiled("job.yml")
    assert "data" in restored(job, was_compiled=False)["inputs"]
    job["command"] = job["command"].replace(old, new)
    assert restored(job, was_compiled=False) == job


def test_what_was_compiled_into_a_nested_pipeline_is_named(stores, parts):
    nested = {"type": "pipeline", "component": "parts/inner.yml"}
    nested["inputs"] = {"data": "${{parent.inputs.data}}"}
    pipeline({"nested": nested}, inputs={"data": COPIED | {"profile": "multi-epoch"}})
    notes = submit_and_pull().stderr
    assert f"component of jobs.nested, jobs.deep.environment_variables has {BLOCKS}" in notes
    assert "component of jobs.nested, no step reads inputs.data" in notes
    assert "component of jobs.nested.jobs.deep, the command starts with" in notes


def test_a_pipeline_gets_its_profile_back_and_notes_on_its_components(stores):
    def step(name, **fields):
        inputs = {"data": f"${{{{parent.inputs.{name}}}}}", "seed": 1}
        return inline("ls ${{inputs.data}} ${{inputs.seed}}", inputs=inputs, **fields)

    steps = {"a": step("tuned"), "b": step("copied", environment_variables=SEED)}
    steps["a"]["environment"] = "azureml://registries/azureml/environments/sklearn/labels/latest"
    inputs = {"tuned": DATA | {"profile": "sequential"}, "copied": COPIED | {"prefetch": "names"}}
    pipeline(steps, inputs=inputs)
    result = submit_and_pull()
    assert result.yaml["inputs"]["tuned"] == inputs["tuned"]
    changed = compiled("pulled.yml", "--profile", "multi-epoch")
    assert changed["jobs"]["a"]["environment_variables"] == {BLOCKS: "true"}

    unread, label, line = result.stderr.splitlines()
    assert "no step reads inputs.copied" in unread
    assert "component of jobs.a, environment is azureml://registries" in label
    for words in ("jobs.b", "exports SEED", "data_replica_N", "prefetches data", "original job"):
        assert words in line
