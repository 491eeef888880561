"""`exclude` and `--exclude` leave files out of `validate`, and say so."""

import json
from pathlib import Path

import pytest

from tests.support.cli import amlio, job_file, write

FILES = ["job.yml", "ml/a.template.yml", "ml/runs/job.yml", "runs/job.yml", "runs/keep.yml"]


@pytest.fixture(autouse=True)
def broken_jobs():
    for name in FILES:
        job_file("ls ${{inputs.nothing}}", file=name)


def configure(patterns, file="pyproject.toml"):
    write(file, f"[tool.amlio]\nexclude = {json.dumps(patterns)}\n")


def checked(*arguments):
    findings = amlio("validate", "--format", "json", *arguments).json["findings"]
    return {each["file"] for each in findings}


@pytest.mark.parametrize(
    ("patterns", "left_out"),
    [
        (["runs/"], {"ml/runs/job.yml", "runs/job.yml", "runs/keep.yml"}),
        (["/runs"], {"runs/job.yml", "runs/keep.yml"}),
        (["./runs"], {"runs/job.yml", "runs/keep.yml"}),
        (["./runs/*.yml", "!./runs/keep.yml"], {"runs/job.yml"}),
        (["*.template.yml", "ml/runs"], {"ml/a.template.yml", "ml/runs/job.yml"}),
        (["/runs/*.yml", "!keep.yml"], {"runs/job.yml"}),
    ],
)
def test_the_option_the_list_and_the_hook_leave_out_the_same(patterns, left_out):
    expected = set(FILES) - left_out
    assert checked(".", *(f"--exclude={each}" for each in patterns)) == expected
    configure(patterns)
    assert checked(".") == checked("--skip-unrelated", *FILES) == expected


def test_one_line_names_what_was_left_out():
    configure(["runs/", "*.template.yml"])
    line = "skipped as excluded: 'runs/', 'ml/runs/', 'ml/a.template.yml'"
    assert line in amlio("validate", ".").stderr.splitlines()


def test_what_is_named_is_checked():
    configure(["runs/"])
    assert checked("runs/job.yml") == {"runs/job.yml"}
    assert checked("runs", "--exclude", "keep.yml", "--exclude", "runs") == {"runs/job.yml"}
    assert "skipped as excluded: 'ml/runs/'" in amlio("validate", ".", "runs").stderr.splitlines()


def test_patterns_start_at_their_pyproject_wherever_amlio_runs(monkeypatch):
    configure(["/ml/runs"])
    configure(["/a.template.yml"], "ml/pyproject.toml")
    monkeypatch.chdir("ml")
    assert checked("..") == {"../job.yml", "../runs/job.yml", "../runs/keep.yml"}


def test_a_pattern_may_start_as_a_path_does(monkeypatch):
    absolute = f"{Path.cwd()}/runs/*.yml"
    assert checked(".", "--exclude", absolute) == set(FILES) - {"runs/job.yml", "runs/keep.yml"}
    monkeypatch.chdir("runs")
    assert checked("../ml", "--exclude", "../ml/*.yml") == {"../ml/runs/job.yml"}


def test_fix_leaves_an_excluded_file_alone():
    text = "comand: ls\nenvironment: azureml:e:1\n"
    write("runs/job.yml", text)
    amlio("validate", ".", "--fix", "--exclude", "runs")
    assert Path("runs/job.yml").read_text() == text


@pytest.mark.parametrize("patterns", ["runs", [1], ["[z-a]"]])
def test_a_wrong_list_is_reported(patterns):
    configure(patterns)
    (finding,) = amlio("validate", ".", "--format", "json").json["findings"]
    assert (finding["rule"], finding["line"]) == ("project-config", 2)


def test_a_wrong_pattern_is_a_usage_error():
    result = amlio("validate", ".", "--exclude", "[z-a]")
    assert result.status == 2 and "--exclude cannot be '[z-a]'" in result.stderr
