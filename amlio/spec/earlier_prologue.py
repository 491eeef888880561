"""Finds the calls in the shell line (the prologue) that amlio added to an already compiled job.

This is the one place where amlio reads its own output.
"""

from collections.abc import Iterator
from typing import NamedTuple

from amlio.spec.command import CommandJob
from amlio.spec.ports import Input


class Call(NamedTuple):
    arguments: list[str]
    inputs: list[Input]
    """The plain data inputs that its arguments refer to."""


def prologue_calls(job: CommandJob, function: str) -> Iterator[Call]:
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
            yield Call([word.value for word in arguments], inputs)
