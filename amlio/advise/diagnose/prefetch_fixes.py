"""Points to `prefetch` where a mount kept the script waiting for one request after another."""

import re
from collections.abc import Collection
from typing import NamedTuple

from amlio.diagnostics import shown
from amlio.spec import CommandJob, Input
from amlio.spec.tuning import mount_cache
from amlio.vocabulary import modes

_OF_AN_INPUT = re.compile(r"/(?:INPUT_|scratch/mounts/)([\w.-]+)/?$")
"""Its folder on Azure, and in a local run."""
_OF_A_COPY = re.compile(r"_(?:replica|shard)_\d+_*$")
_NAMES = "so that the node lists the files while the script runs"
_DATA = "so that the node reads many files at once while the script runs"


class SlowMount(NamedTuple):
    kind: str
    """Of the finding: `small-files` or `slow-listing`."""
    folder: str | None
    """Where it was mounted. None if one run of the runtime had several mounts."""

    @property
    def input(self) -> str | None:
        named = _OF_AN_INPUT.search(self.folder or "")
        return named[1] if named else None


def prefetch_fixes(
    slow: SlowMount, job: CommandJob | None, prefetched: Collection[str]
) -> list[str]:
    """The fixes that add `prefetch` to a slow mount.

    `prefetched` are the inputs that the logs show to have had it, whatever the job file says.
    """
    names = [slow.input, _OF_A_COPY.sub("", slow.input)] if slow.input else []
    if any(name in prefetched for name in names):
        return []
    if job is None or (names and not any(name in job.inputs for name in names)):
        return [] if prefetched and not names else [_for_any_job(slow, names)]
    mounted = [port for port in job.data_inputs if port.mode in modes.MOUNT_MODES]
    suspects = [port for port in mounted if port.name in names or not names]
    if any(port.prefetch or port.name in prefetched for port in suspects):
        return []
    if not names and len(suspects) > 1:
        return [_for_any_job(slow, names)]
    return [_for_an_input(slow, job, port) for port in suspects]


def _for_any_job(slow: SlowMount, names: list[str]) -> str:
    which = f"the input {shown(names[-1])}" if names else "the mounted input"
    if slow.kind != "small-files":
        return f"add `prefetch: names` to {which}, {_NAMES}"
    return f"add `prefetch: data` to {which}, {_DATA} (`prefetch: names` if nodes share them out)"


def _for_an_input(slow: SlowMount, job: CommandJob, port: Input) -> str:
    which, cache = f"the input {shown(port.name)}", mount_cache(job)
    if slow.kind != "small-files" or cache is None or cache.lacking_for:
        return f"add `prefetch: names` to {which}, {_NAMES}"
    parts = len(port.sources) if port.path_key == "shards" else 1
    if parts < job.nodes:
        return (
            f"add `prefetch: names` to {which}, {_NAMES} (`prefetch: data` gains more, but suits "
            f"{job.nodes} nodes only if each reads all of it, or has one of `shards` to itself)"
        )
    return f"add `prefetch: data` to {which}, {_DATA}"
