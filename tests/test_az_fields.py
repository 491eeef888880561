"""What `show -o json` hides of an Azure job, and what it leaves as it is."""

import json

from azure.ai.ml.entities import CommandJob

from amlio.backends.azure.az_fields import az_fields_of
from amlio.backends.shown_inputs import STARS
from tests.support.cli import amlio
from tests.support.workspace import FLAGS, ROOT

PASSWORD = "a1b2c3d4e5"  # Too short to be known for a secret, except as an input called `pwd`.


def literal(value):
    return {"jobInputType": "literal", "value": value}


def shown(workspace, **record):
    workspace.jobs["old"] = record
    result = amlio("show", "-n", "old", "-o", "json", *FLAGS)
    assert (result.status, result.stderr) == (0, "")
    return result.json


def test_a_hidden_input_is_hidden_wherever_the_job_repeats_it(workspace):
    job = shown(
        workspace,
        jobType="Command",
        environmentId="azureml:env:1",
        inputs={"pwd": literal(PASSWORD)},
        command=f"login me {PASSWORD}",
        description=f"with {PASSWORD}",
        environmentVariables={"LOGIN": f"me:{PASSWORD}"},
        tags={"name": PASSWORD},
        properties={"argv": PASSWORD},
    )
    assert PASSWORD not in json.dumps(job)
    assert job["command"] == f"login me {STARS}"


def test_a_pipeline_and_its_steps_hide_the_inputs_of_each_other(workspace):
    other = "f6g7h8i9j0"
    inputs = {
        "word": {"job_input_type": "literal", "value": PASSWORD},
        "db_key": {"job_input_type": "literal", "value": other},
    }
    component = f"{ROOT}/components/c/versions/1"
    job = shown(
        workspace,
        jobType="Pipeline",
        inputs={"pwd": literal(PASSWORD)},
        jobs={"a": {"type": "command", "name": "a", "componentId": component, "inputs": inputs}},
        properties={"arguments": json.dumps([PASSWORD, other])},
    )
    assert job["jobs"]["a"]["inputs"] == {"word": STARS, "db_key": STARS}
    assert json.loads(job["properties"]["arguments"]) == [STARS, STARS]


def test_logged_parameters_are_hidden_as_inputs_are():
    parameters = {"login": PASSWORD, "db_key": "f6g7h8i9j0", "lr": "0.1"}
    job = CommandJob(
        command="ls", environment="env:1", inputs={"pwd": PASSWORD}, parameters=parameters
    )
    assert az_fields_of(job)["parameters"] == {"login": STARS, "db_key": STARS, "lr": "0.1"}


def test_a_wrong_guess_spoils_no_address_and_no_short_word(workspace):
    path = "azureml://datastores/d/paths/fold2024a"
    job = shown(
        workspace,
        jobType="Command",
        environmentId="azureml:env:1",
        inputs={"split_key": literal("fold2024a"), "pad_token": literal("0")},
        command="train --lr 0.1",
        tags={"jira_key": "PROJ-1234"},
        outputs={"model": {"jobOutputType": "uri_folder", "uri": path}},
    )
    assert (job["command"], job["tags"]["jira_key"]) == ("train --lr 0.1", "PROJ-1234")
    assert job["outputs"]["model"]["path"] == path
