"""Rules about `prefetch`."""

from collections.abc import Iterator

from amlio.checks.registry import ERROR, WARNING, Problem, rule
from amlio.diagnostics import shown
from amlio.spec import CommandJob, Input
from amlio.spec.earlier_prologue import Call, prologue_calls
from amlio.spec.tuning import keeps_names, mount_cache, tuning
from amlio.vocabulary.modes import MOUNT_MODES, mount_in_place_of
from amlio.vocabulary.settings import SETTINGS

# Places among the arguments that `compiler/prefetch.py` gives to `amlio_prefetch`.
_KIND_ARGUMENT = 3
_CACHE_LIMIT_ARGUMENT = 6


def _mounted_and_prefetched(job: CommandJob) -> list[Input]:
    return [port for port in job.data_inputs if port.prefetch and port.mode in MOUNT_MODES]


@rule("prefetch-needs-mount", ERROR, essential=True)
def prefetch_needs_mount(job: CommandJob) -> Iterator[Problem]:
    """`prefetch` is on an input that is not mounted."""
    for port in job.data_inputs:
        if port.prefetch and port.is_unmounted:
            mount = mount_in_place_of(port.mode)
            message = f"`prefetch` reads a mount ahead, but the mode is {port.mode}"
            fix = f"use `mode: {mount}`, or remove `prefetch`"
            if job.step and job.step.parent:
                message += f" in step {shown(job.step.label)}"
                fix = f"use `mode: {mount}`, or give `prefetch` only to the steps that mount it"
            yield Problem((*port.route, "prefetch"), message, fix, key=True)


@rule("prefetch-needs-cache", ERROR, essential=True)
def prefetch_needs_cache(job: CommandJob) -> Iterator[Problem]:
    """The job has `prefetch: data` but turns the cache off, so the data would be fetched twice."""
    ports = [port for port in _mounted_and_prefetched(job) if port.prefetch == "data"]
    cache = mount_cache(job) if ports else None
    if cache is None or cache.lacking_for is None:
        return
    choice = tuning(job).choices[SETTINGS[cache.lacking_for].variable]
    if choice.route[-1] == "profile":
        cause, cure = f"the {choice.why}", "use the profile multi-epoch in its place"
    else:
        cause, cure = f"{choice.route[-1]}: {choice.value}", "remove that setting"
    for port in ports:
        message = f"`prefetch: data` fills the mount's cache, and with {cause} there is none"
        yield Problem((*port.route, "prefetch"), message, f"{cure}, or write `prefetch: names`")


@rule("stale-prefetch", ERROR, essential=True)
def stale_prefetch(job: CommandJob) -> Iterator[Problem]:
    """A job was changed after `prefetch` was compiled into its command."""
    for call in prologue_calls(job, "amlio_prefetch"):
        if change := _change_since(job, call):
            message = f"the command was compiled to prefetch an input, and now {change}"
            fix = "make the change in the source job, and compile that again"
            yield Problem(("command",), message, fix, key=True)


def _change_since(job: CommandJob, call: Call) -> str | None:
    """What has changed in the job since this call of `amlio_prefetch` was compiled, if anything."""
    if len(call.arguments) <= _CACHE_LIMIT_ARGUMENT:  # It is not as the compiler writes it.
        return None
    kind, limit = call.arguments[_KIND_ARGUMENT], call.arguments[_CACHE_LIMIT_ARGUMENT]
    for port in call.inputs:
        if port.prefetch:
            return f"input {shown(port.name)} asks for it a second time"
        if port.is_unmounted:
            return f"input {shown(port.name)} is not mounted"
    cache = mount_cache(job)
    if kind != "data" or cache is None or cache.limit is None:
        return None
    still_fits = limit.isdecimal() and int(limit) <= cache.limit
    return None if still_fits else "its cache is smaller or turned off"


@rule("ineffective-prefetch", WARNING)
def ineffective_prefetch(job: CommandJob) -> Iterator[Problem]:
    """`prefetch` will have little or no effect on this input."""
    for port in _mounted_and_prefetched(job):
        if shortfall := _shortfall(job, port):
            message, fix = shortfall
            yield Problem((*port.route, "prefetch"), message, fix)


def _shortfall(job: CommandJob, port: Input) -> tuple[str, str] | None:
    """The message and the fix, if `prefetch` cannot do all that this input asks for."""
    if port.prefetch == "names" and port.type == "uri_file":
        return "one file has no names to list", "write `prefetch: data`, or remove `prefetch`"
    if port.prefetch == "names" and not keeps_names(job):
        return "with attribute_cache_ttl at 0, the mount keeps no names", "remove that setting"
    if port.prefetch == "data" and mount_cache(job) is None:
        message = "the cache's size is known only when the pipeline runs, so only names are read"
        return message, "write the cache's settings out"
    if job.distribution.type == "ray" and job.nodes > 1:
        message = "Ray starts the command only on its head node, so no other node reads ahead"
        return message, "use `mode: download` if the other nodes read this input"
    return None
