"""Each rule finds its mistake, once, at the right place, and leaves valid jobs alone."""

import json
from pathlib import Path

import pytest

from amlio.checks.registry import CHECKS
from docs.generate import EXAMPLES, findings
from tests.support.cli import amlio, write

CASES = Path(__file__).parent / "cases"
VERDICTS = json.loads((CASES / "expected.json").read_text())


@pytest.mark.parametrize("name", sorted({*EXAMPLES, *(each.rule for each in CHECKS)}))
def test_each_rule_has_an_example_that_only_it_faults(name):
    """The exact output is pinned by docs/rules.md."""
    assert [finding.rule for finding in findings(EXAMPLES[name])] == [name]
    assert findings(EXAMPLES[name], mended=True) == []


@pytest.mark.parametrize("name", VERDICTS)
def test_cases(name):
    verdict = VERDICTS[name]
    result = amlio("validate", CASES / name / "job.yml", "--format", "json")
    assert result.status == (verdict["severity"] == "error")
    if verdict["severity"] == "ok":
        assert result.json["findings"] == []
    else:
        (finding,) = result.json["findings"]
        assert finding["severity"] == verdict["severity"] and finding["line"] in verdict["lines"]


def found(job):
    return [finding.rule for finding in findings({"job": job})]


def data(**fields):
    return f"command: ls ${{{{inputs.d}}}}\ninputs:\n  d: {json.dumps(fields)}\n"


WORKSPACE = (
    "subscriptions/s/resourceGroups/g/providers/Microsoft.MachineLearningServices/workspaces/w"
)


@pytest.mark.parametrize(
    "job",
    [
        data(path="azureml://subscriptions/s/resourcegroups/g/workspaces/w/datastores/d/paths/x/"),
        data(path=f"azureml:/{WORKSPACE}/data/d/versions/1"),
        data(path="azureml://registries/r/data/d/versions/1"),
        data(path="azureml://jobs/j/outputs/o/paths/model", type="mlflow_model"),
        data(path="runs:/1234/model", type="mlflow_model"),
        data(path="azureml://datastores/d/paths/"),
        data(path="adl://lake.azuredatalakestore.net/x"),
        data(path="images@latest"),
        data(path="file:data"),
        data(path="data", type="URI_FOLDER", mode="Download"),
        data(path="azureml:table:1", type="mltable", mode="eval_mount", profile="small-files"),
        data(value=3),
        "command: ls\nidentity: {type: UserIdentity}\nresources: {instance_count: '1'}\n",
        "command: ls\nenvironment: azureml:AzureML-sklearn-1.5\n",
        "command: ls\nenvironment_variables: {DATASET_NAME: x, LR: 0.50}\n",
        "command: echo '${{inputs.eos_token}}'\ninputs: {eos_token: <|endoftext|>, rate: 0.10}\n",
        "command: python -c \"print({'a'[0]}, '“quoted”')\" [x] && [[ -d a ]]\n",
        "command: awk '{print $1}' inputs.txt | sed \"s/'//\" # it's fine\n",
        "command: diff <(ls) <(ls) 2>&1 >out; echo $(( 1 << 2 )) ${A#*/} $'a\\'b'\n",
        "code: src\ncommand: git clone x && python x/run.py\n",
        "code: src\ncommand: python -m pkg.main && python other.py\n",
        "command: |\n  cat <<END\n  --flag it's\n  END\n",
        "command: ls $AZURE_ML_INPUT_d\ninputs:\n  d: {path: data}\n",
        "x-common: &common {path: data}\ncommand: ls ${{inputs.d}}\ninputs:\n  d: {<<: *common}\n",
    ],
)
def test_unusual_but_valid_jobs_are_quiet(job):
    assert found(job) == []


@pytest.mark.parametrize(
    ("job", "rule"),
    [
        (data(path="azureml:images"), "malformed-path"),
        (data(path="azureml://images:1"), "malformed-path"),
        (data(path="azureml:/datastores/d/paths/x"), "malformed-path"),
        (data(path="azureml://datastore/d/paths/x"), "malformed-path"),
        (data(path="wasbs://account.blob.core.windows.net/data"), "malformed-path"),
        (data(path="https:/example.com/a", type="uri_file"), "malformed-path"),
        (data(path="${{parent.inputs.d}}"), "malformed-path"),
        (data(path=""), "missing-path"),
        (data(type="uri_folder"), "missing-path"),
        (data(pth="data"), "misspelt-key"),
        (data(path="data", type="uri_fodler", mode="eval_mount"), "invalid-value"),
        (data(path="data", mode="mount", profile="sequential"), "invalid-value"),
        (data(path="data", mode="upload", profile="sequential"), "invalid-mode"),
        (data(type="integer"), "invalid-value"),
        (data(replicas="data"), "wrong-type"),
        (data(path="data", expect={"rows": 1}), "misspelt-key"),
        (data(path="azureml://datastores/d/paths/t/MLTable", type="mltable"), "mltable-folder"),
        (data(paths=["missing/*.csv"]), "missing-file"),
        ("comand: ls\n", "misspelt-key"),
        ("command: [python, train.py]\ninputs:\n  d: {path: data}\n", "wrong-type"),
        ("command: ls ${{inputs.n}}\ninputs:\n  - n: 1\n", "wrong-type"),
        ("command: ls ${{inputs.n}}\ninputs:\n  n:\n", "wrong-type"),
        ("command: ls ${{inputs.a}}\ninputs: {a: 1}\ninputs: {b: 1}\n", "duplicate-key"),
        ("command: ls ${{inputs.dta}}\ninputs:\n  data: {path: data}\n", "undefined-input"),
        ("command: ls ${{inputs.o}}\noutputs: {o: {}}\n", "undefined-input"),
        ("command: ls ${{ d }}\ninputs:\n  d: {path: data}\n", "unknown-expression"),
        ("command: ls ${{search_space.lr}}\n", "unknown-expression"),
        ("command: ls {{inputs.d}}\ninputs:\n  d: {path: data}\n", "malformed-reference"),
        ("command: ls ${{inputs.d}\ninputs:\n  d: {path: data}\n", "malformed-reference"),
        ("command: ls $(inputs.d)\ninputs:\n  d: {path: data}\n", "malformed-reference"),
        ("command: |\n  echo \\ \n  --flag\n", "broken-line"),
        ("code: src\ncommand: >\n  pip install x\n  python train.py\n", "broken-line"),
        ("command: echo \u2013epochs 3\n", "typographic-character"),
        ("command: train --api-key EXAMPLE0EXAMPLE0\n", "secret"),
        ("command: git clone https://me:EXAMPLE0@example.com/r\n", "secret"),
        ("command: ls\ntags: {year: 2024}\n", "wrong-type"),
        ("command: ls\nresources: {instance_count: 0}\n", "invalid-value"),
        ("command: ls\nenvironment: python:3.12\n", "invalid-environment"),
        ("command: ls\nenvironment: {image: a, conda_file: nope.yml}\n", "missing-file"),
        ("command: ls\nenvironment_variables: {START: 12:30}\n", "yaml-changes-value"),
        ("command: ls\nenvironment_variables: {ZIP: 01234}\n", "yaml-changes-value"),
        ("command: ls\nenvironment_variables: {RSLEX_THREAD_COUNT: many}\n", "ineffective-setting"),
        ("command: ls\namlio: {profile: sequential}\n", "ineffective-setting"),
        ("command: ls\namlio: {preflight: 'yes please'}\n", "wrong-type"),
    ],
)
def test_other_mistakes_of_each_kind_give_one_finding(job, rule):
    assert found(job) == [rule]


@pytest.mark.parametrize(
    "command",
    [
        "echo é ${{inputs.nope}}",
        "&anchor !!str echo ${{ inputs.nope }}",
        "'it''s it''s ${{inputs.nope}}'",
        '"a\\tb\\n\\x41\\u00e9 \\"\\" \\\n  ${{inputs.nope}}"',
        ">- # nope\n  echo nope\n\n  echo ${{inputs.nope}}",
        "|\n  echo 😀\n     echo ${{inputs.nope}}",
        "echo one\n  two ${{inputs.nope}}",
    ],
)
def test_the_column_is_that_of_the_name_in_any_style_of_text(command):
    text = write("job.yml", f"environment: azureml:e:1\ncommand: {command}\n".encode()).read_text()
    (finding,) = amlio("validate", "job.yml", "--format", "json").json["findings"]
    last = text.splitlines()[-1]
    assert (finding["line"], finding["column"]) == (text.count("\n"), last.index("nope") + 1)


@pytest.mark.parametrize(
    ("is_optional", "is_a_step", "status"), [(True, False, 0), (False, False, 1), (True, True, 1)]
)
def test_a_pipeline_components_input_that_no_step_needs(is_optional, is_a_step, status):
    """The verdicts are those of azure-ai-ml, which infers `optional` too late for a step."""
    reader = {
        "command": "ls",
        "environment": "azureml:env:1",
        "inputs": {"start": {"type": "uri_folder", "optional": is_optional}},
    }
    inner = {
        "type": "pipeline",
        "inputs": {"start": {"type": "uri_folder"}},
        "jobs": {"a": {"component": reader, "inputs": {"start": "${{parent.inputs.start}}"}}},
    }
    write("inner.yml", json.dumps(inner))
    user = {"type": "pipeline", "component": "inner.yml"}
    job = {"type": "pipeline", "jobs": {"outer": user}} if is_a_step else user
    write("job.yml", json.dumps(job | {"settings": {"default_compute": "azureml:cpu"}}))
    result = amlio("validate", "job.yml")
    assert result.status == status and "[unbound-input]" in result.stdout
