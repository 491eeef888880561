"""`submit()`: what `amlio submit` does, from Python."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from amlio.api.findings import warn
from amlio.api.overrides import Overrides, overridden
from amlio.api.scratch import Scratch
from amlio.backends import JobResult
from amlio.backends.choosing import (
    MOST_AT_ONCE,
    BackendChoice,
    LocalChoices,
    backend_for,
    catalog_for,
)
from amlio.compiler import Plan
from amlio.diagnostics import Finding, InvalidJob, UsageError, shown
from amlio.diagnostics.reporter import Reporter
from amlio.prepare import prepare
from amlio.spec import Target
from amlio.spec.discovery import load_job_file
from amlio.vetting import vet

if TYPE_CHECKING:
    from azure.ai.ml.entities import Job


def submit(
    job: "Job | str | os.PathLike[str]",
    *,
    local: bool = False,
    overrides: Overrides | None = None,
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
    """Checks, compiles and runs a job file, or one of the SDK's jobs. The object is not changed.

    `overrides` is a dict with the keys of `--set` and Python values, or a list of KEY=VALUE texts.

    The call waits for a local job, and with `stream` for an Azure job too. A job that fails is
    returned with its `status` and `error`, and its diagnosis goes to stderr.

    An invalid job raises `InvalidJob`, and with `strict` so does a warning. If Azure refuses the
    job, `AzureError` is raised. An error that the check of the workspace finds is of both classes.
    """
    _check_local_options(env, parallel, reuse)
    target = Target.LOCAL if local else Target.AZURE
    chosen = BackendChoice(
        local=local,
        subscription=subscription,
        group=resource_group,
        workspace=workspace,
        datastores=_as_paths("datastores", datastores),
        assets=_as_paths("assets", assets),
    )
    env_text = None if env is None else os.fspath(env)
    local_choices = LocalChoices(env=env_text, parallel=parallel, reuse=reuse)
    override = partial(
        overridden, overrides=() if overrides is None else overrides, profile=profile
    )
    reporter = Reporter()
    with Scratch() as scratch:
        if isinstance(job, str | os.PathLike):
            document = override(load_job_file(Path(job)))
        else:
            from amlio.api.jobs import job_document
            from amlio.api.omissions import omissions

            document = job_document(job, scratch, override, local=local)
            for line in omissions(job, local=local):
                reporter.note(line)
        catalog = catalog_for(document.base, chosen, reporter)
        plan, findings = prepare(document, target, catalog.component_file, env_text)
        if plan.source.target is Target.LOCAL:
            _warn(scratch.relocated(findings), strict=strict)
        backend = backend_for(
            plan, chosen, local_choices, catalog, reporter, check_workspace=check_workspace
        )
        request = backend.request(plan)
        reporter.note_each(catalog.given.unused())
        if plan.source.target is Target.AZURE:
            vetted = vet(request, chosen.find() if check_workspace else None)
            for line in (*vetted.summary, *vetted.skipped):
                reporter.note(line)
            _warn(scratch.relocated(vetted.warnings), strict=strict)
        result = backend.send(request, follow=stream)
        if result.error and (stream or plan.source.target is Target.LOCAL):
            _show_diagnosis(plan, result, chosen, reporter)
    return result


def _check_local_options(env: object, parallel: object, reuse: object) -> None:
    if env is not None and (env == "" or not isinstance(env, str | os.PathLike)):
        hint = 'write env="job", or the path of an interpreter or an environment'
        raise UsageError(f"`env` cannot be {shown(env)}", hint)
    is_count = type(parallel) is int and 1 <= parallel <= MOST_AT_ONCE
    if parallel is not None and not is_count:
        hint = f"give the most steps or trials to run at once, from 1 to {MOST_AT_ONCE}"
        raise UsageError(f"`parallel` cannot be {shown(parallel)}", hint)
    if not isinstance(reuse, bool):
        raise UsageError(f"`reuse` cannot be {shown(reuse)}", "write True or False")


def _show_diagnosis(
    plan: Plan, result: JobResult, chosen: BackendChoice, reporter: Reporter
) -> None:
    from amlio.advise.diagnose import unasked

    for finding in unasked.diagnose_failed(plan, result, chosen):
        text = unasked.as_plain_text(unasked.brief(finding))
        reporter.job_output(f"{text}\n".encode(errors="replace"), stderr=True)


def _warn(warnings: list[Finding], *, strict: bool) -> None:
    if strict and warnings:
        raise InvalidJob(warnings)
    warn(warnings)


def _as_paths(keyword: str, named: Mapping[str, str | os.PathLike[str]] | None) -> dict[str, Path]:
    if named is None:
        return {}
    is_dict = isinstance(named, Mapping)
    if not is_dict or not all(isinstance(path, str | os.PathLike) for path in named.values()):
        hint = f'for example: {keyword}={{"NAME": "./folder"}}'
        raise UsageError(f"`{keyword}` takes a dict of names and paths", hint)
    return {name: Path(path) for name, path in named.items()}
