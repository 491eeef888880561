"""A job's reading as a whole, which can be estimated again with something changed."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from amlio.advise.plan import spreading
from amlio.advise.plan.conditions import Conditions
from amlio.advise.plan.counting import Size
from amlio.advise.plan.estimates import Estimate, estimate
from amlio.advise.plan.passes import Pass
from amlio.advise.plan.prefetching import Prefetch, prefetches
from amlio.diagnostics import Route
from amlio.spec import CommandJob, Input
from amlio.spec.records import read_as
from amlio.spec.tuning import tuning
from amlio.syntax.trees import updated
from amlio.vocabulary import modes
from amlio.vocabulary.vms import UNKNOWN, Vm

ACCOUNT_BOTTLENECKS = ("account egress", "request rate")
_NO_LIMIT = 1e15


@dataclass(frozen=True)
class Workload:
    job: CommandJob
    sizes: Mapping[str, Size | None]
    storage: Mapping[str, spreading.Storage]
    conditions: Conditions
    trials: int = 1
    """How many copies of the job run at once, and share its accounts."""

    def with_input(self, name: str, fields: Mapping[str, Any]) -> "Workload":
        """The workload as it would be with these keys written on the input."""
        return self.with_keys({("inputs", name, key): value for key, value in fields.items()})

    def with_keys(self, values: Mapping[Route, Any]) -> "Workload":
        old = self.job
        data = updated(old.document.data, values)
        job = read_as(type(old), replace(old.document, data=data), old.project, old.target)
        job.step = old.step
        conditions = self.conditions._replace(variables=runtime_variables(job))
        return replace(self, job=job, conditions=conditions)

    def with_vm(self, vm: Vm) -> "Workload":
        return replace(self, conditions=self.conditions._replace(vm=vm))

    def with_size(self, name: str, size: Size) -> "Workload":
        return replace(self, sizes={**self.sizes, name: size})

    def with_limits(self, name: str, egress_gbps: float, requests: float) -> "Workload":
        old = self.storage[name]
        limits = old.limits._replace(egress_gbps=egress_gbps, requests_per_second=requests)
        return replace(self, storage={**self.storage, name: old._replace(limits=limits)})

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        return {port.name: self._estimate(port) for port in self.job.data_inputs}

    @cached_property
    def downloads(self) -> dict[str, int]:
        """The bytes of each input that is downloaded, as far as they are known."""
        ports = (port for port in self.job.data_inputs if port.mode in modes.DOWNLOAD_MODES)
        return {port.name: size.bytes for port in ports if (size := self.sizes[port.name])}

    @property
    def downloads_fit(self) -> bool | None:
        """Whether all downloads together fit the disk, or None if its size is in doubt."""
        vm, downloaded = self.conditions.vm, sum(self.downloads.values())
        if vm is None or vm.disk_gib == UNKNOWN:
            return None
        if downloaded <= self.conditions.free_disk:
            return True
        may_have_room = vm.page_disk_gib and downloaded < vm.page_disk_gib * 2**30
        return None if may_have_room else False

    @cached_property
    def prefetches(self) -> dict[str, Prefetch]:
        vm = self.conditions.vm
        disk = vm.disk_gib * 2**30 if vm and vm.disk_gib != UNKNOWN else math.inf
        return prefetches(self.job, self.sizes, disk - sum(self.downloads.values()))

    def way_of_reading(self, port: Input) -> str | None:
        """The name of the profile that tells how the script reads, or of the one it stands for."""
        name = self.job.amlio.profile or port.profile
        profile = self.job.project.profiles.get(name or "")
        return (profile and profile.instead_of) or name

    def pass_over(self, port: Input, size: Size) -> Pass:
        is_file = port.type == "uri_file"
        folder_share = 1.0
        if port.path_key == "shards":
            copies = max(spreading.copies_by_node(self.job, port))
            folder_share = copies * spreading.copy_share(port)
        way = self.way_of_reading(port)
        return Pass(size, str(port.mode), self._timed, is_file, way, folder_share)

    def node_seconds(self, port: Input) -> float:
        """What a pass would take if the account set no limit. Never zero."""
        unlimited = self.with_limits(port.name, _NO_LIMIT, _NO_LIMIT)
        return unlimited.estimates[port.name].seconds or 0.01

    def accounts(self, port: Input) -> list[str]:
        """The storage account of each of an input's paths."""
        return spreading.accounts_of(port, self.storage[port.name])

    def busiest_share(self, port: Input) -> float:
        return spreading.busiest_share(port, self.accounts(port), self.job.ranks)

    @property
    def _timed(self) -> Conditions:
        """The conditions for timing a pass: without the VM if its bandwidth is not known."""
        vm = self.conditions.vm
        return self.conditions._replace(vm=None) if vm and vm.gbps == UNKNOWN else self.conditions

    def _estimate(self, port: Input) -> Estimate:
        size, storage, vm = self.sizes[port.name], self.storage[port.name], self._timed.vm
        ahead = self.prefetches.get(port.name)
        if size is None:
            nodes = self.conditions.nodes * self.trials
            return Estimate(
                replicas_needed=storage.limits.needed_to_feed(nodes, vm) if vm else None,
                prefetch=ahead.kind if ahead else None,
            )
        found = estimate(
            self.pass_over(port, size),
            ahead,
            storage.limits,
            busiest_share=self.busiest_share(port),
            trials=self.trials,
        )
        spread = spreading.about_spreading(port, storage, self.job.ranks)
        found = found._replace(assumptions=(*spread, *found.assumptions))
        if port.name in self.downloads:
            found = found._replace(fits_disk=self.downloads_fit)
        return found._replace(bottleneck="disk") if found.fits_disk is False else found


def runtime_variables(job: CommandJob) -> dict[str, str]:
    """The data runtime's variables, as they reach the node."""
    if drops_variables(job):
        return {}
    choices = tuning(job).choices
    return {name: choice.value for name, choice in choices.items() if choice.value is not None}


def drops_variables(job: CommandJob) -> bool:
    """Whether the SDK drops the job's variables, as it does for a sweep inside a pipeline."""
    return job.step is not None and job.step.type == "sweep" and job.step.parent is not None
