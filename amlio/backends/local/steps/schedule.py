"""Starts each step once those that it reads have completed, and there is room."""

from collections.abc import Callable, Mapping
from graphlib import TopologicalSorter

from amlio.backends.local.processes import Ending
from amlio.backends.local.steps.children import Children, Outcome, StepRun
from amlio.backends.local.steps.workers import Workers
from amlio.diagnostics import AmlioError, shown
from amlio.diagnostics.errors import message_of
from amlio.spec.bindings import StepOutput
from amlio.spec.graph import Step

_STOPPED_BY_A_FAILURE = Ending("Canceled", error="it was stopped, since another step failed")
_STOPPED_WITH_ITS_PARENT = Ending("Canceled", error="it was interrupted")


class Schedule:
    def __init__(
        self,
        needs: Mapping[Step, set[Step]],
        begin: Callable[[Step], StepRun],
        children: Children,
        *,
        goes_on_after_a_failure: bool,
    ) -> None:
        self._needs, self._begin, self._children = needs, begin, children
        self._goes_on = goes_on_after_a_failure
        self._workers = Workers(children.options.parallel)
        self._waiting = list(TopologicalSorter(needs).static_order())
        self._begun: dict[Step, StepRun] = {}
        self._completed: set[Step] = set()
        self._failures: list[str] = []

    def run(self) -> list[str]:
        """Runs the steps, and returns a message for each failure. No step outlives the call."""
        try:
            while self._advance():
                pass
        finally:
            self._children.ending = self._children.ending or _STOPPED_WITH_ITS_PARENT
            self._workers.wait_for_all()
        if not self._children.parent.is_asked_to_cancel:
            for step in self._waiting:
                note = f"step {step.label} is not run, since a step before it failed"
                self._children.reporter.note(note)
        return self._failures

    def _advance(self) -> bool:
        """Does the next thing that can be done, or waits for work. False when all is done."""
        if self._start_work() or self._conclude_a_step() or self._begin_a_step():
            return True
        self._workers.wait_for_one()
        return bool(self._begun)

    def _start_work(self) -> bool:
        if not self._workers.has_room:
            return False
        for begun in self._begun.values():
            if work := begun.next_work():
                self._workers.start(work)
                return True
        return False

    def _conclude_a_step(self) -> bool:
        step = next((step for step, begun in self._begun.items() if begun.is_over), None)
        if step is None:
            return False
        try:
            outcome = self._begun.pop(step).conclude()
        except (AmlioError, OSError) as error:
            outcome = Outcome(message_of(error))
        self._record(step, outcome)
        return True

    def _begin_a_step(self) -> bool:
        if not self._workers.has_room or self._children.are_stopped:
            return False
        step = next(filter(self._may_begin, self._waiting), None)
        if step is None:
            return False
        self._waiting.remove(step)
        try:
            self._begun[step] = self._begin(step)
        except AmlioError as error:
            self._record(step, Outcome(message_of(error)))
        return True

    def _may_begin(self, step: Step) -> bool:
        # Steps share this machine's paths, so one would find another's data at its path_on_compute.
        plans = self._children.plans
        shares_links = plans[step].links and any(plans[other].links for other in self._begun)
        return self._needs[step] <= self._completed and not shares_links

    def _record(self, step: Step, outcome: Outcome) -> None:
        if outcome.error is None:
            self._completed.add(step)
            for placed in outcome.outputs:
                self._children.written[StepOutput(step, placed.port.name)] = placed
        elif self._children.ending is None:
            where = f"step {shown(step.label)}: " if step.label else ""
            self._failures.append(where + outcome.error)
            if not self._goes_on:
                self._children.ending = _STOPPED_BY_A_FAILURE
