"""Keeps a trial from winning because the script did less in it, as by missing its files."""

from collections.abc import Mapping

from amlio.advise.tune.candidates import Candidate, default_candidate
from amlio.advise.tune.readings import TracedReading
from amlio.advise.tune.runner import TrialRunner
from amlio.advise.tune.trials import TrialFailed
from amlio.advise.tune.variants import Refused, Variants
from amlio.backends.local.measuring import Cost
from amlio.diagnostics import count
from amlio.vocabulary.settings import human_size

_LEAST_FETCHED = 0.5
"""Of what the traced run read. A script that samples at random reads a little more or less."""


class SameWork:
    def __init__(
        self, variants: Variants, runner: TrialRunner, readings: Mapping[str, TracedReading]
    ) -> None:
        """`readings` are of the job's own modes."""
        self._variants, self._runner, self._readings = variants, runner, readings
        self._default = default_candidate(variants.job)
        self._traced: dict[tuple[str, ...], Mapping[str, TracedReading]] = {}

    def objection_to(self, candidate: Candidate) -> str | None:
        """Why the script may not work under the candidate, in a way that no run would show."""
        for name, access in candidate.access.items():
            reading = self._readings.get(name)
            if reading and reading.is_written and access.mode != self._default.access[name].mode:
                return f"the script writes into input {name}, which only a download allows"
        for name in candidate.laid_out_unlike(self._default):
            if name not in self._readings or not self._readings[name].files_read:
                return (
                    f"the files of input {name} would lie elsewhere, and no trace shows which "
                    "of them the script needs"
                )
        return None

    def check_cost(self, cost: Cost) -> None:
        """Raises TrialFailed if a run cannot have read what the traced one did.

        Every run starts from a cold cache, so all that it reads comes from the store.
        """
        needed = sum(each.bytes_read for each in self._readings.values() if not each.is_copy)
        if cost.bytes < needed * _LEAST_FETCHED:
            raise TrialFailed(
                f"it fetched only {human_size(cost.bytes)}, and the first run read "
                f"{human_size(needed)}. If the script keeps a cache of its own, turn that off"
            )

    def check_layout(self, candidate: Candidate) -> None:
        """Raises TrialFailed unless the script opens as many files, of the same total size."""
        for name in candidate.laid_out_unlike(self._default):
            now, before = self._trace(candidate).get(name), self._readings[name]
            if now is None:
                raise TrialFailed(f"the check of input {name} in this mode's layout did not run")
            if (now.files_read, now.opened_bytes) != (before.files_read, before.opened_bytes):
                raise TrialFailed(
                    f"the script read {_files(now)} of input {name} in this mode's layout, "
                    f"and {_files(before)} in its own"
                )

    def _trace(self, candidate: Candidate) -> Mapping[str, TracedReading]:
        """How the script reads under the candidate's modes, traced once for each layout.

        The run has no `prefetch`, whose reads would count as the script's.
        """
        layout = tuple(access.mode for access in candidate.access.values())
        if layout not in self._traced:
            try:
                plan = self._variants.plan_of(candidate.without_prefetch(), despite_warnings=True)
            except Refused:
                return {}
            traced = self._runner.trace(plan)
            self._traced[layout] = traced.inputs if traced else {}
        return self._traced[layout]


def _files(reading: TracedReading) -> str:
    return f"{count(reading.files_read, 'file')} ({human_size(reading.opened_bytes)})"
