"""Submits a job to Azure ML. However often a request is retried, one job is made."""

import os
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from azure.ai.ml import MLClient
from azure.ai.ml.entities import Job as SdkJob
from azure.ai.ml.exceptions import MlException

from amlio.backends import JobResult, Request, job_name
from amlio.backends.azure import failures, sdk
from amlio.backends.azure.copies import check_copies
from amlio.backends.azure.lifecycle import AzureJobs, as_result, find_job
from amlio.backends.azure.lineage import git_properties
from amlio.backends.azure.session import session
from amlio.backends.azure.staging import staged_job
from amlio.backends.generated import generated_paths, write_generated
from amlio.backends.uploads import Upload, uploads
from amlio.compiler import Plan
from amlio.compiler.generated import GeneratedTable
from amlio.diagnostics import AmlioError, dotted, shown
from amlio.diagnostics.reporter import Reporter
from amlio.spec.local_paths import Role
from amlio.syntax.trees import mapping_at, updated
from amlio.workspace.locating import Workspace

SUBMISSION_PROPERTY = "amlio.submission"
"""Holds a random id, by which a submission knows its own job when the reply was lost."""
PLAIN_PREFIX = "plain-"
"""Starts that id if amlio added no shell line or variable, so that `pull` looks for none."""
_MARK_LENGTH = 32
_WITHHELD_NAMES_SHOWN = 5
_LARGEST_SDK_UPLOAD = 50_000 * 4 * 2**20  # A blob's most blocks, of the size that the SDK uses.


class AzureBackend:
    def __init__(
        self, reporter: Reporter, workspace: Workspace | None, *, compare_copies: bool = True
    ) -> None:
        """Without a workspace, it can only make a request."""
        self._reporter, self._workspace = reporter, workspace
        self._compares_copies = compare_copies

    def request(self, plan: Plan) -> Request:
        if self._workspace is not None:
            plan = _in_workspace(plan, self._workspace)
        found = uploads(plan, Role.CODE, Role.DATA, Role.BUILD, Role.INCLUDE)
        for upload in found:
            _check_upload(plan, upload)
        destination = str(self._workspace or "Azure ML")
        request = Request(plan, job_name(plan), found, destination, _properties(plan, found))
        with sdk.quiet(), tempfile.TemporaryDirectory(prefix="amlio-") as staging:
            write_generated(plan, Path(staging))
            sdk.load(plan, updated(request.job, generated_paths(plan, Path(staging))))
        return request

    def send(self, request: Request, *, follow: bool) -> JobResult:
        assert self._workspace is not None
        reporter = self._reporter
        with session(self._workspace, show_progress=reporter.on_terminal) as client:
            # Also for a new name: a failed sign-in or network then shows before any upload.
            if failures.retry(lambda: find_job(client, request.name)):
                raise _name_taken(request)
            if self._compares_copies:
                for plan in request.plan.commands():
                    check_copies(client, plan, reporter)
            reporter.note(f"submitting {request.name} to {self._workspace}")
            for upload in request.uploads:
                _note_withheld(upload, reporter)
            with tempfile.TemporaryDirectory(prefix="amlio-") as staging:
                data = staged_job(request, Path(staging))
                job = _Creation(client, request, data, reporter).run()
        result = replace(as_result(job), name=request.name)
        if not follow:
            return result
        reporter.note(f"following {result.url or result.name}")
        return AzureJobs(reporter, self._workspace).follow(result)


def _properties(plan: Plan, found: list[Upload]) -> dict[str, Any]:
    """The job's own properties, with its code's git lineage and the submission's mark."""
    lineage = {}
    for route, snapshot in found:
        if route in (("code",), ("trial", "code")):
            lineage = git_properties(snapshot.root)
    # A job file saved from an earlier job holds that job's mark, which must not win.
    return lineage | mapping_at(plan.data, "properties") | {SUBMISSION_PROPERTY: _new_mark(plan)}


def _new_mark(plan: Plan) -> str:
    is_plain = all(command.is_as_written for command in plan.commands())
    prefix = PLAIN_PREFIX if is_plain else ""
    return (prefix + os.urandom(_MARK_LENGTH).hex())[:_MARK_LENGTH]


def _note_withheld(upload: Upload, reporter: Reporter) -> None:
    names = [each.name for each in upload.snapshot.withheld]
    if not names:
        return
    listed = ", ".join(names[:_WITHHELD_NAMES_SHOWN])
    if len(names) > _WITHHELD_NAMES_SHOWN:
        listed += f" and {len(names) - _WITHHELD_NAMES_SHOWN:,} more"
    reporter.note(f"{dotted(upload.route)}: not uploading {listed}")


def _in_workspace(plan: Plan, workspace: Workspace) -> Plan:
    """The plan with tables that name the workspace of their datastores."""
    generated = dict(plan.generated)
    for name, folder in plan.generated.items():
        if isinstance(folder, GeneratedTable):
            generated[name] = folder.in_workspace(*workspace)
    return replace(plan, generated=generated)


def _check_upload(plan: Plan, upload: Upload) -> None:
    route, snapshot = upload.route, upload.snapshot
    may_be_empty = "component" in route  # Its includes may fill it.
    if not snapshot.files and not may_be_empty:
        why = "has only ignored files" if snapshot.left_out else "is empty"
        message = f"{shown(snapshot.root)} {why}, so there is nothing to upload"
        raise plan.refuse(route, "sdk", message, "add files, or check its ignore file")
    name, size = max(snapshot.files.items(), key=lambda item: item[1], default=("", 0))
    if size > _LARGEST_SDK_UPLOAD:
        message = f"{shown(name or snapshot.root.name)} is over the 195 GB that the SDK can upload"
        fix = "copy it to a datastore with `amlio replicate`, and give that path"
        raise plan.refuse(route, "sdk", message, fix)


def _name_taken(request: Request) -> AmlioError:
    message = f"a job named {shown(request.name)} already exists in {request.destination}"
    hint = "choose another `name`, or leave it out to get a new one"
    return request.plan.refuse(("name",), "name-taken", message, hint)


class _Creation:
    """Creates a job once. A failed attempt may have made it, so the job is then looked for."""

    def __init__(
        self, client: MLClient, request: Request, data: dict[Any, Any], reporter: Reporter
    ) -> None:
        self._client, self._request, self._data, self._reporter = client, request, data, reporter
        self._may_exist = False

    def run(self) -> SdkJob:
        try:
            job = failures.retry(self._attempt)
        except BaseException as error:
            if self._may_exist:
                name = self._request.name
                self._reporter.note(f"job {name} may exist; look before you submit again")
            elif isinstance(error, MlException) and failures.wire_error(error) is None:
                raise sdk.refusal(self._request.plan, error) from error
            raise
        if self._submission_of(job) not in (None, self._request.properties[SUBMISSION_PROPERTY]):
            raise _name_taken(self._request)
        return job

    def _attempt(self) -> SdkJob:
        if self._may_exist and (job := self._find_ours()):
            return job
        self._may_exist = True
        try:
            # Loaded anew each time, since the SDK rewrites a job as it sends it.
            loaded = sdk.load(self._request.plan, self._data)
            return cast(SdkJob, self._client.jobs.create_or_update(loaded))
        except Exception as error:
            refused = failures.status_of(error) in (401, 403, 404) or isinstance(error, MlException)
            if not refused and (job := self._find_ours()):
                return job
            self._may_exist = False
            raise

    def _find_ours(self) -> SdkJob | None:
        """The job of this name, if it exists. One that amlio did not submit is an error."""
        job = find_job(self._client, self._request.name)
        self._may_exist = False
        if job and self._submission_of(job) is None:
            raise _name_taken(self._request)
        return job

    @staticmethod
    def _submission_of(job: SdkJob) -> str | None:
        return (job.properties or {}).get(SUBMISSION_PROPERTY)
