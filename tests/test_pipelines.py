"""amlio's keys in pipelines and sweeps: on the wire through the real SDK, and run here."""

from pathlib import Path

import pytest
import yaml

from tests.support.cli import amlio, folder_input, tree, write
from tests.support.pipelines import (
    BLOCKS,
    COMPONENT,
    REPLICAS,
    TWO_RANKS,
    component,
    copy_step,
    inline,
    pipeline,
    run,
    sweep,
)

pytestmark = pytest.mark.usefixtures("parts")


def test_steps_that_share_a_component_keep_their_own_variables_and_commands(workspace, send):
    pipeline(
        {
            "a": copy_step(folder_input(profile="multi-epoch")),
            "b": copy_step("${{parent.jobs.a.outputs.out}}", amlio={"profile": "random-seek"}),
            "c": copy_step({"replicas": REPLICAS}, distribution=TWO_RANKS),
            "d": copy_step("${{parent.inputs.shared}}"),
            "e": inline(
                "ls ${{inputs.t}}", inputs={"t": {"paths": ["data/"]}}, amlio={"helpers": True}
            ),
        },
        inputs={"shared": folder_input(profile="sparse-seek")},
    )
    steps = send()["jobs"]
    modes = {
        name: step.get("environment_variables", {}).get(BLOCKS) for name, step in steps.items()
    }
    assert modes == {"a": "true", "b": "false", "c": None, "d": "true", "e": None}
    assert steps["a"]["componentId"] == steps["b"]["componentId"] != steps["c"]["componentId"]
    spec = component(workspace, steps["c"])
    assert set(steps["c"]["inputs"]) == {"data_replica_0", "data_replica_1"} <= set(spec["inputs"])
    assert 'sh copy.sh "${AMLIO_INPUT_data}"' in spec["command"] and "data" not in spec["inputs"]
    assert spec["code"] == component(workspace, steps["a"])["code"]
    assert (
        steps["e"]["inputs"]["t"]["mode"] == "EvalMount" and "amlio_helpers" in steps["e"]["inputs"]
    )


def test_keys_reach_the_steps_of_a_nested_pipeline(workspace, send):
    def nested(data):
        return {"type": "pipeline", "component": "parts/inner.yml", "inputs": {"data": data}}

    pipeline(
        {"a": nested({"replicas": REPLICAS, "profile": "multi-epoch"}), "b": nested(folder_input())}
    )
    steps = send()["jobs"]
    a, b = (component(workspace, steps[name])["jobs"]["deep"] for name in "ab")
    assert a["environment_variables"] == {BLOCKS: "true"} and "environment_variables" not in b
    assert a["inputs"]["data_replica_1"]["uri"] == REPLICAS[1] and "data" in b["inputs"]


def test_a_sweeps_trial(send):
    command = "ls ${{inputs.d}} ${{search_space.a}}"
    inputs = {"d": {"replicas": REPLICAS, "profile": "multi-epoch"}}
    write(
        "job.yml",
        yaml.safe_dump(sweep(command, {"distribution": TWO_RANKS}, inputs=inputs)).encode(),
    )
    job = send()
    assert job["trial"]["environmentVariables"] == {BLOCKS: "true"}
    assert job["trial"]["command"].endswith('ls "${AMLIO_INPUT_d}" ${{search_space.a}}')
    assert set(job["inputs"]) == {"d_replica_0", "d_replica_1"}


@pytest.mark.parametrize(
    ("step", "rule", "text"),
    [
        (copy_step("${{parent.jobs.frist.outputs.out}}"), "unknown-binding", "frist"),
        (copy_step("${{parent.jobs.first.outputs.uot}}"), "unknown-binding", "uot"),
        (
            copy_step(folder_input(), outputs={"out": "${{parent.outputs.no}}"}),
            "unknown-binding",
            "outputs.no",
        ),
        (
            copy_step({"path": "${{parent.jobs.first.outputs.out}}", "mode": "eval_mount"}),
            "invalid-mode",
            "eval_mount",
        ),
        (copy_step(3), "binding-type", "data: 3"),
        (
            copy_step(folder_input(), inputs={"word": "${{parent.jobs.first.outputs.out}}"}),
            "binding-type",
            "word",
        ),
        (copy_step(folder_input(profile="nope")), "unknown-profile", "nope"),
        ({"component": "parts/nope.yml"}, "missing-file", "nope.yml"),
        ({"type": "pipeline", "component": "job.yml"}, "pipeline-cycle", "job.yml"),
        (inline("ls ${{inputs.nope}}"), "undefined-input", "nope"),
        (sweep("ls ${{search_space.c}}"), "unknown-expression", "search_space.c"),
        (
            sweep(
                "ls ${{inputs.d}}",
                {"inputs": {"d": {"type": "uri_folder"}}},
                inputs={"d": folder_input(profile="sequential")},
            ),
            "lost-key",
            "sequential",
        ),
        ({"component": "azureml:c:1", "amlio": {"preflight": True}}, "lost-key", "preflight"),
    ],
)
def test_a_mistake_is_reported_once_on_its_line(step, rule, text):
    pipeline({"first": copy_step(folder_input()), "second": step})
    (finding,) = amlio("validate", "job.yml", "--format", "json").json["findings"]
    assert (finding["rule"], finding["file"]) == (rule, "job.yml")
    assert text in Path("job.yml").read_text().splitlines()[finding["line"] - 1]


def test_a_step_may_take_a_folder_as_a_table():
    table = {"type": "mltable", "mode": "eval_mount", "path": "${{parent.jobs.first.outputs.out}}"}
    pipeline(
        {"first": copy_step(folder_input()), "b": inline("ls ${{inputs.t}}", inputs={"t": table})}
    )
    assert amlio("validate", "job.yml", "--strict").status == 0


def test_a_mistake_in_a_shared_component_is_reported_there_once():
    write("edited")
    write("parts/copy.yml", COMPONENT.replace("inputs.word", "inputs.wrod"))
    pipeline({"a": copy_step(folder_input()), "b": copy_step(folder_input())})
    (finding,) = amlio("validate", "job.yml", "--format", "json").json["findings"]
    assert (finding["file"], finding["line"], finding["column"]) == ("parts/copy.yml", 5, 65)


def test_a_pipeline_runs_in_dependency_order_with_its_outputs_wired(delivery):
    nested = {"type": "pipeline", "component": "parts/inner.yml"}
    pipeline(
        {
            "last": inline(
                "cat ${{inputs.d}}/text1 > ${{outputs.o}}/text",
                inputs={"d": "${{parent.jobs.middle.outputs.out}}"},
                outputs={"o": "${{parent.outputs.result}}"},
            ),
            "middle": nested | {"inputs": {"data": "${{parent.jobs.first.outputs.out}}"}},
            "first": copy_step("${{parent.inputs.data}}", inputs={"extra": "${{parent.inputs.n}}"}),
        },
        inputs={"data": {"path": "data"}, "n": 1},
        outputs={"result": {"mode": "upload", "name": "made"}},
    )
    result = run("--set", "inputs.n=7")
    assert tree(result.json["outputs"]["result"]) == {"text": b"start plain 7 deep\n"}
    assert [each["display_name"] for each in result.json["children"]] == [
        "first",
        "middle.deep",
        "last",
    ]
    assert "registered azureml:made:1" in result.stderr
    assert result.stderr.count("current Python environment") == 1
    assert len(amlio("list", "--format", "json").json["jobs"]) == 1


def test_a_failed_step_stops_those_that_depend_on_it_and_no_others():
    pipeline(
        {
            "bad": inline("echo why; exit 3 # ${{outputs.o}}", outputs={"o": None}),
            "after": copy_step("${{parent.jobs.bad.outputs.o}}"),
            "apart": inline("echo fine"),
        },
        name="p",
    )
    result = run()
    assert (result.status, result.json["error"]) == (
        1,
        "step 'bad': the command exited with status 3",
    )
    assert {c["display_name"]: c["status"] for c in result.json["children"]} == {
        "bad": "Failed",
        "apart": "Completed",
    }
    assert amlio("logs", "p").stdout == "[bad] why\n[apart] fine\n"
    stopping = run("--set", "name=q", "--set", "settings.continue_on_step_failure=false")
    assert len(stopping.json["children"]) == 1


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ({"type": "spark"}, "step 'second' is a spark step"),
        ({"type": "parallel"}, "step 'second' is a parallel step"),
        (
            {"component": "azureml://registries/r/components/c/versions/1"},
            "step 'second' uses a registered component",
        ),
        (copy_step(folder_input()), "--datastore store=DIR"),
    ],
)
def test_what_cannot_run_here_is_refused_before_anything_starts(step, said, home):
    pipeline({"first": inline("ls"), "second": step})
    result = run()
    assert result.status == 1 and said in result.stderr and not home.exists()


def test_a_steps_inputs_are_shown_with_stars_for_the_pipelines_secrets(home):
    bound = {"p": "${{parent.inputs.password}}", "n": "${{parent.inputs.count}}"}
    step = inline("true ${{inputs.p}} ${{inputs.n}}", inputs=bound)
    pipeline({"a": step}, inputs={"password": "abc12", "count": 3})
    assert run().json["children"][0]["inputs"] == {"p": "********", "n": 3}
    assert not any(b"abc12" in content for content in tree(home).values())
