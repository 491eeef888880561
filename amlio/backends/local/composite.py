"""A pipeline or a sweep on this machine: each step or trial is a local job of its own."""

import re
import time
from collections.abc import Iterator
from dataclasses import replace
from graphlib import TopologicalSorter
from itertools import islice
from pathlib import Path
from typing import Any

from amlio.backends import JobResult, Request
from amlio.backends.local.invocation import Invocation
from amlio.backends.local.jobs import JobFolder
from amlio.backends.local.refusals import (
    known_count,
    refusal,
    refuse_unless_command,
    runnable_command,
)
from amlio.backends.local.run import Run, RunOptions
from amlio.backends.local.steps.filling import filled_in
from amlio.backends.local.sweeps.sampling import trial_parameters
from amlio.backends.local.workspace import LocalWorkspace
from amlio.backends.uploads import uploads
from amlio.diagnostics import AmlioError, count, shown
from amlio.diagnostics.errors import message_of
from amlio.diagnostics.reporter import Reporter
from amlio.spec import CompositeJob, PipelineJob
from amlio.spec.bindings import StepOutput, resolve_input, writer_of
from amlio.spec.graph import Step
from amlio.spec.local_paths import Role
from amlio.spec.search import Search
from amlio.system.signals import interrupts_held

_MOST_TRIALS = 1000  # Azure ML's own limit.


class CompositeRun:
    """Making one refuses what cannot run here; nothing is written until `run`."""

    def __init__(
        self, request: Request, here: LocalWorkspace, reporter: Reporter, options: RunOptions
    ) -> None:
        assert isinstance(request.plan.source, CompositeJob)
        self._job, self._plans = request.plan.source, request.plan.steps
        self._here, self._reporter = here, reporter
        self._options = options._replace(parent=request.name, experiment=self._job.experiment_name)
        self._uris: dict[StepOutput, str] = {}
        self._paths: dict[StepOutput, Path] = {}
        self._children: list[str] = []
        self.folder = JobFolder(request.name)
        if self.folder.path.exists():
            raise self.folder.name_taken()

        leaves = [step for step in self._job.graph.walk() if not step.steps]
        for step in leaves:
            refuse_unless_command(step)
            runnable_command(self._plans[step])
        self._needs = {step: set(_steps_read_by(step)) for step in leaves}
        self._code = {step: uploads(self._plans[step], Role.CODE) for step in leaves}
        for step in leaves:
            self._check(step)

    def _check(self, step: Step) -> None:
        """Finds the step's data, but for what earlier steps have yet to write."""
        parameters = {}
        if isinstance(step.node, Search):
            known_count(step, step.node.limits.at("timeout"))
            parameters = next(_trials(step, step.node))
        self._child(step, "check", self._invocation(step, parameters))

    def run(self) -> JobResult:
        job = self._job
        labels = {"display_name": job.display_name, "experiment_name": job.experiment_name}
        status, error = "Canceled", "it was interrupted"
        with self.folder.claimed({"type": job.type, **labels}):
            self.folder.update(status="Running")
            try:
                failures = list(self._run_steps())
                status, error = ("Failed", "; ".join(failures)) if failures else ("Completed", "")
                if self.folder.is_asked_to_cancel:
                    status, error = "Canceled", "it was canceled"
            except (AmlioError, OSError) as fault:
                status, error = "Failed", message_of(fault)
            except Exception as fault:
                status, error = "Failed", f"amlio itself failed ({type(fault).__name__})"
                raise
            finally:
                with interrupts_held():
                    self.folder.update(self._outputs(), status=status, error=error or None)
        return self.folder.result()

    def _outputs(self) -> dict[str, Path]:
        """The job's own outputs that some step has written."""
        graph, paths = self._job.graph, {}
        for name in {**self._job.outputs, **graph.declared_outputs}:
            if path := self._paths.get(writer_of(graph, name)):
                paths[name] = path
        return paths

    def _run_steps(self) -> Iterator[str]:
        """One at a time. Yields what went wrong."""
        job = self._job
        goes_on = not isinstance(job, PipelineJob) or job.settings.continue_on_step_failure
        unfinished: set[Step] = set()
        for step in TopologicalSorter(self._needs).static_order():
            if self.folder.is_asked_to_cancel:
                return
            if self._needs[step] & unfinished or (unfinished and not goes_on):
                self._reporter.note(f"step {step.label} is not run, since a step before it failed")
                unfinished.add(step)
            elif error := self._run_step(step):
                unfinished.add(step)
                yield f"step {shown(step.label)}: {error}" if step.label else error

    def _run_step(self, step: Step) -> str | None:
        """Returns what went wrong, if anything did."""
        if isinstance(step.node, Search):
            return self._run_sweep(step, step.node)
        invocation = replace(self._invocation(step, {}), display_name=step.label)
        return self._run_child(step, step.label, invocation, "step")

    def _run_sweep(self, step: Step, search: Search) -> str | None:
        self._reporter.note_once(
            "a local sweep runs one trial at a time and reads no metric, so it stops none early, "
            "and its outputs are those of the first trial that completes"
        )
        limit, errors = known_count(step, search.limits.at("timeout")), []
        deadline = None if limit is None else time.monotonic() + limit
        for number, parameters in enumerate(_trials(step, search)):
            left = None if deadline is None else round(deadline - time.monotonic())
            if self.folder.is_asked_to_cancel or (left is not None and left < 1):
                break
            label = f"{step.label}.{number}" if step.label else str(number)
            values = ", ".join(f"{name}={value}" for name, value in parameters.items())
            trial = self._invocation(step, parameters)
            trial = replace(
                trial, display_name=f"{label} ({values})", timeout=trial.shortest_timeout(left)
            )
            errors.append(self._run_child(step, label, trial, "trial"))
        if not errors:
            return "no trial ran"
        if all(errors):
            return f"none of {count(len(errors), 'trial')} completed: {errors[0]}"
        return None

    def _run_child(self, step: Step, label: str, invocation: Invocation, noun: str) -> str | None:
        run = self._child(step, label, invocation)
        self._children.append(run.folder.name)
        self.folder.update(children=self._children)
        self._reporter.note(f"{noun} {invocation.display_name}")
        result = run.run()
        if result.status == "Completed":
            for name, uri in run.output_uris.items():
                self._uris.setdefault(StepOutput(step, name), uri)
                self._paths.setdefault(StepOutput(step, name), Path(result.outputs[name]))
        return result.error

    def _invocation(self, step: Step, parameters: dict[str, Any]) -> Invocation:
        invocation = filled_in(step, self._plans[step], parameters, self._uris)
        outputs = dict(invocation.outputs)
        for name, output in invocation.outputs.items():
            # A sweep registers one version, not one for each trial.
            if StepOutput(step, name) in self._uris:
                outputs[name] = output._replace(asset_name=None, asset_version=None)
        return replace(invocation, outputs=outputs)

    def _child(self, step: Step, label: str, invocation: Invocation) -> Run:
        name = f"{self.folder.name}_{re.sub(r'[^A-Za-z0-9_]', '-', label)}"
        code = self._code[step]
        return Run(name, invocation, code, self._here, self._reporter, self._options)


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


def _trials(step: Step, search: Search) -> Iterator[dict[str, Any]]:
    most = known_count(step, search.limits.at("max_total_trials"))
    return islice(trial_parameters(search), most or _MOST_TRIALS)
