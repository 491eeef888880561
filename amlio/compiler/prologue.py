"""The passes whose work is done on the node, by a line of shell in front of the user's command."""

import posixpath
import re
from collections.abc import Container
from dataclasses import replace
from typing import Any

from amlio import shell
from amlio.compiler.bundle import bundle, runtime_file
from amlio.compiler.generated import FILES_FOLDER, Helpers
from amlio.compiler.plan import Change, Draft, Origin
from amlio.diagnostics import Route
from amlio.spec import CommandJob, Input, Output
from amlio.spec.ports import AMLIO_INPUT_KEYS
from amlio.syntax.trees import REMOVE, mapping_at, updated, value_at
from amlio.vocabulary import expressions
from amlio.vocabulary.settings import SETTINGS, parse_size

_COMMAND = ("command",)
_SPECIAL_IN_DOUBLE_QUOTES = re.compile(r'["$`\\]')


def spread_copies(job: CommandJob, draft: Draft) -> Draft:
    """Makes each copy a plain input, and each reference to them the variable that holds one."""
    copied = {port.name: port for port in job.data_inputs if port.has_copies}
    if not copied:
        return draft
    inputs: dict[str, Any] = {}
    moved, origins, statements = dict(draft.moved), [], []
    if job.distribution.fields.get("parameter_server_count"):  # Also if it is bound.
        statements.append("amlio_ps=1")
    for name, fields in draft.data["inputs"].items():
        if name not in copied:
            inputs[name] = fields
            continue
        port, words = copied[name], []
        kind = str(port.path_key).removesuffix("s")
        shared = {key: value for key, value in fields.items() if key not in AMLIO_INPUT_KEYS}
        for index, source in enumerate(port.sources):
            copy = _unused_name(f"{name}_{kind}_{index}", job.inputs, inputs)
            inputs[copy] = shared | {"path": value_at(draft.data, source.route)}
            moved["inputs", copy, "path"] = moved["inputs", copy] = source.route
            why = f"{kind} {index} of input {name}"
            origins.append(Origin(("inputs", copy), source.text, why, source.route))
            words.append(_data_word("inputs", copy, source.text))
        probe = "true" if port.mode == "direct" else "amlio_probe"
        statements.append(f"amlio_pick {kind} {name} {probe} {' '.join(words)}")
        origins.append(
            _on_node(f"picks this rank's {kind} of {name}", (*port.route, port.path_key))
        )
    variables = [
        (reference.span, shell.expansion(f"AMLIO_INPUT_{reference.name}", place) or "")
        for reference, place in zip(job.command_references, job.script.places, strict=True)
        if reference.scope == "inputs" and reference.name in copied
    ]
    command = expressions.splice(job.command, variables)
    data = updated(draft.data, {("inputs",): inputs, _COMMAND: command})
    return replace(draft, data=data, moved=moved).noted(origins, tuple(statements))


def link_paths(job: CommandJob, draft: Draft) -> Draft:
    """The SDK drops or refuses `path_on_compute`, so the node makes a link instead."""
    for port in job.data_inputs:
        if port.path_on_compute:
            link = posixpath.normpath(port.path_on_compute)
            origin = _on_node(f"links {link} to {port.name}", (*port.route, "path_on_compute"))
            draft = draft.noted([origin], (f"amlio_link {_word(port)} {shell.literal(link)}",))
    return draft


def run_preflight(job: CommandJob, draft: Draft) -> Draft:
    if not job.amlio.preflight:
        return draft
    statements = [
        f"amlio_readable {port.name} {_word(port)}"
        for port in job.data_inputs
        if port.mode != "direct" and not port.has_copies  # Picking a copy has probed it.
    ]
    for output in job.outputs.values():
        if output.mode != "direct":
            folder = f'"$(dirname {_word(output)})"' if output.type == "uri_file" else _word(output)
            statements.append(f"amlio_writable {output.name} {folder}")
    reserve = SETTINGS["reserved_free_disk_space"]
    size = mapping_at(draft.data, "environment_variables").get(reserve.variable, reserve.default)
    statements.append(f"amlio_space {parse_size(size) // 1024}")
    origin = _on_node("checks inputs, outputs and disk space", ("amlio", "preflight"))
    return draft.noted([origin], tuple(statements))


def add_helpers(job: CommandJob, draft: Draft) -> Draft:
    if not job.amlio.helpers:
        return draft
    source, name = ("amlio", "helpers"), _unused_name("amlio_helpers", job.inputs)
    fields = {"type": "uri_folder", "path": f"{FILES_FOLDER}/{name}", "mode": "download"}
    ports: list[Input | Output] = [port for port in job.data_inputs if not port.has_copies]
    exports = [
        f"PYTHONPATH={_data_word('inputs', name, '')}" + '"${PYTHONPATH:+:$PYTHONPATH}"',
        f"AMLIO_DISTRIBUTION={job.distribution.type or 'none'}",
        *(f"{_variable(port)}={_word(port)}" for port in (*ports, *job.outputs.values())),
    ]
    generated = {**draft.generated, name: Helpers(runtime_file("amlio_runtime.py"))}
    return (
        replace(draft, generated=generated)
        .changed([Change(("inputs", name), fields, "carries amlio_runtime.py", source)])
        .noted([_on_node("makes amlio_runtime importable", source)], tuple(map(_export, exports)))
    )


def export_variables(job: CommandJob, draft: Draft) -> Draft:
    """Azure ML fills in references only in the command, so a variable with one is set there."""
    changes, statements = [], []
    for route, text in job.expanded_texts():
        found = [(each, port) for each in expressions.references(text) if (port := job.port(each))]
        if route == _COMMAND or not found:
            continue
        words, done = [], 0
        for reference, port in found:
            words += [_text_word(text[done : reference.start]), _word(port)]
            done = reference.end
        statements.append(_export(f"{route[-1]}={''.join(words)}{_text_word(text[done:])}"))
        changes.append(Change(route, REMOVE, "exported by the command, where it expands", route))
    return draft.changed(changes).noted([], tuple(statements))


def prepend(job: CommandJob, draft: Draft) -> Draft:
    if not draft.statements:
        return draft
    command = f"{bundle(draft.statements, job.distribution.type)} {draft.data['command']}"
    return replace(draft, data=updated(draft.data, {_COMMAND: command}))


def _on_node(what: str, source: Route) -> Origin:
    return Origin(_COMMAND, "prologue", what, source)


def _unused_name(name: str, *taken: Container[str]) -> str:
    while any(name in names for names in taken):
        name += "_"
    return name


def _export(assignment: str) -> str:
    return f"export {assignment}"


def _variable(port: Input | Output) -> str:
    return f"AMLIO_{'INPUT' if isinstance(port, Input) else 'OUTPUT'}_{port.name}"


def _text_word(text: str) -> str:
    return shell.literal(text) if text else ""


def _word(port: Input | Output) -> str:
    """One shell word for the port's value."""
    if isinstance(port, Output):
        return _data_word("outputs", port.name, port.destination.text if port.destination else "")
    if port.has_copies:
        return f'"${{{_variable(port)}}}"'
    if port.is_data:
        return _data_word("inputs", port.name, "".join(source.text for source in port.sources))
    return _text_reference(expressions.expression("inputs", port.name), str(port.value))


def _data_word(scope: str, name: str, path: str) -> str:
    """A node may put `$AZURE_ML_INPUT_name` here in place of a path, so it must be able to expand.

    Only a path that is known to hold what double quotes would act on is quoted otherwise.
    """
    reference = expressions.expression(scope, name)
    known_text = expressions.substitute(path, lambda _: "")
    if _SPECIAL_IN_DOUBLE_QUOTES.search(known_text):
        return _text_reference(reference, known_text)
    return f'"{reference}"'


def _text_reference(reference: str, known_text: str) -> str:
    """Azure ML pastes a value in unquoted, so the quotes must suit what is known to be in it."""
    if "'" not in known_text:
        return f"'{reference}'"
    if not _SPECIAL_IN_DOUBLE_QUOTES.search(known_text):
        return f'"{reference}"'
    return f"\"$(cat <<'AMLIO_END'\n{reference}\nAMLIO_END\n)\""
