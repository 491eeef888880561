"""`--values`: how files are merged, and what is said of merges that would go wrong."""

import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from amlio.spec import Overrides
from amlio.syntax.document import parse_document
from amlio.syntax.text import Text
from amlio.syntax.trees import scalars_in, value_at
from tests.support.cli import amlio, job_file, write

JOB = """\
    command: echo ${{inputs.epochs}} ${{inputs.data}}
    environment: azureml:env:1
    compute: azureml:cpu
    inputs:
      epochs: 1
      data: {type: uri_folder, path: "azureml:small:1", mode: download}
    tags: {team: vision, draft: "yes"}
    """
DATA = {"type": "uri_folder", "path": "azureml:small:1", "mode": "download"}
SWEEP = """\
    type: sweep
    trial: {command: "echo ${{search_space.rate}}", environment: "azureml:env:1"}
    search_space:
      rate: {type: uniform, min_value: 0, max_value: 1}
    objective: {goal: minimize, primary_metric: loss}
    limits: {max_total_trials: 2}
    """
PIPELINE = """\
    type: pipeline
    settings: {default_compute: "azureml:cpu"}
    outputs: {model: {}}
    jobs:
      train:
        command: echo ${{outputs.model}}
        environment: azureml:env:1
        outputs: {model: "${{parent.outputs.model}}"}
      report: file:report.yml
    """


@pytest.fixture(autouse=True)
def job(sandbox):
    write("job.yml", JOB)
    write("report.yml", "command: ls\nenvironment: azureml:env:1\n")


def flags_for(*contents):
    paths = [write(f"v{number}.yml", each) for number, each in enumerate(contents, start=1)]
    return [word for path in paths for word in ("--values", path)]


def compiled(*contents, then=()):
    return amlio("compile", "job.yml", *then, *flags_for(*contents)).yaml


def findings(*contents):
    result = amlio("validate", "job.yml", "--format", "json", *flags_for(*contents))
    return result.json["findings"]


def only_finding(*contents):
    (found,) = findings(*contents)
    return f"{found['file']}:{found['line']}:{found['column']} {found['rule']}", found["hint"]


def merge_patch(target, patch):
    """RFC 7386."""
    if not isinstance(patch, dict):
        return patch
    result = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = merge_patch(result.get(key), value)
    return result


KEYS = st.sampled_from("abc")
LEAVES = st.none() | st.integers(0, 3) | st.lists(st.none() | st.booleans(), max_size=2)
TREES = st.dictionaries(KEYS, st.recursive(LEAVES, lambda inner: st.dictionaries(KEYS, inner)))


@settings(max_examples=60)
@given(st.lists(TREES, min_size=2, max_size=4))
def test_files_merge_as_a_json_merge_patch_and_each_value_leads_to_its_file(trees):
    base, *files = (
        parse_document(Text(str(number), yaml.safe_dump(tree)), Path.cwd())
        for number, tree in enumerate(trees)
    )
    expected = trees[0]
    for tree in trees[1:]:
        expected = merge_patch(expected, tree)
    merged = Overrides(values=files).applied_to(base)
    assert merged.data == expected
    assert [each.data for each in (base, *files)] == trees
    for route, value in scalars_in(merged.data):
        givers = [n for n, tree in enumerate(trees) if value_at(tree, route) is not None]
        if value is not None:
            assert merged.position(route).file == str(givers[-1])


def test_the_order_is_job_then_each_file_then_set_then_profile():
    job = compiled(
        "inputs: {epochs: 2, data: {mode: ro_mount}}\ncompute: null\ntags: {draft: null, a: dev}",
        "compute: azureml:gpu\ntags: {a: prod, b: prod}\namlio: {profile: random-seek}",
        then=["--set", "tags.b=flag", "--profile", "sequential"],
    )
    assert job["inputs"] == {"epochs": 2, "data": DATA | {"mode": "ro_mount"}}
    assert job["tags"] == {"team": "vision", "a": "prod", "b": "flag"}
    assert job["compute"] == "azureml:gpu"
    plain = compiled("inputs: {data: {mode: ro_mount}}\namlio: {profile: sequential}")
    assert job["environment_variables"] == plain["environment_variables"]


def test_a_change_to_one_alias_leaves_its_twins():
    write(
        "job.yml",
        """\
        command: ls ${{inputs.a}} ${{inputs.b}} ${{inputs.c}}
        environment: azureml:env:1
        inputs: {a: &data {path: "azureml:d:1", mode: download}, b: *data, c: {<<: *data}}
        """,
    )
    values = "x-new: &new {mode: null}\ninputs: {a: *new, c: {<<: *new, path: 'azureml:d:2'}}"
    assert compiled(values)["inputs"] == {
        "a": {"path": "azureml:d:1"},
        "b": {"path": "azureml:d:1", "mode": "download"},
        "c": {"path": "azureml:d:2"},
    }
    assert findings(values) == []


@pytest.mark.parametrize(
    ("kind", "key"), [("automl", "training_data"), ("finetuning", "hyperparameters")]
)
def test_a_key_of_the_job_is_merged_though_it_has_an_anchor(kind, key):
    write("job.yml", f"type: {kind}\ncompute: azureml:cpu\n{key}: &old {{path: 'azureml:a:1'}}")
    values = f"x-own: &own 1\n{key}: &new {{path: 'azureml:b:1'}}"
    job = compiled(values)
    assert job[key] == {"path": "azureml:b:1"} and "x-own" not in job
    assert findings(values) == []


@pytest.mark.parametrize("content", ["", "# nothing yet\n", "---\n", "{}", "$schema: other.json"])
def test_a_file_without_values_changes_nothing(content):
    assert compiled(content) == compiled()
    assert findings(content) == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_may_be_saved_as_windows_does(encoding):
    assert compiled("inputs:\r\n  epochs: 7".encode(encoding))["inputs"]["epochs"] == 7


@pytest.mark.parametrize(
    ("values", "place", "hint"),
    [
        ("- a\n", "1:1 not-a-job", "compute:"),
        ("a: 1\n---\nb: 2\n", "2:1 yaml-syntax", "file of its own"),
        ("tags: {a: b\n", "1:7 yaml-syntax", "close it"),
        ("tags: {a: b}\ntags: {c: d}\n", "2:1 duplicate-key", "merge"),
        ("\nresources: {instance_count: two}", "2:29 wrong-type", "number"),
        ("command: ls ${{inputs.data}} ${{inputs.epoch}}", "1:40 undefined-input", "'epochs'"),
        ("environment_variables: {VERSION: 1.10}", "1:34 yaml-changes-value", '"1.10"'),
        ("environment_variables: {COUNTRY: no}", "1:34 yaml-changes-value", '"no"'),
        ("inputs: {epoch: 3}", "1:10 misspelt-override", "'inputs.epochs'"),
        ("epochs: 3", "1:1 misspelt-override", "'inputs.epochs'"),
        ("input: &new {epochs: 3}", "1:1 misspelt-override", "'inputs'"),
        ("inputs.epochs: 3", "1:1 invalid-override", "`inputs:`"),
        ("tags: {darft: null}", "1:8 misspelt-override", "'tags.draft'"),
        ("tags: {owner: null}", "1:8 unclear-override", "delete"),
        ("limits: {timeout: null}", "1:10 unclear-override", "delete"),
        ("outputs:\n  model:\n", "2:3 unclear-override", "`model: {}`"),
        ("tags:\n  # a: b\n", "1:1 unclear-override", "`null`"),
        ("tags: {}", "1:1 unclear-override", "`null`"),
        ("\ncommand: null", "2:1 missing-key", "required"),
        ("\nenvironment: null", "2:1 missing-key", "required"),
        ("inputs: {data: {path: null}}", "1:17 missing-path", "required"),
        ("inputs: {data: ./big}", "1:10 invalid-override", "`data: {path: PATH}`"),
        ("inputs: {data: {shards: [a, b]}}", "1:17 invalid-override", "`path: null`"),
        ("# amlio: ignore[secrit]", "1:17 unknown-rule", "'secret'"),
    ],
)
def test_a_finding_points_into_the_values_file(values, place, hint):
    found_at, found_hint = only_finding(values, "compute: azureml:gpu")
    assert found_at == f"v1.yml:{place}"
    assert hint in found_hint


def test_a_finding_stays_in_the_job_and_goes_with_the_value_that_is_replaced():
    job_file(resources={"instance_count": "two"})
    assert only_finding("resources: {shm_size: 2g}")[0] == "job.yml:4:19 wrong-type"
    assert findings("resources: {instance_count: 1}") == []


def test_a_misspelt_name_is_found_when_two_files_have_it():
    place, hint = only_finding("inputs: {epoch: 2}", "inputs: {epoch: 3}")
    assert place == "v2.yml:1:10 misspelt-override" and "'inputs.epochs'" in hint


def test_two_files_may_remove_the_same_key():
    job_file(tags={"draft": "a", "drafts": "b"})
    removal = "tags: {draft: null}"
    assert findings(removal, removal) == []
    assert compiled(removal, removal)["tags"] == {"drafts": "b"}


def test_every_format_names_the_values_file():
    flags = ["validate", "job.yml", *flags_for("\nlimits: {timeout: soon}"), "--format"]
    assert (
        "  2 | limits: {timeout: soon}\n    |                   ^^^^\n"
        in amlio(*flags, "text").stdout
    )
    assert "file=v1.yml,line=2,col=19,endColumn=22" in amlio(*flags, "github").stdout
    (result,) = amlio(*flags, "sarif").json["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"] == {"uri": "v1.yml"}


def test_a_missing_file_is_a_finding():
    write("prod.yml")
    result = amlio("compile", "job.yml", "--values", "prd.yml")
    assert result.status == 1 and "did you mean 'prod.yml'?" in result.stderr


def test_a_comment_in_a_values_file_silences_a_rule():
    assert findings("tags: {owner: null}  # amlio: ignore[unclear-override]") == []
    assert findings("# amlio: ignore[yaml-changes-value]\nenvironment_variables: {A: no}") == []


@pytest.mark.parametrize("rest", ["}", "", "}\ninputs: {data: 1}"])
def test_a_secret_is_not_shown(rest):
    flags = flags_for("environment_variables: {DB_PASSWORD: EXAMPLE0hunter2" + rest)
    result = amlio("validate", "job.yml", *flags)
    assert "v1.yml:" in result.stdout and "hunter2" not in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("old", "refused", "fixed", "expected"),
    [
        (
            {"inputs": {"d": {"replicas": ["azureml:a:1", "azureml:b:1"]}}},
            "inputs: {d: {path: 'azureml:c:1'}}",
            "inputs: {d: {path: 'azureml:c:1', replicas: null}}",
            {"inputs": {"d": {"path": "azureml:c:1"}}},
        ),
        (
            {"inputs": {"d": {"value": "none"}}},
            "inputs: {d: {path: 'azureml:c:1'}}",
            "inputs: {d: {path: 'azureml:c:1', value: null}}",
            {"inputs": {"d": {"path": "azureml:c:1"}}},
        ),
        (
            {"environment": {"build": {"path": "docker"}}},
            "environment: {image: python}",
            "environment: {image: python, build: null}",
            {"environment": {"image": "python"}},
        ),
        (
            {"environment": "file:env.yml"},
            "environment: {image: python}",
            "environment: {image: python, conda_file: null}",
            {"environment": {"image": "python"}},
        ),
    ],
)
def test_a_merge_that_would_lose_a_part_is_refused_until_null_says_so(
    old, refused, fixed, expected
):
    write("env.yml", "name: env\nimage: ubuntu\nconda_file: conda.yml\n")
    job_file(**old)
    place, hint = only_finding(refused)
    assert place.startswith("v1.yml:1:") and place.endswith("invalid-override") and "null" in hint
    assert compiled(fixed).items() >= expected.items()


@pytest.mark.parametrize(
    ("key", "old", "new"),
    [
        ("environment", {"image": "python"}, "azureml:env:2"),
        ("environment", "azureml:env:2", {"image": "python"}),
        ("identity", {"type": "managed", "client_id": "1"}, {"type": "user_identity"}),
        ("distribution", {"type": "PyTorch", "process_count_per_instance": 2}, {"type": "ray"}),
    ],
)
def test_a_value_of_another_kind_replaces_the_old_one(key, old, new):
    job_file(**{key: old})
    assert compiled(json.dumps({key: new}))[key] == new


def test_a_parameter_of_another_type_keeps_only_the_keys_that_the_type_has():
    write("job.yml", SWEEP)
    choice = compiled("search_space: {rate: {type: choice, values: [1]}}")
    assert choice["search_space"]["rate"] == {"type": "choice", "values": [1]}
    rounded = compiled("search_space: {rate: {type: quniform, q: 1}}")["search_space"]["rate"]
    assert rounded == {"type": "quniform", "min_value": 0, "max_value": 1, "q": 1}


@pytest.mark.parametrize(
    ("steps", "place", "hint"),
    [
        ("{trian: {compute: 'azureml:gpu'}}", "1:8 misspelt-override", "'train'"),
        ("{deploy: {compute: 'azureml:gpu'}}", "1:8 misspelt-override", "name of a step"),
        ("{report: {compute: 'azureml:gpu'}}", "1:8 invalid-override", "another file"),
        ("{train: {outputs: {model: {mode: upload}}}}", "1:26 invalid-override", "parent.outputs"),
        ("{train: {limits: {timeout: soon}}}", "1:34 wrong-type", "7200"),
        ("{train: {environment_variables: {A: no}}}", "1:43 yaml-changes-value", '"no"'),
    ],
)
def test_a_finding_about_a_step(steps, place, hint):
    write("job.yml", PIPELINE)
    found_at, found_hint = only_finding(f"jobs: {steps}")
    assert found_at == f"v1.yml:{place}"
    assert hint in found_hint


def test_steps_are_changed_and_removed():
    write("job.yml", PIPELINE)
    steps = compiled("jobs: {train: {compute: 'azureml:gpu'}, report: null}")["jobs"]
    assert list(steps) == ["train"] and steps["train"]["compute"] == "azureml:gpu"


def test_set_names_a_step_that_does_not_exist():
    write("job.yml", PIPELINE)
    result = amlio("validate", "job.yml", "--set", "jobs.trian.compute=azureml:gpu")
    assert "no step 'trian'" in result.stdout and "component" not in result.stdout


@pytest.mark.parametrize(
    ("written", "folders", "meant", "is_warned_of"),
    [
        ("../src", ["src"], "src", False),
        ("src/", ["envs/src"], "envs/src/", False),
        ("..", [], ".", False),
        ("src", ["src"], "src", True),
        ("src", ["src", "envs/src"], "envs/src", True),
    ],
)
def test_a_path_starts_at_the_values_file(written, folders, meant, is_warned_of):
    for folder in folders:
        write(f"{folder}/train.py")
    result = amlio("compile", "job.yml", "--values", write("envs/prod.yml", f"code: {written}"))
    assert result.yaml["code"] == meant
    assert ("envs/prod.yml:1:7: warning" in result.stderr) == is_warned_of


def test_explain_names_the_last_file_and_line_that_changed_each_key():
    flags = flags_for("compute: azureml:a\ntags:\n  draft: null\n  a: b", "\ncompute: azureml:b")
    flags = ["compile", "job.yml", *flags, "--set", "tags.a=c", "--explain"]
    assert amlio(*flags).stdout.startswith(
        "# tags.draft was removed by v1.yml:3\n"
        "# compute was set by v2.yml:2\n"
        "# tags.a was set by --set\ncommand"
    )
    first = amlio(*flags, "--format", "json").json["overrides"][0]
    assert first == {"key": "tags.draft", "removed": True, "source": "v1.yml:3"}


def test_a_local_run_takes_the_values():
    job_file("echo epochs=${{inputs.epochs}}", inputs={"epochs": 1})
    result = amlio("submit", "job.yml", "--local", *flags_for("inputs: {epochs: 9}"))
    assert result.status == 0 and "epochs=9" in result.stdout


def test_a_reference_to_a_removed_input_names_the_removal():
    place, hint = only_finding("\ninputs: {epochs: null}")
    assert place == "job.yml:1:25 undefined-input" and "v1.yml:2 removes it" in hint


def test_the_version_of_an_environment_is_not_rounded_unnoticed():
    found = only_finding("environment: {image: python, version: 1.10}")
    assert found[0] == "v1.yml:1:39 yaml-changes-value"


def test_the_advice_of_plan_is_for_the_file_that_would_override_it():
    flags = flags_for("inputs: {data: {mode: download, expect: {size: 2TB, files: 1000}}}")
    result = amlio("plan", "job.yml", *flags, "--local", "--vm", "Standard_NC24ads_A100_v4")
    assert "# v1.yml" in result.stdout and "# job.yml" not in result.stdout
