"""How the reading of one input is spread over storage accounts."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from amlio.advise.plan.accounts import Account, AccountFinder, weakest
from amlio.advise.plan.lookups import Lookups
from amlio.diagnostics import count
from amlio.spec import CommandJob, Input
from amlio.vocabulary.locations import store_of


class Storage(NamedTuple):
    """Where one input is kept."""

    limits: Account
    """Those of the weakest of its accounts."""
    known_accounts: Mapping[str, str]
    """By path, the name of each account that is known."""


def find_storage(port: Input, finder: AccountFinder, lookups: Lookups) -> Storage:
    records = {source.text: lookups.storage_of(source, port.type) for source in port.sources}
    known = {path: str(record.account).lower() for path, record in records.items() if record}
    return Storage(weakest(map(finder.of, records.values()), finder.default), known)


def accounts_of(port: Input, storage: Storage) -> list[str]:
    """A name for the account of each of the input's paths. Equal names mean one account."""
    accounts = []
    for source in port.sources:
        # Where a path shows nothing, only a copy is taken to have an account of its own.
        unknown = source.text if port.has_copies else "an unknown account"
        accounts.append(
            storage.known_accounts.get(source.text) or store_of(source.location) or unknown
        )
    return accounts


def about_spreading(port: Input, storage: Storage, ranks: int) -> Iterator[str]:
    accounts = accounts_of(port, storage)
    if len(accounts) < 2:
        return
    apart = len(set(accounts))
    said = f"its {len(accounts)} paths are in {count(apart, 'storage account')}"
    if apart > 1:
        said += f", and the busiest gets {busiest_share(port, accounts, ranks):.0%} of the reading"
    yield said
    if apart > 1 and any(source.text not in storage.known_accounts for source in port.sources):
        yield "different datastores or assets are in different accounts, which was not checked"


def busiest_share(port: Input, accounts: Sequence[str], ranks: int) -> float:
    """The part of all the reading that falls on the busiest account, which sets the time."""
    if not accounts:
        return 1
    if port.path_key == "replicas":
        loads = Counter(accounts[rank * len(accounts) // ranks] for rank in range(ranks))
    else:
        loads = Counter(accounts)  # Each shard or path is read once, whoever reads it.
    return max(loads.values()) / loads.total()


def copies_by_node(job: CommandJob, port: Input) -> list[int]:
    """How many different copies the ranks of each node pick."""
    if not port.has_copies:
        return [1]
    picked: dict[int, set[int]] = {}
    for rank in range(job.ranks):
        node, copy = rank * job.nodes // job.ranks, rank * len(port.sources) // job.ranks
        picked.setdefault(node, set()).add(copy)
    return [len(copies) for copies in picked.values()]


def copy_share(port: Input) -> float:
    """The part of an input that one copy holds."""
    return 1 / len(port.sources) if port.path_key == "shards" else 1


def share_when_apart(copies: int, ranks: int) -> float:
    """The busiest share, if each copy has an account of its own."""
    return math.ceil(ranks / copies) / ranks
