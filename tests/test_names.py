"""A name that is empty, or that still holds a placeholder, gets a warning."""

import pytest
import yaml

from tests.support.cli import ENVIRONMENT, amlio, job_file, write


def said(*arguments):
    findings = amlio("validate", "job.yml", "--format", "json", *arguments).json["findings"]
    return [f"{each['severity']} {each['rule']}" for each in findings]


@pytest.mark.parametrize(
    ("key", "name", "rule"),
    [
        ("compute", "azureml:${CLUSTER}", "unexpanded-variable"),
        ("compute", "gpu-$stage", "unexpanded-variable"),
        ("environment", "azureml:e:${VER}", "unexpanded-variable"),
        ("environment", "azureml:$(NAME)@latest", "unexpanded-variable"),
        ("environment", {"image": "#{registry}#/train:1"}, "unexpanded-variable"),
        ("component", "azureml:train:%VERSION%", "unexpanded-variable"),
        ("component", "azureml:train:${{ env.VERSION }}", "unexpanded-expression"),
        ("compute", "", "invalid-name"),
        ("environment", "azureml:@latest", "invalid-name"),
        ("environment", "azureml://registries/r/environments//versions/1", "invalid-name"),
        ("component", "azureml::1", "invalid-name"),
        ("component", "azureml:train:", "invalid-name"),
        ("component", "azureml://registries//components/c/labels/latest", "invalid-name"),
    ],
)
def test_a_step_with_such_a_name_gets_one_warning(key, name, rule):
    step = {} if key == "component" else {"command": "ls", "environment": ENVIRONMENT}
    job = {"type": "pipeline", "compute": "azureml:cpu", "jobs": {"a": step | {key: name}}}
    write("job.yml", yaml.safe_dump(job))
    assert said() == [f"warning {rule}"]


def test_an_empty_name_from_set_is_found():
    job_file()
    assert said("--set", "environment=azureml:@latest") == ["warning invalid-name"]


def test_an_environment_with_an_error_gets_no_warning_too():
    job_file(environment="azureml:${NAME}")
    assert said() == ["error invalid-environment"]


def test_the_users_own_keys_name_nothing():
    job_file("echo ${{inputs.compute}}", inputs={"compute": "$HOME"}, tags={"image": ""})
    assert said() == []
