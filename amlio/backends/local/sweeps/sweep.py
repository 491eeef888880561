"""A sweep, as a job or as a step: its trials, and the choice of the best."""

import time
from dataclasses import replace

from amlio.backends import JobResult
from amlio.backends.local.processes import Ending
from amlio.backends.local.steps.children import Children, Outcome
from amlio.backends.local.steps.workers import Work
from amlio.backends.local.sweeps import trial_outputs
from amlio.backends.local.sweeps.leaderboard import (
    described,
    leaderboard,
    ranked,
    why_none_is_ranked,
)
from amlio.backends.local.sweeps.rules import read_rules
from amlio.backends.local.sweeps.sampling import sampler_for
from amlio.backends.local.sweeps.space import Point, read_space
from amlio.backends.local.sweeps.trials import Trial
from amlio.backends.local.tracking import why_metrics_are_unread
from amlio.diagnostics import count
from amlio.diagnostics.errors import message_of
from amlio.spec.graph import Step
from amlio.spec.search import Search


class SweepRun:
    """Hands out a sweep's trials. The constructor refuses a sweep that cannot run locally."""

    def __init__(self, step: Step, search: Search, children: Children) -> None:
        self._step, self._search, self._children = step, search, children
        self._reporter = children.reporter
        self._rules = read_rules(step, search)
        space = read_space(step, search)
        self._sampler = sampler_for(step, search, space, self._rules.most_trials)
        # Checks a run with the sweep's own outputs, so that a version in use is refused at once.
        self._unsampled = children.invocation(step, dict.fromkeys(space, ""))
        children.make(step, self._label(0), self._unsampled)
        self._trials: list[Trial] = []
        self._has_more = True
        self._start_time = time.monotonic()

    def _label(self, number: int) -> str:
        return f"{self._step.label}.{number}" if self._step.label else str(number)

    @property
    def _running(self) -> int:
        return sum(trial.result is None for trial in self._trials)

    @property
    def is_over(self) -> bool:
        return not self._has_more and not self._running

    def next_work(self) -> Work | None:
        # Trials would find each other's data at a path_on_compute.
        most_at_once = 1 if self._unsampled.plan.links else self._rules.most_at_once
        if not self._has_more or self._running >= most_at_once:
            return None
        point = self._sampler.ask() if self._may_start_another() else None
        if point is None:
            self._has_more = False
            return None
        if not self._trials:
            self._say_what_differs()
        trial = self._trial(point)
        self._trials.append(trial)
        self._children.adopt(trial.run.folder)
        self._reporter.note(f"trial {trial.label} ({described(point)})")

        def watch() -> Ending | None:
            return self._children.ending or trial.check_policy(self._trials)

        return Work(lambda: trial.run.run(watch), lambda result: self._ended(trial, result))

    def _may_start_another(self) -> bool:
        if self._children.are_stopped or len(self._trials) >= self._rules.most_trials:
            return False
        left = self._seconds_left()
        if left is not None and left < 1:
            self._reporter.note(f"no further trial starts after {self._rules.timeout} s (timeout)")
            return False
        return True

    def _seconds_left(self) -> int | None:
        timeout = self._rules.timeout
        return None if timeout is None else round(timeout - (time.monotonic() - self._start_time))

    def _say_what_differs(self) -> None:
        if why := why_metrics_are_unread(self._unsampled.variables):
            self._reporter.note_once(f"trials can be neither ranked nor stopped early: {why}")
        if self._search.sampling_algorithm.rule == "sobol":
            self._reporter.note_once("`rule: sobol` is plain random sampling in a local run")

    def _trial(self, point: Point) -> Trial:
        label = self._label(len(self._trials))
        invocation = self._children.invocation(self._step, point)
        invocation = replace(
            invocation,
            display_name=f"{label} ({described(point)})",
            timeout=invocation.shortest_timeout(self._seconds_left()),
            outputs={
                name: trial_outputs.for_a_trial(each) for name, each in invocation.outputs.items()
            },
        )
        return Trial(label, point, self._children.make(self._step, label, invocation), self._rules)

    def _ended(self, trial: Trial, result: JobResult) -> None:
        trial.read_metric()
        trial.result = result
        self._sampler.tell(trial.point, None if result.status == "Failed" else trial.score)
        if result.error or self._children.options.parallel > 1:
            self._reporter.note(f"trial {trial.label}: {result.error or result.status}")

    def conclude(self) -> Outcome:
        if self._children.are_stopped:
            return Outcome("it was canceled")
        if not self._trials:
            return Outcome("no trial ran")
        self._read_missing_metrics()
        heading, *rows = leaderboard(self._trials, self._rules)
        self._reporter.note(heading)
        self._reporter.note_each(rows)
        if not any(trial.has_completed for trial in self._trials):
            first = self._trials[0].result
            why = first.error if first else None
            return Outcome(f"none of {count(len(self._trials), 'trial')} completed: {why}")
        best_first = ranked(self._trials)
        if best_first:
            winner = best_first[0]
            self._announce(winner)
        else:
            winner = next(trial for trial in self._trials if trial.has_completed)
            self._warn_of_no_ranking(winner)
        datastores = self._children.workspace.datastores
        outputs = trial_outputs.publish(
            winner.run, self._unsampled.outputs, datastores, self._reporter
        )
        return Outcome(outputs=outputs, job=winner.run.folder if best_first else None)

    def _read_missing_metrics(self) -> None:
        for trial in self._trials:
            if trial.unreadable:
                trial.read_metric()
            if trial.unreadable:
                why = message_of(trial.unreadable)
                self._reporter.note(f"WARNING: trial {trial.label} cannot be ranked: {why}")

    def _announce(self, best: Trial) -> None:
        self._reporter.note(
            f"the best trial is {best.label} ({described(best.point)}), "
            f"with {self._rules.metric} {best.best_value:.6g}"
        )
        # A pipeline may have several sweeps, so there the record goes with the trial.
        recorded_in = best.run.folder if self._step.parent else self._children.parent
        recorded_in.keep_best_trial(best.run.folder.name)

    def _warn_of_no_ranking(self, first: Trial) -> None:
        why = why_metrics_are_unread(self._unsampled.variables)
        why = why or why_none_is_ranked(self._trials, self._rules.metric)
        self._reporter.note(f"WARNING: no trial could be ranked: {why}")
        if self._unsampled.outputs:
            self._reporter.note(
                f"WARNING: the sweep's outputs are those of trial {first.label}, "
                "only because it is the first that completed"
            )
