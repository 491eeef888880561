"""The comments with which `submit --dry-run` describes a pipeline."""

import yaml

from tests.support.cli import amlio, write

STEP = {"command": "ls", "code": "src", "environment": "azureml:env:1"}


def comments(jobs):
    job = {"type": "pipeline", "settings": {"default_compute": "azureml:cpu"}, "jobs": jobs}
    write("job.yml", yaml.safe_dump(job))
    result = amlio("submit", "job.yml", "--dry-run")
    assert result.status == 0, result.stderr
    return [line[2:] for line in result.stdout.splitlines() if line.startswith("# ")]


def test_a_folder_that_steps_share_is_listed_once():
    write("src/.amlignore", "*.log")
    for number in range(12):
        write(f"src/{number}.log")
    write("other/b.py")
    lines = comments({"a": STEP, "b": STEP | {"code": "other"}, "c": STEP | {"code": "./src"}})
    assert lines.count("  .amlignore (5 B)") == lines.count("  and 2 more ignored") == 1
    assert lines[-3].startswith("jobs.b.code: 1 file")
    assert lines[-1] == "jobs.c.code: the same as jobs.a.code"
    uploads = amlio("submit", "job.yml", "--dry-run", "--format", "json").json["uploads"]
    assert [each["key"] for each in uploads] == ["jobs.a.code", "jobs.b.code", "jobs.c.code"]


def test_a_number_of_nodes_that_only_the_run_knows():
    resources = {"instance_count": "${{parent.jobs.a.outputs.nodes}}"}
    step = {"component": "azureml:c:1"}
    lines = comments({"a": step, "b": step | {"resources": resources}})
    assert lines[0].startswith("step a: as many nodes as its component asks for, on cpu;")
    assert lines[1].startswith("step b: as many nodes as the pipeline decides, on cpu;")
