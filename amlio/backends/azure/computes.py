"""Checks that a job's computes exist."""

from collections.abc import Iterator
from functools import partial

from azure.ai.ml import MLClient

from amlio.backends.azure.failures import retry, status_of, wire_error
from amlio.compiler import Plan
from amlio.diagnostics import AzureError, did_you_mean, one_of, shown
from amlio.spec import CompositeJob, Job, PipelineJob
from amlio.spec.steps import Node
from amlio.workspace.locating import Workspace


def check_computes(client: MLClient, workspace: Workspace, plan: Plan) -> None:
    """The SDK does not look a command job's compute up, so a typo would cost an upload."""
    for name in dict.fromkeys(_compute_names(plan.source)):
        try:
            retry(partial(client.compute.get, name))
        except Exception as error:
            status = status_of(error)
            if wire_error(error) and status not in (400, 403, 404):
                raise
            known = _computes(client) if status == 404 else None
            if known is not None and name.lower() not in map(str.lower, known):
                raise _no_such_compute(workspace, name, known) from error


def _no_such_compute(workspace: Workspace, name: str, known: list[str]) -> AzureError:
    remedy = f"use {one_of(known[:10])}" if known else "create it"
    hint = did_you_mean(name, known) or f"{remedy}, or leave it out to run serverless"
    return AzureError(f"{workspace} has no compute named {shown(name)}", hint)


def _compute_names(job: Job) -> Iterator[str]:
    """Those of this workspace, that the job or any step in any of its files names."""
    nodes = [step.node for step in job.graph.walk()] if isinstance(job, CompositeJob) else [job]
    references = [node.compute for node in nodes if isinstance(node, Node)]
    if isinstance(job, PipelineJob):
        references.append(job.settings.default_compute)
    for reference in filter(None, references):
        name = reference.removeprefix("azureml:")
        if name and name.lower() != "serverless" and "/" not in name and "${{" not in name:
            yield name


def _computes(client: MLClient) -> list[str] | None:
    try:
        return [str(compute.name) for compute in client.compute.list()]
    except Exception:  # Then the service has the last word, when the job is sent.
        return None
