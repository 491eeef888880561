"""Rules about keys and the kinds of their values."""

import json
import re
from collections.abc import Iterator
from typing import Any

from amlio.checks.registry import ERROR, WARNING, Problem, rule
from amlio.diagnostics import Route, closest, did_you_mean, dotted, one_of, shown
from amlio.spec import Job, Target
from amlio.spec.shapes import INVALID, Fault, Mismatch, Shape, conform
from amlio.syntax.anchors import holds_anchors
from amlio.vocabulary.modes import INPUT_MODES, JOB_TYPES, LITERAL_TYPES, OUTPUT_MODES
from amlio.vocabulary.settings import parse_duration

_TYPE_NAMES = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "object": "a mapping",
    "array": "a list",
}


def _faults(job: Job, fault: Fault) -> list[Mismatch]:
    return [each for each in job.mismatches if each.fault is fault]


def _is_ours(route: Route) -> bool:
    return route[0] == "amlio" or (route[0] == "inputs" and route[2:3] == ("expect",))


@rule("duplicate-key", ERROR, any_type=True)
def duplicate_key(job: Job) -> Iterator[Problem]:
    """A key is written twice, and YAML silently keeps only the last."""
    if text := job.document.text:
        for route, first, again in job.document.duplicates:
            line = text.position(first.start).line
            message = f"{shown(route[-1])} is already set on line {line}; only this one would count"
            yield Problem(text.position(again.start, again.end), message, "merge the two")


def _has_one_reading(misspelt: Mismatch) -> bool:
    from difflib import SequenceMatcher

    written, meant, keys = str(misspelt.route[-1]), misspelt.meant, misspelt.shape.keys or {}
    if re.search(rf"{meant}[\d_-]|[_-]{meant}", written):
        return False  # `timeout_m` and `command2` say something more.
    choices = keys[meant].choices
    if choices and not closest(misspelt.value, choices, cutoff=1):
        return False  # `model: resnet` is no `mode`.
    likeness = {key: SequenceMatcher(None, written.lower(), key).ratio() for key in keys}
    rivals = (key for key in keys if key != meant and likeness[key] > likeness[meant] - 0.1)
    return not any(_would_fit(misspelt.value, keys[key]) for key in rivals)


def _would_fit(value: Any, shape: Shape) -> bool:
    return conform(value, shape, (), []) is not INVALID


@rule("misspelt-key", ERROR, essential=True)
def misspelt_key(job: Job) -> Iterator[Problem]:
    """A key is a near miss of a known one."""
    for each in _faults(job, Fault.MISSPELT_KEY):
        message, fix = f"unknown key {shown(each.route[-1])}", f"did you mean '{each.meant}'?"
        replacement = each.meant if _has_one_reading(each) else None
        yield Problem(each.route, message, fix, key=True, replacement=replacement)
    for each in _faults(job, Fault.UNKNOWN_KEY):
        if _is_ours(each.route) and len(each.route) > 1:
            fix = f"use {one_of(each.shape.keys or ())}"
            yield Problem(each.route, f"unknown key {shown(each.route[-1])}", fix, key=True)


@rule("misplaced-key", ERROR)
def misplaced_key(job: Job) -> Iterator[Problem]:
    """A known key stands where Azure ML does not take it."""
    for each in _faults(job, Fault.MISPLACED_KEY):
        key = str(each.route[-1])
        fix = (each.shape.misplaced or {})[key]
        yield Problem(each.route, f"`{key}` does not belong here", fix, key=True)
    for port in job.inputs.values():
        if not port.is_data and len(port.fields) > 1:
            message = f"input {shown(port.name)} has a `value`, so it can have no other key"
            yield Problem((*port.route, "value"), message, "write `NAME: VALUE`", key=True)


@rule("unknown-key", WARNING)
def unknown_key(job: Job) -> Iterator[Problem]:
    """A key that amlio does not know. It is passed on, and the SDK may refuse it."""
    for each in _faults(job, Fault.UNKNOWN_KEY):
        if not _is_ours(each.route) and not holds_anchors(job.document, each.route):
            key = each.route[-1]
            fix = did_you_mean(key, each.shape.keys or ()) or "remove it, unless it is a new field"
            yield Problem(each.route, f"unknown key {shown(key)}", fix, key=True)


@rule("missing-key", ERROR)
def missing_key(job: Job) -> Iterator[Problem]:
    """A required key is absent."""
    for each in _faults(job, Fault.MISSING_KEY):
        wanted = (each.shape.keys or {})[each.meant]
        owner = f"`{dotted(each.route)}`" if each.route else "the job"
        fix = f"add `{each.meant}: {wanted.example or one_of(wanted.choices)}`"
        if not each.route and (other := _other_job_type(job)):
            fix = f"add `type: {other}`"
        yield Problem(each.route, f"{owner} has no `{each.meant}`", fix, key=True)
    is_registered = job.step is not None and job.step.definition is None
    needs_environment = job.target is Target.AZURE and "command" in job.fields and not is_registered
    misplaced = job.document.data.keys() & {"image", "conda_file"}
    if needs_environment and "environment" not in job.fields and not misplaced:
        fix = "add `environment: azureml:NAME@latest`, or `environment: {image: python:3.12}`"
        yield Problem((), "the job has no `environment`", fix)


def _other_job_type(job: Job) -> str | None:
    data = job.document.data
    return "pipeline" if "jobs" in data else "sweep" if "trial" in data else None


@rule("wrong-type", ERROR, essential=True)
def wrong_type(job: Job) -> Iterator[Problem]:
    """A value is of the wrong kind, such as a number where text is needed."""
    for _, route, value, shape, _ in _faults(job, Fault.WRONG_TYPE):
        name, written = shown(dotted(route)), job.document.written(route)
        if value is None:
            yield Problem(route, f"{name} has no value", "give it one, or remove the key")
            continue
        wanted = one_of(_TYPE_NAMES[kind] for kind in shape.types if kind != "null")
        message = f"{name} must be {wanted}, not {_described(value, written)}"
        if "string" in shape.types and not shape.choices and not isinstance(value, dict | list):
            quoted = json.dumps(written or str(value))
            yield Problem(route, message, "put it in quotes", replacement=quoted)
        elif route == ("limits", "timeout") and (seconds := _seconds(value)):
            yield Problem(route, message, f"write {seconds} (seconds)", replacement=str(seconds))
        else:
            example = shape.example or (one_of(shape.choices) if shape.choices else wanted)
            if shape.keys and "type" in shape.keys and value in shape.keys["type"].choices:
                example = f"{{type: {value}}}"
            yield Problem(route, message, f"write {example}")


def _described(value: Any, written: str | None) -> str:
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    return shown(value if isinstance(value, str) else written or value)


def _seconds(value: Any) -> int | None:
    """Only of a whole number of seconds with a clear unit: `1.5` may be hours, and `2M` months."""
    if not isinstance(value, str) or not re.search(r"(?:[shdSHD]|m|min)\s*$", value):
        return None
    try:
        seconds, rest = divmod(parse_duration(value, "s"), 1000)
    except ValueError:
        return None
    return seconds if seconds > 0 and not rest else None


@rule("invalid-value", ERROR)
def invalid_value(job: Job) -> Iterator[Problem]:
    """A value is not one of the choices, or is below its minimum."""
    for _, route, value, shape, _ in _faults(job, Fault.NOT_A_CHOICE):
        choices = _modes_that_fit(job, route) or shape.choices
        message = f"{shown(value)} is not a valid `{route[-1]}`"
        same = closest(value, choices, cutoff=1)
        fix = did_you_mean(value, choices) or f"use {one_of(choices)}"
        if route[0] == "inputs" and value in LITERAL_TYPES:
            fix = "write a literal input as `NAME: VALUE`"
        yield Problem(route, message, fix, replacement=same)
    for _, route, value, shape, _ in _faults(job, Fault.TOO_SMALL):
        yield Problem(route, f"`{route[-1]}` cannot be {value}", f"use {shape.minimum} or more")


def _modes_that_fit(job: Job, route: Route) -> tuple[str, ...]:
    if route[-1] != "mode":
        return ()
    port = job.inputs.get(str(route[1])) if route[0] == "inputs" else job.outputs.get(str(route[1]))
    table = INPUT_MODES if route[0] == "inputs" else OUTPUT_MODES
    return table.get(port.type or "", ()) if port else ()


@rule("job-type", ERROR, any_type=True)
def job_type(job: Job) -> Iterator[Problem]:
    """`type` is not a kind of job."""
    if job.type not in JOB_TYPES:
        fix = did_you_mean(job.type, JOB_TYPES) or f"use {one_of(JOB_TYPES)}"
        same = closest(job.type, JOB_TYPES, cutoff=1)
        yield Problem(("type",), f"{shown(job.type)} is not a type of job", fix, replacement=same)
