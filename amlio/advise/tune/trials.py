"""Runs a job once under given settings, from a cold cache, and tells what that cost."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from amlio.backends.local.backend import LocalBackend
from amlio.backends.local.datastores import Datastores
from amlio.backends.local.jobs import JobFolder
from amlio.backends.local.run import Cost, Options, Run
from amlio.compiler import CommandPlan
from amlio.diagnostics import Route
from amlio.diagnostics.reporter import Reporter
from amlio.mounts.data_runtime import RuntimeFailure
from amlio.mounts.simulated_store import Shaping
from amlio.storage.files import remove_tree
from amlio.syntax.trees import REMOVE, updated

_THROWAWAY = "amlio-trial"


class TrialFailed(Exception):
    pass


class _Silent(Reporter):
    """Keeps only the end of the job's own output, for when it fails."""

    last_output = b""

    @property
    def on_terminal(self) -> bool:
        return False

    def note(self, text: str) -> None:
        pass

    def job_output(self, data: bytes, *, stderr: bool = False) -> None:
        self.last_output = (self.last_output + data)[-2000:]


def run_trial(
    plan: CommandPlan,
    variables: Mapping[str, str],
    datastores: Mapping[str, Path],
    shaping: Shaping,
    timeout: int | None,
) -> Cost:
    """`variables` are all of the job's. Its outputs go to a folder that is then removed."""
    folder, reporter = JobFolder(f"tune_{os.urandom(6).hex()}"), _Silent()
    changes: dict[Route, Any] = {
        ("name",): folder.name,
        ("environment_variables",): dict(variables),
    }
    if timeout := min(filter(None, (timeout, plan.job.limits.timeout)), default=None):
        changes["limits", "timeout"] = timeout
    for output in plan.job.outputs.values():
        changes[(*output.route, "path")] = f"azureml://datastores/{_THROWAWAY}/paths/{output.name}/"
        changes |= {(*output.route, key): REMOVE for key in ("name", "version")}
    stores = Datastores({**datastores, _THROWAWAY: folder.scratch / "datastore"})
    request = LocalBackend(reporter, stores, Options()).request(
        replace(plan, data=updated(plan.data, changes))
    )
    run = Run(request, stores, reporter, Options(shaping=shaping))
    try:
        result = run.run()
    except RuntimeFailure as error:
        raise TrialFailed(error.message) from error
    finally:
        remove_tree(folder.path)
    if result.error:
        lines = reporter.last_output.decode(errors="replace").strip().splitlines()
        raise TrialFailed(f"{result.error}: {lines[-1].lstrip(' |')}" if lines else result.error)
    return run.cost
