"""The local back end."""

import os

from amlio.backends import JobResult, Request, job_name, uploads
from amlio.backends.local import processes
from amlio.backends.local.datastores import Datastores
from amlio.backends.local.jobs import clear_abandoned
from amlio.backends.local.run import Run
from amlio.compiler import Plan
from amlio.diagnostics import AmlioError
from amlio.diagnostics.reporter import Reporter
from amlio.spec.local_paths import Role

_MOST_PROCESSES = 256


class LocalBackend:
    def __init__(self, reporter: Reporter, datastores: Datastores) -> None:
        self._reporter, self._datastores = reporter, datastores

    def request(self, plan: Plan) -> Request:
        _refuse_what_cannot_run(plan)
        request = Request(plan, job_name(plan), uploads(plan, Role.CODE, Role.DATA), "this machine")
        Run(request, self._datastores, self._reporter)  # Finds the data, or says what is missing.
        return request

    def send(self, request: Request, *, follow: bool) -> JobResult:
        """A local job is always followed: it ends when this process does."""
        clear_abandoned()
        with processes.ending_signals_interrupt():
            return Run(request, self._datastores, self._reporter).run()


def _refuse_what_cannot_run(plan: Plan) -> None:
    job = plan.job
    if os.name != "posix":
        raise AmlioError("a local run needs a POSIX shell, as a node has", "run amlio under WSL")
    if not job.is_command:
        message = f"a {job.type} job cannot run on this machine"
        raise plan.refuse(("type",), "local-run", message, "submit it to Azure")
    if job.distribution == "ray":
        message, fix = "a Ray cluster cannot be rehearsed here", "submit it to Azure"
        raise plan.refuse(("distribution", "type"), "local-run", message, fix)
    if job.ranks > _MOST_PROCESSES:
        message = f"{job.ranks} processes are too many for one machine"
        fix = "rehearse with fewer: --set resources.instance_count=2"
        raise plan.refuse(("resources", "instance_count"), "local-run", message, fix)
    if "code" in job.fields and not any(local.role is Role.CODE for local in job.local_paths):
        message = "a local run needs the code in a local folder"
        raise plan.refuse(("code",), "local-run", message, "add --set code=DIR")
