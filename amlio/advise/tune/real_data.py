"""What the job says of its real data and its node, of which a trial may have seen only a sample."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

from amlio.advise.plan.conditions import Conditions
from amlio.advise.plan.sizes import expected_bytes
from amlio.advise.tune.access_patterns import reads_little
from amlio.advise.tune.candidates import (
    Access,
    Candidate,
    default_candidate,
    tuned_inputs,
)
from amlio.advise.tune.ranking import Trial
from amlio.advise.tune.readings import READ_AGAIN, TracedReading
from amlio.spec import CommandJob, Input
from amlio.spec.placement import placement_of
from amlio.spec.ports import PATH_KEYS
from amlio.spec.tuning import mount_cache, runtime_settings
from amlio.vocabulary.settings import human_size
from amlio.vocabulary.vms import UNKNOWN, VMS, find_vm

_ABOUT_THE_SAME = 1.25
"""A sample this near to the expected size is the real data."""
_SHORT_SECONDS = 2


class RealData:
    def __init__(self, job: CommandJob, readings: Mapping[str, TracedReading]) -> None:
        self._job, self._readings = job, readings
        size = placement_of(job).instance_type
        vm = find_vm(size, job.project.vms) if size else None
        self._vm = vm if vm and vm.disk_gib != UNKNOWN else None
        conditions = Conditions(self._vm, job.nodes, runtime_settings(job), latency=0, readers=None)
        self._disk = max(0, conditions.free_disk) if self._vm else math.inf

    def cache_room(self, job: CommandJob) -> float:
        """What a mount's cache holds under this job's settings. Infinite if no limit is known."""
        cache = mount_cache(job)
        return cache.room(self._disk) if cache else math.inf

    def objection_to(self, candidate: Candidate) -> str | None:
        """Why the real job cannot download what this candidate adds to its downloads."""
        ports = self._downloaded(candidate)
        if all(port.mode == candidate.access[port.name].mode for port in ports):
            return None
        size = sum(map(self._least_size, ports))
        if self._vm is None:
            known = (*VMS.values(), *self._job.project.vms.values())
            largest = max(max(vm.disk_gib, vm.page_disk_gib or 0) for vm in known) * 2**30
            fits = size <= largest
            return None if fits else f"a download of {human_size(size)} fits no known VM's disk"
        # Where Azure's page promises more than a job can count on, the download may still fit.
        if size <= max(self._disk, (self._vm.page_disk_gib or 0) * 2**30):
            return None
        return f"a download of {human_size(size)} does not fit {self._disk_in_words}"

    def may_not_fit(self, candidate: Candidate) -> bool:
        """Whether its downloads may be too large for the real node."""
        return any(self._about_the_disk(candidate))

    def cautions(self, best: Trial, fallback: Trial | None) -> list[str]:
        """Why the winner may hold only for the sample. `fallback` is sure to fit the disk."""
        said = list(self._about_the_disk(best.candidate))
        if said and fallback:
            said[-1] += (
                f" The best without that download is {fallback.name}, at {fallback.seconds:.2f} s."
            )
        said += self._about_the_cache(best)
        said += [
            *self._about_the_nodes(best),
            *self._about_what_is_unread(best),
            *self._about_memory(),
        ]
        for name in best.candidate.laid_out_unlike(default_candidate(self._job)):
            said.append(
                f"The files of input {name} lie in other folders in this mode, and where depends "
                "on their real address. Check that the script finds them."
            )
        if best.seconds < _SHORT_SECONDS:
            said.append(
                f"The run took only {best.seconds:.2f} s, so start-up may decide. "
                "A larger sample gives a surer winner."
            )
        return said

    def _about_the_disk(self, candidate: Candidate) -> Iterator[str]:
        ports = self._downloaded(candidate)
        size = sum(map(self._least_size, ports))
        limit = "A download wins only while the data fits the node's disk"
        if size > self._disk:
            yield (
                f"The download won only because the sample is small: {human_size(size)} do not "
                f"fit {self._disk_in_words}."
            )
            return
        for port in ports:
            if doubt := self._doubt(port):
                yield f"{limit}. {doubt}"

    def _about_the_cache(self, best: Trial) -> Iterator[str]:
        room = self.cache_room(best.plan.source)
        for port in tuned_inputs(self._job):
            if best.candidate.access[port.name].prefetch != "data":
                continue
            size = self._least_size(port)
            if port.path_key == "shards":
                size //= min(self._job.nodes, len(port.sources))
            reading = self._readings.get(port.name)
            if size > room and not (reading and reading.bytes > room):
                yield (
                    f"`prefetch: data` won only because the sample is small: a node's "
                    f"{human_size(size)} of input {port.name} do not fit the {human_size(room)} "
                    "that it may fill of the cache."
                )
            elif doubt := self._doubt(port):
                yield f"`prefetch: data` gains this much only if the data fits the cache. {doubt}"

    def _about_the_nodes(self, best: Trial) -> Iterator[str]:
        """Warns that each real node fetches everything, while a trial's nodes share one fetch."""
        nodes = max(self._job.nodes, _nodes_in_the_file(self._job))
        for port in tuned_inputs(self._job):
            access = best.candidate.access[port.name]
            if nodes > 1 and access.fetches_all and port.path_key != "shards":
                yield (
                    f"With {_fetcher(access)}, each of the job's {nodes:,} nodes fetches all "
                    f"of input {port.name}, but this trial fetched it only once. That may be "
                    "slower if a node reads only its share: compare with `amlio plan`."
                )

    def _about_what_is_unread(self, best: Trial) -> Iterator[str]:
        for name, reading in self._readings.items():
            access = best.candidate.access[name]
            if reads_little(reading) and access.fetches_all:
                part = f"only {human_size(reading.bytes_read)}" if reading.bytes_read else "none"
                yield (
                    f"The script reads {part} of the {human_size(reading.bytes)} of input {name}, "
                    f"but {_fetcher(access)} fetches all of it. That may be slower if the real job "
                    "leaves more unread."
                )

    def _about_memory(self) -> Iterator[str]:
        memory = self._vm.memory_gb * 2**30 if self._vm else UNKNOWN
        for name, reading in self._readings.items():
            port = self._job.inputs[name]
            expected = expected_bytes(port)
            fits = expected is not None and (expected <= memory or self._is_whole(port))
            if reading.passes >= READ_AGAIN and not fits:
                yield (
                    f"The script reads input {name} again, and a small sample is then in memory. "
                    "Later passes over larger data take longer."
                )

    def _doubt(self, port: Input) -> str | None:
        """What is missing to tell that an input fits a node."""
        reading, expected = self._readings.get(port.name), expected_bytes(port)
        sample = f"The sample of input {port.name}"
        sample += f" has only {human_size(reading.bytes)}" if reading else " may be small"
        if expected is None:
            source = "--set gave its path" if self._is_stand_in(port) else "it has no `expect.size`"
            return f"{sample}, and the real size is not known: {source}."
        if self._vm or self._is_whole(port):
            return None
        return (
            f"{sample}, the real data has {human_size(expected)}, and the node's disk is not "
            "known: `amlio plan --vm SIZE` tells whether it fits."
        )

    def _downloaded(self, candidate: Candidate) -> list[Input]:
        return [p for p in tuned_inputs(self._job) if not candidate.access[p.name].is_mount]

    def _least_size(self, port: Input) -> int:
        reading = self._readings.get(port.name)
        return max(expected_bytes(port) or 0, reading.bytes if reading else 0)

    def _is_whole(self, port: Input) -> bool:
        reading, expected = self._readings.get(port.name), expected_bytes(port)
        if reading is None or expected is None:
            return False
        return expected <= reading.bytes * _ABOUT_THE_SAME

    def _is_stand_in(self, port: Input) -> bool:
        routes = {port.route, *((*port.route, key) for key in PATH_KEYS)}
        return any(route[: len(port.route) + 1] in routes for route in self._job.document.overrides)

    @property
    def _disk_in_words(self) -> str:
        return f"the {human_size(self._disk)} disk of {self._vm.name if self._vm else 'the node'}"


def _fetcher(access: Access) -> str:
    return "`prefetch: data`" if access.is_mount else "a download"


def _nodes_in_the_file(job: CommandJob) -> int:
    """The number of nodes without --set, which often lowers it for a short run."""
    count = replace(job.document, overrides={}).node(("resources", "instance_count"))
    return count.value if count and isinstance(count.value, int) else 1
