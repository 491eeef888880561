"""Rules about the data behind a job's paths: whether it is there, how far away, and how large."""

from collections.abc import Iterator
from typing import NamedTuple

from amlio.checks.facts import Facts
from amlio.checks.registry import ERROR, WARNING, Problem, Skipped, rule
from amlio.checks.workspace.computes import compute_at
from amlio.checks.workspace.mentions import DataPath, paths_of_input, paths_used_at
from amlio.diagnostics import shown
from amlio.spec import CommandJob, Input
from amlio.spec.placement import Placement
from amlio.vocabulary.modes import DOWNLOAD_MODES, mount_in_place_of
from amlio.vocabulary.references import Name
from amlio.vocabulary.settings import human_size, parse_size
from amlio.vocabulary.vms import find_vm
from amlio.workspace.hardware import Hardware
from amlio.workspace.resources import KUBERNETES, Compute, Listing, Missing, Unanswered, VmSize


class _Size(NamedTuple):
    bytes: int
    is_whole: bool
    """False if there may be more data than was counted."""


@rule("empty-path", WARNING)
def empty_path(path: DataPath, facts: Facts) -> Iterator[Problem | Skipped]:
    """With `--online`: there is nothing at an input's path on its datastore."""
    place = facts.workspace.place_of(path.data)
    if place is None:
        return
    datastore = facts.workspace.answer(place.datastore)
    listing = facts.workspace.listings.get(path.data)
    for answer in (datastore, listing):
        if isinstance(answer, Unanswered):
            yield Skipped(answer.reason)
    asset = f"the {path.data.noun} {shown(path.data.name)}" if isinstance(path.data, Name) else None
    store = f"the datastore {shown(place.datastore.name)}"
    if asset and isinstance(datastore, Missing):
        message = f"{asset} points to {store}, which does not exist"
        yield Problem(path.spot, message, "create the datastore again, or use another version")
    elif isinstance(listing, Listing) and not listing.files:
        message = f"{store} has nothing at {shown(place.path)}"
        message += f", where {asset} points" if asset else ""
        yield Problem(path.spot, message, "check the path and its capitals, or put the data there")


@rule("distant-storage", WARNING)
def distant_storage(placement: Placement, facts: Facts) -> Iterator[Problem | Skipped]:
    """With `--online`: an input is stored in another region than the nodes that read it."""
    survey, compute = facts.workspace, compute_at(placement, facts)
    if isinstance(compute, Compute) and compute.kind != KUBERNETES:  # That may stand anywhere.
        region = compute.region or survey.region
    else:
        region = survey.region if placement.is_serverless else None
    for path in paths_used_at(placement):
        place = survey.place_of(path.data)
        if place is None or path.is_output:
            continue
        stored_in = survey.regions.get(place.datastore, survey.answer(place.datastore))
        if isinstance(stored_in, Unanswered):
            yield Skipped(stored_in.reason)
        elif isinstance(compute, Skipped):
            yield compute
        elif region and isinstance(stored_in, str) and stored_in != region:
            message = (
                f"the datastore {shown(place.datastore.name)} is in {stored_in} and the job runs "
                f"in {region}, so reading is slower and is billed by the gigabyte"
            )
            yield Problem(path.spot, message, f"copy the data to {region} with `amlio replicate`")


@rule("download-too-large", ERROR)
def download_too_large(placement: Placement, facts: Facts) -> Iterator[Problem | Skipped]:
    """With `--online`: the inputs that a node downloads do not fit its disk."""
    job = placement.work
    if not isinstance(job, CommandJob) or placement.has_other_data:
        return
    ports = [port for port in job.data_inputs if port.mode in DOWNLOAD_MODES]
    is_placed = placement.is_serverless or compute_at(placement, facts) is not None
    if not ports or not is_placed:
        return
    hardware = facts.hardware(placement)
    disk = _disk_bytes(hardware, job)
    if disk is None:
        if isinstance(hardware.figures, Unanswered):
            yield Skipped(hardware.figures.reason)
        else:
            yield Skipped("the workspace does not say how large the nodes' disk is")
        return
    measured = {port.name: _measured(job, port, facts) for port in ports}
    total = sum(each.bytes for each in measured.values())
    if total <= disk:
        for port in ports:
            if not measured[port.name].is_whole and not port.is_made_later:
                yield Skipped(f"the size of input {shown(port.name)} is not known; add `expect`")
        return
    largest = max(ports, key=lambda port: measured[port.name].bytes)
    at_least = "" if all(each.is_whole for each in measured.values()) else "at least "
    message = (
        f"each node downloads {at_least}{human_size(total)}, "
        f"but the disk of {hardware.size} holds {human_size(disk)}"
    )
    mount = mount_in_place_of(largest.mode)
    fix = f"write `mode: {mount}`, or use a size with a larger disk"
    if largest.expect:
        fix += "; or correct `expect`, if there is less"
    yield Problem(job.at(*largest.route, "mode"), message, fix)


def _disk_bytes(hardware: Hardware, job: CommandJob) -> int | None:
    """The size of a node's disk. The project's own figure wins, as it does in `plan`."""
    if own := find_vm(hardware.size or "", job.project.own_vms):
        return int(own.disk_gib * 2**30)
    return hardware.figures.disk_bytes if isinstance(hardware.figures, VmSize) else None


def _measured(job: CommandJob, port: Input, facts: Facts) -> _Size:
    """The size of an input now, or its `expect` if that is more: data may still be coming."""
    found = [facts.workspace.listings.get(path.data) for path in paths_of_input(job, port)]
    listings = [each for each in found if isinstance(each, Listing) and port.mode == "download"]
    listed = sum(each.bytes for each in listings)
    is_whole = sum(each.is_whole and each.files > 0 for each in listings) == len(port.sources)
    try:
        expected = parse_size(port.expect.size) if port.expect and port.expect.size else None
    except ValueError:  # An offline rule says so.
        expected = None
    if expected is not None:
        return _Size(max(listed, expected), is_whole=True)
    return _Size(listed, is_whole)
