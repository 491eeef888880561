"""A plan is compiled once: what it holds is what is shown, sent, and run here."""

import json
import subprocess
from pathlib import Path

import pytest
import yaml
from azure.ai.ml import load_job

from amlio.compiler.plan import Copies
from amlio.prepare import prepare_file
from amlio.spec import Target
from tests.support.azurite import contents
from tests.support.cli import amlio, folder_input, job_file, tree, write
from tests.support.pipelines import (
    BLOCKS,
    REPLICAS,
    TWO_RANKS,
    component,
    copy_step,
    inline,
    pipeline,
    run,
    sweep,
)
from tests.support.workspace import FLAGS, GROUP, NAME, SUBSCRIPTION

pytestmark = pytest.mark.usefixtures("parts")
MARK = "amlio.submission"


def plan_of(file):
    return prepare_file(Path(file), Target.AZURE)[0]


def local_replicas():
    for name in ("east", "west"):
        write(f"{name}/text", name)
    return {"type": "uri_folder", "replicas": ["east", "west"]}


class TestDryRun:
    @pytest.mark.parametrize("kind", ["command", "sweep", "pipeline"])
    def test_what_it_shows_is_what_is_sent(self, workspace, client, kind):
        write("src/a.py")
        git = ["git", "-C", "src", "-c", "user.name=t", "-c", "user.email=t@example.com"]
        for step in ("init", "add .", "commit -m x"):
            subprocess.run([*git, *step.split()], check=True, capture_output=True)
        write("src/.amlignore", ".git\n")
        inputs = {"d": {"path": "data", "profile": "multi-epoch", "path_on_compute": "/mnt/d"}}
        work = inline("ls ${{inputs.d}}", code="src")
        job = {
            "command": work | {"inputs": inputs},
            "sweep": sweep("ls ${{inputs.d}}", {"code": "src"}, inputs=inputs),
            "pipeline": {"type": "pipeline", "jobs": {"a": work | {"inputs": inputs}}},
        }[kind]
        labels = {"name": "one", "compute": "azureml:cpu-cluster", "properties": {"team": "a"}}
        write("job.yml", yaml.safe_dump(job | labels).encode())

        shown = amlio("submit", "job.yml", *FLAGS, "--dry-run")
        assert ("mlflow.source.git.commit" in shown.yaml["properties"]) == (kind != "pipeline")
        assert amlio("submit", "job.yml", *FLAGS).status == 0
        by_amlio = workspace.jobs.pop("one")
        client.jobs.create_or_update(load_job(write("shown.yml", shown.stdout.encode())))
        as_shown = workspace.jobs.pop("one")
        # Each submission draws its own mark.
        assert len(by_amlio["properties"].pop(MARK)) == len(as_shown["properties"].pop(MARK)) == 32
        assert by_amlio == as_shown

    def test_it_shows_the_table_that_is_uploaded(self, workspace, store):
        paths = [{"folder": folder_input()["path"]}, {"file": "data/text"}]
        job_file("ls ${{inputs.t}}", inputs={"t": {"paths": paths}})
        shown = amlio("submit", "job.yml", *FLAGS, "--dry-run").stdout
        listed = shown.partition("generated, with MLTable\n")[2].replace("#  ", "-")
        assert amlio("submit", "job.yml", *FLAGS).status == 0
        (table,) = (raw for name, raw in contents(workspace.blobs).items() if "MLTable" in name)
        sent = yaml.safe_load(table)["paths"]
        assert sent == yaml.safe_load(listed)
        root = f"azureml://subscriptions/{SUBSCRIPTION}/resourcegroups/{GROUP}/workspaces/{NAME}"
        assert {"folder": f"{root}/datastores/store/paths/data/"} in sent

    def test_it_hides_a_signature_in_a_table(self):
        url = "https://a.blob.core.windows.net/c/f.csv?sv=1&sig=hunter2hunter2"
        job_file("ls ${{inputs.t}}", inputs={"t": {"paths": [url]}})
        shown = amlio("submit", "job.yml", "--dry-run").stdout
        assert "c/f.csv" in shown and "hunter2" not in shown


class TestCompiledEarlier:
    @pytest.mark.parametrize("as_step", [False, True])
    def test_it_has_the_same_copies_and_links(self, as_step):
        inputs = {
            "d": {"replicas": REPLICAS},
            "e": folder_input(path_on_compute="/mnt/an e"),
        }
        fields = {"inputs": inputs, "distribution": TWO_RANKS}
        if as_step:
            pipeline({"a": inline("ls ${{inputs.d}} ${{inputs.e}}", **fields)})
        else:
            job_file("ls ${{inputs.d}} ${{inputs.e}}", **fields)
        assert amlio("compile", "job.yml", "--out", "out").status == 0
        for file in ("job.yml", "out/job.yml"):
            (plan,) = plan_of(file).commands()
            assert plan.copies == (Copies("d", "replica", ("d_replica_0", "d_replica_1")),)
            assert [link.path for link in plan.links] == ["/mnt/an e"]

    def test_a_pipeline_runs_here_with_its_replicas_and_links(self, tmp_path):
        link = tmp_path / "mnt/e"
        inputs = {"d": local_replicas(), "e": {"path": "data", "path_on_compute": str(link)}}
        command = "echo $(cat ${{inputs.d}}/text) " + f"$(cat {link}/text)"
        pipeline({"a": inline(command, inputs=inputs, distribution=TWO_RANKS)})
        assert amlio("compile", "job.yml", "--out", "out").status == 0
        lines = amlio("submit", "out/job.yml", "--local").stdout.splitlines()
        assert sorted(line.partition("] ")[2] for line in lines) == ["east start", "west start"]
        assert not link.parent.exists()

    def test_a_steps_missing_replica_is_refused(self, workspace):
        workspace.datastores["east"] = workspace.azurite.container("east1", {"data/a": b"1"})
        workspace.datastores["west"] = workspace.azurite.container("east1")
        pipeline({"a": copy_step({"replicas": REPLICAS}, distribution=TWO_RANKS)})
        assert amlio("compile", "job.yml", "--out", "out").status == 0
        result = amlio("submit", "out/job.yml", *FLAGS)
        assert "replica 1 of 'data' does not exist" in result.stderr and not workspace.jobs


def test_a_steps_link_to_an_earlier_output_is_made_and_removed(tmp_path):
    link = tmp_path / "mnt/d"
    data = {"path": "${{parent.jobs.a.outputs.out}}", "path_on_compute": str(link)}
    pipeline(
        {"a": copy_step({"path": "data"}), "b": inline(f"cat {link}/text", inputs={"d": data})}
    )
    assert amlio("submit", "job.yml", "--local").stdout == "start plain\n"
    assert not link.parent.exists()


class TestBoundValues:
    def ranked(self, **fields):
        command = "echo $RANK/$WORLD_SIZE node $NODE_RANK $(cat ${{inputs.d}}/text)"
        step = {"component": "c.yml", "inputs": {"d": local_replicas()}, **fields}
        write("c.yml", json.dumps(inline(command, name="c", inputs={"d": {"type": "uri_folder"}})))
        return step

    def test_bound_counts_reach_the_right_ranks_and_replicas(self):
        step = self.ranked(
            distribution={"type": "pytorch", "process_count_per_instance": "${{parent.inputs.n}}"},
            resources={"instance_count": "${{parent.inputs.nodes}}"},
        )
        pipeline({"train": step}, inputs={"n": 2, "nodes": {"type": "integer", "default": 2}})
        lines = amlio("submit", "job.yml", "--local").stdout.splitlines()
        assert sorted(line.partition("] ")[2] for line in lines) == [
            "0/4 node 0 east",
            "1/4 node 0 east",
            "2/4 node 1 west",
            "3/4 node 1 west",
        ]

    def test_a_bound_count_stays_bound_and_the_prologue_reads_the_rank(self):
        distribution = {"type": "pytorch", "process_count_per_instance": "${{parent.inputs.n}}"}
        pipeline({"train": self.ranked(distribution=distribution)}, inputs={"n": 4})
        step = amlio("compile", "job.yml").yaml["jobs"]["train"]
        assert step["distribution"] == distribution
        assert "WORLD_SIZE" in Path(step["component"]).read_text()

    @pytest.mark.parametrize("key", ["instance_count", "max_total_trials"])
    def test_a_count_that_a_step_writes_is_refused_here(self, key, home):
        late = {key: "${{parent.jobs.first.outputs.out}}"}
        if key == "instance_count":
            step = self.ranked(distribution=TWO_RANKS, resources=late)
        else:
            step = sweep("ls", limits=late)
        pipeline({"first": copy_step({"path": "data"}), "second": step})
        (finding,) = run().json["findings"]
        assert f"`{key}` is bound to" in finding["message"] and not home.exists()
        assert key in Path("job.yml").read_text().splitlines()[finding["line"] - 1]

    def test_a_sweeps_limit_may_be_bound(self):
        step = sweep("ls", limits={"max_total_trials": "${{parent.inputs.n}}"})
        pipeline({"search": step}, inputs={"n": 2})
        assert len(run().json["children"]) == 2

    def test_a_literal_written_as_in_a_component_is_its_default(self, send):
        step = inline('echo "rate=$LR"', environment_variables={"LR": "${{parent.inputs.lr}}"})
        pipeline({"a": step}, inputs={"lr": {"type": "number", "default": 0.1}})
        assert amlio("submit", "job.yml", "--local").stdout == "rate=0.1\n"
        assert "# inputs.lr = 0.1\n" in amlio("compile", "job.yml", "--explain").stdout
        assert send()["inputs"]["lr"]["value"] == "0.1"


class TestAStepInItsOwnFile:
    def steps(self):
        for name in ("east", "west"):
            write(f"steps/{name}/text", "same")
        write("steps/src/a.py")
        files = {
            "plain": inline("ls"),
            "with_code": inline("ls", code="src"),
            "unchanged": {"component": "../parts/copy.yml", "inputs": {"data": {"path": "east"}}},
            "own": inline(
                "cat ${{inputs.d}}/text",
                code="src",
                inputs={"d": {"replicas": ["east", "west"], "profile": "multi-epoch"}},
                distribution=TWO_RANKS,
            ),
            "reached": {
                "component": "../parts/copy.yml",
                "inputs": {"data": "${{parent.inputs.shared}}"},
            },
        }
        for name, step in files.items():
            write(f"steps/{name}.yml", yaml.safe_dump(step).encode())
        jobs = {name: f"file:steps/{name}.yml" for name in files}
        pipeline(jobs, inputs={"shared": {"path": "data", "profile": "multi-epoch"}})

    def test_it_gets_its_keys_and_those_that_reach_it(self, workspace, send):
        self.steps()
        before, steps = tree("steps"), send()["jobs"]
        for name in ("own", "reached"):
            assert steps[name]["environment_variables"] == {BLOCKS: "true"}
        assert set(steps["own"]["inputs"]) == {"d_replica_0", "d_replica_1"}
        own, other = (component(workspace, steps[name]) for name in ("own", "with_code"))
        assert own["code"] == other["code"] and tree("steps") == before

    def test_it_is_written_out_only_if_it_must_be(self):
        self.steps()
        jobs = amlio("compile", "job.yml").yaml["jobs"]
        assert jobs["plain"] == "file:steps/plain.yml"
        assert jobs["with_code"]["code"] == "steps/src"
        assert jobs["own"]["inputs"]["d_replica_1"]["path"] == "steps/west"
        assert jobs["reached"]["component"] == "parts/copy.yml"
        assert run().json["status"] == "Completed"

    def test_within_a_pipeline_component(self, workspace, send):
        write("nest/steps/src/a.py")
        step = inline("ls", code="src", amlio={"helpers": True})
        write("nest/steps/a.yml", yaml.safe_dump(step).encode())
        write("nest/inner.yml", "{name: inner, type: pipeline, jobs: {a: 'file:steps/a.yml'}}")
        pipeline({"outer": {"type": "pipeline", "component": "nest/inner.yml"}})
        inner = component(workspace, send()["jobs"]["outer"])["jobs"]["a"]
        assert "amlio_helpers" in inner["inputs"]
        assert [set(contents(each)) for each in workspace.code.values()] == [{"src/a.py"}]


@pytest.mark.parametrize("kind", ["pipeline", "sweep", "step file"])
def test_a_key_that_only_holds_anchors_is_compiled_away(kind, send):
    holder = "x-defaults: &d {environment: 'azureml:env:1', command: ls}\n"
    if kind == "pipeline":
        write("job.yml", holder + "type: pipeline\ncompute: azureml:cpu-cluster\njobs: {a: *d}")
    elif kind == "sweep":
        rest = {key: value for key, value in sweep().items() if key != "trial"}
        write("job.yml", holder + "trial: *d\n" + yaml.safe_dump(rest))
    else:
        write("a.yml", holder + "<<: *d")
        pipeline({"a": "file:a.yml"})
    assert "x-defaults is left out" in amlio("compile", "job.yml", "--explain").stdout
    assert "x-defaults" not in json.dumps(send())


class TestAJobThatIsAComponent:
    def job(self, data, **fields):
        job = {"type": "pipeline", "component": "parts/inner.yml", "inputs": {"data": data}}
        job |= {"settings": {"default_compute": "azureml:cpu-cluster"}, **fields}
        write("job.yml", yaml.safe_dump(job).encode())

    def test_keys_reach_its_steps(self, workspace, send):
        self.job({"replicas": REPLICAS, "profile": "multi-epoch"})
        step = component(workspace, send())["jobs"]["deep"]
        assert step["environment_variables"] == {BLOCKS: "true"}
        assert step["inputs"]["data_replica_1"]["uri"] == REPLICAS[1]

    def test_it_runs_here(self):
        self.job({"path": "data"})
        assert amlio("compile", "job.yml").yaml["component"] == "parts/inner.yml"
        assert tree(run().json["outputs"]["out"])["text1"] == b"start deep\n"

    def test_a_registered_one_that_nothing_defines_is_refused_here(self):
        self.job({"path": "data"}, component="azureml:unknown:1")
        assert "the job uses a registered component" in run().stderr


def test_a_missing_compute_in_a_steps_file_is_found_before_any_upload(workspace):
    write("a.yml", json.dumps(inline("ls", code="parts/src", compute="azureml:cpu-clustre")))
    pipeline({"a": "file:a.yml"})
    result = amlio("submit", "job.yml", *FLAGS)
    assert "did you mean 'cpu-cluster'" in result.stderr and not workspace.code


def test_tune_refuses_a_pipeline():
    pipeline({"a": copy_step("${{parent.inputs.d}}")}, inputs={"d": {"path": "data"}})
    assert "tune measures command jobs" in amlio("tune", "job.yml").stderr


def test_a_step_file_takes_the_data_that_the_sdk_would():
    write("steps/data/text", "beside the step")
    step = inline("cat ${{inputs.d}}/text", inputs={"d": {"path": "data"}})
    write("steps/a.yml", yaml.safe_dump({"type": "command", **step}))
    pipeline({"a": "file:steps/a.yml"})
    assert amlio("submit", "job.yml", "--local").stdout == "start"
    assert amlio("compile", "job.yml", "--format", "json").json["job"]["jobs"]["a"]["inputs"] == {
        "d": {"path": "data"}
    }


def test_a_bound_variable_of_the_runtime_wins_over_a_profile():
    variables = {BLOCKS: "${{parent.inputs.blocks}}"}
    step = copy_step(folder_input(profile="multi-epoch"), environment_variables=variables)
    pipeline({"a": step}, inputs={"blocks": "false"})
    result = amlio("compile", "job.yml", "--format", "json").json
    assert result["findings"] == []
    assert result["job"]["jobs"]["a"]["environment_variables"] == variables


def test_what_only_azure_refuses_does_not_stop_a_local_run():
    job = {"type": "pipeline", "jobs": {"Say-Hi": {"command": "echo hi"}}}
    write("job.yml", yaml.safe_dump(job))
    result = amlio("submit", "job.yml", "--local")
    assert (result.status, result.stdout) == (0, "hi\n") and "[step-name]" in result.stderr
    space = {"a": {"type": "choice", "values": [True]}}
    job = {"type": "sweep", "trial": {"command": "echo ${{search_space.a}}"}, "search_space": space}
    write("job.yml", yaml.safe_dump(job))
    assert amlio("submit", "job.yml", "--local").stdout == "True\n"


def test_a_count_that_is_bound_in_an_inline_step_is_written_out():
    two = {"type": "pytorch", "process_count_per_instance": "${{parent.inputs.n}}"}
    pipeline({"a": inline("echo $RANK", distribution=two)}, inputs={"n": 2})
    assert amlio("submit", "job.yml", "--local").stdout.count("\n") == 2
    result = amlio("compile", "job.yml", "--out", "out")
    assert "[unloadable]" in result.stderr
    assert load_job("out/job.yml").jobs["a"].distribution.process_count_per_instance == 2


def test_a_binding_within_a_text_means_the_pipeline_that_it_is_written_in():
    step = inline(
        "echo ${{inputs.x}} $X",
        inputs={"x": "${{parent.inputs.x}}"},
        environment_variables={"X": "${{parent.inputs.x}}"},
    )
    ports = {"x": {"type": "string"}, "g": {"type": "string", "default": "inner"}}
    write("inner.yml", yaml.safe_dump({"type": "pipeline", "inputs": ports, "jobs": {"s": step}}))
    given = {"x": "pre-${{parent.inputs.g}}"}
    pipeline(
        {"a": {"type": "pipeline", "component": "inner.yml", "inputs": given}},
        inputs={"g": "outer"},
    )
    assert amlio("submit", "job.yml", "--local").stdout == "pre-outer pre-outer\n"


@pytest.mark.parametrize("step", [{"component": "../parts/copy.yml"}, inline("ls", code="src")])
def test_a_step_file_that_the_sdk_cannot_read_is_warned_of(step):
    write("steps/src/a.py")
    write("steps/a.yml", yaml.safe_dump({"type": "command", **step}))
    pipeline({"a": "file:steps/a.yml"})
    assert "[unloadable]" in amlio("validate", "job.yml").stdout


def test_a_text_for_a_data_input_is_a_path(workspace, client):
    pipeline(
        {"a": copy_step("./data", outputs={"out": "${{parent.outputs.o}}"})}, outputs={"o": None}
    )
    assert tree(run().json["outputs"]["o"]) == {"text": b"start plain\n"}
    client.jobs.create_or_update(load_job("job.yml"))
    by_the_sdk = workspace.jobs.popitem()[1]["jobs"]["a"]["inputs"]
    assert amlio("compile", "job.yml", "--out", "out").status == 0
    client.jobs.create_or_update(load_job("out/job.yml"))
    assert workspace.only_job["jobs"]["a"]["inputs"] == by_the_sdk


def test_a_command_beside_a_component_is_passed_over_as_by_the_sdk():
    write("say.yml", "command: echo own\nenvironment: azureml:e:1\n")
    pipeline({"a": {"component": "say.yml", "command": "echo other"}}, amlio={"preflight": True})
    result = amlio("submit", "job.yml", "--local")
    assert result.stdout == "own\n" and "[misplaced-key]" in result.stderr
