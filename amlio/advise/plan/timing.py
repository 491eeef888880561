"""How long a node takes over one pass, if the account holds nothing back."""

from typing import NamedTuple

from amlio.advise.plan.counting import WHOLE_FILE_REQUEST
from amlio.advise.plan.passes import Method, Pass
from amlio.advise.plan.traffic import Traffic
from amlio.vocabulary.vms import Vm

GBPS_PER_CORE = 0.76
"""From the guide's download of 100 GB in 56 to 58 s on 20 cores."""
REQUEST_AS_BYTES = 128 * 2**10
"""A request costs the runtime as much processor time as moving this many bytes."""
CONNECTION_AS_REQUESTS = 5
"""And opening a connection costs as much as this many requests."""
GBPS_PER_READER = 6
"""What one thread got from a mount, of a file that was in its cache."""
# The guide's rate already includes the requests of its download.
_WORK_PER_SECOND = GBPS_PER_CORE * 1e9 / 8 * (1 + REQUEST_AS_BYTES / WHOLE_FILE_REQUEST)


class NodeTime(NamedTuple):
    seconds: float
    limits: dict[str, float]
    """Seconds that the pass would take if each were the only limit."""
    gigabits: float
    """What the node fetches."""
    share: float
    """The same, as a multiple of the data."""


def node_time(reading: Pass, traffic: Traffic, vm: Vm) -> NodeTime:
    latency = reading.conditions.latency
    fetched = reading.size.bytes * reading.share * traffic.fetched_share
    reads = traffic.reads * reading.share
    lookups = traffic.file_lookups * reading.share
    gigabits = fetched * 8 / 1e9

    network = gigabits / vm.gbps
    connections = min(reading.in_flight, reads)
    work_for_reads = _core_seconds(fetched, reads + connections * CONNECTION_AS_REQUESTS)
    work_for_lookups = _core_seconds(0, lookups)
    cores = (work_for_reads + work_for_lookups) / vm.cores

    # A request keeps its place until the node has dealt with the answer.
    wait_for_reads = (reads * latency + work_for_reads) / reading.in_flight
    wait_for_lookups = (lookups * latency + work_for_lookups) / _lookups_at_once(reading)
    waiting = wait_for_reads + wait_for_lookups

    # One reader takes its files in turn, and nothing is fetched before it opens the next.
    first_bytes = min(reading.node_files, reads) * latency
    in_turn = (first_bytes + max(network, cores)) / reading.files_at_once + wait_for_lookups
    to_script = handover_seconds(reading)
    if reading.method is Method.WHOLE_FILES:
        in_turn += to_script  # The script gets nothing until all of the file has come.

    start = _requests_before_reading(reading, traffic) * latency
    seconds = start + max(network, cores, waiting, in_turn, to_script)
    limits = {"network": network, "cores": max(cores, to_script), "latency": start + waiting}
    return NodeTime(seconds, limits, gigabits, reading.share)


def handover_seconds(reading: Pass) -> float:
    """The seconds in which a mount passes the data to the script, once it is on the node."""
    if reading.method is Method.DOWNLOAD:
        return 0
    gigabits = reading.size.bytes / reading.conditions.nodes * 8 / 1e9
    return gigabits / (GBPS_PER_READER * reading.streams)


def _core_seconds(fetched: float, requests: float) -> float:
    return (fetched + requests * REQUEST_AS_BYTES) / _WORK_PER_SECOND


def _requests_before_reading(reading: Pass, traffic: Traffic) -> float:
    """How many requests a node makes, one after another, before its first read.

    The time to mount is no part of a pass.
    """
    if reading.method is Method.DOWNLOAD:
        return traffic.start_lookups + traffic.lists
    return (traffic.folder_lookups + traffic.lists) * reading.folder_share


def _lookups_at_once(reading: Pass) -> float:
    """A mount looks up one name at a time in each folder.

    So this is the number of different folders that the readers are in, if each picks at random.
    """
    folders = max(1, reading.size.folders)
    chance_of_no_reader = (1 - 1 / folders) ** reading.files_at_once
    return folders * (1 - chance_of_no_reader)
