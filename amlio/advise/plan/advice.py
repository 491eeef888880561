"""What to change in a job. Each gain is found by estimating again, with the change made."""

import math
import os
import shlex
from collections.abc import Iterator
from dataclasses import replace

from amlio.advise.plan import changes
from amlio.advise.plan.account_advice import account_advice
from amlio.advise.plan.counting import Size
from amlio.advise.plan.disk_advice import disk_advice, size_text
from amlio.advise.plan.gains import Advice, best_first, is_worth_it, matters, with_gain
from amlio.advise.plan.machines import Machine
from amlio.advise.plan.pasting import Paste
from amlio.advise.plan.prefetch_advice import prefetch_advice
from amlio.advise.plan.workloads import Workload
from amlio.spec import Input
from amlio.spec.local_paths import resolve_local
from amlio.vocabulary import modes
from amlio.vocabulary.locations import Local
from amlio.vocabulary.settings import human_size

_SMALL_FILE = 4 * 2**20
"""Microsoft's guide advises against files that are smaller."""
_PACKED_FILE = 64 * 2**20
"""The size of a dataset's chunks."""


def advise(now: Workload, machine: Machine) -> list[Advice]:
    """All advice for a job: that on the disk first, and then the largest gains.

    Throughout the advice, `now` is the job as it is, and `then` is the job with one change.
    """
    for_speed: list[Advice] = []
    for port in now.job.data_inputs:
        found = now.estimates[port.name]
        # A download that cannot finish is not worth speeding up.
        if found.seconds is not None and found.fits_disk is not False:
            for_speed += account_advice(now, port)
            for_speed += _against_latency(now, port)
            for_speed += _better_profile(now, port)
            for_speed += _packing(now, port)
            for_speed += _other_mode(now, port)
            for_speed += _more_cores(now, port, machine)
    return _without_repeats([*disk_advice(now, machine), *best_first(for_speed)])


def _without_repeats(advice: list[Advice]) -> list[Advice]:
    """Keeps the first of equal changes. A mount may be advised both for the disk and for speed."""
    by_change: dict[tuple[str, str], Advice] = {}
    for each in advice:
        by_change.setdefault((each.input, each.paste.text or each.message), each)
    return list(by_change.values())


def _if_it_gains(
    now: Workload, port: Input, what: str, change: changes.Change | None
) -> Iterator[Advice]:
    if change and is_worth_it(port.name, now, change.then):
        yield with_gain(port.name, what, now, change.then, change.paste)


def _mean_file(now: Workload, port: Input) -> float:
    """The mean size of an input's files, or infinity if they were not counted."""
    size = now.sizes[port.name]
    return size.mean_file if size and size.files else math.inf


def _against_latency(now: Workload, port: Input) -> Iterator[Advice]:
    """Advises `prefetch`, and a profile or a listing only if that is clearly faster."""
    ahead = list(prefetch_advice(now, port))
    yield from ahead
    for other in (*_profile(now, port), *_listing_first(now, port)):
        if all(matters(each.seconds_after, other.seconds_after) for each in ahead):
            yield other


def _profile(now: Workload, port: Input) -> Iterator[Advice]:
    if port.mode in modes.DOWNLOAD_MODES:
        profile, what = "download-many", "Download more files at once."
    elif port.mode not in modes.MOUNT_MODES:
        return
    elif _mean_file(now, port) < _SMALL_FILE:
        profile = "multi-epoch"
        what = "Stream and cache the files; for a single epoch, choose small-files."
        if any(each.prefetch == "data" for each in now.job.data_inputs):
            what = "Stream and cache the files, with more requests in flight."
    else:
        profile, what = "sequential", "If files are read once and in order, stream them."
    yield from _if_it_gains(now, port, what, changes.profiled(now, port, profile))


def _better_profile(now: Workload, port: Input) -> Iterator[Advice]:
    what = "This profile is for the same way of reading, and fetches fewer blocks twice."
    yield from _if_it_gains(now, port, what, changes.with_better_profile(now, port))


def _listing_first(now: Workload, port: Input) -> Iterator[Advice]:
    if not now.conditions.by_name:
        return
    then = replace(now, conditions=now.conditions._replace(by_name=False))
    what = "Each file that is opened by name is looked up first. Have the script list its folder."
    yield from _if_it_gains(now, port, what, changes.Change(then, Paste()))


def _packing(now: Workload, port: Input) -> Iterator[Advice]:
    size, mean = now.sizes[port.name], _mean_file(now, port)
    if size is None or mean >= _SMALL_FILE:
        return
    then = now.with_size(port.name, Size(size.bytes, max(1, math.ceil(size.bytes / _PACKED_FILE))))
    folder = None
    if port.path_key == "path" and isinstance(local := port.sources[0].location, Local):
        folder = os.path.relpath(resolve_local(now.job.document.base, local.path))
    command = shlex.join(["amlio", "dataset", "pack", folder or "FOLDER", f"{port.name}.ds"])
    what = (
        f"Files average {human_size(mean)}, and each costs a request. Pack them into a dataset "
        "(premium storage also helps, by an amount that is not estimated). "
        "The script must change too, to read it with `amlio.datasets`."
    )
    if folder is None:
        what += " FOLDER stands for a copy of the data on your machine."
    yield from _if_it_gains(now, port, what, changes.Change(then, Paste(command)))


def _other_mode(now: Workload, port: Input) -> Iterator[Advice]:
    if port.mode in modes.DOWNLOAD_MODES and now.conditions.nodes > 1:
        what = "Each node downloads all of it. If each reads only its share, mount it."
        yield from _if_it_gains(now, port, what, changes.mounted(now, port))
    elif port.mode in modes.MOUNT_MODES and now.estimates[port.name].files != 1:
        # A single file is left out: its download can take far longer than is estimated.
        what = "It fits the disk, and a download needs one listing and fetches many files at once."
        what += " The script starts only when it has ended."
        yield from _if_it_gains(now, port, what, _best_download(now, port))


def _best_download(now: Workload, port: Input) -> changes.Change | None:
    """The faster of a download with `download-many` and one without, if either gains.

    The profile fixes the number of threads, which is a loss on a node with more cores.
    """
    variants = changes.downloaded(now, port)
    useful = [each for each in variants if is_worth_it(port.name, now, each.then)]
    return min(useful, key=lambda each: each.then.estimates[port.name].seconds or 0, default=None)


def _more_cores(now: Workload, port: Input, machine: Machine) -> Iterator[Advice]:
    if machine.vm is None or now.estimates[port.name].bottleneck != "cores":
        return
    for vm in machine.alternatives:
        change = changes.resized(now, machine, vm)
        # More GPUs are too high a price for faster reading.
        is_fitting = vm.gpus == machine.vm.gpus and (not now.downloads or change.then.downloads_fit)
        if is_fitting and is_worth_it(port.name, now, change.then):
            what = (
                "The node has too few cores to fill its network. "
                f"{size_text(vm, machine)} has {vm.cores}."
            )
            yield with_gain(port.name, what, now, change.then, change.paste)
            return
