"""Lets an earlier result stand for a step, or else runs it and keeps its result."""

from collections.abc import Callable
from contextlib import suppress

from amlio.backends.local import outputs
from amlio.backends.local.jobs import JobFolder
from amlio.backends.local.reuse.digests import Digests, TooMuchToRead
from amlio.backends.local.reuse.fingerprints import CannotFingerprint, Fingerprints
from amlio.backends.local.reuse.results import Result, Results
from amlio.backends.local.steps.children import Children, Outcome, StepRun
from amlio.backends.local.steps.workers import Work
from amlio.diagnostics import AmlioError
from amlio.spec import Source
from amlio.spec.graph import Step
from amlio.system.signals import interrupts_held

# A run without --reuse keeps results for a later one with it, where that takes no time.
_BYTES_READ_UNASKED, _FILES_READ_UNASKED = 128 * 2**20, 2000
_NO_FINGERPRINT = (CannotFingerprint, TooMuchToRead, AmlioError, OSError)


class Reuse:
    def __init__(self, children: Children) -> None:
        self._children, self._is_asked = children, children.options.reuse
        if self._is_asked:
            digests = Digests()
        else:
            digests = Digests(most_bytes=_BYTES_READ_UNASKED, most_files=_FILES_READ_UNASKED)
        self._fingerprints = Fingerprints(children, digests, may_fetch=self._is_asked)
        self._results = Results(children.workspace.datastores, digests)

    def around(self, step: Step, run: StepRun) -> StepRun:
        """Replaces a step's run by an earlier result, or wraps it so that its result is kept."""
        if not _is_deterministic(step):
            self._say_why_not(step, "it has `is_deterministic: false`")
            return run
        try:
            fingerprint = self._fingerprints.of(step)
        except _NO_FINGERPRINT as error:
            self._say_why_not(step, str(error).partition("\n")[0])
            return run
        if _is_forced_to_run(step):
            self._say_why_not(step, "the pipeline has `force_rerun`")
        elif self._is_asked and (result := self._results.find(fingerprint)):
            return _Reused(step, result, self._children)
        return _Observed(run, lambda outcome: self._keep(step, fingerprint, outcome))

    def _say_why_not(self, step: Step, why: str) -> None:
        if self._is_asked:
            self._children.reporter.note(f"step {step.label} must run again: {why}")

    def _keep(self, step: Step, fingerprint: str, outcome: Outcome) -> None:
        with suppress(*_NO_FINGERPRINT):
            # If a file changed while the step ran, no one knows which version it read.
            if outcome.job and self._fingerprints.of(step) == fingerprint:
                self._results.keep(fingerprint, outcome.job, outcome.outputs)


def _is_deterministic(step: Step) -> bool:
    """False if the step, or a pipeline around it, has `is_deterministic: false`.

    Azure ML takes the key only in a component, but on a step it is clear what is meant.
    """
    for each in step.lineage():
        for record in (each.node, each.definition):
            if record is not None and record.at("is_deterministic").written is False:
                return False
    return True


def _is_forced_to_run(step: Step) -> bool:
    return any(each.node.at("settings", "force_rerun").value for each in step.lineage())


class _Observed:
    """Runs a step, and passes its outcome to a callback."""

    def __init__(self, run: StepRun, tell: Callable[[Outcome], None]) -> None:
        self._run, self._tell = run, tell

    def next_work(self) -> Work | None:
        return self._run.next_work()

    @property
    def is_over(self) -> bool:
        return self._run.is_over

    def conclude(self) -> Outcome:
        outcome = self._run.conclude()
        self._tell(outcome)
        return outcome


class _Reused:
    """A step that runs nothing. Its job gets the outputs of an earlier job."""

    is_over = True

    def __init__(self, step: Step, result: Result, children: Children) -> None:
        self._step, self._result, self._children = step, result, children

    def next_work(self) -> None:
        return None

    def conclude(self) -> Outcome:
        children, label, earlier = self._children, self._step.label, self._result.job
        job, invocation = JobFolder(children.name_of(label)), children.invocation(self._step, {})
        placed = []
        for name, output in invocation.outputs.items():
            uri = self._result.uris[name]
            there = output._replace(destination=Source.of(output.route, uri))
            placed.append(outputs.place(there, job, children.workspace.datastores))
        labels = {
            "parent": children.parent.name,
            "display_name": label,
            "experiment_name": invocation.plan.job.experiment_name or children.options.experiment,
        }
        with interrupts_held(), job.claimed({"type": "command", **labels}):
            children.adopt(job)
            job.keep_inputs(invocation.literal_inputs)
            job.keep_reused_from(earlier)
            children.reporter.note(
                f"step {label} is reused from {earlier.name}: nothing has changed"
            )
            # A new version, so that @latest is this result, whatever was registered meanwhile.
            outputs.register(placed, job, children.reporter)
            paths = {each.port.name: each.destination for each in placed}
            job.update(paths, status="Completed", exit_code=0)
        return Outcome(outputs=tuple(placed))
