"""`prefetch` in a job that was compiled earlier, where only the command still asks for it."""

from collections.abc import Iterator
from typing import NamedTuple

from amlio.advise.plan.gains import Advice
from amlio.advise.plan.pasting import Paste
from amlio.spec import CommandJob
from amlio.spec.earlier_prologue import prologue_calls
from amlio.vocabulary import modes


class CompiledPrefetch(NamedTuple):
    input: str
    """The input's name in the source job."""
    kind: str
    is_modelled: bool
    """False for replicas and shards, which compiling has made into separate inputs."""

    @property
    def assumption(self) -> str:
        compiled = f"`prefetch: {self.kind}` is compiled into the command for input {self.input}"
        if self.is_modelled:
            return compiled
        return f"{compiled}, but is left out of the estimate: plan the source job instead"


def compiled_prefetches(job: CommandJob) -> Iterator[CompiledPrefetch]:
    """Reads back the calls that compiler/prefetch.py writes."""
    for call in prologue_calls(job, "amlio_prefetch"):
        match call.arguments:
            case [_ranks, _nodes, _local_rank, kind, name, *_] if kind in modes.PREFETCH_KINDS:
                is_one_input = [port.name for port in call.inputs] == [name]
                yield CompiledPrefetch(name, kind, is_one_input)


def for_the_source_job(advice: Advice) -> Advice:
    """The advice without its place in the compiled file, where a change could break `prefetch`."""
    if advice.paste.file is None:
        return advice
    message = f"{advice.message} Make this change in the source job, and compile that again."
    return advice._replace(message=message, paste=Paste(advice.paste.text))
