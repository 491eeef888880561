"""The VM size that a job runs on, its figures, and the sizes that could take its place."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import NamedTuple

from amlio.advise.plan.lookups import Lookups
from amlio.diagnostics import AmlioError, count, one_of, shown
from amlio.spec import CommandJob, Project
from amlio.spec.placement import placement_of
from amlio.vocabulary.vms import UNKNOWN, Vm, find_vm, short_name
from amlio.workspace.resources import VmSize

Offered = Mapping[str, VmSize]
"""The workspace's sizes, by their names in lower case."""
_AMD = "_mi"  # As in ND96isr_MI300X_v5.


class Machine(NamedTuple):
    vm: Vm | None
    is_serverless: bool
    """Only then does the job's own file choose its size."""
    most_nodes: int | None
    """What its cluster can have, if that is known."""
    alternatives: list[Vm]
    """Current sizes with no less of anything that a job computes with, the smallest first."""
    assumptions: list[str]
    obstacles: list[str]
    missing: list[str]


def find_machine(job: CommandJob, stated: str | None, lookups: Lookups) -> Machine:
    """The VM that a job runs on. `stated` is a size from --vm, which wins over the job's."""
    place = placement_of(job)
    compute = lookups.compute(place.compute) if place.compute else None
    most_nodes = compute.max_nodes if compute else None
    obstacles = []
    if most_nodes is not None and job.nodes > most_nodes:
        nodes = count(job.nodes, "node")
        obstacles.append(f"the job asks for {nodes}, but its compute can have {most_nodes}")
    without_size = Machine(
        vm=None,
        is_serverless=place.is_serverless,
        most_nodes=most_nodes,
        alternatives=[],
        assumptions=[],
        obstacles=obstacles,
        missing=[],
    )

    real_size = compute.size if compute else None
    name = stated or real_size or place.instance_type
    if name is None:
        remedy = "pass --vm"
        if place.is_serverless:
            remedy += ", or set resources.instance_type"
        elif place.compute and not lookups.has_workspace:
            remedy += ", or sign in and name the workspace that has the compute"
        return without_size._replace(missing=[f"the VM size: {remedy}"])

    offered = lookups.sizes(compute)
    vm, origin = _figures(name, job.project, offered or {})
    if vm is None:
        error = _unknown_size(name, job.project)
        # One step must not stop the others, and a Kubernetes instance type is no mistake.
        if stated or (place.is_serverless and job.step is None):
            raise error
        return without_size._replace(missing=[f"the VM size: {error.message}; {error.hint}"])

    assumptions = [origin]
    if vm.is_retired:
        obstacles.append(f"{vm.name} is retired: Azure set its end for {vm.retires}")
    elif vm.retires:
        assumptions.append(f"Azure offers {vm.name} until {vm.retires}")
    if place.compute and not stated:
        verb = "has" if real_size else "is taken to have"
        assumptions.insert(0, f"the compute {shown(place.compute.name)} {verb} nodes of this size")
    return without_size._replace(
        vm=vm,
        alternatives=_alternatives(vm, job.project, offered),
        assumptions=assumptions,
        obstacles=obstacles,
        missing=list(_gaps(vm)),
    )


def _figures(name: str, project: Project, offered: Offered) -> tuple[Vm | None, str]:
    """A size's figures, and where they are from. The team's win, and then the workspace's."""
    if own := find_vm(name, project.own_vms):
        return own, "the VM's figures are from pyproject.toml"
    listed = find_vm(name)
    real = offered.get(name.lower()) or offered.get(f"standard_{name.lower()}")
    if real is None or not real.cores:
        return listed, _from_the_table(listed)

    vm = listed or Vm(real.name, real.cores, UNKNOWN, UNKNOWN)
    vm = vm._replace(cores=real.cores, gpus=vm.gpus if real.gpus is None else real.gpus)
    if not real.disk_bytes:
        return vm, "the VM's cores are the workspace's figure, but it gives none for the disk"
    vm = vm._replace(disk_gib=real.disk_bytes / 2**30, page_disk_gib=None, is_disk_inferred=False)
    return vm, "the VM's cores and disk are the workspace's figures"


def _from_the_table(vm: Vm | None) -> str:
    if vm and vm.page_disk_gib:
        return (
            f"the VM's figures are from amlio's table; Azure's page gives {vm.page_disk_gib:,g} GB "
            "of disk, but counts NVMe disks that a job may not get"
        )
    return "the VM's figures are from amlio's table, and a job's real disk can be smaller"


def _gaps(vm: Vm) -> Iterator[str]:
    figures = {"bandwidth": vm.gbps, "disk": vm.disk_gib}
    if unknown := [what for what, figure in figures.items() if figure == UNKNOWN]:
        yield (
            f"the {' and '.join(unknown)} of {vm.name}: give its cores, disk_gib and gbps under "
            f"`[tool.amlio.vms.{vm.name}]` in pyproject.toml"
        )


def _unknown_size(name: str, project: Project) -> AmlioError:
    known = {
        short_name(vm.name): f"{vm.name} (retired)" if vm.is_retired else vm.name
        for vm in project.vms.values()
    }
    similar = get_close_matches(short_name(name), known, n=3, cutoff=0)
    nearest = one_of(known[each] for each in similar)
    hint = f"did you mean {nearest}? Or add it under [tool.amlio.vms] in pyproject.toml"
    return AmlioError(f"amlio has no figures for the VM size {shown(name)}", hint)


def _alternatives(present: Vm, project: Project, offered: Offered | None) -> list[Vm]:
    names = [name for name in project.vms if offered is None or name.lower() in offered]
    sizes = (_figures(name, project, offered or {})[0] for name in names)
    fitting = [vm for vm in sizes if vm and not vm.retires and _can_replace(vm, present)]
    return sorted(fitting, key=_smallest_then_fastest)


def _smallest_then_fastest(vm: Vm) -> tuple[float, ...]:
    return vm.gpus or 0, vm.gpu_gb, vm.cores, vm.memory_gb, -vm.gbps


def _can_replace(other: Vm, present: Vm) -> bool:
    """Whether `other` is a different size with no less of anything than `present`."""
    if other.cores < present.cores or short_name(other.name) == short_name(present.name):
        return False
    if other.memory_gb < present.memory_gb or (other.memory_gb and not present.memory_gb):
        return False  # Without a figure, only another of the team's own sizes is comparable.
    if not present.gpus:
        return other.gpus == present.gpus
    is_same_maker = (_AMD in other.name.lower()) == (_AMD in present.name.lower())
    has_the_memory = present.gpu_gb != UNKNOWN and other.gpu_gb >= present.gpu_gb
    return is_same_maker and has_the_memory and (other.gpus or 0) >= present.gpus
