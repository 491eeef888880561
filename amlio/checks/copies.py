"""Rules about `replicas` and `shards`, and about the ranks that they need."""

from collections.abc import Iterator

from amlio import shell
from amlio.checks.registry import ERROR, WARNING, Problem, rule
from amlio.diagnostics import Route, count, printable
from amlio.spec import CommandJob, Input, Source, Target
from amlio.vocabulary import expressions
from amlio.vocabulary.locations import Local, store_of
from amlio.vocabulary.modes import DOWNLOAD_MODES, mount_in_place_of


def _inputs_with_copies(job: CommandJob) -> list[Input]:
    return [port for port in job.data_inputs if port.has_copies]


def _ranks_known(job: CommandJob) -> bool:
    if job.is_uncertain("distribution", "resources") or job.distribution.type == "ray":
        return False
    misplaced = job.document.data.keys() & {"instance_count", "process_count_per_instance"}
    return not misplaced and (job.nodes == 1 or job.distribution.type is not None)


@rule("copies-downloaded", ERROR, essential=True)
def copies_downloaded(job: CommandJob) -> Iterator[Problem]:
    """Replicas or shards are in a download mode, so each node would fetch all of them."""
    for port in _inputs_with_copies(job):
        if port.mode in DOWNLOAD_MODES:
            mount = mount_in_place_of(port.mode)
            message = f"with {port.mode}, each node would fetch all the {port.path_key}"
            yield Problem((*port.route, "mode"), message, f"use {mount}, or give one `path`")


@rule("no-rank", ERROR, essential=True)
def no_rank(job: CommandJob) -> Iterator[Problem]:
    """`replicas`, `shards` or `amlio.helpers` need a rank for each process, but there is none."""
    needing: list[Route] = [(*port.route, port.path_key) for port in _inputs_with_copies(job)]
    if job.amlio.helpers:
        needing.append(("amlio", "helpers"))
    if not needing or (job.step and job.step.is_unused_component):
        return
    route = needing[0]
    need = f"`{route[-1]}` needs a rank"
    add_a_distribution = "add `distribution: {type: pytorch}`"
    if job.distribution.type is None and job.is_decided_later("distribution"):
        message = f"{need}, and the distribution's `type` is not known yet"
        yield Problem(route, message, "write the `type` out; its counts may stay bound", key=True)
    elif job.nodes == 1 and job.is_decided_later("resources") and "distribution" not in job:
        message = f"{need}, which several nodes have only in a `distribution`"
        yield Problem(route, message, add_a_distribution, key=True, is_doubtful=True)
    elif job.nodes > 1 and "distribution" not in job:
        message = f"{need}, and {job.nodes} nodes with no `distribution` have none"
        yield Problem(route, message, add_a_distribution, key=True)
    elif job.distribution.type == "ray":
        message = f"{need}, and Ray starts the command only on its head node"
        yield Problem(route, message, "use pytorch, mpi or tensorflow", key=True)


@rule("unread-shards", ERROR, essential=True)
def unread_shards(job: CommandJob) -> Iterator[Problem]:
    """There are more shards than ranks, so some data would go unread."""
    if not _ranks_known(job):
        return
    for port in _inputs_with_copies(job):
        if port.path_key == "shards" and len(port.sources) > job.ranks:
            message = (
                f"{len(port.sources)} shards but {count(job.ranks, 'rank')}: data would go unread"
            )
            fix = "add nodes or processes, or read them all through `paths` on an mltable input"
            yield Problem((*port.route, "shards"), message, fix, key=True)


@rule("unread-replicas", WARNING)
def unread_replicas(job: CommandJob) -> Iterator[Problem]:
    """There are more replicas than ranks, so some serve only as a fall-back."""
    if not _ranks_known(job):
        return
    for port in _inputs_with_copies(job):
        if port.path_key == "replicas" and len(port.sources) > job.ranks:
            message = (
                f"{len(port.sources)} replicas but {count(job.ranks, 'rank')}: "
                "the rest serve only as a fall-back"
            )
            yield Problem((*port.route, "replicas"), message, "list fewer, or add ranks", key=True)


def _repeats(port: Input) -> Iterator[Source]:
    """The paths of an input that an earlier entry has listed already."""
    seen = set()
    for source in port.sources:
        if source.text.rstrip("/") in seen:
            yield source
        seen.add(source.text.rstrip("/"))


@rule("same-account", WARNING)
def same_account(job: CommandJob) -> Iterator[Problem]:
    """Two replicas or shards have the same storage account or path, so they share its bandwidth."""
    for port in _inputs_with_copies(job):
        if repeat := next(_repeats(port), None):
            effect = "no load is spread" if port.path_key == "replicas" else "it is read twice"
            yield Problem(repeat.route, f"this path is listed twice, so {effect}", "remove one")
            continue
        stores = set()
        for source in port.sources:
            store = store_of(source.location)
            is_not_uploaded = job.target is Target.LOCAL and isinstance(source.location, Local)
            if store and store in stores and not is_not_uploaded:
                message = f"two {port.path_key} are in {printable(store)}, and share its bandwidth"
                yield Problem(source.route, message, "copy one elsewhere with `amlio replicate`")
                break
            stores.add(store)


@rule("cannot-expand", ERROR, essential=True)
def cannot_expand(job: CommandJob) -> Iterator[Problem]:
    """The command refers to replicas or shards in a place where the shell expands no variable."""
    copied = {("inputs", port.name) for port in _inputs_with_copies(job)}
    if not copied:
        return
    for reference, place in zip(job.command_references, job.script.places, strict=False):
        if reference.target in copied and shell.expansion("V", place) is None:
            where, fix = "in a quoted here-document", "leave its delimiter unquoted"
            if shell.Quoting.GLUED in place:
                where, fix = "straight after \\ or $", "remove that character"
            written = expressions.expression(*reference.target)
            message = f"each rank has its own {written}, which cannot be filled in {where}"
            fix += f", or read the variable AMLIO_INPUT_{reference.name}"
            yield Problem(("command",), message, fix, within=reference.span)
