"""Rules about keys and the kinds of their values."""

import json
import re
from collections.abc import Iterator
from typing import Any

from amlio.checks import hints
from amlio.checks.overrides import at_its_removal
from amlio.checks.registry import ERROR, WARNING, Problem, also, rule
from amlio.diagnostics import Route, closest, dotted, one_of, printable, shown
from amlio.spec import CommandJob, Job, Target
from amlio.spec.records import Record
from amlio.spec.shapes import INVALID, Fault, Mismatch, Shape, conform
from amlio.spec.spots import SpecFile, Spot
from amlio.syntax.anchors import holds_anchors
from amlio.vocabulary.modes import DEFAULT_TYPE, INPUT_MODES, JOB_TYPES, OUTPUT_MODES
from amlio.vocabulary.settings import parse_duration

_TYPE_NAMES = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "object": "a mapping",
    "array": "a list",
}
# Where the SDK passes over a misspelling of one of these, the job still does the same.
_ONLY_SHOWN = ("$schema", "comment", "description", "display_name", "name", "tags", "version")
_UNREAD_BY_A_LOCAL_RUN = ("objective", "goal", "primary_metric", "limits", "max_total_trials")


def _faults(file: SpecFile, *faults: Fault) -> list[Mismatch]:
    return [each for each in file.mismatches if each.fault in faults]


def _is_ours(route: Route) -> bool:
    """Whether it is a key under `amlio`, or under an input's `expect`."""
    is_port = route[-3:-2] in (("inputs",), ("outputs",), ("jobs",))
    return route[-2:-1] in (("amlio",), ("expect",)) and not is_port


def _is_of_a_step(route: Route) -> bool:
    return len(route) == 3 and route[0] == "jobs"


@rule("duplicate-key", ERROR)
def duplicate_key(file: SpecFile) -> Iterator[Problem]:
    """A key is written twice, and YAML silently keeps only the last."""
    for document in file.document.files:
        if (text := document.text) is None:
            continue
        for route, first, again in document.duplicates:
            line = text.position(first.start).line
            message = f"{shown(route[-1])} is already set on line {line}; only this one would count"
            yield Problem(text.position(again.start, again.end), message, "merge the two")


def _has_one_reading(misspelt: Mismatch) -> bool:
    """Whether the misspelt key can only mean one key, so that `--fix` may rename it."""
    from difflib import SequenceMatcher

    written, meant, keys = str(misspelt.route[-1]), misspelt.meant, misspelt.shape.keys or {}
    if re.search(rf"{meant}[\d_-]|[_-]{meant}", written):
        return False  # `timeout_m` and `command2` say something more.
    choices = keys[meant].choices
    if choices and not closest(misspelt.value, choices, cutoff=1):
        return False  # `model: resnet` is no `mode`.
    likeness = {key: SequenceMatcher(None, written.lower(), key).ratio() for key in keys}
    if likeness[meant] < 0.8 and sorted(written) != sorted(meant) and written.lower() != meant:
        return False  # `node` may be a word of its own, and not `code`.
    rivals = (key for key in keys if key != meant and likeness[key] > likeness[meant] - 0.1)
    return not any(_would_fit(misspelt.value, keys[key]) for key in rivals)


def _would_fit(value: Any, shape: Shape) -> bool:
    return conform(value, shape, (), []) is not INVALID


def _misspelt(each: Mismatch) -> Problem:
    return Problem(
        each.route,
        f"unknown key {shown(each.route[-1])}",
        f"did you mean '{each.meant}'?",
        key=True,
        replacement=each.meant if _has_one_reading(each) else None,
        is_doubtful=each.fault is Fault.PASSED_OVER_KEY,
    )


@rule("misspelt-step-key", ERROR)
def misspelt_step_key(file: SpecFile) -> Iterator[Problem]:
    """A key of a pipeline step is misspelt, and the SDK may silently ignore it."""
    for each in _faults(file, Fault.MISSPELT_KEY, Fault.PASSED_OVER_KEY):
        if _is_of_a_step(each.route):
            problem = _misspelt(each)
            is_command = Spot(file, each.route[:-1]).mapping.get("type", "command") == "command"
            is_clear = closest(each.route[-1], [each.meant], cutoff=0.8) is not None
            changes_the_work = is_command and is_clear and each.meant not in _ONLY_SHOWN
            yield problem._replace(is_doubtful=problem.is_doubtful and not changes_the_work)


@rule("misspelt-key", ERROR, essential=True)
def misspelt_key(file: SpecFile) -> Iterator[Problem]:
    """A key looks like a misspelling of a known one."""
    for each in _faults(file, Fault.MISSPELT_KEY, Fault.PASSED_OVER_KEY):
        if not _is_of_a_step(each.route):
            yield _misspelt(each)
    for each in _faults(file, Fault.UNKNOWN_KEY):
        if _is_ours(each.route):
            fix = f"use {one_of(each.shape.keys or ())}"
            yield Problem(each.route, f"unknown key {shown(each.route[-1])}", fix, key=True)


@rule("misplaced-key", ERROR)
def misplaced_key(file: SpecFile) -> Iterator[Problem]:
    """A known key is in a place where Azure ML does not accept it."""
    for each in _faults(file, Fault.MISPLACED_KEY):
        key = str(each.route[-1])
        fix = (each.shape.misplaced or {})[key]
        message = f"`{key}` does not belong here"
        runs_anyway = file.target is Target.LOCAL and file.kind == "pipeline" and not each.route[1:]
        is_passed_over = each.shape.is_lenient or runs_anyway
        yield Problem(each.route, message, fix, key=True, is_doubtful=is_passed_over)


@also("misplaced-key")
def key_beside_a_value(job: Job) -> Iterator[Problem]:
    for port in job.inputs.values():
        if "value" in port.fields and len(port.fields) > 1:
            message = f"input {shown(port.name)} has a `value`, so it can have no other key"
            yield Problem((*port.route, "value"), message, "write `NAME: VALUE`", key=True)


@rule("unknown-key", WARNING)
def unknown_key(file: SpecFile) -> Iterator[Problem]:
    """amlio does not know a key. It passes the key on, but the SDK may refuse it."""
    for each in _faults(file, Fault.UNKNOWN_KEY):
        if not _is_ours(each.route) and not holds_anchors(file.document, each.route):
            key = each.route[-1]
            yield Problem(
                each.route, f"unknown key {shown(key)}", hints.for_unknown_key(each), key=True
            )


@rule("missing-key", ERROR)
def missing_key(file: SpecFile) -> Iterator[Problem]:
    """A required key is missing."""
    for each in _faults(file, Fault.MISSING_KEY):
        owner = f"`{dotted(each.route)}`" if each.route else f"the {hints.noun(file)}"
        is_local = file.target is Target.LOCAL
        if is_local and each.meant == "environment":
            continue
        message, fix = f"{owner} has no `{each.meant}`", hints.for_missing_key(each)
        runs_anyway = is_local and each.meant in _UNREAD_BY_A_LOCAL_RUN
        problem = Problem(each.route, message, fix, key=True, is_doubtful=runs_anyway)
        yield at_its_removal(problem, file, (*each.route, each.meant))


@also("missing-key")
def missing_environment(job: CommandJob) -> Iterator[Problem]:
    """Requires an environment. The shape cannot, as `command()` and schedules give it later."""
    is_needed = job.target is Target.AZURE and job.step is None and "command" in job
    is_misplaced = job.document.data.keys() & {"image", "conda_file"}
    if is_needed and "environment" not in job and not is_misplaced:
        problem = Problem((), "the job has no `environment`", hints.ADD_AN_ENVIRONMENT)
        yield at_its_removal(problem, job.file, ("environment",))


@rule("conflicting-keys", ERROR)
def conflicting_keys(record: Record) -> Iterator[Problem]:
    """A key belongs to another `type`, such as `worker_count` in a PyTorch distribution."""
    kind = record.fields.get("type")
    if not isinstance(kind, str) or kind not in record.KEYS_BY_TYPE:
        return
    own = record.KEYS_BY_TYPE[kind]
    for key in record.fields:
        owners = [other for other, keys in record.KEYS_BY_TYPE.items() if key in keys]
        if owners and key not in own:
            absent = [each for each in own if each not in record]
            fix = f"remove it, or write `type: {owners[0]}`"
            if absent and len(own) <= 2:
                fix = f"use `{absent[0]}`"
            message = f"{kind} has no `{key}`"
            yield Problem(record.at(key), message, fix, key=True, is_doubtful=record.IS_LENIENT)


@rule("wrong-type", ERROR, essential=True)
def wrong_type(file: SpecFile) -> Iterator[Problem]:
    """A value is of the wrong kind, such as a number where text is needed."""
    for mismatch in _faults(file, Fault.WRONG_TYPE):
        yield _wrong_type(file, mismatch)


def _wrong_type(file: SpecFile, mismatch: Mismatch) -> Problem:
    route, value, shape = mismatch.route, mismatch.value, mismatch.shape
    name, written = shown(dotted(route)), file.document.written(route)
    if value is None:
        return Problem(route, f"{name} has no value", "give it one, or remove the key")
    wanted = one_of(_TYPE_NAMES[kind] for kind in shape.types if kind != "null")
    message = f"{name} must be {wanted}, not {_described(value, written)}"
    if retired := hints.for_retired_form(route, value):
        return Problem(route, message, retired)

    takes_any_text = "string" in shape.types and not shape.choices
    if takes_any_text and not isinstance(value, dict | list):
        quoted = json.dumps(written or str(value))
        is_label = any(key in _ONLY_SHOWN for key in route[-2:]) and "outputs" not in route
        runs_anyway = file.target is Target.LOCAL and file.kind != "command" and is_label
        fix = "put it in quotes"
        return Problem(route, message, fix, replacement=quoted, is_doubtful=runs_anyway)

    is_timeout = route[-2:-1] == ("limits",) and "timeout" in str(route[-1])
    if is_timeout and (seconds := _seconds(value)):
        return Problem(route, message, f"write {seconds} (seconds)", replacement=str(seconds))

    example = shape.example or (one_of(shape.choices) if shape.choices else wanted)
    if shape.keys and "type" in shape.keys and str(value) in shape.keys["type"].choices:
        example = f"{{type: {value}}}"
    return Problem(route, message, f"write {example}")


def _described(value: Any, written: str | None) -> str:
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    return shown(value if isinstance(value, str) else written or value)


def _seconds(value: Any) -> int | None:
    """The seconds in a duration such as `2h`. None if it is unclear, as `1.5` and `2M` are."""
    if not isinstance(value, str) or not re.search(r"(?:[shdSHD]|m|min)\s*$", value):
        return None
    try:
        seconds, rest = divmod(parse_duration(value, "s"), 1000)
    except ValueError:
        return None
    return seconds if seconds > 0 and not rest else None


@rule("invalid-value", ERROR)
def invalid_value(file: SpecFile) -> Iterator[Problem]:
    """A value is not one of the choices, is not in the right form, or is out of range."""
    for each in _faults(file, Fault.NOT_A_CHOICE):
        route, value, shape = each.route, each.value, each.shape
        if shape.choices == JOB_TYPES:
            continue
        choices = _modes_that_fit(Spot(file, route)) or shape.choices
        message = f"{shown(value)} is not a valid `{_last_key(route)}`"
        fix = hints.for_wrong_choice(route, value, choices)
        yield Problem(route, message, fix, replacement=closest(value, choices, cutoff=1))
    for each in _faults(file, Fault.WRONG_FORM):
        route, value, shape = each.route, each.value, each.shape
        assert shape.form is not None
        message = f"`{_last_key(route)}` cannot be {shown(value)}"
        runs_anyway = file.target is Target.LOCAL and route[0] == "settings"
        yield Problem(route, message, shape.form.fix, is_doubtful=runs_anyway)
    for each in _faults(file, Fault.OUT_OF_RANGE):
        route, value, shape = each.route, each.value, each.shape
        is_too_small = shape.minimum is not None and value < shape.minimum
        fix = f"use {shape.minimum} or more" if is_too_small else f"use {shape.maximum} or less"
        # Some of Microsoft's components have -1 nodes, and leave the number to each step.
        is_left_open = route == ("resources", "instance_count") and file.kind == "component"
        message = f"`{_last_key(route)}` cannot be {value}"
        yield Problem(route, message, fix, is_doubtful=is_left_open)


def _last_key(route: Route) -> str:
    return printable(next((key for key in reversed(route) if isinstance(key, str)), ""))


def _modes_that_fit(mode: Spot) -> tuple[str, ...]:
    if mode.route[-1] != "mode" or len(mode.route) < 3:
        return ()
    kind = Spot(mode.file, mode.route[:-1]).mapping.get("type", DEFAULT_TYPE)
    table = INPUT_MODES if mode.route[-3] == "inputs" else OUTPUT_MODES
    return table.get(kind, ())


@rule("job-type", ERROR)
def job_type(file: SpecFile) -> Iterator[Problem]:
    """`type` is not one of Azure ML's job types."""
    for each in _faults(file, Fault.NOT_A_CHOICE):
        route, value, shape = each.route, each.value, each.shape
        if shape.choices == JOB_TYPES:
            fix = hints.for_wrong_choice(route, value, JOB_TYPES)
            same = closest(value, JOB_TYPES, cutoff=1)
            yield Problem(route, f"{shown(value)} is not a type of job", fix, replacement=same)
