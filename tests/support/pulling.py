"""Pulls a job from the loopback workspace, and holds the job file against the first request."""

from azure.ai.ml import load_job

from amlio.syntax.trees import scalars_in
from tests.support.cli import amlio, write
from tests.support.job_records import with_defaults
from tests.support.workspace import FLAGS

PULLED = "elsewhere/job.yml"
"""In a folder of its own, since it is to need no file of the first job."""
_OF_ONE_SUBMISSION = ("amlio.submission", "mlflow.source.git.", "azureml.git.")


def pull(name="first", *arguments):
    return amlio("pull", name, *FLAGS, *arguments)


def submit_with_the_sdk(client, path, name):
    job = load_job(path)
    job.name = name
    client.jobs.create_or_update(job)


def sent(workspace, name):
    """Each value of a job's request by its place, but for those that differ in every submission."""
    values = {}
    for route, value in scalars_in(with_defaults(workspace.jobs[name])):
        is_lineage = route[0] == "properties" and route[1].startswith(_OF_ONE_SUBMISSION)
        is_default_name = route == ("displayName",) and value == name
        if not (value is None or is_lineage or is_default_name or route[-1] == "_source"):
            values[".".join(map(str, route))] = value
    return values


def assert_round_trip(workspace, *submit_flags):
    """The job `first` is pulled, and amlio sends the same request for the file."""
    result = _pull_to_elsewhere(workspace)
    again = amlio("submit", PULLED, *FLAGS, "--set", "name=again", *submit_flags)
    assert again.status == 0, again.stderr
    assert sent(workspace, "again") == sent(workspace, "first")
    return result


def assert_round_trip_by_the_sdk(workspace, client):
    """The job `first` is pulled, and the SDK alone, as in `az`, sends the same request."""
    result = _pull_to_elsewhere(workspace)
    submit_with_the_sdk(client, PULLED, "again")
    assert sent(workspace, "again") == sent(workspace, "first")
    return result


def _pull_to_elsewhere(workspace):
    asked = len(workspace.requests)
    result = pull()
    assert result.status == 0, result.stderr
    assert all(line.startswith("GET ") for line in workspace.requests[asked:])
    write(PULLED, result.stdout.encode())
    return result
