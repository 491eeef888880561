"""What a search runs its trials on."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from amlio.advise.tune.trials import Traced, TrialFailed, run_trial, traced_run
from amlio.backends.local.catalog import Catalog
from amlio.backends.local.pythons import Pythons
from amlio.backends.local.run import Cost
from amlio.compiler import CommandPlan
from amlio.mounts.simulated_store import Shaping


class TrialRunner(Protocol):
    @property
    def shaping(self) -> Shaping:
        """The store's latency and bandwidth."""

    def measure(self, plan: CommandPlan, timeout: int | None, cut_after: float | None) -> Cost:
        """Runs a trial and gives its cost. Raises TrialFailed or TrialCut."""

    def trace(self, plan: CommandPlan) -> Traced | None:
        """Runs the job under the tracer. Gives None if the run failed."""


@dataclass(frozen=True)
class RuntimeRunner:
    """The real data runtime, before a simulated store."""

    shaping: Shaping
    datastores: Mapping[str, Path]
    pythons: Pythons | None = None
    catalog: Catalog | None = None

    def measure(self, plan: CommandPlan, timeout: int | None, cut_after: float | None) -> Cost:
        return run_trial(
            plan,
            plan.job.variables,
            self.datastores,
            self.shaping,
            timeout,
            self.pythons,
            self.catalog,
            cut_after=cut_after,
        )

    def trace(self, plan: CommandPlan) -> Traced | None:
        variables, stores = plan.job.variables, self.datastores
        try:
            return traced_run(
                plan, variables, stores, self.shaping, None, self.pythons, self.catalog
            )
        except TrialFailed:  # A plain run then shows whether tracing was the cause.
            return None
