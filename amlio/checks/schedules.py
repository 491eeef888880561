"""Rules about schedules."""

import re
from collections.abc import Iterator

from amlio.checks.registry import ERROR, Problem, also, rule
from amlio.diagnostics import did_you_mean, shown
from amlio.spec import CompositeJob, Job
from amlio.spec.ports import COMPILED_INPUT_KEYS
from amlio.spec.records import Record
from amlio.spec.schedule import Schedule, Trigger
from amlio.spec.spots import Spot
from amlio.syntax.anchors import holds_anchors

_CRON_FIELDS = (
    ("minute", 0, 59),
    ("hour", 0, 23),
    ("day", 1, 31),
    ("month", 1, 12),
    ("weekday", 0, 7),
)


@rule("schedule-needs-stock-job", ERROR)
def schedule_needs_stock_job(schedule: Schedule) -> Iterator[Problem]:
    """A schedule's job has amlio's keys, but `az ml schedule create` reads it without amlio."""
    if own := next(_amlio_keys(schedule.create_job), None):
        message = f"`az ml schedule create` does not know `{own.route[-1]}`"
        yield Problem(
            own, message, "move it to the job, and schedule a compiled copy of that", key=True
        )
    if not isinstance(schedule.job, Job) or schedule.job_path is None:
        return
    if found := next((spot for part in _parts(schedule.job) for spot in _amlio_keys(part)), None):
        place = found.position(key=True)
        message = (
            f"the job needs amlio for `{found.route[-1]}` ({place.file}:{place.line}),"
            " which `az ml schedule create` does not know"
        )
        compiling = f"amlio compile {schedule.job.document.start.file} --out DIR"
        fix = f"run {shown(compiling)}, and name DIR/job.yml here"
        yield Problem(schedule.create_job.reference, message, fix)


def _parts(job: Job) -> Iterator[Record]:
    yield job
    if not isinstance(job, CompositeJob):
        return
    for step in job.graph.walk():
        yield step.node
        if step.definition is not None:
            yield step.definition


def _amlio_keys(part: Record) -> Iterator[Spot]:
    if "amlio" in part:
        yield part.at("amlio")
    for name in part.at("inputs").mapping:
        port = part.at("inputs", name)
        yield from (port.at(key) for key in COMPILED_INPUT_KEYS if key in port.mapping)
    unknown = (each.route for each in part.spot.file.mismatches)
    holders = (route for route in unknown if holds_anchors(part.spot.file.document, route))
    yield from (Spot(part.spot.file, route) for route in holders)


@also("job-type")
def type_of_a_scheduled_job(schedule: Schedule) -> Iterator[Problem]:
    job, given = schedule.job, schedule.create_job
    if not isinstance(job, Job) or job.file.has_fault_within(("type",)):
        return
    if job.type not in given.KEYS_BY_TYPE:
        fix = "make it the one step of a pipeline, and schedule that"
        yield Problem(given.reference, f"a {job.type} job cannot be scheduled", fix)
    elif given.type in given.KEYS_BY_TYPE and given.type != job.type:
        message = f"the file holds a {job.type} job"
        yield Problem(given.at("type"), message, f"write `type: {job.type}`")


@also("unknown-port")
def input_that_the_job_lacks(schedule: Schedule) -> Iterator[Problem]:
    job = schedule.job
    if not isinstance(job, Job) or "component" in job:
        return
    for name, port in schedule.create_job.inputs.items():
        if name not in job.inputs:
            fix = did_you_mean(name, job.inputs) or "declare it there, or remove it"
            message = f"the job has no input named {shown(name)}"
            yield Problem(port.route, message, fix, key=True, is_doubtful=True)


@rule("invalid-trigger", ERROR)
def invalid_trigger(trigger: Trigger) -> Iterator[Problem]:
    """A cron expression is malformed or names days of the month, or the end is before the start."""
    start, end = trigger.start_time, trigger.end_time
    # Without offsets, times in one form sort as their texts do.
    is_plain = all(re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:]{8}", each or "") for each in (start, end))
    if is_plain and str(end) <= str(start):
        yield Problem(trigger.at("end_time"), "the schedule ends before it starts", "swap the two")
    if trigger.expression is None:
        return
    where, fields = trigger.at("expression"), trigger.expression.split()
    if len(fields) != len(_CRON_FIELDS):
        fix = 'write MINUTES HOURS DAYS MONTHS WEEKDAYS, as in "0 9 * * 1"'
        yield Problem(where, f"a cron expression has 5 fields, not {len(fields)}", fix)
        return
    for field, (name, least, most) in zip(fields, _CRON_FIELDS, strict=True):
        values = re.findall(r"(?<![/\d])\d{1,9}", field)  # After a slash stands a step.
        if wrong := next((each for each in values if not least <= int(each) <= most), None):
            yield Problem(where, f"there is no {name} {wrong}", f"use {least} to {most}")
            return
    if fields[2:4] != ["*", "*"]:
        message = "Azure ML documents that it ignores days and months, and starts the job every day"
        fix = "write * for both, or use `type: recurrence`"
        yield Problem(where, message, fix, is_doubtful=True)
