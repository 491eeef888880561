"""A storage account's limits: the user's, else its region's, else those of Microsoft's guide."""

import math
from collections.abc import Iterable
from string import digits
from typing import NamedTuple

from amlio.advise.plan.lookups import Lookups
from amlio.diagnostics import UsageError, closest, shown
from amlio.vocabulary.regions import GUIDE_LIMITS, REGIONS, account_limits, region_name
from amlio.vocabulary.vms import Vm
from amlio.workspace.resources import Datastore


class Account(NamedTuple):
    """The limits of one storage account."""

    egress_gbps: float
    requests_per_second: float
    region: str | None
    origin: str
    """Where the limits come from, in words."""

    def nodes_fed(self, vm: Vm) -> int:
        """How many nodes' networks it can fill, but at least one."""
        return max(1, int(self.egress_gbps / vm.gbps))

    def needed_to_feed(self, nodes: int, vm: Vm) -> int:
        """How many such accounts it takes to fill the network of each node."""
        if vm.gbps > self.egress_gbps:
            return math.ceil(nodes * vm.gbps / self.egress_gbps)
        return math.ceil(nodes / self.nodes_fed(vm))


def weakest(accounts: Iterable[Account], default: Account) -> Account:
    """The account with the lowest limits, or `default` if there is none."""
    return min(
        accounts, key=lambda each: (each.egress_gbps, each.requests_per_second), default=default
    )


class AccountFinder:
    """Finds each account's limits. What the user states holds for all."""

    def __init__(
        self,
        region: str | None,
        egress_gbps: float | None,
        requests: float | None,
        lookups: Lookups,
    ) -> None:
        self._egress_gbps, self._requests, self._lookups = egress_gbps, requests, lookups
        stated = None if region is None else _checked(region)
        self._is_settled = bool(stated or (egress_gbps and requests))
        if egress_gbps and requests:
            origin = "the account's limits are those you gave"
            self.default = Account(egress_gbps, requests, stated, origin)
        elif stated:
            self.default = self._in_region(stated, "")
        else:
            self.default = self._in_region(lookups.region(), ", the workspace's region")

    def of(self, storage: Datastore | None) -> Account:
        """The limits of the account behind a datastore, or the default ones for None."""
        if self._is_settled or storage is None:
            return self.default
        region = self._lookups.region_of(storage)
        if region in (None, self.default.region):
            return self.default
        return self._in_region(region, ", the account's own region")

    def _in_region(self, region: str | None, whose: str) -> Account:
        if region is None:
            defaults = GUIDE_LIMITS
            source = "from Microsoft's documentation, since no region is known: pass --region"
        else:
            defaults = account_limits(region)
            source = f"Azure's default in {region}{whose}"
            if region not in REGIONS:
                source += "; amlio does not know that region, so it takes the lower default"
        subject = "the account's limits are"
        if self._egress_gbps:
            subject = "the account's request limit is"
        elif self._requests:
            subject = "the account's egress limit is"
        return Account(
            self._egress_gbps or defaults.egress_gbps,
            self._requests or defaults.requests_per_second,
            region,
            f"{subject} {source}",
        )


def _checked(text: str) -> str:
    """The region's usual name. Raises UsageError for a likely typo.

    A typo would get the wrong limits. A region that is newer than the table passes.
    """
    name = region_name(text)
    if not name.isalnum():
        raise UsageError(f"{shown(text)} is not a region", "write a name such as westeurope")
    if name in REGIONS or name.rstrip(digits) in REGIONS:
        return name
    if meant := closest(name, REGIONS, cutoff=0.85):
        hint = f"did you mean '{meant}'? Or pass --egress-gbps and --requests-per-second instead"
        raise UsageError(f"amlio knows no region named {shown(text)}", hint)
    return name
