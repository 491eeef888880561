"""Writes pipelines and sweeps, and sends them both ways: by amlio, and compiled by the SDK."""

from pathlib import Path

import pytest
import yaml

from tests.support.cli import amlio, folder_input, tree, write
from tests.support.workspace import FLAGS

BLOCKS = "DATASET_MOUNT_BLOCK_BASED_CACHE_ENABLED"
REPLICAS = [folder_input(name)["path"] for name in ("east", "west")]
TWO_RANKS = {"type": "pytorch", "process_count_per_instance": 2}
LOG = (
    'log() { printf "$(date +%s%3N) %s 0\\n" $2 $3 >> '
    '"${MLFLOW_TRACKING_URI#file://}/$MLFLOW_EXPERIMENT_ID/$MLFLOW_RUN_ID/metrics/$1"; }; '
)
"""Defines `log NAME VALUE [NEXT]`, which writes as MLflow does, without its slow import."""
COMPONENT = """\
name: copy
type: command
code: src
environment: azureml:env:1
command: sh copy.sh ${{inputs.data}} ${{outputs.out}} ${{inputs.word}} $[[${{inputs.extra}}]]
inputs:
  data: {type: uri_folder}
  word: {type: string, default: plain}
  extra: {type: string, optional: true}
outputs:
  out: {type: uri_folder}
"""
NESTED = """\
name: inner
type: pipeline
inputs:
  data: {type: uri_folder}
outputs:
  out: {type: uri_folder}
jobs:
  deep:
    component: copy.yml
    inputs: {data: "${{parent.inputs.data}}", word: deep}
    outputs: {out: "${{parent.outputs.out}}"}
    distribution: {type: pytorch, process_count_per_instance: 2}
"""


@pytest.fixture
def parts(sandbox):
    write("parts/copy.yml", COMPONENT)
    write("parts/inner.yml", NESTED)
    write("parts/src/copy.sh", 'echo $(cat "$1/text") $3 $4 > "$2/text$RANK"')
    write("data/text", "start")
    before = tree("parts")
    yield
    assert tree("parts") == before or Path("edited").exists()


def pipeline(jobs, **fields):
    job = {"type": "pipeline", "settings": {"default_compute": "azureml:cpu-cluster"}, **fields}
    write("job.yml", yaml.safe_dump(job | {"jobs": jobs}, sort_keys=False).encode())


def copy_step(data, **fields):
    return {
        "component": "parts/copy.yml",
        "inputs": {"data": data, **fields.pop("inputs", {})},
        **fields,
    }


def inline(command, **fields):
    return {"command": command, "environment": "azureml:env:1", **fields}


def sweep(command="echo ${{search_space.a}} ${{search_space.b}}", trial=None, **fields):
    space = {
        "a": {"type": "choice", "values": [1, 2, 3]},
        "b": {"type": "choice", "values": ["x", "y"]},
    }
    return {
        "type": "sweep",
        "trial": inline(command, **(trial or {})),
        "search_space": space,
        "sampling_algorithm": "grid",
        "objective": {"goal": "minimize", "primary_metric": "loss"},
        "limits": {"max_total_trials": 20},
    } | fields


def run(*arguments):
    return amlio("submit", "job.yml", "--local", "--format", "json", *arguments)


@pytest.fixture(params=["submit", "compile"])
def send(request, workspace, client):
    from azure.ai.ml import load_job

    def sent():
        for name in ("east", "west", "store"):
            workspace.datastores[name] = workspace.azurite.container("east1", {"data/a": b"1"})
        arguments = FLAGS if request.param == "submit" else ("--out", "out")
        result = amlio(request.param, "job.yml", *arguments)
        assert result.status == 0, result.stderr
        if request.param == "compile":
            assert amlio("compile", "out/job.yml").stdout == Path("out/job.yml").read_text()
            client.jobs.create_or_update(load_job("out/job.yml"))
        return workspace.only_job

    return sent


def component(workspace, step):
    return workspace.assets[step["componentId"].partition("/workspace/")[2]]["properties"][
        "componentSpec"
    ]
