"""Finds the values of `--set` that do not arrive as the user typed or meant them."""

import re
from collections.abc import Iterator
from pathlib import Path

from amlio.checks.override_shadows import commands_of, origin
from amlio.checks.registry import Problem
from amlio.diagnostics import InvalidJob, dotted, shown
from amlio.spec import CommandJob, Job
from amlio.syntax.text import read_text
from amlio.syntax.trees import value_at
from amlio.vocabulary import expressions
from amlio.vocabulary.settings import SETTINGS

_FURTHER_KEY = re.compile(r"[\s,;]([A-Za-z_][\w.-]*)=")
_ONE_PLAIN_WORD = re.compile(r"(?!--?[A-Za-z])[^\s=]*")
_FREE_TEXT = ("command", "args", "description", "program_arguments")
_HOLE = "\0"
"""Marks where a command has the value of the input in question."""
_PRINTS_OR_RUNS_PYTHON = re.compile(
    r"\b(?:echo|printf|python[\d.]*|torchrun|accelerate|deepspeed|Rscript)\b|\.py\b"
)
# A separator does not count if it is escaped, is a part of `2>&1`, or is in quoted text. Quoted
# text with the input in it may be a script for `bash -c`, so there it does count.
_SIMPLE_COMMAND = re.compile(rf"""(?:\\[\s\S]|>&|"[^"{_HOLE}]*"|'[^'{_HOLE}]*'|[^;&|\n])+""")
_ASSIGNMENT = rf"""\b(\w+)=["']?{_HOLE}["']?"""
_ONLY_ASSIGNS = re.compile(rf"\s*(?:export\s+)?{_ASSIGNMENT}\s*")
_IN_JSON = re.compile(rf'"\s*:\s*{_HOLE}')
_COMPARISON = re.compile(r"""[=!]=\s*["'](?:true|false)["']""")
# The line ignores case, or it compares a variable and not an argument.
_HARMLESS_COMPARISON = re.compile("lower|casefold|environ|getenv")


def joined_assignments(job: Job) -> Iterator[Problem]:
    """A value such as that of `inputs.a=1,inputs.b=2`, which holds a second assignment."""
    for route, text in job.document.typed.items():
        if route[-1] in _FREE_TEXT or value_at(job.document.data, route) != text:
            continue
        for found in _FURTHER_KEY.finditer(text):
            if _is_meant_for_the_job(job, found[1], before=text[: found.start()].strip()):
                name = shown(dotted(route))
                message = f"{shown(found[1])} is not set, but becomes a part of the value of {name}"
                fix = "give each KEY=VALUE as an argument of its own, with no comma between them"
                yield Problem(job.document.overrides[route], message, fix)
                break


def _is_meant_for_the_job(job: Job, key: str, before: str) -> bool:
    """Whether a `key=` in a value is one of the job's keys, given the text that precedes it."""
    if _ONE_PLAIN_WORD.fullmatch(before):
        return key in SETTINGS or key.partition(".")[0] in job.FIELDS
    # A query, or a script's own options as in `lr=1 resources.gpus=2`, may have such words too.
    return "." in key and value_at(job.document.data, tuple(key.split("."))) is not None


def capitalised_booleans(job: Job) -> Iterator[Problem]:
    """`az` hands `true` to the SDK as text. amlio hands it a boolean, which it sends as `True`."""
    for command in commands_of(job):
        declared = command.step.declared_inputs if command.step else {}
        for name, port in command.inputs.items():
            if not isinstance(port.value, bool):
                continue
            if name in declared and declared[name].type == "boolean":
                continue  # Azure ML decides how to write it.
            file, route = origin(command, port.route)
            if file is job.file and route in job.document.typed and _minds_case(command, name):
                typed = job.document.typed[route]
                message = f"the command gets {shown(str(port.value))}, and not {shown(typed)}"
                fix = f"quote the value of `{route[-1]}` in the job file, so that --set keeps text"
                yield Problem(job.document.overrides[route], message, fix)


def _minds_case(job: CommandJob, name: str) -> bool:
    """Whether an input goes to something that probably takes `true` but not `True`."""
    for part in _SIMPLE_COMMAND.findall(_with_holes(job, name)):
        if _HOLE not in part or _ONLY_ASSIGNS.fullmatch(part):
            continue
        if _IN_JSON.search(part) or not _PRINTS_OR_RUNS_PYTHON.search(part):
            return True
        code = job.document.base / str(job.fields.get("code", "."))
        if any(_compares_with_lower_case(code / each) for each in re.findall(r"\S+\.py\b", part)):
            return True
    return False


def _with_holes(job: CommandJob, name: str) -> str:
    """The command, with a hole for the input and for each variable that holds it."""

    def marked(text: str) -> str:
        return expressions.substitute(
            text, lambda found: _HOLE if found.target == ("inputs", name) else None
        )

    command = marked(job.command)
    variables = [str(key) for key, value in job.variables.items() if _HOLE in marked(str(value))]
    for variable in [*variables, *re.findall(_ASSIGNMENT, command)]:
        command = re.sub(rf"\$\{{?{re.escape(variable)}\b", _HOLE, command)
    return command


def _compares_with_lower_case(script: Path) -> bool:
    try:
        lines = read_text(script).content.splitlines() if script.is_file() else []
    except (InvalidJob, OSError):
        return False
    return any(_COMPARISON.search(line) and not _HARMLESS_COMPARISON.search(line) for line in lines)
