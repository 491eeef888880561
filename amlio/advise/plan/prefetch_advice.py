"""Advice on `prefetch`: to read ahead where the script waits for requests, or to read less."""

from collections.abc import Iterator

from amlio.advise.plan import changes
from amlio.advise.plan.gains import Advice, is_worth_it, matters, with_gain
from amlio.advise.plan.prefetch_warnings import warnings_for
from amlio.advise.plan.workloads import Workload
from amlio.spec import Input
from amlio.vocabulary import modes

_WAITING = "The script waits for one request after another."


def prefetch_advice(now: Workload, port: Input) -> Iterator[Advice]:
    if port.mode not in modes.MOUNT_MODES:
        return
    if port.prefetch == "data":
        found = _names_only(now, port)
    elif now.estimates[port.name].bottleneck == "latency":
        found = _reading_ahead(now, port)
    else:
        return
    if found:
        yield found._replace(reads_ahead=True)


def _names_only(now: Workload, port: Input) -> Advice | None:
    change = changes.prefetched(now, port, "names")
    if change is None or not is_worth_it(port.name, now, change.then):
        return None
    what = "What a node reads ahead and does not need holds up what it needs. Only list the files."
    return with_gain(port.name, what, now, change.then, change.paste)


def _reading_ahead(now: Workload, port: Input) -> Advice | None:
    """Advises the smallest change with `prefetch`, unless a larger one is clearly faster."""
    best = None
    for what, change in _candidates(now, port):
        if not is_worth_it(port.name, now, change.then):
            continue
        found = with_gain(port.name, what, now, change.then, change.paste)
        if best is None or matters(best.seconds_after, found.seconds_after):
            best = found
    return best


def _candidates(now: Workload, port: Input) -> Iterator[tuple[str, changes.Change]]:
    if not port.prefetch and (names := changes.prefetched(now, port, "names")):
        yield f"{_WAITING} Have the node list the files, so that none is looked up.", names
    what = f"{_WAITING} Have the node read ahead, many files at once, while the script runs."
    plain = changes.prefetched(now, port, "data")
    if plain and _is_sound(now, plain.then, port):
        yield what, plain
    cached = changes.prefetched_in_blocks(now, port)
    if cached and _is_sound(now, cached.then, port):
        why = "keeps more requests in flight" if plain else "keeps the cache that this needs"
        yield f"{what} The profile {why}.", cached


def _is_sound(now: Workload, then: Workload, port: Input) -> bool:
    """Whether all of it fits and is read, and no other input loses its room."""
    is_seeking = now.way_of_reading(port) == "sparse-seek"
    crowds = any(then.prefetches[name].part < each.part for name, each in now.prefetches.items())
    return not (is_seeking or crowds or any(warnings_for(then, then.job.inputs[port.name])))
