"""Jobs that are made of steps: pipelines and sweeps."""

from functools import cached_property
from typing import Any

from amlio.spec.assembly import command_jobs
from amlio.spec.assets import HasCommand
from amlio.spec.command import CommandJob
from amlio.spec.compute import (
    MISPLACED_IN_A_COMMAND,
    OTHER_TIMEOUTS,
    HasNodes,
    HasOptions,
    HasProcesses,
)
from amlio.spec.fields import (
    SCALAR,
    any_of,
    belongs_under,
    choice,
    flag,
    record,
    schema_address,
    text,
)
from amlio.spec.graph import Step, read_graph
from amlio.spec.job import Job, type_field
from amlio.spec.ports import INPUT, inputs_field
from amlio.spec.records import Record
from amlio.spec.search import Search
from amlio.spec.shapes import Form
from amlio.spec.steps import HasSteps
from amlio.vocabulary.modes import LITERAL_TYPES


class CompositeJob(Job):
    @cached_property
    def graph(self) -> Step:
        return read_graph(self)

    @cached_property
    def steps(self) -> dict[Step, CommandJob]:
        """Each step that runs a command, described as a command job."""
        return command_jobs(self.graph)


class Trial(HasCommand, HasProcesses, HasOptions):
    REQUIRED = ["command", "environment"]
    MISPLACED = {
        **MISPLACED_IN_A_COMMAND,
        **dict.fromkeys(("inputs", "outputs", "compute"), "move it up, beside `trial`"),
        **dict.fromkeys(("limits", "timeout"), "write `trial_timeout` under the sweep's `limits`"),
    }

    schema = schema_address()


class SweepJob(CompositeJob, Search, HasNodes):
    """An Azure ML sweep, with amlio's keys."""

    KIND = "sweep"
    REQUIRED = ["type", "trial", "objective", "limits", "search_space"]
    MISPLACED = {
        **belongs_under("trial", "command", "code", "environment", "distribution"),
        **belongs_under("trial", "environment_variables"),
        **belongs_under("limits", "timeout", "max_total_trials", "max_concurrent_trials"),
        **OTHER_TIMEOUTS,
        "algorithm": "`algorithm` is retired: write `sampling_algorithm`",
    }

    type = type_field("sweep")
    trial = record(Trial, "The command that each trial runs.", "{command: python train.py}")


class PipelineSettings(Record):
    IS_LENIENT = True

    default_compute = text(
        "The compute of the steps that name none.",
        form=Form("[Ss]erverless|azureml:.+", "write azureml:NAME, or serverless"),
    )
    default_datastore = text(
        "The datastore of the outputs that have no `path`.",
        form=Form("azureml:.+", "write azureml:NAME"),
    )
    continue_on_step_failure = flag("Whether other steps go on when one fails.", default=True)
    force_rerun = flag("Whether every step runs, even one whose earlier result could be reused.")


class HasSettings(Record):
    settings = record(
        PipelineSettings, "Defaults for the steps.", "{default_compute: azureml:NAME}"
    )


class _TypedLiteral(Record):
    """A literal that is written as in a component."""

    REQUIRED = ["default"]

    type = choice("The type of the value.", *LITERAL_TYPES)
    default = any_of(SCALAR, "The value.")
    description = text("A description of the input.")


def is_typed_literal(value: Any) -> bool:
    return isinstance(value, dict) and value.get("type") in LITERAL_TYPES


_PIPELINE_INPUT = INPUT._replace(
    pick=lambda value: _TypedLiteral.SHAPE if is_typed_literal(value) else INPUT
)


class PipelineJob(CompositeJob, HasSteps, HasSettings):
    """An Azure ML pipeline, with amlio's keys."""

    KIND = "pipeline"
    REQUIRED = ["type"]
    MISPLACED = {
        **belongs_under("settings", "default_compute", "default_datastore", "force_rerun"),
        **belongs_under("settings", "continue_on_step_failure"),
        **dict.fromkeys(
            ("limits", "timeout", *OTHER_TIMEOUTS),
            "a pipeline has no time limit: give each step its limits.timeout, in seconds",
        ),
        **dict.fromkeys(
            ("environment", "environment_variables", "resources"), "move it to each step"
        ),
        "defaults": "`defaults` is retired: write `settings`",
        "steps": "write `jobs`, with a name for each step",
    }

    type = type_field("pipeline")
    inputs = inputs_field(
        "The inputs, by name. A step refers to one as `${{parent.inputs.NAME}}`.", _PIPELINE_INPUT
    )
    component = text("A pipeline component to run, in place of `jobs`.")
