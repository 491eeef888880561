"""What one local run starts: a compiled command, with the values known only at run time."""

from dataclasses import dataclass, field

from amlio.backends.shown_inputs import STARS
from amlio.compiler import CommandPlan
from amlio.spec import Input, Output


@dataclass(frozen=True, kw_only=True)
class Invocation:
    """A step or a trial replaces some of these fields. Its plan stays as it was compiled."""

    plan: CommandPlan
    command: str
    inputs: dict[str, Input]
    outputs: dict[str, Output]
    variables: dict[str, str]
    timeout: int | None
    display_name: str | None
    parameters: dict[str, object] = field(default_factory=dict)
    """What was drawn for a trial."""
    secret_inputs: frozenset[str] = frozenset()
    """Those that are bound to a secret of the pipeline, whatever their own names."""

    @classmethod
    def of(cls, plan: CommandPlan) -> "Invocation":
        job = plan.job
        return cls(
            plan=plan,
            command=job.command,
            inputs=job.inputs,
            outputs=job.outputs,
            variables={str(name): str(value) for name, value in job.variables.items()},
            timeout=job.limits.timeout,
            display_name=job.display_name,
        )

    @property
    def literal_inputs(self) -> dict[str, object]:
        given = {name: port.value for name, port in self.inputs.items() if not port.is_data}
        return given | self.parameters | dict.fromkeys(self.secret_inputs, STARS)

    def shortest_timeout(self, seconds: int | None) -> int | None:
        """The job's own limit or this one, whichever comes first."""
        return min(filter(None, (self.timeout, seconds)), default=None)
