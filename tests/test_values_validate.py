"""`validate` with overrides: several files, values files that lie about, and `--fix`."""

import os
from pathlib import Path

import pytest

from tests.support.cli import amlio, job_file, write

FULL_VARIANT = "compute: azureml:gpu\nenvironment: azureml:env:2\ninputs: {epochs: 9}\n"
STEPS = "jobs: {a: {command: ls, environment: 'azureml:env:1', compute: 'azureml:cpu'}}\n"
PIPELINE = "type: pipeline\n" + STEPS
COMPONENT = "name: c\nversion: 1\ncommand: ls\nenvironment: azureml:env:1\n"


def test_each_job_is_changed_and_nothing_else():
    job_file(file="a.yml")
    job_file(file="b.yml", limits={"timeout": "soon"})
    write("component.yml", COMPONENT)
    write("eastus.yml", "command: pwd\ncompute: azureml:gpu\nlimits: {timeout: 60}\n")
    result = amlio("validate", ".", "--values", "eastus.yml", "--format", "json")
    assert result.json["findings"] == []
    assert result.json["kinds"] == {"command": 2, "component": 1}


def test_a_pipe_serves_every_job():
    job_file(file="a.yml", limits={"timeout": "soon"})
    job_file(file="b.yml", limits={"timeout": "soon"})
    reader, writer = os.pipe()
    os.write(writer, b"limits: null")
    os.close(writer)
    assert amlio("validate", ".", "--values", f"/dev/fd/{reader}").status == 0
    os.close(reader)


def test_overrides_without_a_job_are_wrong_usage():
    result = amlio("validate", write("component.yml", COMPONENT), "--set", "version=2")
    assert result.status == 2 and "change a job" in result.stderr


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("eastus.yml", FULL_VARIANT),
        ("eastus.yml", "$schema: azureml/pipelineJob.schema.json\njobs: {a: {compute: b}}\n"),
        ("prod.yml", "$schema: azureml/pipelineJob.schema.json\njobs: {a: {command: pwd}}\n"),
        ("job.dev.yml", "command: pwd\ncompute: azureml:cpu\n"),
        ("eastus.yml", "command: pwd\ncompute: null\n"),
        ("prod.yml", FULL_VARIANT + "command: pwd\nlimits: null\n"),
        ("prod.yml", "command: pwd\nenvironment: azureml:env:1\ninputs: {d: {mode: download}}\n"),
        ("envs/eastus.yml", FULL_VARIANT + "code: ..\n"),
        ("envs/eastus.yml", FULL_VARIANT + "limits: {timeout: soon}\n"),
    ],
)
def test_a_values_file_that_is_come_across_is_no_broken_job(name, content):
    job_file("ls ${{inputs.d}}", inputs={"d": {"path": "azureml:d:1"}})
    write("pipeline.yml", PIPELINE)
    write(name, content)
    for arguments in (["."], ["--skip-unrelated", name]):
        result = amlio("validate", *arguments)
        assert (result.status, result.stdout) == (0, "")
        assert f"skipped {name}" in result.stderr
    assert amlio("validate", name).status == 1


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("train.yml", "command: pwd\ncompute: azureml:cpu\n"),
        ("test.yml", "command: pwd\ncode: .\n"),
        ("train.yml", FULL_VARIANT + "code: .\n"),
        ("prod.yml", FULL_VARIANT + "command: ls\nlimits: {timeout: soon}\n"),
        ("prod.yml", FULL_VARIANT + "comand: ls\n"),
        ("prod.yml", FULL_VARIANT + "cmd: ls\n"),
        ("train.yml", FULL_VARIANT + "script: train.py\n"),
        ("train.yml", FULL_VARIANT + "outputs: {model: {type: uri_folder}}\n"),
        ("train.yml", "$schema: azureml/pipelineJob.schema.json\n" + STEPS),
        ("test.yml", "$schema: azureml/pipelineJob.schema.json\n" + STEPS.replace("{a:", "{b:")),
        ("test.yml", "command: pwd\nenvironment: azureml:env:1\ninputs: {d: {mode: download}}\n"),
        ("test.yml", "command: ls ${{inputs.typo}}\ncompute: azureml:cpu\n"),
        ("dev.yml", "type: sweep\ntrial: {command: ls, environment: 'azureml:env:1'}\n"),
    ],
)
def test_a_broken_job_is_still_found_beside_sound_ones(name, content):
    job_file()
    write("pipeline.yml", PIPELINE)
    write(name, content)
    assert amlio("validate", ".").status == 1


@pytest.mark.parametrize("content", [FULL_VARIANT, "command: pwd\ncompute: azureml:cpu\n"])
def test_a_file_with_no_job_to_change_is_a_broken_job(content):
    write("project/jobs/prod.yml", content)
    assert amlio("validate", "project").status == 1


def test_the_job_of_a_values_file_may_be_in_the_next_folder():
    job_file(file="jobs/train.yml")
    write("config/eastus.yml", FULL_VARIANT)
    assert amlio("validate", "--skip-unrelated", "config/eastus.yml").status == 0


def test_a_cluster_whose_name_ends_in_local_is_not_this_machine():
    write("prod.yml", "command: python train.py\ncompute: azureml:gpu-local\n")
    job_file()
    assert amlio("validate", ".").status == 0


def test_fix_mends_each_mistake_in_its_own_file():
    job = write("job.yml", "command: ls\nenvironment: azureml:env:1\ntags: {year: 2024}\n")
    values = write("prod.yml", b"# c\r\nlimits: {timeout: 2h}\r\ntags: {month: 5}\r\n")
    flags = ["validate", job, "--values", values, "--set", "compute=azureml:gpu"]
    assert "--fix can correct 3" in amlio(*flags).stderr
    result = amlio(*flags, "--fix")
    assert result.status == 0 and "3 fixed" in result.stderr
    assert job.read_text() == 'command: ls\nenvironment: azureml:env:1\ntags: {year: "2024"}\n'
    assert values.read_bytes() == b'# c\r\nlimits: {timeout: 7200}\r\ntags: {month: "5"}\r\n'


def test_fix_does_not_make_the_job_depend_on_a_values_file():
    before = job_file("echo ${{inputs.Rate}}", inputs={"Rate": 1}).read_text()
    write("prod.yml", "inputs: {Rate: null, rate: 2}")
    assert amlio("validate", "job.yml", "--values", "prod.yml", "--fix").status == 1
    assert Path("job.yml").read_text() == before
