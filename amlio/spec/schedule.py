"""Schedules: a job, and when Azure ML starts it."""

from functools import cached_property
from typing import Any

from amlio.diagnostics import InvalidJob
from amlio.spec.assets import environment_field
from amlio.spec.composite import HasSettings
from amlio.spec.compute import HasLimits, HasProcesses
from amlio.spec.discovery import refuse_unless_a_job
from amlio.spec.fields import (
    choice,
    integer,
    labels,
    mapping,
    record,
    schema_address,
    set_by_azure,
    text,
)
from amlio.spec.graph import read_included
from amlio.spec.job import Job
from amlio.spec.job_kinds import read_job
from amlio.spec.local_paths import LocalPath, definition_path
from amlio.spec.records import Field, Record, Spec
from amlio.spec.shapes import Form, Shape
from amlio.spec.spots import Spot, Target

_TIME = Form(
    r"\d{4}-\d\d?-\d\d?([T ]\d\d?(:\d\d?(:\d\d?(\.\d+)?)?)?)?(Z|[+-]\d\d(:?\d\d)?)?",
    'write a time such as "2026-01-31T09:00:00"',
)
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def _one_or_several(one: Shape, doc: str) -> Field[list[Any]]:
    shape = one._replace(types=(*one.types, "array"), doc=doc, each=one)
    return Field(shape, lambda spot: spot.value if isinstance(spot.value, list) else [spot.value])


class _Pattern(Record):
    REQUIRED = ["hours", "minutes"]

    hours = _one_or_several(
        Shape(("integer",), example="9", minimum=0, maximum=23),
        "The hours at which the job starts.",
    )
    minutes = _one_or_several(
        Shape(("integer",), example="0", minimum=0, maximum=59),
        "The minutes past the hour at which the job starts.",
    )
    week_days = _one_or_several(
        Shape(("string",), choices=_DAYS), "The days of the week on which the job starts."
    )
    month_days = _one_or_several(
        Shape(("integer",), maximum=31), "The days of the month on which the job starts."
    )


class Trigger(Record):
    REQUIRED = ["type"]
    KEYS_BY_TYPE = {"cron": ("expression",), "recurrence": ("frequency", "interval", "schedule")}
    REQUIRED_BY_TYPE = {"cron": ("expression",), "recurrence": ("frequency", "interval")}

    type = choice(
        "Whether the times are given as a cron expression or as a recurrence.", *KEYS_BY_TYPE
    )
    expression = text(
        "A cron expression: minute, hour, day, month and day of the week.", '"0 9 * * 1"'
    )
    frequency = choice("The unit of `interval`.", "minute", "hour", "day", "week", "month")
    interval = integer("How many units pass between starts.", 1, example="1")
    schedule = record(
        _Pattern, "When the job starts within each interval.", "{hours: 9, minutes: 0}"
    )
    start_time = text("When the schedule takes effect.", form=_TIME)
    end_time = text("When the schedule stops starting jobs.", form=_TIME)
    time_zone = text("The time zone, such as `Pacific Standard Time`. The default is UTC.")


class ScheduledJob(Job, HasProcesses, HasLimits, HasSettings):
    """A reference to a job, with the values that the schedule changes in it."""

    REQUIRED = ["type", "job"]
    KEYS_BY_TYPE = {
        "pipeline": ("inputs", "outputs", "settings"),
        "command": (
            *("inputs", "outputs", "environment", "environment_variables", "resources"),
            *("distribution", "queue_settings", "limits"),
        ),
        "spark": ("environment", "conf"),
    }

    type = Field(
        Shape(("string",), "The job's type.", choices=tuple(KEYS_BY_TYPE)),
        lambda spot: str(spot.value),
    )
    job = text("The job's file, or `azureml:NAME` for an earlier job.", "./job.yml")
    environment = environment_field()
    conf = mapping("Spark's settings.")

    @property
    def reference(self) -> Spot:
        """Where it names the job, in the long form or the short one."""
        return self.at("job") if self.fields else self.spot


class Schedule(Spec):
    """An Azure ML schedule."""

    KIND = "schedule"
    REQUIRED = ["name", "trigger", "create_job"]

    schema = schema_address()
    name = text("The schedule's name.", "NAME")
    display_name = text("The name shown in the studio.")
    description = text("A description in Markdown, which the studio shows.")
    tags = mapping("Tags, as names and values. You can change them later.")
    properties = labels("Names and values that cannot be changed later, unlike tags.")
    trigger = record(Trigger, "When the job starts.", '{type: cron, expression: "0 9 * * 1"}')
    create_job = record(
        ScheduledJob,
        "The job's file, or `azureml:NAME` for an earlier job. A mapping can also change its keys.",
        "./job.yml",
        or_text=Shape(("string",)),
    )
    id = set_by_azure()
    creation_context = set_by_azure()
    is_enabled = set_by_azure()
    provisioning_state = set_by_azure()

    @property
    def job_path(self) -> LocalPath | None:
        """The job's file. None if the schedule names an earlier job instead."""
        reference = self.create_job.reference
        return definition_path(reference.route, reference.value)

    @cached_property
    def job(self) -> Job | InvalidJob | None:
        """What that file holds, or why it cannot be read. None if there is no such file."""
        try:
            document = self.job_path and read_included(self.spot, self.job_path)
            if document:
                refuse_unless_a_job(document, self.create_job.reference.position())
        except InvalidJob as error:
            return error
        is_completed = self.create_job.fields.keys() & {"compute", "settings", "inputs"}
        target = Target.TEMPLATE if is_completed else Target.AZURE
        return read_job(document, self.project, target) if document else None

    @cached_property
    def local_paths(self) -> list[LocalPath]:
        changed = self.create_job.local_paths
        return [self.job_path, *changed] if self.job_path else changed
