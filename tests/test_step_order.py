"""Steps that share a datastore path need a binding to run in order."""

import pytest
import yaml

from tests.support.cli import ENVIRONMENT, amlio, write

STORE = "azureml://datastores/store/paths/"


def step(inputs, output):
    words = [f"${{{{inputs.{name}}}}}" for name in inputs]
    command = " ".join(["ls ${{outputs.out}}", *words])
    outputs = {"out": output}
    return {"command": command, "environment": ENVIRONMENT, "inputs": inputs, "outputs": outputs}


def rules(read, written, writer_waits_for=None, reader_waits_for=None):
    def waiting(name):
        return {"after": f"${{{{parent.jobs.{name}.outputs.out}}}}"} if name else {}

    job = {
        "type": "pipeline",
        "compute": "azureml:cpu",
        "inputs": {"data": {"type": "uri_folder", "path": read}},
        "outputs": {"data": {"type": "uri_folder", "path": written}},
        "jobs": {
            "writer": step(waiting(writer_waits_for), "${{parent.outputs.data}}"),
            "between": step(waiting("writer"), None),
            "reader": step({"data": "${{parent.inputs.data}}"} | waiting(reader_waits_for), None),
        },
    }
    write("job.yml", yaml.safe_dump(job))
    findings = amlio("validate", "job.yml", "--format", "json").json["findings"]
    return [each["rule"] for each in findings]


@pytest.mark.parametrize(("read", "written"), [("", ""), ("a/", "a"), ("a/b", "a/")])
def test_reading_what_another_step_writes_is_a_warning(read, written):
    assert rules(STORE + read, STORE + written) == ["unordered-steps"]


@pytest.mark.parametrize(("read", "written"), [("ab", "a"), ("a", "a/results"), ("raw", "")])
def test_other_paths_are_quiet(read, written):
    assert rules(STORE + read, STORE + written) == []


@pytest.mark.parametrize("order", [{"reader_waits_for": "between"}, {"writer_waits_for": "reader"}])
def test_steps_in_either_order_are_quiet(order):
    assert rules(STORE + "a", STORE + "a", **order) == []
