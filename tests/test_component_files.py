"""A step that names a registered component is held against the file that defines it."""

import pytest

from tests.support.cli import amlio, write

COMPONENT = """\
name: train
type: command
command: echo ${{inputs.epochs}} $[[${{inputs.start}}]] ${{outputs.model}}
environment: azureml:e:1
inputs:
  epochs: {type: integer, max: 10}
  start: {type: uri_folder, optional: true}
outputs:
  model: {type: uri_folder}
"""
PIPELINE = """\
type: pipeline
compute: azureml:cpu
jobs:
  first:
    component: azureml:train@latest
    inputs: {epochs: 1}
  second:
    component: azureml:train:3
    inputs:
      epochs: 2
      start: ${{parent.jobs.first.outputs.model}}
"""
MISSPELT = PIPELINE.replace("{epochs:", "{epoch:")


def report(pipeline, *paths):
    write("job.yml", pipeline)
    return amlio("validate", *(paths or ["."]), "--format", "json").json


@pytest.fixture(autouse=True)
def component():
    write("train.yml", COMPONENT)


def test_a_right_pipeline_is_quiet_and_skips_nothing():
    result = report(PIPELINE)
    assert (result["findings"], result["skipped"]) == ([], [])


@pytest.mark.parametrize(
    ("right", "wrong", "rule"),
    [
        ("{epochs:", "{epoch:", "unknown-port"),
        ("      epochs: 2\n", "", "unbound-input"),
        ("outputs.model", "outputs.modl", "unknown-binding"),
        ("epochs: 2", "epochs: many", "binding-type"),
        ("epochs: 2", "epochs: 11", "value-not-allowed"),
    ],
)
def test_a_mistake_is_a_warning_that_names_the_file(right, wrong, rule):
    (finding,) = report(PIPELINE.replace(right, wrong))["findings"]
    assert (finding["severity"], finding["rule"]) == ("warning", rule)
    assert finding["message"].endswith(", going by train.yml")


def test_a_mistake_that_needs_no_file_stays_one_error():
    (finding,) = report(PIPELINE.replace("first.outputs", "first.output"))["findings"]
    assert finding["severity"] == "error" and "going by" not in finding["message"]


def test_a_file_outside_the_run_is_not_used():
    result = report(MISSPELT, "job.yml")
    assert result["findings"] == [] and result["skipped"]


def test_no_file_is_used_if_several_could_be_meant():
    write("other.yml", COMPONENT.replace("max: 10", "max: 20"))
    result = report(MISSPELT)
    assert result["findings"] == [] and result["skipped"]


def test_a_file_of_another_version_is_not_used():
    write("train.yml", COMPONENT + "version: 4\n")
    assert report(PIPELINE.replace("epochs: 2", "epoch: 2"))["findings"] == []
