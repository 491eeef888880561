"""Compiles the job under each candidate, so that what is measured is what would be written."""

from amlio.advise.tune.candidates import (
    Candidate,
    limits_of,
    present_candidate,
    varied_variables,
)
from amlio.advise.tune.edits import changed, changes_for, first_new
from amlio.compiler import CommandPlan
from amlio.diagnostics import AmlioError, Finding, InvalidJob, Severity
from amlio.prepare import prepare
from amlio.spec.tuning import runtime_settings
from amlio.vocabulary.settings import BY_VARIABLE, cache_under


class Refused(AmlioError):
    """A candidate cannot be tried, for the reason in the message."""


class Variants:
    def __init__(self, plan: CommandPlan, warnings: list[Finding], env: str | None = None) -> None:
        """The job as it was given, with what `prepare` said of it."""
        self.job = plan.source
        self.present = present_candidate(self.job)
        self._plan, self._warnings, self._env = plan, warnings, env
        varied = varied_variables(self.job)
        fixed = {name: v for name, v in runtime_settings(self.job).items() if name not in varied}
        self._no_cache_for = cache_under(fixed).lacking_for

    def plan_of(self, candidate: Candidate, *, despite_warnings: bool = False) -> CommandPlan:
        """Compiles the job under a candidate. Raises Refused if `validate` finds anything new."""
        if candidate == self.present:
            return self._plan
        for variable, limit in limits_of(self.job).items():
            if candidate.settings.get(variable, limit) != limit:
                raise Refused(f"it would change the job's {BY_VARIABLE[variable].name}")
        # Block mode would bring a cache in memory, but the user has asked for none.
        if self._no_cache_for and self._adds_prefetched_data(candidate):
            raise Refused(f"the job's {self._no_cache_for} leaves no cache to read data into")
        document = changed(self.job.document, changes_for(candidate, self.job, self.job))
        try:
            plan, findings = prepare(document, self.job.target, env=self._env)
        except InvalidJob as error:
            first = next(each for each in error.findings if each.severity is Severity.ERROR)
            raise Refused(f"`validate` refuses it: {first.message}") from error
        warning = first_new(self._warnings, findings)
        if warning and not despite_warnings:
            raise Refused(f"`validate` warns of it: {warning.message}")
        assert isinstance(plan, CommandPlan)
        return plan

    def _adds_prefetched_data(self, candidate: Candidate) -> bool:
        return any(
            access.prefetch == "data" and self.present.access[name].prefetch != "data"
            for name, access in candidate.access.items()
        )
