"""Advice where the data is larger than a node's disk."""

from collections.abc import Iterator

from amlio.advise.plan import changes
from amlio.advise.plan.counting import Size
from amlio.advise.plan.gains import LEAST_SECONDS, Advice, duration_text
from amlio.advise.plan.machines import Machine
from amlio.advise.plan.pasting import Paste
from amlio.advise.plan.workloads import Workload
from amlio.spec import Input
from amlio.vocabulary import modes
from amlio.vocabulary.settings import human_size
from amlio.vocabulary.vms import UNKNOWN, Vm


def disk_advice(now: Workload, machine: Machine) -> Iterator[Advice]:
    if machine.vm is None or machine.vm.disk_gib == UNKNOWN:
        return
    if now.downloads and not now.downloads_fit:
        yield from _mount_the_largest(now)
        yield from _hold_the_downloads(now, machine)
    for port in now.job.data_inputs:
        yield from _hold_the_cache(now, port, machine)
        yield from _seek_without_the_cache(now, port)


def size_text(vm: Vm, machine: Machine) -> str:
    return vm.name if machine.is_serverless else f"A compute of {vm.name}"


def _surest_disks_first(machine: Machine) -> list[Vm]:
    return sorted(machine.alternatives, key=lambda vm: vm.is_disk_inferred)


def _disk_text(vm: Vm) -> str:
    doubt = " (a figure that is inferred from a similar size)" if vm.is_disk_inferred else ""
    return f"{vm.disk_gib:,.0f} GB{doubt}"


def _mount_the_largest(now: Workload) -> Iterator[Advice]:
    """Advises mounting the largest downloads, until the rest fit the disk."""
    disk, total = now.conditions.free_disk, sum(now.downloads.values())
    verb = "may not fit" if now.downloads_fit is None else "does not fit"
    problem = f"Downloading {human_size(total)} {verb} the {human_size(max(disk, 0))} disk"
    for name in sorted(now.downloads, key=now.downloads.__getitem__, reverse=True):
        if total <= disk:
            return
        total -= now.downloads[name]
        if change := changes.mounted(now, now.job.inputs[name]):
            yield _with_time_after(name, f"{problem}: mount this input.", change)
        else:
            yield Advice(name, f"{problem}: mount this input.")


def _hold_the_downloads(now: Workload, machine: Machine) -> Iterator[Advice]:
    """Advises the first other VM size whose disk holds all downloads."""
    largest = max(now.downloads, key=now.downloads.__getitem__)
    for vm in _surest_disks_first(machine):
        if now.with_vm(vm).downloads_fit:
            what = f"{size_text(vm, machine)} would hold it, on {_disk_text(vm)}."
            yield _with_time_after(largest, what, changes.resized(now, machine, vm))
            return


def _with_time_after(name: str, what: str, change: changes.Change) -> Advice:
    seconds = change.then.estimates[name].seconds
    if seconds is not None:
        what += f" One pass then takes {duration_text(seconds)}."
    return Advice(name, what, change.paste, seconds_after=seconds)


def _hold_the_cache(now: Workload, port: Input, machine: Machine) -> Iterator[Advice]:
    """Advises more room for a `multi-epoch` input that each epoch would fetch again."""
    found = now.estimates[port.name]
    is_read_again = "multi-epoch" in (port.profile, now.job.amlio.profile)
    if not is_read_again or port.mode not in modes.MOUNT_MODES or not found.bytes:
        return
    if found.seconds is None or found.seconds < LEAST_SECONDS:
        return
    if now.downloads and not now.downloads_fit:
        return  # What is left for a cache depends on how that is put right.

    share, limit = _share(now, port.name), now.conditions.cache_limit
    gain = f"Fetching in each later epoch: {duration_text(found.seconds)}, then none."
    problem = f"A node's {human_size(share)} exceed its cache, so each epoch fetches them."
    if others := _others_on_disk(now, port):
        problem += f" Other inputs take {human_size(others)} of the disk."
    if share > limit:
        problem += f" Remove the setting cache_size, or raise it above {human_size(share)}."

    if share + others <= now.conditions.disk_for_caches:
        if share > limit:
            yield Advice(port.name, f"{problem} {gain}", Paste(), found.seconds, 0)
        return
    for vm in _surest_disks_first(machine):
        change = changes.resized(now, machine, vm)
        if share + others <= change.then.conditions.disk_for_caches:
            remedy = f"{size_text(vm, machine)} would keep them, on {_disk_text(vm)}."
            yield Advice(port.name, f"{problem} {remedy} {gain}", change.paste, found.seconds, 0)
            return


def _seek_without_the_cache(now: Workload, port: Input) -> Iterator[Advice]:
    """Advises a better profile for seeks in files that do not fit the cache.

    Seeks are not modelled, so this has no times.
    """
    size = now.sizes[port.name]
    if port.profile != "random-seek" or size is None or not size.files:
        return
    if size.mean_file <= now.conditions.cache_size:
        return
    if change := changes.with_better_profile(now, port):
        before, after = (_fetched_by_a_seek(each, port, size) for each in (now, change.then))
        what = (
            f"Its files do not fit the cache, so each seek fetches {human_size(before)}. With this "
            f"profile it fetches {human_size(after)}, though long reads get slower."
        )
        if after < before:
            yield Advice(port.name, what, change.paste)


def _fetched_by_a_seek(workload: Workload, port: Input, size: Size) -> int:
    reading = workload.pass_over(port, size)
    return reading.blocks_ahead * reading.request_size


def _share(now: Workload, name: str) -> float:
    """The bytes of a mounted input that one node reads."""
    size = now.sizes[name]
    return size.bytes / now.conditions.nodes if size else 0


def _held(now: Workload, name: str) -> float:
    """The bytes that a node's cache gets: its share, and what `prefetch` reads beyond it."""
    size, ahead = now.sizes[name], now.prefetches.get(name)
    extra = size.bytes * ahead.beyond(1 / now.conditions.nodes) if size and ahead else 0
    return _share(now, name) + extra


def _others_on_disk(now: Workload, port: Input) -> float:
    """The bytes that downloads and the other mounts' caches take on the disk.

    Settings hold for all mounts alike, so each has a cache with the same limit.
    """
    mounts = [each.name for each in now.job.data_inputs if each.mode in modes.MOUNT_MODES]
    shares = [_held(now, name) for name in mounts if name != port.name]
    cached = sum(min(share, now.conditions.cache_limit) for share in shares)
    return sum(now.downloads.values()) + cached
