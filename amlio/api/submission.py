"""`submit()`: what `amlio submit` does, from Python."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from amlio.api.findings import warn
from amlio.backends import JobResult
from amlio.backends.choosing import BackendChoice, LocalChoices, backend_for, catalog_for
from amlio.diagnostics import Finding, InvalidJob
from amlio.diagnostics.reporter import Reporter
from amlio.prepare import prepare
from amlio.spec import Target, apply_overrides
from amlio.spec.discovery import load_job_file
from amlio.vetting import vet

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
    strict: bool = False,
    check_workspace: bool = True,
    env: str | os.PathLike[str] | None = None,
    parallel: int | None = None,
    reuse: bool = False,
    assets: Mapping[str, str | os.PathLike[str]] | None = None,
) -> JobResult:
    """Checks, compiles and runs a `Command` or a job file.

    A local job, and an Azure job with `stream`, is waited for. A job that fails is returned with
    its `status` and `error`, and its diagnosis goes to stderr. An invalid job raises `InvalidJob`,
    and a refusal `AzureError`; what the workspace shows that Azure would refuse is both. With
    `strict`, a warning raises `InvalidJob` too.
    """
    if isinstance(job, str | os.PathLike):
        document = load_job_file(Path(job))
    else:
        from amlio.api.commands import command_document

        document = command_document(job)
    target = Target.LOCAL if local else Target.AZURE
    stand_ins = _as_paths(datastores), _as_paths(assets)
    chosen = BackendChoice(local, subscription, resource_group, workspace, *stand_ins)
    reporter = Reporter()
    catalog = catalog_for(document.base, chosen, reporter)
    document = apply_overrides(document, profile=profile)
    plan, findings = prepare(document, target, catalog.component_file)
    if plan.source.target is Target.LOCAL:
        _warn(findings, strict=strict)
    here = LocalChoices(env=None if env is None else os.fspath(env), parallel=parallel, reuse=reuse)
    backend = backend_for(plan, chosen, here, catalog, reporter, check_workspace=check_workspace)
    request = backend.request(plan)
    if plan.source.target is Target.AZURE:
        vetted = vet(request, chosen.find() if check_workspace else None)
        for line in (*vetted.summary, *vetted.skipped):
            reporter.note(line)
        _warn(vetted.warnings, strict=strict)
    result = backend.send(request, follow=stream)
    if result.error and (stream or plan.source.target is Target.LOCAL):
        from amlio.advise.diagnose import unasked

        for finding in unasked.diagnose_failed(plan, result, chosen):
            text = unasked.as_plain_text(unasked.brief(finding))
            reporter.job_output(f"{text}\n".encode(errors="replace"), stderr=True)
    return result


def _warn(warnings: list[Finding], *, strict: bool) -> None:
    if strict and warnings:
        raise InvalidJob(warnings)
    warn(warnings)


def _as_paths(named: Mapping[str, str | os.PathLike[str]] | None) -> dict[str, Path]:
    return {name: Path(path) for name, path in (named or {}).items()}
