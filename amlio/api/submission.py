"""`submit()`: what `amlio submit` does, from Python."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from amlio.api.findings import warn
from amlio.backends import JobResult
from amlio.backends.choosing import BackendChoice, backend_for
from amlio.diagnostics.reporter import Reporter
from amlio.prepare import prepare
from amlio.spec import Target, apply_overrides
from amlio.spec.discovery import load_job_file

if TYPE_CHECKING:
    from azure.ai.ml.entities import Command


def submit(
    job: "Command | str | os.PathLike[str]",
    *,
    local: bool = False,
    profile: str | None = None,
    stream: bool = False,
    subscription: str | None = None,
    resource_group: str | None = None,
    workspace: str | None = None,
    datastores: Mapping[str, str | os.PathLike[str]] | None = None,
) -> JobResult:
    """Checks, compiles and runs a `Command` or a job file.

    A local job, and an Azure job with `stream`, is waited for. A job that fails is returned with
    its `status` and `error`, and its diagnosis goes to stderr. An invalid job raises `InvalidJob`,
    and a refusal `AzureError`.
    """
    if isinstance(job, str | os.PathLike):
        document = load_job_file(Path(job))
    else:
        from amlio.api.commands import command_document

        document = command_document(job)
    target = Target.LOCAL if local else Target.AZURE
    plan, findings = prepare(apply_overrides(document, profile=profile), target)
    warn(findings)
    folders = {name: Path(folder) for name, folder in (datastores or {}).items()}
    chosen = BackendChoice(local, subscription, resource_group, workspace, folders)
    reporter = Reporter()
    backend = backend_for(plan, chosen, reporter)
    result = backend.send(backend.request(plan), follow=stream)
    if result.error and (stream or plan.source.target is Target.LOCAL):
        from amlio.advise.diagnose import unasked

        for finding in unasked.diagnose_failed(plan, result, chosen):
            text = unasked.as_plain_text(unasked.brief(finding))
            reporter.job_output(f"{text}\n".encode(errors="replace"), stderr=True)
    return result
