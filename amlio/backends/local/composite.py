"""A pipeline or a sweep on this machine: each step or trial is a local job of its own."""

from collections.abc import Iterator
from pathlib import Path

from amlio.backends import JobResult, Request
from amlio.backends.local.jobs import JobFolder
from amlio.backends.local.options import RunOptions
from amlio.backends.local.refusals import refusal, refuse_unless_command, runnable_command
from amlio.backends.local.reuse.steps import Reuse
from amlio.backends.local.steps.children import Children, StepRun
from amlio.backends.local.steps.command import CommandRun
from amlio.backends.local.steps.schedule import Schedule
from amlio.backends.local.sweeps.sweep import SweepRun
from amlio.backends.local.tracking import start_run
from amlio.backends.local.workspace import LocalWorkspace
from amlio.diagnostics import AmlioError, shown
from amlio.diagnostics.errors import message_of
from amlio.diagnostics.reporter import Reporter
from amlio.diagnostics.secrets import remember_environment
from amlio.spec import CompositeJob, PipelineJob
from amlio.spec.bindings import Literal, StepOutput, resolve_input, writer_of
from amlio.spec.graph import Step
from amlio.spec.search import Search
from amlio.system.signals import interrupts_held


class CompositeRun:
    """Runs a pipeline or a sweep. The constructor only checks; nothing is written until `run`."""

    def __init__(
        self, request: Request, workspace: LocalWorkspace, reporter: Reporter, options: RunOptions
    ) -> None:
        assert isinstance(request.plan.source, CompositeJob)
        self._job, self._reporter = request.plan.source, reporter
        self._experiment = self._job.experiment_name or Path.cwd().name
        self.folder = JobFolder(request.name)
        if self.folder.path.exists():
            raise self.folder.name_taken()

        leaves = [step for step in self._job.graph.walk() if not step.steps]
        for step in leaves:
            refuse_unless_command(step)
            runnable_command(request.plan.steps[step])
        self._needs = {step: set(_steps_read_by(step)) for step in leaves}
        options = options._replace(parent=request.name, experiment=self._experiment)
        self._children = Children(self.folder, request.plan.steps, workspace, reporter, options)
        for step in leaves:
            self._begin(step)  # Reports missing data, except what earlier steps will write.

    def run(self) -> JobResult:
        remember_environment()
        job, folder = self._job, self.folder
        tracked = None
        labels = {"display_name": job.display_name, "experiment_name": self._experiment}
        status, error = "Canceled", "it was interrupted"
        with folder.claimed({"type": job.type, **labels}):
            try:
                folder.keep_inputs(_literal_inputs(job.graph))
                tracked = start_run(folder, self._experiment, {}, self._reporter)
                folder.update(status="Running")
                failures = self._run_steps()
                if folder.is_asked_to_cancel:
                    status, error = "Canceled", "it was canceled"
                elif failures:
                    status, error = "Failed", "; ".join(failures)
                else:
                    status, error = "Completed", ""
            except (AmlioError, OSError) as fault:
                status, error = "Failed", message_of(fault)
            except Exception as fault:
                status, error = "Failed", f"amlio itself failed ({type(fault).__name__})"
                raise
            finally:
                with interrupts_held():
                    if tracked:
                        tracked.end(status)
                    folder.update(self._outputs(), status=status, error=error or None)
        return folder.result()

    def _run_steps(self) -> list[str]:
        """Runs every step, and returns a message for each failure."""
        job = self._job
        goes_on = not isinstance(job, PipelineJob) or job.settings.continue_on_step_failure
        reuse = Reuse(self._children)

        def begin(step: Step) -> StepRun:
            run = self._begin(step)
            return reuse.around(step, run) if step.parent else run

        return Schedule(self._needs, begin, self._children, goes_on_after_a_failure=goes_on).run()

    def _begin(self, step: Step) -> StepRun:
        """Refuses what cannot run. Nothing is written until the step is asked for work."""
        if isinstance(step.node, Search):
            return SweepRun(step, step.node, self._children)
        return CommandRun(step, self._children)

    def _outputs(self) -> dict[str, Path]:
        """The job's own outputs that some step has written."""
        graph, paths = self._job.graph, {}
        for name in {**self._job.outputs, **graph.declared_outputs}:
            if placed := self._children.written.get(writer_of(graph, name)):
                paths[name] = placed.destination
        return paths


def _literal_inputs(job: Step) -> dict[str, object]:
    values = {str(name): resolve_input(job, name).value for name in job.given("inputs")}
    return {name: each.value for name, each in values.items() if isinstance(each, Literal)}


def _steps_read_by(step: Step) -> Iterator[Step]:
    """The innermost steps whose outputs it reads."""
    for name in step.given("inputs"):
        output = resolve_input(step, name).value
        if not isinstance(output, StepOutput):
            continue
        if output.step.steps:
            message = (
                f"no step of {shown(output.step.label)} writes its output {shown(output.name)}"
            )
            raise refusal(step.node.at("inputs", name), message, "bind a step's output to it")
        yield output.step
