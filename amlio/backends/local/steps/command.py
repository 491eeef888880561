"""A step that runs its command once."""

from dataclasses import replace

from amlio.backends import JobResult
from amlio.backends.local.steps.children import Children, Outcome
from amlio.backends.local.steps.workers import Work
from amlio.spec.graph import Step


class CommandRun:
    def __init__(self, step: Step, children: Children) -> None:
        invocation = replace(children.invocation(step, {}), display_name=step.label)
        self._label, self._children = step.label, children
        self._run = children.make(step, step.label, invocation)
        self._has_started = False
        self._result: JobResult | None = None

    def next_work(self) -> Work | None:
        if self._has_started:
            return None
        self._has_started = True
        self._children.adopt(self._run.folder)
        self._children.reporter.note(f"step {self._label}")
        return Work(lambda: self._run.run(lambda: self._children.ending), self._ended)

    def _ended(self, result: JobResult) -> None:
        self._result = result
        if self._children.options.parallel > 1:  # Or the next step's start would tell.
            self._children.reporter.note(f"step {self._label}: {result.status}")

    @property
    def is_over(self) -> bool:
        return self._result is not None

    def conclude(self) -> Outcome:
        assert self._result is not None
        if self._result.status != "Completed":
            return Outcome(self._result.error)
        return Outcome(job=self._run.folder, outputs=tuple(self._run.outputs))
