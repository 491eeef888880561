"""Placeholders that nothing fills in: one finding each, and none for a mere dollar sign."""

import json

import pytest

from amlio import JobWarning, command
from tests.support.cli import amlio, job_file, write

EXPRESSION, VARIABLE = "unexpanded-expression", "unexpanded-variable"
STEP = {"command": "ls", "environment": "azureml:env:1"}
SECRET = "${{secrets.X}}"


def findings():
    return amlio("validate", "job.yml", "--format", "json").json["findings"]


def verdicts():
    return [(each["severity"], each["rule"]) for each in findings()]


@pytest.mark.parametrize(
    ("value", "rule"),
    [
        (SECRET, EXPRESSION),
        ("${{ secrets.HF_TOKEN }}", EXPRESSION),
        ("${{ secrets['X'] || vars.X }}", EXPRESSION),
        ("${{ github.sha }}-${HOME}", EXPRESSION),
        ("${{keyvault:https://v.vault.azure.net/secrets/k/1}}", EXPRESSION),
        ("${{azureml://connections/c/credentials/key}}", EXPRESSION),
        ("Key=${{ env.X }}", EXPRESSION),
        ("${X}", VARIABLE),
        ("${API_KEY:-}", VARIABLE),
        ("Key=${TEMPLATE}", VARIABLE),
        ("Bearer ${X}", VARIABLE),
        ("AccountName=team01;AccountKey=${KEY};EndpointSuffix=core.windows.net", VARIABLE),
        ("postgresql://${USER}:${PASSWORD}@db/x", VARIABLE),
        ("$API_KEY", VARIABLE),
        ("$(apiKey)", VARIABLE),
        ("%MY_KEY%", VARIABLE),
    ],
)
def test_a_placeholder_gets_one_warning_and_stays_readable(value, rule):
    job_file(environment_variables={"API_KEY": value})
    assert verdicts() == [("warning", rule)]
    said = amlio("validate", "job.yml").stdout
    assert "Key Vault; see amlio's docs/secrets.md" in said and "*" not in said


@pytest.mark.parametrize(
    "variables",
    [
        {"A": "pa$SWORD_1", "B": "$ECRET", "C": "$2b$12$AB_CD", "D": "costs $5", "E": "a$(bc)d"},
        {"A": "^(a|b)$", "B": r"\${X}", "C": "$${X}", "D": "%Y%m%d", "E": "LIKE '%ERROR%'"},
        {"A": "${oc.env:X}", "B": "${model.lr}", "C": "${{ greeting }}", "D": "${1}"},
        {"A": "$AZUREML_RUN_ID", "B": "${AZ_BATCH_NODE_ID}", "C": "$(AB)", "AB": "1"},
        {"PROMPT_TEMPLATE": "Hello ${name}", "LOG_FORMAT": "${LEVEL}"},
    ],
)
def test_other_dollar_signs_are_left_alone(variables):
    job_file(environment_variables=variables)
    assert findings() == []


def test_what_a_shell_expands_is_left_alone():
    fields = {"inputs": {"home": "${HOME}"}, "environment_variables": {"SETUP": "cd ${HOME}"}}
    job_file('eval "$SETUP"; ls ${X} ${{inputs.home}}', **fields)
    assert findings() == []


def pipeline(step, **fields):
    return {"type": "pipeline", "compute": "azureml:c", "jobs": {"a": STEP | step}, **fields}


def reading(value):
    return {"command": "ls ${{inputs.x}}", "inputs": {"x": value}}


def sweep(trial):
    return {
        "type": "sweep",
        "sampling_algorithm": "random",
        "objective": {"goal": "minimize", "primary_metric": "loss"},
        "limits": {"max_total_trials": 2},
        "search_space": {"a": {"type": "choice", "values": [1, 2]}},
        "trial": STEP | {"command": "ls ${{search_space.a}}"} | trial,
    }


def signed(query):
    return {"type": "uri_file", "path": f"https://a.blob.core.windows.net/c/f.csv?{query}"}


@pytest.mark.parametrize(
    ("job", "severity", "rule"),
    [
        (STEP | {"command": f"ls {SECRET}"}, "error", "unknown-expression"),
        (STEP | {"command": f'ls "{SECRET}"'}, "error", "unknown-expression"),
        (STEP | {"command": f"ls '{SECRET}'"}, "warning", "unknown-expression"),
        (STEP | reading(SECRET), "warning", EXPRESSION),
        (STEP | {"tags": {"commit": "${{github.sha}}"}}, "warning", EXPRESSION),
        (STEP | reading(signed(SECRET)), "error", "malformed-path"),
        (STEP | reading(signed("${SAS}")), "warning", VARIABLE),
        (pipeline(reading(signed(SECRET))), "warning", EXPRESSION),
        (pipeline(reading("${{parent.inputs.k}}"), inputs={"k": SECRET}), "warning", EXPRESSION),
        (pipeline({"environment_variables": {"A": "${X}"}}), "warning", VARIABLE),
        (sweep({"environment_variables": {"A": SECRET}}), "warning", EXPRESSION),
    ],
)
def test_each_place_gives_one_finding_that_names_the_page(job, severity, rule):
    write("job.yml", json.dumps(job))
    (finding,) = findings()
    assert (finding["severity"], finding["rule"]) == (severity, rule)
    assert "docs/secrets.md" in finding["hint"]


@pytest.mark.parametrize(
    "value",
    [
        "${X:-hunter2hunter2}",
        "${API_KEY:-hunter2hunter2}",
        "Server=${HOST};Password=hunter2hunter2",
        "hunter2hunter2${X}",
        "hunter2_${X}",
        "Key=hunter2;Host=${X}",
        "me:hunter2@${HOST}",
        "hunter2&user=${X}",
        "hunter2Zq81Lm0Pw93Xk7Ty-${X}",
    ],
)
def test_a_secret_beside_a_placeholder_is_still_hidden(value):
    job_file(environment_variables={"API_KEY": value})
    said = amlio("validate", "job.yml").stdout
    assert VARIABLE in said and "hunter2" not in said


def test_a_local_run_expands_no_more_than_azure():
    variables = {"A": "${HOME}", "B": "${{inputs.n}}:$HOME:$(pwd)", "C": SECRET}
    job_file("printenv A B C", inputs={"n": 1}, environment_variables=variables)
    result = amlio("submit", "job.yml", "--local")
    assert f"${{HOME}}\n1:$HOME:$(pwd)\n{SECRET}\n" in result.stdout


@pytest.mark.parametrize(
    ("fields", "rule"),
    [
        ({"environment": "azureml:env:${{ github.sha }}"}, EXPRESSION),
        ({"environment": "${{ vars.ENVIRONMENT }}"}, "invalid-environment"),
        ({"name": "${{ github.run_id }}"}, "invalid-name"),
        ({"environment_variables": {"RSLEX_DOWNLOADER_THREADS": "${N}"}}, "ineffective-setting"),
    ],
)
def test_a_value_that_another_rule_refuses_is_reported_once(fields, rule):
    job_file(**fields)
    assert [each["rule"] for each in findings()] == [rule]


def test_a_command_from_python_reports_each_of_its_placeholders():
    variables = {"FIRST": "${ONE}", "SECOND": "${TWO}"}
    with pytest.warns(JobWarning) as caught:
        command(command="ls", environment="azureml:env:1", environment_variables=variables)
    said = "".join(str(each.message) for each in caught)
    assert said.count(f"[{VARIABLE}]") == 2 and "${ONE}" in said and "${TWO}" in said


@pytest.mark.parametrize(
    "value", ["${{ secrets.X || 'hunter2' }}", "Server=${HOST};Signature=hunter2"]
)
def test_a_dry_run_hides_a_secret_beside_a_placeholder(value):
    job_file(environment_variables={"CONNECTION_STRING": value})
    result = amlio("submit", "job.yml", "--dry-run")
    assert "CONNECTION_STRING: '********'" in result.stdout


@pytest.mark.parametrize(
    ("key", "is_secret"),
    [("${KEY}", False), ("3f2a9c1e-7b4d-4e8a-9c21-5d6e7f8a9b0c;IngestionEndpoint=${URL}", True)],
)
def test_the_long_name_of_a_setting_is_not_taken_for_a_secret(key, is_secret):
    job_file(environment_variables={"INSIGHTS_CONNECTION_STRING": f"InstrumentationKey={key}"})
    shown = amlio("validate", "job.yml").stdout
    assert ("[secret]" in shown, key not in shown) == (is_secret, is_secret)
