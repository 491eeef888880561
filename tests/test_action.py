"""The GitHub Action's script, and the paths in its annotations."""

import json
import re
import sys
from pathlib import Path

import pytest

from tests.support.action import ACTION, STEPS, run_step
from tests.support.cli import amlio, job_file, write
from tests.support.components import REPOSITORY

WARNED = {"environment_variables": {"HF_TOKEN": "${HF_TOKEN}"}}


@pytest.fixture
def validate(tmp_path):
    """Runs the action's last step with this checkout's amlio, in place of the installed one."""
    script = f'#!/bin/sh\nPYTHONPATH="{REPOSITORY}" exec "{sys.executable}" -m amlio "$@"\n'
    program = write(tmp_path / "installed here" / "amlio", script)
    program.chmod(0o755)

    def run(inputs, action_path=REPOSITORY):
        context = {"steps.install.outputs.amlio": program, "github.action_path": action_path}
        return run_step("validate", inputs, context)

    return run


def annotated(output):
    return re.findall(r"(?m)^::(\w+) file=([^,]*),", output)


def test_a_warning_is_annotated_and_fails_nothing(validate):
    job_file(**WARNED)
    result = validate({})
    assert (result.status, annotated(result.stdout)) == (0, [("warning", "job.yml")])


def test_the_actions_own_folder_and_what_is_excluded_are_not_checked(validate):
    for name in ("ml/job.yml", "ml/runs/job.yml", "tools/[amlio]/job.yml"):
        job_file(file=name, **WARNED)
    inputs = {"working-directory": "ml", "paths": "..", "exclude": "runs/\n"}
    result = validate(inputs, action_path=f"{Path.cwd()}/./tools/[amlio]")
    assert annotated(result.stdout) == [("warning", "ml/job.yml")]


def test_paths_stay_text_and_are_reported_from_the_root(validate):
    names = ["my jobs/a,b:c%.yml", "--fix", "$(touch ran) *.yml"]
    for name in [*names, "not asked.yml"]:
        job_file(file=f"ml/{name}", **WARNED)
    paths = "".join(f"  {name} \r\n\r\n" for name in names)
    inputs = {"working-directory": "ml", "strict": "true", "sarif-file": "out/a b.sarif"}
    result = validate(inputs | {"paths": paths})
    expected = ["ml/my jobs/a%2Cb%3Ac%25.yml", "ml/--fix", "ml/$(touch ran) *.yml"]
    assert annotated(result.stdout) == [("warning", each) for each in expected]
    assert result.status == 1 and not Path("ml/ran").exists()
    (run,) = json.loads(Path("ml/out/a b.sarif").read_text())["runs"]
    place = run["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"]
    assert place["uri"] == "ml/my%20jobs/a%2Cb%3Ac%25.yml"


def test_values_and_set_change_the_job(validate):
    job_file("echo ${{inputs.greeting}}", file="ml/job.yml")
    write("ml/prod values.yml", json.dumps(WARNED))
    inputs = {"working-directory": "ml", "paths": "job.yml", "values": "prod values.yml\n"}
    result = validate(inputs | {"set": "display_name=a $(touch ran)\ninputs.greeting=hello\n"})
    assert annotated(result.stdout) == [("warning", "ml/prod values.yml")]
    assert result.status == 0 and not Path("ml/ran").exists()


@pytest.mark.parametrize("strict", [[], ["--strict"]])
def test_finding_no_file_is_annotated_and_passes(strict):
    result = amlio("validate", ".", "--format", "github", *strict)
    assert result.status == 0
    assert result.stdout.startswith("::warning title=amlio::found no job")


@pytest.mark.parametrize("option", [("--set", "compute=${GPU}"), ("--profile", "nothing")])
def test_a_finding_in_an_option_is_shown_in_the_jobs_file(option):
    job_file(file="ml/job.yml")
    arguments = ("validate", "ml", *option, "--format")
    assert [file for _, file in annotated(amlio(*arguments, "github").stdout)] == ["ml/job.yml"]
    assert "sourcepath=ml/job.yml;" in amlio(*arguments, "azure-pipelines").stdout
    (result,) = amlio(*arguments, "sarif").json["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "ml/job.yml"
    assert result["message"]["text"].startswith(f"in {' '.join(option)}: ")


@pytest.mark.parametrize("name", ["strict", "resolve", "working-directory"])
def test_a_wrong_input_is_named_and_not_quoted(validate, name):
    result = validate({name: "yes\n::notice::hello"})
    assert result.status == 2 and f"the input {name} " in result.stdout
    assert "hello" not in result.stdout + result.stderr


def test_no_script_holds_an_expression_and_the_manual_has_each_input():
    assert not any("${{" in step.get("run", "") for step in STEPS.values())
    page = (REPOSITORY / "docs/ci.md").read_text()
    assert all(f"| `{name}` |" in page for name in ACTION["inputs"])


@pytest.mark.parametrize(
    ("workspace", "repositories", "expected"),
    [
        (".", [], "app/ml/job.yml"),
        (".", ["app"], "ml/job.yml"),
        (".", [".", "app/ml"], "app/ml/job.yml"),
        ("elsewhere", ["app"], "job.yml"),
        (None, ["app"], "job.yml"),
    ],
)
def test_annotations_start_at_the_checkout(workspace, repositories, expected, monkeypatch):
    job_file(file="app/ml/job.yml", **WARNED)
    for folder in repositories:
        write(f"{folder}/.git")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(Path(workspace).absolute()) if workspace else "")
    monkeypatch.chdir("app/ml")
    result = amlio("validate", "job.yml", "--format", "github")
    assert annotated(result.stdout) == [("warning", expected)]
