"""Rules about `${{...}}` and `$[[...]]`."""

import re
from collections.abc import Iterator

from amlio.checks.attempts import Attempt, attempts
from amlio.checks.registry import ERROR, WARNING, Problem, rule
from amlio.checks.unexpanded import fix_for_expression
from amlio.diagnostics import Route, closest, did_you_mean, shown
from amlio.shell import Quoting
from amlio.spec import CommandJob, Input, Output
from amlio.spec.graph import Step
from amlio.spec.shapes import INVALID
from amlio.vocabulary import expressions
from amlio.vocabulary.expressions import Reference
from amlio.vocabulary.placeholders import foreign_expressions

_SCOPES = ("inputs", "outputs")
_LEFT_ALONE_BY_THE_SHELL = {
    Quoting.SINGLE,
    Quoting.DOLLAR_SINGLE,
    Quoting.QUOTED_HEREDOC,
    Quoting.COMMENT,
}
_OLD_OPTIONAL = re.compile(r"(?<![\[$\w])\[--?[\w-]+[ =]\$\{\{[^{}]*\}\}\](?!\])")


def _optional_starts(job: CommandJob) -> set[int]:
    """Where the references start that stand in an optional block."""
    return {
        block.start + reference.start
        for block in expressions.optional_blocks(job.command)
        for reference in expressions.references(job.command[block.start : block.end])
    }


def _undeclared(job: CommandJob, scope: str) -> Iterator[tuple[Route, Reference]]:
    duplicates = (each.route for each in job.document.duplicates)
    if job.at(scope).value is INVALID or (scope,) in duplicates:
        return
    if job.step and job.step.definition is not None and job.step.port_names(scope) is None:
        return
    for route, reference in job.references:
        if reference.scope == scope and job.port(reference) is None:
            yield route, reference


def _undefined(job: CommandJob, route: Route, reference: Reference) -> Problem:
    scope, name = reference.target
    same, other = (job.inputs, job.outputs) if scope == "inputs" else (job.outputs, job.inputs)
    fix = did_you_mean(name, same) or f"declare it under `{scope}`"
    if name in other:
        right = expressions.expression("outputs" if scope == "inputs" else "inputs", name)
        fix = f"did you mean {shown(right)}?"
    if job.document.is_removed((scope, name)):
        removal = job.position((scope, name), key=True)
        fix = f"{removal.file}:{removal.line} removes it, so give a `{route[0]}` without it there"
    message = f"no {scope[:-1]} named {shown(name)}"
    return Problem(route, message, fix, within=reference.name_span if name else reference.span)


@rule("undefined-input", ERROR)
def undefined_input(job: CommandJob) -> Iterator[Problem]:
    """A `${{inputs.NAME}}` names an input that the job does not declare."""
    optional = _optional_starts(job)
    for route, reference in _undeclared(job, "inputs"):
        if route != ("command",) or reference.start not in optional:
            yield _undefined(job, route, reference)


@rule("undefined-output", ERROR)
def undefined_output(job: CommandJob) -> Iterator[Problem]:
    """A `${{outputs.NAME}}` names an output that the job does not declare."""
    for route, reference in _undeclared(job, "outputs"):
        yield _undefined(job, route, reference)


@rule("absent-optional-input", WARNING)
def absent_optional_input(job: CommandJob) -> Iterator[Problem]:
    """A `$[[...]]` block names an input that the job lacks, so the block is dropped."""
    optional = _optional_starts(job)
    for route, reference in _undeclared(job, "inputs"):
        if route == ("command",) and reference.start in optional:
            problem = _undefined(job, route, reference)
            yield problem._replace(message=f"{problem.message}, so this block is dropped")


@rule("unknown-expression", ERROR)
def unknown_expression(job: CommandJob) -> Iterator[Problem]:
    """A `${{...}}` is not an expression that Azure ML fills in."""
    yield from _foreign_in_command(job)
    foreign = {
        (route, found.span)
        for route, text in job.expanded_texts()
        for found in foreign_expressions(text)
    }
    for route, reference in job.references:
        if (route, reference.span) in foreign:
            continue  # In a variable it is an `unexpanded-expression`.
        scope, name = reference.target
        if scope in _SCOPES or (scope in expressions.JOB_MACROS and not name):
            continue
        if job.step and scope == "parent":
            continue  # `unknown-binding` follows these.
        if job.step and job.step.type == "sweep" and scope == "search_space":
            yield from _unknown_parameter(job.step, route, reference)
        elif fix := _fix_for_unknown(job, route, reference):
            written = shown(expressions.expression(scope, name))
            yield Problem(route, f"unknown expression {written}", fix, within=reference.span)


def _unknown_parameter(sweep: Step, route: Route, reference: Reference) -> Iterator[Problem]:
    known = list(map(str, sweep.node.at("search_space").mapping))
    if known and reference.name not in known:  # An empty search space has its own finding.
        fix = did_you_mean(reference.name, known) or "declare it under `search_space`"
        message = f"no parameter named {shown(reference.name)}"
        yield Problem(route, message, fix, within=reference.name_span)


def _fix_for_unknown(job: CommandJob, route: Route, reference: Reference) -> str | None:
    """The fix for an unknown expression, or None if it may be a template for the script."""
    scope, name = reference.target
    meant = closest(scope, _SCOPES)
    if not name and scope in job.inputs:
        meant, name = "inputs", scope
    elif not name and scope in job.outputs:
        meant, name = "outputs", scope
    if meant:
        return f"did you mean {shown(expressions.expression(meant, name))}?"
    if scope == "parent":
        return "`parent` exists only in a pipeline"
    if scope == "search_space":
        return "`search_space` exists only in a sweep"
    if route == ("command",):
        return "write ${{inputs.NAME}} or ${{outputs.NAME}}; a shell variable is ${NAME}"
    return None


def _foreign_in_command(job: CommandJob) -> Iterator[Problem]:
    """Reports `${{secrets.X}}` and the like, at which a shell stops unless quotes protect it."""
    spans = (reference.span for reference in job.command_references)
    places = dict(zip(spans, job.script.places, strict=False))
    for found in foreign_expressions(job.command):
        written = shown(job.command[slice(*found.span)])
        message = f"Azure ML does not fill in {written}; it works only in {found.filler.value}"
        is_protected = not _LEFT_ALONE_BY_THE_SHELL.isdisjoint(places.get(found.span, ()))
        fix = fix_for_expression(found)
        yield Problem(("command",), message, fix, within=found.span, is_doubtful=is_protected)


def _respelt(attempt: Attempt, message: str) -> Problem:
    fix = f"write {expressions.expression(*attempt.target)}"
    return Problem(attempt.route, message, fix, within=attempt.span)


@rule("malformed-reference", ERROR)
def malformed_reference(job: CommandJob) -> Iterator[Problem]:
    """A `${{...}}` lacks a brace or its dollar sign, or a `$[[` is never closed."""
    for attempt in attempts(job):
        if not attempt.is_old_form:
            right = expressions.expression(*attempt.target)
            yield _respelt(attempt, f"{shown(attempt.text)} is not a reference")._replace(
                replacement=right if attempt.has_one_reading else None,
                is_doubtful=attempt.is_doubtful,
            )
    for block in expressions.optional_blocks(job.command):
        if not block.closed:
            span = block.start, block.start + 3
            yield Problem(("command",), "this $[[ is never closed", "end it with ]]", within=span)


@rule("retired-syntax", WARNING)
def retired_syntax(job: CommandJob) -> Iterator[Problem]:
    """The command uses `{inputs.x}` or `[--flag ${{inputs.x}}]`, which Azure ML has retired."""
    for attempt in attempts(job):
        if attempt.is_old_form:  # Not fixed for the user: it may as well be a Python f-string.
            yield _respelt(attempt, "single braces are retired")
    declared = job.step.declared_inputs if job.step else {}
    for found in _OLD_OPTIONAL.finditer(job.command):
        port = declared.get(expressions.references(found[0])[0].name)
        if port and port.optional:
            continue  # That is an error, under `optional-outside-block`.
        message = "single brackets no longer mark an optional input, and reach the script as text"
        yield Problem(
            ("command",), message, "write $[[ and ]], or no brackets", within=found.span()
        )


def _unused(job: CommandJob, scope: str) -> Iterator[Problem]:
    if not job.command.strip() or job.amlio.helpers or job.is_uncertain("command"):
        return
    if job.step and (job.step.component is not None or job.step.definition is None):
        return  # A component's input may be there only to order the steps.
    # A broken reference is probably the missing use, and has been reported.
    if any(job.port(found) is None for _, found in job.references) or any(attempts(job)):
        return
    used = {reference.target for _, reference in job.references}
    by_variable = re.findall(rf"(?:AZURE_ML|AMLIO)_{scope[:-1].upper()}_(\w+)", job.command.upper())
    for port in _ports_to_be_used(job, scope):
        if (scope, port.name) in used or "path_on_compute" in port.fields:
            continue
        if port.name.upper() not in by_variable and expressions.NAME.fullmatch(port.name):
            fix = f"pass {expressions.expression(scope, port.name)} to the script, or remove it"
            yield Problem(
                port.route, f"nothing refers to {scope[:-1]} {shown(port.name)}", fix, key=True
            )


def _ports_to_be_used(job: CommandJob, scope: str) -> list[Input] | list[Output]:
    if scope == "outputs":
        return list(job.outputs.values())
    # A literal in the file may be there just to be recorded with the job.
    inputs = job.inputs.values()
    return [port for port in inputs if port.is_data or job.document.change_at(port.route)]


@rule("unused-input", WARNING)
def unused_input(job: CommandJob) -> Iterator[Problem]:
    """Nothing refers to a data input, or to an input from `--set` or a values file."""
    return _unused(job, "inputs")


@rule("unused-output", WARNING)
def unused_output(job: CommandJob) -> Iterator[Problem]:
    """Nothing refers to an output, so it will be empty."""
    return _unused(job, "outputs")
