"""The local back end."""

from amlio.backends import JobResult, Request, job_name
from amlio.backends.local.composite import CompositeRun
from amlio.backends.local.detaching import detach
from amlio.backends.local.invocation import Invocation
from amlio.backends.local.jobs import clear_abandoned
from amlio.backends.local.options import RunOptions
from amlio.backends.local.refusals import runnable_command
from amlio.backends.local.run import Run
from amlio.backends.local.workspace import LocalWorkspace
from amlio.backends.uploads import uploads
from amlio.compiler import Plan
from amlio.diagnostics.reporter import Reporter
from amlio.spec import CompositeJob, PipelineJob
from amlio.spec.local_paths import Role
from amlio.system.signals import ending_signals_interrupt


class LocalBackend:
    def __init__(self, reporter: Reporter, workspace: LocalWorkspace, options: RunOptions) -> None:
        self._reporter, self._workspace, self._options = reporter, workspace, options

    def request(self, plan: Plan) -> Request:
        if not isinstance(plan.source, CompositeJob):
            runnable_command(plan)
        request = Request(plan, job_name(plan), uploads(plan, Role.CODE, Role.DATA), "this machine")
        self._run(request)  # Finds the data, or says what is missing.
        return request

    def send(self, request: Request, *, follow: bool) -> JobResult:
        """Runs the job to its end, or detaches it.

        `follow` is ignored, since a local job ends when the process that runs it does.
        """
        clear_abandoned()
        self._note_idle_options(request.plan)
        run = self._run(request)

        def to_its_end() -> JobResult:
            with self._reporter.in_background(), ending_signals_interrupt():
                return run.run()

        return detach(request.name, to_its_end) if self._options.detached else to_its_end()

    def _note_idle_options(self, plan: Plan) -> None:
        if self._options.reuse and not isinstance(plan.source, PipelineJob):
            self._reporter.note("--reuse skips steps of a pipeline, so this job runs in full")
        if self._options.parallel > 1 and not isinstance(plan.source, CompositeJob):
            self._reporter.note("--parallel is for steps and trials, and this job has none")

    def _run(self, request: Request) -> Run | CompositeRun:
        if isinstance(request.plan.source, CompositeJob):
            return CompositeRun(request, self._workspace, self._reporter, self._options)
        invocation = Invocation.of(runnable_command(request.plan))
        return Run(
            request.name,
            invocation,
            request.uploads,
            self._workspace,
            self._reporter,
            self._options,
        )
