"""How `prefetch` changes a pass. The script and runtime/read-ahead.sh fetch side by side."""

import math
from dataclasses import replace

from amlio.advise.plan.counting import Size
from amlio.advise.plan.passes import Pass
from amlio.advise.plan.prefetching import Prefetch
from amlio.advise.plan.timing import NodeTime, handover_seconds, node_time
from amlio.advise.plan.traffic import Traffic, traffic_of
from amlio.vocabulary.vms import Vm

# These four are as in read-ahead.sh.
_MOST_FILES_AT_ONCE, _LEAST_FILES_AT_ONCE = 32, 2
_BYTES_AT_ONCE = 64 * 2**20
_NAMES_IN_A_BATCH = 64
# These three were measured with 20,000 files.
_SECONDS_TO_LIST_A_FILE = 0.00007
_SECONDS_TO_START_A_FILE = 0.0007
_CORE_SECONDS_FOR_A_PROCESS = 0.0012


def traffic_with_prefetch(reading: Pass) -> Traffic:
    """The requests of a pass in which the node lists the files ahead of the script.

    The mount keeps names, but no listing: a script that lists its files lists them again.
    """
    walk = traffic_of(_listed(reading))
    return walk._replace(lists=walk.lists + traffic_of(reading).lists)


def files_at_once(size: Size) -> int:
    """How many files read-ahead.sh reads at once from each replica or shard."""
    fitting = int(_BYTES_AT_ONCE // max(1, size.mean_file))
    return max(_LEAST_FILES_AT_ONCE, min(_MOST_FILES_AT_ONCE, fitting))


def time_with_prefetch(reading: Pass, ahead: Prefetch, vm: Vm) -> NodeTime:
    """The time until the script has read its share, though the node may still be reading ahead."""
    script = _once_listed(_listed(reading), vm)
    start = _until_names_are_known(reading, ahead, script, vm)
    if not ahead.part:
        limits = script.limits | {"latency": start + script.limits["latency"]}
        return script._replace(seconds=start + script.seconds, limits=limits)

    # Of the files that are read ahead, whichever is faster sets the pace. The rest are as before.
    node = reading_ahead(reading, ahead, vm)
    part, rest = ahead.part, 1 - ahead.part
    waits_for_node = max(node.seconds, _own_listing(reading) + part * handover_seconds(reading))
    in_the_part = min(start + part * script.seconds, waits_for_node)
    seconds = in_the_part + rest * script.seconds
    own_latency = script.limits["latency"]
    latency = min(start + part * own_latency, max(node.limits["latency"], _own_listing(reading)))

    # Meanwhile it fetches files that only other nodes need, over the same network and cores.
    progress = min(1, seconds / node.seconds)
    extra = progress * ahead.beyond(reading.share) / ahead.fetched
    limits = {
        "network": script.limits["network"] + extra * node.limits["network"],
        "cores": max(
            script.limits["cores"] + extra * node.limits["cores"], progress * node.limits["cores"]
        ),
        "latency": latency + rest * own_latency,
    }
    gigabits = script.gigabits + extra * node.gigabits
    share = script.share + extra * ahead.fetched
    return NodeTime(max(seconds, *limits.values()), limits, gigabits, share)


def reading_ahead(reading: Pass, ahead: Prefetch, vm: Vm) -> NodeTime:
    """What the node would take to read ahead to the end, if the script read nothing."""
    size = reading.size
    files = max(1, round(size.assumed_files * ahead.fetched))
    pieces = {each: math.ceil(n * ahead.fetched) for each, n in size.counted_pieces.items()}
    taken = Size(round(size.bytes * ahead.fetched), files, counted_pieces=pieces)
    readers = files_at_once(size) * ahead.copies
    conditions = reading.conditions._replace(nodes=1, readers=readers, by_name=False)
    found = _once_listed(replace(reading, size=taken, conditions=conditions, profile=None), vm)

    # It reads while it lists, so only the last batch of names is left when the walk ends.
    last_batch = found.limits["latency"] * min(1, _NAMES_IN_A_BATCH * ahead.copies / files)
    walk = walk_seconds(reading, ahead) * ahead.part + last_batch
    # For each copy, one shell starts a process for each file.
    starting = files * _SECONDS_TO_START_A_FILE / ahead.copies
    limits = found.limits | {
        "cores": found.limits["cores"] + files * _CORE_SECONDS_FOR_A_PROCESS / vm.cores,
        "latency": max(found.limits["latency"], walk, starting),
    }
    return NodeTime(max(found.seconds, *limits.values()), limits, found.gigabits, ahead.fetched)


def walk_seconds(reading: Pass, ahead: Prefetch) -> float:
    """The time to list a copy, one folder after another. A node lists its copies side by side."""
    walk = traffic_of(_listed(reading))
    waiting = (walk.lists + walk.folder_lookups) * reading.conditions.latency
    return max(waiting, reading.size.assumed_files * _SECONDS_TO_LIST_A_FILE) * ahead.copy_share


def _until_names_are_known(reading: Pass, ahead: Prefetch, script: NodeTime, vm: Vm) -> float:
    """The time that the script loses in finding its files.

    The script never waits for the listing: where that is slow, it finds its files itself.
    """
    unaided = node_time(reading, traffic_of(reading), vm).seconds - script.seconds
    return min(unaided, max(walk_seconds(reading, ahead), _own_listing(reading)))


def _own_listing(reading: Pass) -> float:
    return traffic_of(reading).lists * reading.folder_share * reading.conditions.latency


def _listed(reading: Pass) -> Pass:
    return replace(reading, conditions=reading.conditions._replace(by_name=False))


def _once_listed(reading: Pass, vm: Vm) -> NodeTime:
    return node_time(reading, traffic_of(reading)._replace(lists=0, folder_lookups=0), vm)
