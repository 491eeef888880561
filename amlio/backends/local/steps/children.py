"""Makes the local jobs that a pipeline's steps and a sweep's trials run as."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from amlio.backends.local.code import code_files
from amlio.backends.local.invocation import Invocation
from amlio.backends.local.jobs import JobFolder
from amlio.backends.local.options import RunOptions
from amlio.backends.local.outputs import Placed
from amlio.backends.local.processes import Ending
from amlio.backends.local.run import Run
from amlio.backends.local.steps.filling import filled_in
from amlio.backends.local.steps.workers import Work
from amlio.backends.local.workspace import LocalWorkspace
from amlio.compiler import CommandPlan
from amlio.diagnostics.reporter import Reporter
from amlio.spec.bindings import StepOutput
from amlio.spec.graph import Step


class Outcome(NamedTuple):
    """How a step ended: with an error, or with its outputs."""

    error: str | None = None
    outputs: tuple[Placed, ...] = ()
    job: JobFolder | None = None
    """The job that made them, if a later run may reuse its result."""


class StepRun(Protocol):
    """A step that has begun."""

    def next_work(self) -> Work | None:
        """The next job to start. None if there is none, for now or for good."""

    @property
    def is_over(self) -> bool: ...

    def conclude(self) -> Outcome:
        """The step's outcome. Called once, when `is_over` is true."""


class Children:
    def __init__(
        self,
        parent: JobFolder,
        plans: Mapping[Step, CommandPlan],
        workspace: LocalWorkspace,
        reporter: Reporter,
        options: RunOptions,
    ) -> None:
        self.parent, self.plans, self.workspace = parent, plans, workspace
        self.reporter, self.options = reporter, options
        self.written: dict[StepOutput, Placed] = {}
        """The outputs of the steps that have completed."""
        self.ending: Ending | None = None
        """Once it is set, those that still run end in this way, and no other starts."""
        self._names: list[str] = []
        self.code = {step: code_files(plan) for step, plan in plans.items()}

    @property
    def are_stopped(self) -> bool:
        return self.ending is not None or self.parent.is_asked_to_cancel

    def invocation(self, step: Step, parameters: Mapping[str, Any]) -> Invocation:
        uris = {output: placed.uri for output, placed in self.written.items()}
        return filled_in(step, self.plans[step], parameters, uris)

    def name_of(self, label: str) -> str:
        return f"{self.parent.name}_{re.sub(r'[^A-Za-z0-9_]', '-', label)}"

    def make(self, step: Step, label: str, invocation: Invocation) -> Run:
        """The run of a step or trial. Raises if its data is missing, and writes nothing."""
        options = self.options._replace(label=label if self.options.parallel > 1 else None)
        name, code = self.name_of(label), self.code[step]
        return Run(name, invocation, [], self.workspace, self.reporter, options, code)

    def adopt(self, child: JobFolder) -> None:
        """Lists a step or trial in its parent's record."""
        self._names.append(child.name)
        self.parent.update(children=self._names)
