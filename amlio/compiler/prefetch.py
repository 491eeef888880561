"""The pass that has the node read inputs ahead of the script."""

from amlio.compiler.draft import Draft
from amlio.compiler.prologue import copy_words, on_node, port_word
from amlio.spec import CommandJob
from amlio.spec.tuning import mount_cache
from amlio.vocabulary.settings.caches import PART_OF_ROOM, Cache

_LOCAL_RANKS = {"pytorch": "LOCAL_RANK", "mpi": "OMPI_COMM_WORLD_LOCAL_RANK"}
_UNKNOWN_CACHE = Cache(limit=0, leaves_free=0, percent=0)


def start_prefetching(job: CommandJob, draft: Draft) -> Draft:
    ports = [port for port in job.data_inputs if port.prefetch]
    if not ports:
        return draft
    cache = mount_cache(job)
    for port in ports:
        # Without knowing the cache, reading data could overfill it.
        kind = port.prefetch if cache else "names"
        words = [*_place_on_node(job), str(kind), port.name, port_word(port)]
        words += [*_cache_words(cache or _UNKNOWN_CACHE), *copy_words(port, draft)]
        origin = on_node(f"reads the {kind} of {port.name} ahead", job.at(*port.route, "prefetch"))
        draft = draft.with_statements(f"amlio_prefetch {' '.join(words)}").with_origins(origin)
    return draft


def _place_on_node(job: CommandJob) -> list[str]:
    """Words for the numbers of ranks and nodes and, where a variable tells it, the local rank."""
    variable = _LOCAL_RANKS.get(job.distribution.type or "")
    local_rank = f'"${{{variable}-}}"' if variable else "''"
    return [str(job.ranks), str(job.nodes), local_rank]


def _cache_words(cache: Cache) -> list[str]:
    limit = "none" if cache.limit is None else cache.limit
    return [str(each) for each in (limit, cache.leaves_free, cache.percent, PART_OF_ROOM)]
