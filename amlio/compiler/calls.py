"""Reads back what a compiled command asks of the on-node runtime.

Back ends learn of copies and links this way, so a job that was compiled earlier, to a file or by
`command()`, is treated just like one compiled now.
"""

from collections.abc import Iterator
from typing import NamedTuple

from amlio.spec import CommandJob, Input


class Copies(NamedTuple):
    name: str
    kind: str
    """`replica` or `shard`."""
    inputs: list[Input]


def copies(job: CommandJob) -> list[Copies]:
    return [Copies(words[2], words[1], inputs) for words, inputs in _calls(job, "amlio_pick")]


def links(job: CommandJob) -> list[tuple[Input, str]]:
    return [(inputs[0], words[2]) for words, inputs in _calls(job, "amlio_link")]


def _calls(job: CommandJob, function: str) -> Iterator[tuple[list[str], list[Input]]]:
    for words in job.script.commands if function in job.command else ():
        if words[0].value == function:
            found = (r for r in job.command_references if words[0].end < r.start < words[-1].end)
            inputs = [port for port in map(job.port, found) if isinstance(port, Input)]
            if inputs and len(words) > 2:
                yield [word.value for word in words], inputs
