"""The passes whose work is done on the node, by the prologue.

The prologue is the line of shell that amlio puts before the user's command.
"""

import posixpath
import re
from collections.abc import Container
from dataclasses import replace
from typing import Any

from amlio import shell
from amlio.compiler.bundle import bundle, runtime_file
from amlio.compiler.draft import Change, Draft
from amlio.compiler.generated import FILES_FOLDER, Helpers
from amlio.compiler.passes import VARIABLES
from amlio.compiler.plan import Copies, Link, Origin
from amlio.spec import CommandJob, Input, Output
from amlio.spec.ports import AMLIO_INPUT_KEYS
from amlio.spec.shapes import is_bound
from amlio.spec.spots import Spot
from amlio.syntax.trees import REMOVE, mapping_at, updated, value_at
from amlio.vocabulary import expressions
from amlio.vocabulary.settings import SETTINGS, parse_size

_COMMAND = ("command",)
_SPECIAL_IN_DOUBLE_QUOTES = re.compile(r'["$`\\]')


def spread_copies(job: CommandJob, draft: Draft) -> Draft:
    """Makes each replica or shard a plain input.

    A reference in the command becomes the variable that holds the path which the rank picked.
    """
    copied = {port.name: port for port in job.data_inputs if port.has_copies}
    if not copied:
        return draft
    if job.distribution.fields.get("parameter_server_count"):  # Also if it is bound.
        draft = draft.with_statements("amlio_ps=1")
    for port in copied.values():
        draft = _spread(job, port, draft)
    replacements = []
    for reference, place in zip(job.command_references, job.script.places, strict=True):
        if reference.scope == "inputs" and reference.name in copied:
            expansion = shell.expansion(_variable(copied[reference.name]), place)
            replacements.append((reference.span, expansion or ""))
    command = expressions.splice(job.command, replacements)
    return replace(draft, data=updated(draft.data, {_COMMAND: command}))


def _spread(job: CommandJob, port: Input, draft: Draft) -> Draft:
    """Puts an input for each copy where this input stood, and has the node pick one."""
    kind = "replica" if port.path_key == "replicas" else "shard"
    inputs = draft.data["inputs"]
    shared = {key: value for key, value in inputs[port.name].items() if key not in AMLIO_INPUT_KEYS}
    added: dict[str, Any] = {}
    moved, origins = dict(draft.moved), []
    for index, source in enumerate(port.sources):
        name = _unused_name(f"{port.name}_{kind}_{index}", job.inputs, inputs, added)
        added[name] = shared | {"path": value_at(draft.data, source.route)}
        moved["inputs", name, "path"] = moved["inputs", name] = source.route
        why = f"{kind} {index} of input {port.name}"
        origins.append(Origin(("inputs", name), source.text, why, job.at(*source.route)))

    spread: dict[str, Any] = {}
    for name, fields in inputs.items():
        if name == port.name:
            spread |= added
        else:
            spread[name] = fields
    draft = replace(
        draft,
        data=updated(draft.data, {("inputs",): spread}),
        moved=moved,
        copies=(*draft.copies, Copies(port.name, kind, tuple(added))),
    )
    probe = "true" if port.mode == "direct" else "amlio_probe"
    words = " ".join(copy_words(port, draft))
    draft = draft.with_statements(f"amlio_pick {kind} {port.name} {probe} {words}")
    what = f"picks this rank's {kind} of {port.name}"
    return draft.with_origins(*origins, on_node(what, job.at(*port.route, port.path_key)))


def link_paths(job: CommandJob, draft: Draft) -> Draft:
    """Has the node make a link for each `path_on_compute`, which the SDK drops or refuses."""
    for port in job.data_inputs:
        if not port.path_on_compute:
            continue
        link = Link(posixpath.normpath(port.path_on_compute), (*port.route, "path_on_compute"))
        draft = (
            replace(draft, links=(*draft.links, link))
            .with_statements(f"amlio_link {port_word(port)} {shell.literal(link.path)}")
            .with_origins(on_node(f"links {link.path} to {port.name}", job.at(*link.route)))
        )
    return draft


def run_preflight(job: CommandJob, draft: Draft) -> Draft:
    """Has the node check its inputs, outputs and disk space before the command starts."""
    if not job.amlio.preflight:
        return draft
    statements = [
        f"amlio_readable {port.name} {port_word(port)}"
        for port in job.data_inputs
        if port.mode != "direct" and not port.has_copies  # Picking a copy has probed it.
    ]
    for output in job.outputs.values():
        if output.mode != "direct":
            folder = port_word(output)
            if output.type == "uri_file":
                folder = f'"$(dirname {folder})"'
            statements.append(f"amlio_writable {output.name} {folder}")
    reserve = SETTINGS["reserved_free_disk_space"]
    size = mapping_at(draft.data, VARIABLES).get(reserve.variable, reserve.default)
    if is_bound(size):
        size = reserve.default
    statements.append(f"amlio_space {parse_size(size) // 1024}")
    origin = on_node("checks inputs, outputs and disk space", job.amlio.at("preflight"))
    return draft.with_statements(*statements).with_origins(origin)


def add_helpers(job: CommandJob, draft: Draft) -> Draft:
    """Adds `amlio_runtime.py` as an input, and exports the variables that it reads."""
    if not job.amlio.helpers:
        return draft
    source, name = job.amlio.at("helpers"), _unused_name("amlio_helpers", job.inputs)
    fields = {"type": "uri_folder", "path": f"{FILES_FOLDER}/{name}", "mode": "download"}
    ports: list[Input | Output] = [port for port in job.data_inputs if not port.has_copies]
    exports = [
        f"PYTHONPATH={_data_word('inputs', name, '')}" + '"${PYTHONPATH:+:$PYTHONPATH}"',
        f"AMLIO_DISTRIBUTION={job.distribution.type or 'none'}",
        *(f"{_variable(port)}={port_word(port)}" for port in (*ports, *job.outputs.values())),
    ]
    return (
        draft.with_folder(name, Helpers(runtime_file("amlio_runtime.py")))
        .with_changes([Change(("inputs", name), fields, "carries amlio_runtime.py", source)])
        .with_statements(*map(_export, exports))
        .with_origins(on_node("makes amlio_runtime importable", source))
    )


def export_variables(job: CommandJob, draft: Draft) -> Draft:
    """Moves each variable with a reference into the command, where Azure ML fills it in."""
    for name, value in job.variables.items():
        word = _expanding_word(job, value) if isinstance(value, str) else None
        if word is None:
            continue
        route, why = (VARIABLES, name), "exported by the command, where it expands"
        draft = draft.with_changes([Change(route, REMOVE, why, job.at(*route))])
        draft = draft.with_statements(_export(f"{name}={word}"))
    return draft


def _expanding_word(job: CommandJob, text: str) -> str | None:
    """One shell word for a text that refers to inputs or outputs. None if it refers to none."""
    pieces, done = [], 0
    for reference in expressions.references(text):
        if port := job.port(reference):
            pieces += [_text_word(text[done : reference.start]), port_word(port)]
            done = reference.end
    if not pieces:
        return None
    return "".join(pieces) + _text_word(text[done:])


def prepend(job: CommandJob, draft: Draft) -> Draft:
    """Puts the statements of the earlier passes, and their functions, before the command."""
    if not draft.statements:
        return draft
    command = f"{bundle(draft.statements, job.distribution.type)} {draft.data['command']}"
    return replace(draft, data=updated(draft.data, {_COMMAND: command}))


def on_node(what: str, source: Spot) -> Origin:
    """The origin of something that the prologue does."""
    return Origin(_COMMAND, "prologue", what, source)


def _unused_name(name: str, *taken: Container[str]) -> str:
    while any(name in names for names in taken):
        name += "_"
    return name


def _export(assignment: str) -> str:
    return f"export {assignment}"


def _variable(port: Input | Output) -> str:
    """The name of the variable that holds a port's path on the node."""
    side = "INPUT" if isinstance(port, Input) else "OUTPUT"
    return f"AMLIO_{side}_{port.name}"


def _text_word(text: str) -> str:
    return shell.literal(text) if text else ""


def port_word(port: Input | Output) -> str:
    """One shell word for the port's value."""
    if isinstance(port, Output):
        return _data_word("outputs", port.name, port.destination.text if port.destination else "")
    if port.has_copies:
        return f'"${{{_variable(port)}}}"'
    if port.is_data:
        return _data_word("inputs", port.name, "".join(source.text for source in port.sources))
    return _text_reference(expressions.expression("inputs", port.name), str(port.value))


def copy_words(port: Input, draft: Draft) -> list[str]:
    """A shell word for each of the input's replicas or shards, once they have been spread."""
    if not port.has_copies:
        return []
    names = next(copies.inputs for copies in reversed(draft.copies) if copies.name == port.name)
    pairs = zip(names, port.sources, strict=True)
    return [_data_word("inputs", name, source.text) for name, source in pairs]


def _data_word(scope: str, name: str, path: str) -> str:
    """One shell word for a reference to data.

    A node may fill in `$AZURE_ML_INPUT_name` in place of a path, so the word is in double quotes,
    where that expands. A path that is known to be unsafe in double quotes is quoted as text.
    """
    reference = expressions.expression(scope, name)
    known_text = expressions.substitute(path, lambda _: "")
    if _SPECIAL_IN_DOUBLE_QUOTES.search(known_text):
        return _text_reference(reference, known_text)
    return f'"{reference}"'


def _text_reference(reference: str, known_text: str) -> str:
    """Quotes a reference to suit its known value, which Azure ML pastes in without escaping."""
    if "'" not in known_text:
        return f"'{reference}'"
    if not _SPECIAL_IN_DOUBLE_QUOTES.search(known_text):
        return f'"{reference}"'
    return f"\"$(cat <<'AMLIO_END'\n{reference}\nAMLIO_END\n)\""
