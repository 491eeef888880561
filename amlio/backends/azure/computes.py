"""Checks that a job's computes exist."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from azure.ai.ml import MLClient

from amlio.backends.azure.failures import retry, status_of, wire_error
from amlio.compiler import Plan
from amlio.diagnostics import AzureError, did_you_mean, one_of, shown
from amlio.syntax.trees import mapping_at
from amlio.workspace.finding import Workspace


def check_computes(client: MLClient, workspace: Workspace, plan: Plan) -> None:
    """The SDK does not look a command job's compute up, so a typo would cost an upload."""
    for name in dict.fromkeys(_compute_names(plan.data)):
        try:
            retry(partial(client.compute.get, name))
        except Exception as error:
            if status_of(error) == 404 and (known := _computes(client)) is not None:
                if name.lower() not in map(str.lower, known):
                    others = f"use {one_of(known[:10])}, or" if known else "create it, or"
                    hint = did_you_mean(name, known) or f"{others} leave it out to run serverless"
                    raise AzureError(
                        f"{workspace} has no compute named {shown(name)}", hint
                    ) from error
            elif wire_error(error) and status_of(error) not in (400, 403, 404):
                raise


def _compute_names(step: Any) -> Iterator[str]:
    for value in (
        mapping_at(step).get("compute"),
        mapping_at(step, "settings").get("default_compute"),
    ):
        name = value.removeprefix("azureml:") if isinstance(value, str) else ""
        if name and name != "serverless" and "/" not in name and "${{" not in name:
            yield name
    for child in mapping_at(step, "jobs").values():
        yield from _compute_names(child)


def _computes(client: MLClient) -> list[str] | None:
    try:
        return [str(compute.name) for compute in client.compute.list()]
    except Exception:  # Then the service has the last word, when the job is sent.
        return None
