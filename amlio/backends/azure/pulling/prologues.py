"""Reads the shell line (the prologue) that amlio added before a command, back into job keys.

What it gives is a guess. `restoring` keeps a guess only if it compiles to the same job.
"""

import re
import shlex
from collections.abc import Iterator
from typing import Any, NamedTuple

from amlio.backends.azure.pulling.sections import Section
from amlio.diagnostics import Route
from amlio.syntax.trees import REMOVE, mapping_at, updated, value_at
from amlio.vocabulary import expressions

_DEFINITION = re.compile(r"amlio_\w+\(\) \{")
"""A prologue starts with the functions that it needs, if it needs any."""
_CALL = r"amlio_(?:ps=1|pick|link|readable|writable|space|prefetch)"
_FIRST_CALL = re.compile(rf"(?<=; ){_CALL}[ ;]")
"""Where those functions end, and the statements begin."""
_WORD = r"""(?:'[^']*'|"[^"\\]*"|[^\s'"\\;])+"""
_STATEMENT = re.compile(rf"({_CALL}(?: {_WORD})*|export {_WORD}); ")
_HERE_DOCUMENT = re.compile(r"\$\(cat <<'AMLIO_END'\n(.*)\nAMLIO_END\n\)")
"""How the compiler quotes a reference whose value has both kinds of quote."""
_PICKED_PATH = re.compile(r"\\*\$\{AMLIO_INPUT_(\w+)\}")
"""The variable for a rank's replica or shard, which is escaped inside a nested shell."""
_ADDED_TO_PYTHONPATH = "${PYTHONPATH:+:$PYTHONPATH}"


class Statement(NamedTuple):
    words: list[str]
    """Without their quotes. A picked replica or shard is written as `${{inputs.NAME}}`."""
    rest: str
    """All of the command that follows."""


def statements_of(command: str) -> list[Statement]:
    """The statements at a command's start that amlio may have written."""
    position = 0
    if _DEFINITION.match(command) and (first := _FIRST_CALL.search(command)):
        position = first.start()
    statements = []
    while found := _STATEMENT.match(command, position):
        words = shlex.split(_HERE_DOCUMENT.sub(r"\1", found[1]))
        position = found.end()
        statements.append(Statement([_with_references(word) for word in words], command[position:]))
    return statements


def is_surely_amlios(command: str) -> bool:
    """Whether the command starts with amlio's own code. Exports alone may be the user's."""
    return bool(_DEFINITION.match(command)) or "; export AMLIO_DISTRIBUTION=" in command


def exported_by(statements: list[Statement]) -> dict[str, str]:
    """The exported variables that refer to an input or output, without those of `helpers`."""
    variables = {}
    for statement in statements:
        program, *arguments = statement.words
        if program != "export":
            continue
        name, _, value = arguments[0].partition("=")
        is_for_helpers = name.startswith("AMLIO_") or value.endswith(_ADDED_TO_PYTHONPATH)
        if expressions.references(value) and not is_for_helpers:
            variables[name] = value
    return variables


def guesses(job: Section, holder: Route) -> Iterator[Section]:
    """Jobs that may compile to this one, likeliest first. `holder` leads to the command's keys."""
    route = (*holder, "command")
    statements = statements_of(value_at(job, route))
    # The user's own command may start with exports too, so ever fewer statements are tried.
    while statements:
        try:
            guess = _with_keys_for(statements, job, holder)
        except (KeyError, IndexError):  # The line was edited, and names what the job lacks.
            return
        command = statements.pop().rest
        yield updated(guess, {route: _with_references(command)})
        if _PICKED_PATH.search(command):  # The user may have written the variable.
            yield updated(guess, {route: command})


def _with_keys_for(statements: list[Statement], job: Section, holder: Route) -> Section:
    """The job with the keys from which the compiler makes these statements."""
    inputs = dict(mapping_at(job, "inputs"))
    changes: dict[Route, Any] = {}
    for statement in statements:
        match statement.words:
            case ["amlio_pick", kind, name, _, *copies]:
                inputs = _gathered(inputs, name, f"{kind}s", [_named_in(each) for each in copies])
            case ["amlio_link", target, link]:
                changes["inputs", _named_in(target), "path_on_compute"] = link
            case ["amlio_prefetch", _, _, _, kind, name, *_]:
                changes["inputs", name, "prefetch"] = kind
            case ["amlio_space", _]:  # Every preflight ends with it.
                changes["amlio", "preflight"] = True
            case ["export", assignment] if assignment.endswith(_ADDED_TO_PYTHONPATH):
                changes["amlio", "helpers"] = True
                changes["inputs", _named_in(assignment)] = REMOVE
    for name, value in exported_by(statements).items():
        changes[(*holder, "environment_variables", name)] = value
    guess: Section = updated(job | {"inputs": inputs}, changes)
    if not guess["inputs"]:
        del guess["inputs"]
    return guess


def _gathered(inputs: Section, name: str, key: str, copies: list[str]) -> Section:
    """The inputs with one that lists its replicas or shards, where the first of them stood."""
    paths = [mapping_at(inputs, copy)["path"] for copy in copies]
    whole = updated(inputs[copies[0]], {("path",): REMOVE, (key,): paths})
    gathered = {}
    for each, fields in inputs.items():
        if each == copies[0]:
            gathered[name] = whole
        elif each not in copies:
            gathered[each] = fields
    return gathered


def _named_in(word: str) -> str:
    """The name of the first input or output that a word refers to."""
    return expressions.references(word)[0].name


def _with_references(text: str) -> str:
    """The text with `${{inputs.NAME}}` in place of each variable for a replica or shard."""
    return _PICKED_PATH.sub(lambda found: expressions.expression("inputs", found[1]), text)
