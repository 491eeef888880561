"""Sends one of the SDK's objects both ways: by amlio, and by the stock SDK."""

import re
import warnings

import amlio
from tests.support.workspace import GROUP, NAME, ROOT, SUBSCRIPTION

WHERE = {"subscription": SUBSCRIPTION, "resource_group": GROUP, "workspace": NAME}
# How an object was made, which the SDK reports for its statistics, and the file's schema.
_NOT_COMPARED = ("_source", "$schema", "amlio.submission")


def both_requests(job, workspace, client, **options):
    """amlio goes first, since the SDK rewrites the job as it sends it."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", amlio.JobWarning)
        name = amlio.submit(job, **WHERE, **{"check_workspace": False} | options).name
    ours = request_of(name, workspace)
    return ours, request_of(client.jobs.create_or_update(job).name, workspace)


def request_of(name, workspace):
    """Takes the job out of the workspace. Each asset that it uploaded stands in place of its id."""
    job = workspace.jobs.pop(name)
    if job["displayName"] == name:
        del job["displayName"]
    return _expanded(job, workspace)


def _expanded(value, workspace):
    if isinstance(value, list):
        return [_expanded(item, workspace) for item in value]
    if isinstance(value, dict):
        items = {k: _expanded(v, workspace) for k, v in value.items() if k not in _NOT_COMPARED}
        return {key: item for key, item in items.items() if item not in (None, {})}
    key = str(value).removeprefix("azureml:").removeprefix(f"{ROOT}/")
    if key.startswith("codes/"):
        blobs = workspace.code[key.split("/")[1]]
        return {
            name.partition("/")[2]: blobs.download_blob(name).readall()
            for name in blobs.list_blob_names()
        }
    if re.match("components/azureml_anonymous/", key):
        spec = workspace.assets[key]["properties"]["componentSpec"]
        return _expanded(spec | {"name": None, "version": None}, workspace)
    if key.startswith("environments/") and key in workspace.assets:
        return _expanded(workspace.assets[key]["properties"], workspace)
    return value
