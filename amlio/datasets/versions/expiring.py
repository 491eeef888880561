"""Drops old commits. `format/expiry.py` says how that is safe beside other writers."""

from dataclasses import dataclass
from numbers import Integral

from amlio.datasets.errors import DatasetError
from amlio.datasets.format import expiry
from amlio.datasets.format.repository import Repository
from amlio.datasets.versions.ages import Age, age_in_seconds
from amlio.datasets.versions.keeping import Keeping, Retention
from amlio.datasets.versions.pins import Pin, find_pins
from amlio.diagnostics import shown


@dataclass(frozen=True)
class Expired:
    commits: list[str]
    """Those that this run dropped."""
    pins: list[Pin]
    """What still holds deleted data. If nothing does, the next `gc` removes the last of it."""


def expire(
    repository: Repository,
    keep: int | None,
    older_than: Age | None,
    dry_run: bool,
) -> Expired:
    retention = _checked_retention(keep, older_than)
    dropped = set() if dry_run else _drop(repository, retention)

    def report() -> Expired:
        keeping = Keeping(repository, retention)
        if dry_run:
            return Expired(sorted(keeping.unkept), find_pins(repository, keeping))
        keeping.keep_the_rest()
        return Expired(sorted(dropped), find_pins(repository, keeping))

    return expiry.undisturbed(repository.store, report)


def _drop(repository: Repository, retention: Retention) -> set[str]:
    store = repository.store
    while True:
        state = expiry.bury(store)  # An earlier run may have been killed.
        unkept = Keeping(repository, retention).unkept
        if not unkept and state.has_run:
            return set()
        proposal = expiry.propose(store, state, unkept)
        if proposal is None:
            continue
        # Whoever starts to use one of them from now on makes the decision fail.
        unkept &= Keeping(repository, retention).unkept
        if expiry.decide(store, proposal, unkept):
            expiry.bury(store)
            return unkept


def _checked_retention(keep: object, older_than: object) -> Retention:
    if keep is None and older_than is None:
        raise DatasetError("expire needs to know what to keep", 'pass keep=N or older_than="30d"')
    if keep is not None and (isinstance(keep, bool) or not isinstance(keep, Integral) or keep < 1):
        hint = "pass a whole number from 1, since a branch's head always stays"
        raise DatasetError(f"cannot keep {shown(keep)} commits", hint)
    age = None if older_than is None else age_in_seconds(older_than)
    return Retention(None if keep is None else int(keep), age)
