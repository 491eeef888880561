"""Takes a job that was compiled earlier, to a file or by `command()`.

Its copies and links are then known only to its prologue. This is the one place where amlio reads
its own output.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from amlio.compiler.draft import Draft
from amlio.compiler.plan import Copies, Link
from amlio.spec import CommandJob, Input


class _Call(NamedTuple):
    arguments: list[str]
    inputs: list[Input]
    """The plain data inputs that its arguments refer to."""


def read_earlier_prologue(job: CommandJob, draft: Draft) -> Draft:
    """Adds the copies and links that the command, as it was given, already asks the node for."""
    copies, links = list(draft.copies), list(draft.links)
    for arguments, inputs in _calls(job, "amlio_pick"):
        kind, name = arguments[:2]
        copies.append(Copies(name, kind, tuple(port.name for port in inputs)))
    for arguments, inputs in _calls(job, "amlio_link"):
        links.append(Link(arguments[1], inputs[0].route))
    return replace(draft, copies=tuple(copies), links=tuple(links))


def _calls(job: CommandJob, function: str) -> Iterator[_Call]:
    if function not in job.command:  # Most commands then need not be scanned.
        return
    for name, *arguments in job.script.commands:
        if name.value != function or len(arguments) < 2:
            continue
        inputs = []
        for reference in job.command_references:
            port = job.port(reference)
            is_argument = name.end < reference.start < arguments[-1].end
            if is_argument and isinstance(port, Input) and port.path_key == "path":
                inputs.append(port)
        if inputs:
            yield _Call([word.value for word in arguments], inputs)
